package globalcontext

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/strict"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
)

// Check says what is wrong with a GlobalContextEntry, without loading it. Unknown
// fields and wrong types come as an *engine.InvalidError.
func Check(object *unstructured.Unstructured) error {
	spec, err := json.Marshal(object.Object["spec"])
	if err != nil {
		return err
	}
	if faults := strict.Decode(spec, &kyvernov2.GlobalContextEntrySpec{}, field.NewPath("spec"), strict.Options{}); len(faults) > 0 {
		return &engine.InvalidError{Errors: faults}
	}
	return new(entry).decode(object)
}
