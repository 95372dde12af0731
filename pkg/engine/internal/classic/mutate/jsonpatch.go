package mutate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/jsonpatch"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// jsonPatch is a patchesJson6902. One without variables is decoded once.
type jsonPatch struct {
	static  jsonpatch.Patch
	dynamic *jsonpatch.Template
	// removesBy holds the paths of the loop variables by which the patch removes list items.
	removesBy [][]string
}

var jsonPatchAt = []string{"mutate", "patchesJson6902"}

func compileJSONPatch(b *build.Builder, text string, path *field.Path) *jsonPatch {
	text = b.References(value.Value{}.WithAt(jsonPatchAt, value.String(text)), path).At(jsonPatchAt...).Str()
	static, dynamic := jsonpatch.Compile(b, text, path)
	return &jsonPatch{static, dynamic, removalPaths(text, b.Variables)}
}

func (j *jsonPatch) apply(s *eval.State, object *draft.Node) error {
	operations := j.static
	if j.dynamic != nil {
		list, err := substitute(s, object, j.dynamic.Eval)
		if err != nil {
			return fmt.Errorf("variable substitution failed: %w", err)
		}
		if operations, err = jsonpatch.Decode(list); err != nil {
			return fmt.Errorf("failed to patch resource: %w", err)
		}
	}
	if err := operations.Apply(&s.Scope, object); err != nil {
		return fmt.Errorf("failed to patch resource: %w", err)
	}
	return nil
}
