package engine

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/memory"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Generation is what a generate rule wants for one trigger.
type Generation struct {
	Objects []Generated
	// Sources are what the copies among Objects depend on. A source that is missing
	// is no error, and shows only here.
	Sources []Source
	// Properties are for the report on the trigger.
	Properties map[string]string
	// Err says that Objects is incomplete.
	Err error
}

// Applicability says whether a background rule applies to a trigger.
type Applicability uint8

// The reasons for which a rule does or does not apply.
const (
	// Unmatched means that match, exclude or the preconditions leave the trigger out.
	Unmatched Applicability = iota
	// Applicable means that the rule is to be carried out.
	Applicable
	// Excepted means that a PolicyException covers the trigger.
	Excepted
)

// Task computes what one background rule would write for one trigger. Its
// methods share the rule's context entries. It belongs to one goroutine.
//
// Its errors wrap what the [Cluster] returned, even if their text is withheld.
type Task struct {
	rule *Rule
	run  *run
	// err is why the task could not start.
	err    error
	limits generate.Limits
	// slots may be nil. The claim is nil until a generation is large.
	slots *memory.Slots
	claim *memory.Claim
}

// NewTask prepares a generate or mutate-existing rule of set. Matches works for any rule.
func (e *Engine) NewTask(ctx context.Context, set *Set, rule *Rule, request *Request) *Task {
	t := &Task{rule: rule, limits: generate.Limits{Objects: e.options.MaxGeneratedObjects, Bytes: e.options.MaxGeneratedBytes}}
	t.slots = (*memory.Slots)(e.options.GenerationSlots)
	if t.run, t.err = e.start(ctx, rule.lastPhase(), set, asTrigger(&request.data), request.explain); t.err == nil {
		t.run.PolicyNamespace, t.run.Replayed = rule.Program.Key.Namespace, !request.data.Offline
		defer t.run.ReleaseLookups()
		t.err = errorOf(rule.code.Gate.Prepare(&t.run.State))
	}
	return t
}

// taskError has a text of its own, which need not include those of its causes.
type taskError struct {
	text   string
	causes []error
}

func (e *taskError) Error() string   { return e.text }
func (e *taskError) Unwrap() []error { return e.causes }

func errorOf(outcome eval.Outcome) error {
	if outcome.Status == Error {
		return &taskError{text: outcome.Message, causes: rootCauses(outcome.Err)}
	}
	return nil
}

// do runs step, and turns a panic into its error, which quotes no Secret.
func (t *Task) do(step func(s *eval.State) error) (err error) {
	if t.err != nil {
		return t.err
	}
	outcome := t.run.withRule(t.rule, func() eval.Outcome {
		err = step(&t.run.State)
		return eval.Outcome{}
	})
	return t.run.redactError(t.rule, errors.Join(err, errorOf(outcome)))
}

// ReadSecret reports whether what the task has rendered so far may hold a Secret's content.
func (t *Task) ReadSecret() bool { return t.err == nil && t.run.exposed(t.rule) }

// Matches evaluates only the rule's match and exclude, and so loads no context entry.
func (t *Task) Matches() (matched bool, err error) {
	err = t.do(func(*eval.State) error {
		var outcome eval.Outcome
		matched, outcome = t.run.matches(t.rule)
		return errorOf(outcome)
	})
	return matched, err
}

// Applies evaluates the rule's match, preconditions and exceptions. The other
// methods do not, so that a caller can rely on an earlier decision.
func (t *Task) Applies() (applicability Applicability, err error) {
	err = t.do(func(s *eval.State) error {
		matched, outcome := t.run.matches(t.rule)
		if !matched {
			return errorOf(outcome)
		}
		admitted, outcome := t.rule.code.Gate.AdmitPrepared(s)
		switch {
		case admitted:
			applicability = Applicable
		case s.ExceptionsOf(outcome) != nil:
			applicability = Excepted
		}
		return errorOf(outcome)
	})
	return applicability, err
}

// Generate renders the objects of a generate rule. A large generation may wait for one
// of the [GenerationSlots], which it keeps until [Task.Release].
func (t *Task) Generate() Generation {
	if t.slots == nil || t.err != nil {
		return t.render(t.limits)
	}
	generation, slotErr := t.renderInSlot()
	if errors.Is(slotErr, errRenderAgain) {
		slotErr = t.awaitSlot()
		if slotErr == nil {
			generation, slotErr = t.renderInSlot()
		}
	}
	if slotErr != nil {
		return Generation{Sources: generation.Sources, Err: slotErr}
	}
	return generation
}

func (t *Task) render(limits generate.Limits) Generation {
	g := generate.NewGeneration(limits)
	err := t.do(func(s *eval.State) (refused error) {
		err := t.rule.code.Generator.Generate(s, &g)
		if g.Objects, refused = t.rule.Program.withoutTTL(g.Objects); refused != nil {
			return errors.Join(err, refused)
		}
		return err
	})
	if len(g.Properties) > 0 {
		result := Result{Rule: t.rule, Status: Pass, Properties: g.Properties}
		t.run.redact(&result, nil)
		g.Properties = result.Properties
	}
	return Generation{Objects: g.Objects, Sources: g.Sources, Properties: g.Properties, Err: err}
}

// Targets finds the targets of a mutate-existing rule. It returns those that
// it found even if it also returns an error.
func (t *Task) Targets() (targets []Target, err error) {
	err = t.EachTarget(func(target Target) { targets = append(targets, target) })
	return targets, err
}

// EachTarget is like Targets, but calls visit as it finds each target. Visit may call Patch.
// With [Options.Streamer], the task holds only one page of a list at a time.
func (t *Task) EachTarget(visit func(Target)) error {
	return t.do(func(s *eval.State) error {
		return t.rule.code.Existing.EachTarget(s, func(target Target) {
			noted := s.Exposure.Noted
			visit(target)
			s.Exposure.Noted = noted // Patch drops these, and an error of the search may quote one
		})
	})
}

// Patch returns the target as the rule wants it, if the result is Pass; it may
// be unchanged. After a conflict, call it again with a fresh Object in the target.
func (t *Task) Patch(target Target) (patched *unstructured.Unstructured, result Result) {
	start := time.Now()
	var outcome eval.Outcome
	err := t.do(func(s *eval.State) error {
		stored, err := fromUnstructured(target.Object)
		if err != nil {
			return err
		}
		s.Exposure.Active = s.Exposure.Active || isSecret(stored)
		s.Exposure.Noted = nil // or it would grow with the targets
		var object value.Value
		object, outcome = t.rule.code.Existing.Patch(s, target.Entry, stored)
		if outcome.Status != Pass {
			return nil
		}
		if err := t.rule.Program.checkTTL(stored, object); err != nil {
			return err
		}
		t.rule.code.Annotate(s, &outcome)
		if patched = toUnstructured(object); patched == nil || !sameObject(patched, target.Object) {
			return errors.New("a patch must not change its target's kind, namespace or name")
		}
		return nil
	})
	if err != nil {
		patched, outcome = nil, eval.Errorf("%w", err)
	}
	result = Result{Rule: t.rule, Status: outcome.Status, Message: outcome.Message, Properties: outcome.Properties, Duration: time.Since(start)}
	if err == nil {
		result.Exceptions = t.run.exceptionsOf(outcome)
		t.run.redact(&result, outcome.Err)
		err = t.run.redactError(t.rule, errorOf(outcome))
	}
	result.Cause = err
	return patched, result
}

func sameObject(a, b *unstructured.Unstructured) bool {
	return a.GroupVersionKind() == b.GroupVersionKind() && a.GetNamespace() == b.GetNamespace() && a.GetName() == b.GetName()
}
