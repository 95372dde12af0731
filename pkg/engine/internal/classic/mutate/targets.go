package mutate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/expr/declared"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// Existing finds and patches the targets of a mutate-existing rule.
type Existing interface {
	// EachTarget calls visit as it finds each target, and goes on after an error. Visit may call Patch.
	EachTarget(s *eval.State, visit func(Target)) error
	Patch(s *eval.State, entry int, object value.Value) (value.Value, eval.Outcome)
}

type existing struct {
	entries []targetEntry
	body    Body
}

type targetEntry struct {
	ref           lookup.Ref
	selector      lookup.Selector
	context       lookup.Context
	preconditions *condition.Block
}

// CompileExisting compiles the rule at rulePath, which has targets.
func CompileExisting(b *build.Builder, rule *kyvernov1.Rule, rulePath *field.Path) Existing {
	e := new(existing)
	outer := b.Variables
	var perTarget []declared.Variables
	for i := range rule.Mutate.Targets {
		in, at := &rule.Mutate.Targets[i], rulePath.Child("mutate", "targets").Index(i)
		if in.Kind == "" {
			b.Add(field.Required(at.Child("kind"), "a target needs a kind"))
		}
		e.entries = append(e.entries, targetEntry{
			lookup.CompileRef(b, in.ResourceSpec, at),
			lookup.CompileSelector(b, in.Selector, at.Child("selector")),
			lookup.Compile(b, in.Context, at.Child("context")),
			b.Conditions(in.Preconditions, at.Child("preconditions")),
		})
		perTarget = append(perTarget, slices.Clone(b.Variables[len(outer):]))
		b.Variables = outer
	}
	// The patch is shared, and reads the context of the target that it is applied to.
	b.Variables = outer.WithEither(perTarget)
	e.body = Compile(b, rule, rulePath)
	b.Variables = outer
	return e
}

func (e *existing) EachTarget(s *eval.State, visit func(Target)) error {
	var errs []error
	for i := range e.entries {
		err := e.entries[i].find(s, func(target Target) {
			target.Entry = i
			visit(target)
		})
		if err != nil {
			errs = append(errs, fmt.Errorf("failed to load targets[%d]: %w", i, err))
		}
	}
	return errors.Join(errs...)
}

func (t *targetEntry) find(s *eval.State, visit func(Target)) error {
	want, err := t.ref.Eval(s)
	if err != nil {
		return err
	}
	want.Kind, want.Subresource, _ = strings.Cut(want.Kind, "/")
	want.Namespace = cmp.Or(s.PolicyNamespace, want.Namespace)
	resource, err := s.Cluster().ResourceFor(s.Context(), want.APIVersion, want.Kind)
	if err != nil {
		return err
	}
	want.APIVersion = resource.Kind.GroupVersion().String()
	if !resource.Namespaced {
		want.Namespace = ""
	}
	if isLiteral(want.Name) && (isLiteral(want.Namespace) || !resource.Namespaced) {
		object, err := s.Cluster().Get(s.Context(), want)
		if err != nil {
			return err
		}
		want.UID = object.GetUID()
		visit(Target{Ref: want, Object: object})
		return nil
	}
	return t.search(s, want, visit)
}

// search lists the objects that want's globs and the selector pick.
func (t *targetEntry) search(s *eval.State, want eval.Ref, visit func(Target)) error {
	selector, err := t.selector.Eval(s)
	if err != nil {
		return err
	}
	within := eval.Ref{APIVersion: want.APIVersion, Kind: want.Kind}
	if isLiteral(want.Namespace) {
		within.Namespace = want.Namespace
	}
	for object, err := range s.Objects(within, selector) {
		if err != nil {
			return err
		}
		ref := want
		ref.Namespace, ref.Name, ref.UID = object.GetNamespace(), object.GetName(), object.GetUID()
		if !glob.Match(cmp.Or(want.Namespace, "*"), ref.Namespace) || !glob.Match(cmp.Or(want.Name, "*"), ref.Name) {
			continue
		}
		if ref.Subresource != "" {
			if object, err = s.Cluster().Get(s.Context(), ref); err != nil {
				return err
			}
		}
		visit(Target{Ref: ref, Object: object})
	}
	return nil
}

func isLiteral(pattern string) bool { return pattern != "" && !glob.HasWildcard(pattern) }

func (e *existing) Patch(s *eval.State, entry int, object value.Value) (value.Value, eval.Outcome) {
	defer s.Restore(s.Save())
	// Like the request, a target holds text that the policy's author did not write,
	// so it must never be scanned for variables.
	s.Bind("target", object, scope.FromRequest)
	s.Subject = object
	e.entries[entry].context.Bind(s)
	if outcome := s.Preconditions(e.entries[entry].preconditions); outcome.Status != eval.None {
		return object, outcome
	}
	return e.body.Mutate(s, object)
}

// Target is [model.Target].
type Target = model.Target
