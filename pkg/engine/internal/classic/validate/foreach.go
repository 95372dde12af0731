package validate

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// loops is the entries of a validate.foreach. It stops at the first element that
// fails, and has no result if no element is checked.
type loops []forEach

type forEach struct {
	lookup.Loop
	elementScope *bool
	body         Body
}

func compileLoops(b *build.Builder, messages ruleMessages, entries []kyvernov1.ForEachValidation, path *field.Path) loops {
	all := make(loops, len(entries))
	for i := range entries {
		in, out, at := &entries[i], &all[i], path.Index(i)
		out.elementScope = in.ElementScope
		out.Loop = lookup.CompileLoop(b, in.List, in.Context, in.Preconditions, at, func() {
			switch {
			case build.Count(in.Pattern != nil, in.AnyPattern != nil, in.Deny != nil, in.ForEach != nil) != 1:
				b.Invalid(at, "exactly one of pattern, anyPattern, deny and foreach must be specified")
			case in.ForEach != nil:
				inner := at.Child("foreach")
				out.body = compileLoops(b, messages, build.Decode[[]kyvernov1.ForEachValidation](b, in.ForEach.Raw, inner), inner)
			default:
				out.body = compileCheck(b, messages, in.Pattern, in.AnyPattern, in.Deny, at)
			}
		})
	}
	return all
}

func (l loops) Validate(s *eval.State, subject value.Value) (outcome eval.Outcome) {
	for i := range l {
		elements, err := l[i].elements(s)
		if scope.IsAbort(err) || jmespath.IsBadValue(err) {
			return eval.Errorf("failed to evaluate list: %w", err)
		}
		passed := false
		for j := range elements.Items {
			switch one := l[i].validateElement(s, elements, j, subject); one.Status {
			case eval.Pass:
				passed = true
			case eval.Fail, eval.Error:
				one.Message = "validation failure: " + one.Message
				return one
			case eval.None, eval.Skip:
			}
		}
		switch {
		case err == nil && passed:
			outcome = eval.Outcome{Status: eval.Pass, Message: "rule passed"}
		case err != nil && outcome.Status != eval.Pass:
			outcome = eval.Errorf("failed to evaluate list: %w", err)
		}
	}
	return outcome
}

// elements evaluates the list, which is empty if it is missing. If some of its items are
// unreadable, it returns the others beside the error.
func (f *forEach) elements(s *eval.State) (lookup.Elements, error) {
	elements, err := f.Elements(s)
	switch {
	case err == nil || jmespath.IsMissingKey(err):
		return elements, nil
	case !lookup.Unreadable(err):
		return elements, err
	}
	readable, retryErr := f.ReadableElements(s)
	if retryErr != nil && !lookup.Unreadable(retryErr) {
		return readable, retryErr
	}
	return readable, err
}

func (f *forEach) validateElement(s *eval.State, elements lookup.Elements, i int, subject value.Value) eval.Outcome {
	defer s.Restore(s.Save())
	// An error that leaves the preconditions open skips the element, because policies
	// rely on that for elements that lack a field. But a failed lookup, an exhausted
	// budget or a malformed value must not let the element through.
	if applies, err := f.EnterDespiteUnreadable(s, elements, i); !applies {
		if err != nil && !lookup.Unreadable(err) {
			return eval.Errorf("failed to evaluate preconditions: %w", err)
		}
		return eval.Outcome{}
	}
	element := elements.Items[i]
	if element.Kind() != value.KindObject && ptr.Deref(f.elementScope, false) {
		return eval.Errorf("cannot use elementScope=true for an element of type %s, which is not a map", element.Kind())
	}
	return f.body.Validate(s, f.subjectOf(s, element, subject))
}

// subjectOf returns what the body checks: the element if it is a map and
// elementScope is not false, and otherwise the subject of the enclosing loop or
// rule.
func (f *forEach) subjectOf(s *eval.State, element, enclosing value.Value) value.Value {
	if element.Kind() != value.KindObject || !ptr.Deref(f.elementScope, true) {
		return enclosing
	}
	s.Subject = element
	return element
}
