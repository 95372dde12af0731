package mutate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/jsonpatch"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// jsonPatch is a patchesJson6902. One without variables is decoded once.
type jsonPatch struct {
	static  jsonpatch.Patch
	dynamic *jsonpatch.Template
}

var jsonPatchAt = []string{"mutate", "patchesJson6902"}

func compileJSONPatch(b *build.Builder, text string, path *field.Path) *jsonPatch {
	text = b.References(value.Value{}.WithAt(jsonPatchAt, value.String(text)), path).At(jsonPatchAt...).Str()
	static, dynamic := jsonpatch.Compile(b, text, path)
	return &jsonPatch{static, dynamic}
}

func (j *jsonPatch) apply(s *eval.State, object value.Value) (value.Value, error) {
	operations := j.static
	if j.dynamic != nil {
		s.Subject = object
		list, err := j.dynamic.Eval(&s.Scope)
		if err != nil {
			return object, fmt.Errorf("variable substitution failed: %w", err)
		}
		if operations, err = jsonpatch.Decode(list); err != nil {
			return object, fmt.Errorf("failed to patch resource: %w", err)
		}
	}
	patched, err := operations.Apply(&s.Scope, object)
	if err != nil {
		return object, fmt.Errorf("failed to patch resource: %w", err)
	}
	return patched, nil
}
