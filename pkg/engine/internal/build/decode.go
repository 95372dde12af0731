package build

import (
	"errors"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/json"
)

// Decode reads JSON into a typed value, and records each unknown field as a fault.
func Decode[T any](b *Builder, raw []byte, path *field.Path) (into T) {
	strict, err := json.UnmarshalStrict(raw, &into)
	if err != nil {
		b.Invalid(path, "%v", err)
	}
	for _, err := range strict {
		if unknown := json.FieldError(nil); errors.As(err, &unknown) {
			b.Add(field.Forbidden(path.Child(unknown.FieldPath()), "unknown field"))
		}
	}
	return into
}
