package offline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine"
)

// background computes what the current policy's rules of one type would write.
func (p *evaluationRun) background(ctx context.Context, request *engine.Request, ruleType engine.RuleType) error {
	policy := p.current.Policy
	deleting := request.Attributes().Operation == admissionv1.Delete
	if ruleType == engine.Generate && deleting && !policy.Conventions().GeneratesOnDelete {
		p.deleteTrigger(ctx, request)
		return nil
	}
	if !policy.Has(ruleType) {
		return nil
	}
	work, results, err := p.engine.Triggered(ctx, policy.set, request)
	p.add(results...)
	for _, w := range work {
		if w.Type != ruleType {
			continue
		}
		for _, rule := range w.Rules {
			task := newEngine(p.clusterFor(rule), p.Images).NewTask(ctx, policy.set, rule, request)
			// A rule whose lookup failed is among the work, to be decided again.
			p.skipSteps = true
			applicability, err := task.Applies()
			p.skipSteps = false
			switch {
			case err != nil:
				p.add(engine.Result{Rule: rule, Status: engine.Error, Message: err.Error()})
			case applicability != engine.Applicable:
			case ruleType == engine.Generate:
				p.generate(rule, task)
			default:
				p.patchTargets(rule, task)
			}
		}
	}
	if ruleType == engine.MutateExisting && policy.Conventions().SkipsUnmetConditions && len(p.current.Results) == 0 {
		p.skipMatching(ctx, request)
	}
	return err
}

// skipMatching gives a MutatingPolicy that matches a trigger, and whose
// conditions do not hold, the result that it would have at admission.
func (p *evaluationRun) skipMatching(ctx context.Context, request *engine.Request) {
	p.skipSteps = true
	defer func() { p.skipSteps = false }()
	for _, rule := range p.current.Policy.Program.Rules {
		// An error has had its result from Triggered.
		if matched, _ := p.engine.NewTask(ctx, p.current.Policy.set, rule, request).Matches(); matched {
			p.add(engine.Result{Rule: rule, Status: engine.Skip, Message: "skip"})
			return
		}
	}
}

// deleteTrigger fails the generate rules that match a deleted resource, which
// is what test suites written for Kyverno expect.
func (p *evaluationRun) deleteTrigger(ctx context.Context, request *engine.Request) {
	for _, rule := range p.current.Policy.Program.Rules {
		if rule.Type != engine.Generate {
			continue
		}
		switch applicability, err := p.engine.NewTask(ctx, p.current.Policy.set, rule, request).Applies(); {
		case err != nil:
			p.add(engine.Result{Rule: rule, Status: engine.Error, Message: err.Error()})
		case applicability == engine.Applicable:
			p.add(engine.Result{Rule: rule, Status: engine.Fail, Message: "the trigger is being deleted"})
		}
	}
}

// clusterFor returns the cluster in which a rule finds its sources or targets.
func (p *evaluationRun) clusterFor(rule *engine.Rule) engine.Cluster {
	// A rule that computes from lookups must still see the rest of the cluster.
	looksUp := rule.Traits.ComputesFromLookups
	switch {
	case looksUp && rule.Type == engine.MutateExisting:
		return withExtraObjects{p.Cluster, p.Targets}
	case looksUp && p.Sources != nil:
		return withExtraObjects{p.Cluster, p.Sources(rule)}
	case rule.Type == engine.MutateExisting && p.Targets != nil:
		return withOnlyObjects{p.Cluster, p.Targets}
	case rule.Type == engine.Generate && p.Sources != nil:
		trigger := withOnlyObjects{p.Cluster, NewObjects(p.object)}
		return withExtraObjects{trigger, p.Sources(rule)}
	default:
		return p.Cluster
	}
}

func (p *evaluationRun) generate(rule *engine.Rule, task *engine.Task) {
	generation := task.Generate()
	result := Result{Result: engine.Result{Rule: rule, Status: engine.Pass}, Err: generation.Err, RenderFailed: generation.Err != nil}
	for _, source := range generation.Sources {
		if source.Missing {
			result.Err = errors.Join(result.Err, fmt.Errorf("the source %s was not found", source.Ref))
		}
	}
	if rule.Traits.ReportsEvaluation {
		result.Message = "policy evaluated successfully"
		if result.Err != nil {
			result.MakeError()
		}
	}
	for _, generated := range generation.Objects {
		result.Generated = append(result.Generated, generated.Object)
	}
	p.current.Results = append(p.current.Results, result)
}

func (p *evaluationRun) patchTargets(rule *engine.Rule, task *engine.Task) {
	targets, err := task.Targets()
	patchesAtAdmission := p.current.Policy.PatchesAtAdmission()
	if patchesAtAdmission {
		targets = slices.DeleteFunc(targets, func(t engine.Target) bool { return p.Resources.has(t.Object) })
	}
	switch {
	case err != nil:
		p.add(engine.Result{Rule: rule, Status: engine.Error, Message: err.Error()})
	case len(targets) == 0 && !patchesAtAdmission:
		p.add(engine.Result{Rule: rule, Status: engine.Skip, Message: "no target was found"})
	}
	for _, target := range targets {
		if p.Explain {
			p.explain(engine.Step{Rule: rule, Text: "target " + target.Ref.String()})
		}
		patched, result := task.Patch(target)
		p.current.Results = append(p.current.Results, Result{Result: result, Target: target.Object, Patched: patched})
	}
}
