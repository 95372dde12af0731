package mutate

import (
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// OfTemplate is the body of a rule's copy for Pod controllers. It leaves the template
// as it is if the rule would take effect a second time in the Pods.
type OfTemplate struct {
	Body Body
	// Applies binds the rule's variables for a request, and evaluates its conditions.
	Applies func(s *eval.State, request *eval.Request) (bool, error)
}

// Mutate implements Body.
func (t OfTemplate) Mutate(s *eval.State, controller value.Value) (value.Value, eval.Outcome) {
	patched, outcome := t.Body.Mutate(s, controller)
	if outcome.Status != eval.Pass || value.Equal(patched, controller) {
		return patched, outcome
	}
	explain, trace := s.Explain, s.Trace
	s.Explain, s.Trace = nil, nil
	defer func() { s.Explain, s.Trace = explain, trace }()
	try := func(object value.Value) (value.Value, bool) { return t.try(s, object) }
	if autogen.Repeats(controller, patched, try) {
		return controller, LeftToPods("the patch cannot be applied twice")
	}
	return patched, outcome
}

func (t OfTemplate) try(s *eval.State, controller value.Value) (value.Value, bool) {
	defer s.Restore(s.Save())
	if applies, err := t.Applies(s, s.AsCreationOf(controller)); !applies {
		return controller, err == nil
	}
	patched, outcome := t.Body.Mutate(s, controller)
	return patched, outcome.Status != eval.Error
}

// LeftToPods is the outcome for a controller whose template is not patched.
func LeftToPods(reason string) eval.Outcome {
	return eval.Outcome{Status: eval.Skip, Message: "the mutation is left to the Pods, because " + reason}
}
