// Package mutate evaluates the mutate rules of ClusterPolicies and Policies:
// patchStrategicMerge, patchesJson6902 and foreach. It also finds the targets of a
// mutate-existing rule.
package mutate

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/merge"
	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/pattern"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Body changes an object. Unless the outcome is Pass, it returns the object as it was.
type Body interface {
	Mutate(s *eval.State, object value.Value) (value.Value, eval.Outcome)
}

// patch is one way to change an object. After an error the object is of no use.
type patch interface {
	apply(s *eval.State, object *draft.Node) error
}

// substitute evaluates a template, in which {{ @ }} reads the object as it is now.
func substitute(s *eval.State, object *draft.Node, evaluate func(*scope.Scope) (value.Value, error)) (value.Value, error) {
	s.Draft = object
	defer func() { s.Draft = nil }()
	return evaluate(&s.Scope)
}

// Compile compiles the mutate field of the rule at rulePath.
func Compile(b *build.Builder, rule *kyvernov1.Rule, rulePath *field.Path) Body {
	in, path := rule.Mutate, rulePath.Child("mutate")
	switch {
	case build.Count(in.PatchStrategicMerge != nil, in.PatchesJSON6902 != "", len(in.ForEach) > 0) > 1:
		b.Invalid(path, "only one of patchStrategicMerge, patchesJson6902 and foreach is allowed")
		return nil
	case len(in.ForEach) > 0:
		return body{compileLoops(b, in.ForEach, len(in.Targets) == 0, path.Child("foreach")), "0 elements processed"}
	case in.PatchesJSON6902 != "":
		return body{compileJSONPatch(b, in.PatchesJSON6902, path.Child("patchesJson6902")), "no patches applied"}
	case in.PatchStrategicMerge == nil:
		b.Add(field.Required(path, "one of patchStrategicMerge, patchesJson6902 and foreach must be specified"))
		return nil
	default:
		return body{compileMerge(b, in.PatchStrategicMerge, path.Child("patchStrategicMerge")), "no patches applied"}
	}
}

type body struct {
	patch     patch
	unchanged string
}

func (m body) Mutate(s *eval.State, object value.Value) (value.Value, eval.Outcome) {
	defer s.Restore(s.Save())
	changing := draft.New(object)
	if err := m.patch.apply(s, changing); err != nil {
		return object, eval.Errorf("%w", err)
	}
	patched := changing.Value()
	if value.Equal(object, patched) {
		return object, eval.Outcome{Status: eval.Skip, Message: m.unchanged}
	}
	message := "mutated " + patched.At("kind").Str() + "/" + patched.At("metadata", "name").Str()
	if namespace := patched.At("metadata", "namespace").Str(); namespace != "" {
		message += " in namespace " + namespace
	}
	return patched, eval.Outcome{Status: eval.Pass, Message: message}
}

// strategicMerge is a patchStrategicMerge. One with variables is compiled after
// they are substituted, because they may supply keys and anchors.
type strategicMerge struct {
	static  *merge.Patch
	dynamic *template.Template
}

// mergeAt is where a patch lies in its rule, for errors and absolute references.
var mergeAt = []string{"mutate", "patchStrategicMerge"}

func compileMerge(b *build.Builder, raw *apiextensionsv1.JSON, path *field.Path) *strategicMerge {
	v := b.JSON(raw, path)
	b.Add(pattern.CheckMetadata(v, path)...)
	v = b.References(value.Value{}.WithAt(mergeAt, v), path).At(mergeAt...)
	t := b.Template(v, "/mutate/patchStrategicMerge", path)
	if static, ok := t.Static(); ok {
		return &strategicMerge{static: merge.Compile(static)}
	}
	return &strategicMerge{dynamic: t}
}

func (m *strategicMerge) apply(s *eval.State, object *draft.Node) error {
	return m.applyIn(nil, s, object)
}

// applyIn applies the patch as one of a series, or alone if that is nil.
func (m *strategicMerge) applyIn(series *merge.Series, s *eval.State, object *draft.Node) error {
	compiled := m.static
	if compiled == nil {
		v, err := substitute(s, object, m.dynamic.Eval)
		if err == nil {
			err = s.Spend(v.Size(s.Remaining()))
		}
		if err != nil {
			return fmt.Errorf("variable substitution failed: %w", err)
		}
		compiled = merge.Compile(v)
	}
	if s.Explain != nil {
		if at := compiled.CancelledAt(object.Value()); at != "" {
			s.Explain("the patch is cancelled: its anchor does not hold at path " + at)
		}
	}
	if err := mergeIn(series, compiled, object); err != nil {
		return fmt.Errorf("failed to patch resource: %w", err)
	}
	return nil
}

// mergeIn changes the draft in place only in a series, since a single copy is cheaper.
func mergeIn(series *merge.Series, compiled *merge.Patch, object *draft.Node) error {
	if series != nil {
		return series.Apply(compiled, object)
	}
	patched, err := compiled.Apply(object.Value())
	object.Set(patched)
	return err
}
