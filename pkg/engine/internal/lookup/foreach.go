package lookup

import (
	"fmt"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Loop is a foreach entry without its body.
type Loop struct {
	list          *jmespath.Expr
	context       Context
	preconditions *condition.Block
	// element and index also name this loop's variables by depth, as in element0.
	element, index string
}

// CompileLoop compiles the entry at path, and calls body to compile what is inside it.
func CompileLoop(b *build.Builder, list string, context []kyvernov1.ContextEntry, preconditions *apiextensionsv1.JSON, path *field.Path, body func()) Loop {
	depth := strconv.Itoa(b.Loops)
	h := Loop{element: "element" + depth, index: "elementIndex" + depth}
	if list == "" {
		b.Add(field.Required(path.Child("list"), "foreach.list is required"))
	} else {
		h.list = b.Expr(list, path.Child("list"))
	}
	outer := b.Variables
	h.declare(b)
	b.Loops++
	h.context = Compile(b, context, path.Child("context"))
	h.preconditions = b.Conditions(preconditions, path.Child("preconditions"))
	body()
	b.Loops--
	b.Variables = outer
	return h
}

// String returns the list's expression.
func (h *Loop) String() string { return h.list.String() }

// Names returns the names that only this loop gives to its variables, such as element0 and elementIndex0.
func (h *Loop) Names() (element, index string) { return h.element, h.index }

// Elements is an evaluated list.
type Elements struct {
	Items  []value.Value
	origin scope.Origin
}

// Elements evaluates the list. Anything but an array is one element.
func (h *Loop) Elements(s *eval.State) (Elements, error) {
	reads := s.RequestReads()
	list, err := h.list.Eval(&s.Scope)
	elements := Elements{list.Items(), scope.Origin(s.RequestReads() != reads)}
	if err == nil && list.Kind() != value.KindArray && !list.IsNull() {
		elements.Items = []value.Value{list}
	}
	if s.Trace != nil && len(elements.Items) == 0 {
		// Nothing else would show the empty list in an explanation, since validation ignores it.
		s.Trace(h.String(), list, err)
	}
	return elements, err
}

// ReadableElements is Elements without the items for which a filter or a projection
// is [Unreadable]. One such item must not keep the others from being judged.
func (h *Loop) ReadableElements(s *eval.State) (Elements, error) {
	s.SkipsUnreadable = true
	defer func() { s.SkipsUnreadable = false }()
	return h.Elements(s)
}

// Enter binds an element, and reports whether the body runs for it: it is not
// null, and its preconditions hold. The caller restores the state afterwards.
func (h *Loop) Enter(s *eval.State, elements Elements, i int) (bool, error) {
	if bound, err := h.bind(s, elements, i); !bound {
		return false, err
	}
	holds, _, err := h.preconditions.EvalMessage(&s.Scope)
	return holds && err == nil, err
}

// EnterDespiteUnreadable is Enter for a caller that passes over an element whose
// preconditions are [Unreadable]. The body also runs if they hold whatever an
// unreadable condition would give.
func (h *Loop) EnterDespiteUnreadable(s *eval.State, elements Elements, i int) (bool, error) {
	if bound, err := h.bind(s, elements, i); !bound {
		return false, err
	}
	return h.preconditions.EvalDespite(&s.Scope, condition.Tolerance{Unreadable: Unreadable, Fatal: eval.Undecided})
}

// Unreadable reports whether err is one that an element causes by lacking a field
// or having one of another type. A failed lookup, an exhausted budget and a
// malformed value are not.
func Unreadable(err error) bool {
	return err != nil && !eval.Undecided(err) && !jmespath.IsBadValue(err)
}

// bind binds an element and the loop's context, unless the element is null.
func (h *Loop) bind(s *eval.State, elements Elements, i int) (bool, error) {
	element, index := elements.Items[i], value.Int(int64(i))
	if err := s.Step(); err != nil || element.IsNull() {
		return false, err
	}
	if s.Explain != nil {
		s.Explain(fmt.Sprintf("element %d of %s", i, h))
	}
	s.Bind(h.element, element, elements.origin)
	s.Bind(h.index, index, scope.FromPolicy)
	s.Bind("elementIndex", index, scope.FromPolicy)
	s.Bind("element", element, elements.origin)
	h.context.Bind(s)
	return true, nil
}
