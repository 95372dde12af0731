package pass

import (
	"context"
	"errors"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine"
)

// evaluation is a step's rule, evaluated for its trigger.
type evaluation struct {
	task    *engine.Task
	applies engine.Applicability
	// err says that it could not be decided whether the rule applies.
	err error
	// generation is nil until the rule has been rendered.
	generation *engine.Generation
	// elapsed is the time spent in the engine.
	elapsed time.Duration
}

// render returns what a generate rule wants, whether or not it applies.
func (e *evaluation) render() engine.Generation {
	if e.generation == nil {
		start := time.Now()
		e.generation = new(e.task.Generate())
		e.elapsed += time.Since(start)
	}
	return *e.generation
}

// slotErr returns the error of a rendering that gave up waiting for a slot, and so shows
// nothing of what the rule wants. The evaluation may be nil.
func (e *evaluation) slotErr() error {
	if e != nil && e.generation != nil && errors.Is(e.generation.Err, engine.ErrNoSlot) {
		return e.generation.Err
	}
	return nil
}

// skipped says why a rule that does not apply has nothing to do.
func (e *evaluation) skipped() string {
	if e.applies == engine.Excepted {
		return "an exception covers the trigger"
	}
	return "the stored trigger does not match"
}

// evaluate decides whether a step's rule applies. It may give the step another
// request, under which the rule does.
func (p *Pass) evaluate(ctx context.Context, step *Step) *evaluation {
	start := time.Now()
	e := &evaluation{task: p.newTask(ctx, step.Rule, step.Request), applies: engine.Applicable}
	switch resync := step.resync; {
	case step.Detached:
	case resync == nil:
		e.applies, e.err = e.task.Applies()
	case resync.trustMatch:
		p.checkExceptions(e)
	default:
		e.applies, e.err = e.task.Applies()
		p.tryOperations(ctx, step, e)
		p.yieldToRivals(ctx, *step, e)
	}
	e.elapsed = time.Since(start)
	return e
}

func (p *Pass) newTask(ctx context.Context, rule *engine.Rule, request *engine.Request) *engine.Task {
	return p.runner.Engine.NewTask(ctx, p.options.Set, rule, request)
}

// checkExceptions asks only whether an exception now covers a trigger whose match is recorded.
func (p *Pass) checkExceptions(e *evaluation) {
	if len(p.options.Set.Exceptions()) == 0 {
		return
	}
	applies, err := e.task.Applies()
	if applies == engine.Excepted || err != nil {
		e.applies, e.err = applies, err
	}
}

// tryOperations looks for a request under which a rule applies to a trigger whose
// real request nobody recorded. That request is then recorded in its place.
func (p *Pass) tryOperations(ctx context.Context, step *Step, e *evaluation) {
	for _, operation := range step.resync.operations {
		if e.applies != engine.Unmatched || e.err != nil {
			return
		}
		input := engine.Input{Operation: operation, Object: step.resync.stored}
		if operation == admissionv1.Update {
			input.OldObject = input.Object
		}
		request, err := engine.NewRequest(input)
		if err != nil {
			e.err = err
			return
		}
		task := p.newTask(ctx, step.Rule, request)
		if applies, err := task.Applies(); err == nil && applies != engine.Unmatched {
			e.task, e.applies = task, applies
			step.Request, step.Retained = request, request.Retain([]*engine.Rule{step.Rule})
		}
	}
}

// yieldToRivals keeps a rule from starting on a trigger for which an earlier rule
// fires, if the policy applies only the first.
func (p *Pass) yieldToRivals(ctx context.Context, step Step, e *evaluation) {
	if e.applies != engine.Applicable || step.resync.known || step.Adoption != nil {
		return
	}
	for _, rival := range step.Rule.Rivals() {
		applies, err := p.newTask(ctx, rival, step.Request).Applies()
		if applies == engine.Applicable || err != nil {
			e.applies, e.err = engine.Unmatched, err
			return
		}
	}
}
