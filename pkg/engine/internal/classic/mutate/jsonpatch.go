package mutate

import (
	"fmt"
	"regexp"
	"strconv"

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
	// removesBy holds the depth of each loop by whose index the patch removes an element.
	removesBy []int
}

var jsonPatchAt = []string{"mutate", "patchesJson6902"}

func compileJSONPatch(b *build.Builder, text string, path *field.Path) *jsonPatch {
	text = b.References(value.Value{}.WithAt(jsonPatchAt, value.String(text)), path).At(jsonPatchAt...).Str()
	static, dynamic := jsonpatch.Compile(b, text, path)
	return &jsonPatch{static, dynamic, removalDepths(text, b.Loops)}
}

// loopIndex matches an expression that is a loop's index, and captures the loop's
// depth. It allows the conversions that policies put around an index, but no
// arithmetic, with which the author may already allow for earlier removals.
var loopIndex = regexp.MustCompile(`^\s*(?:to_(?:number|string)\s*\(\s*)*"?elementIndex(\d*)"?[\s)]*$`)

// removalDepths returns the depth of each loop by whose index a patch removes a
// list element. The patch is inside the given number of loops.
func removalDepths(text string, enclosing int) (depths []int) {
	if enclosing == 0 {
		return nil
	}
	for _, expression := range jsonpatch.RemovalIndexes(text) {
		match := loopIndex.FindStringSubmatch(expression)
		if match == nil {
			continue
		}
		depth, err := strconv.Atoi(match[1])
		if err != nil {
			depth = enclosing - 1 // An index without a number is that of the innermost loop.
		}
		depths = append(depths, depth)
	}
	return depths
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
