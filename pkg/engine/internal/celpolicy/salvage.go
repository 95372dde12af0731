package celpolicy

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
)

// maxRemovals bounds how many faulty fields are removed from a CEL policy, since
// it is compiled again after each. It is several times the 64 match conditions
// that a webhook can have.
const maxRemovals = 256

// Salvage returns a program that matches what a faulty CEL policy does, and
// has an error for each such request. It compiles the policy without its body,
// and removes each field that is still at fault, such as a match condition.
func (f FrontEnd) Salvage(b *build.Builder, policy *unstructured.Unstructured) *compiled.Program {
	whole := f.Compile(b, policy)
	faults := b.Errors
	if len(faults) == 0 {
		return whole
	}
	if whole.Deletion != nil {
		return nil // a part of it could delete what the whole would keep
	}
	reduced := policy.DeepCopy()
	spec, ok := reduced.Object["spec"].(map[string]any)
	if !ok {
		return nil
	}
	for _, body := range []string{"validations", "auditAnnotations", "mutations", "generate", "attestors", "attestations", "images", "credentials"} {
		delete(spec, body)
	}
	if kinds.Of(whole.Key.Kind).FrontEnd == kinds.Generating {
		spec["generate"] = []any{map[string]any{"expression": "true"}} // this kind must have one
	}
	for range maxRemovals {
		again := &build.Builder{Mocked: b.Mocked, Limits: b.Limits}
		program := f.Compile(again, reduced)
		left := again.Errors
		if len(left) == 0 {
			for _, rule := range program.Rules {
				rule.MarkBroken(faults[0], compiled.AllOperations)
				program.AdmissionOnly = program.AdmissionOnly || rule.Type.IsBackground()
			}
			program.Status = nil // it would describe the reduced policy
			return program
		}
		path := strings.FieldsFunc(left[0].Field, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
		if _, removed := without(reduced.Object, path); !removed {
			return nil
		}
	}
	return nil
}

// without removes the value at a path, or else its nearest parent that exists,
// and reports whether it found any. It edits maps in place.
func without(parent any, path []string) (_ any, removed bool) {
	if len(path) == 0 {
		return parent, false
	}
	switch parent := parent.(type) {
	case map[string]any:
		child, found := parent[path[0]]
		if !found {
			return parent, false
		}
		if parent[path[0]], removed = without(child, path[1:]); !removed {
			delete(parent, path[0])
		}
		return parent, true
	case []any:
		i, err := strconv.Atoi(path[0])
		if err != nil || i < 0 || i >= len(parent) {
			return parent, false
		}
		if parent[i], removed = without(parent[i], path[1:]); !removed {
			return slices.Delete(parent, i, i+1), true
		}
		return parent, true
	default:
		return parent, false
	}
}
