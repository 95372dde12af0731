package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
)

// Compile turns a policy into a program, without reading the cluster. For a
// policy with faults, or with fields that Sluice does not support, the error is
// an *InvalidError.
func (e *Engine) Compile(policy *unstructured.Unstructured) (*Program, error) {
	b := e.newBuilder()
	front := frontEndOf(policy)
	if front == nil {
		b.UnsupportedKind(policy.GroupVersionKind().Kind, policy.GetAPIVersion())
		return nil, &InvalidError{b.Errors}
	}
	program := front.Compile(b, policy)
	if len(b.Errors) > 0 {
		return nil, &InvalidError{b.Errors}
	}
	return newProgram(policy, program), nil
}

// Salvage returns what can be enforced of a policy that Compile refuses, for one
// that is stored all the same. Its sound rules work as written. A rule that does
// not compile is an error for the requests that it matches, and a policy of a
// CEL kind counts as one rule. Check [Program.AdmissionOnly] before you run any
// background work. The result is nil if not even the policy's kind is known, and for
// a faulty policy that deletes.
func (e *Engine) Salvage(policy *unstructured.Unstructured) *Program {
	front := frontEndOf(policy)
	if front == nil {
		return nil
	}
	program := front.Salvage(e.newBuilder(), policy)
	if program == nil {
		return nil
	}
	return newProgram(policy, program)
}

func (e *Engine) newBuilder() *build.Builder {
	return &build.Builder{Mocked: e.options.Mocked, Limits: e.options.expressionLimits()}
}

// newProgram gives a front end's result its public form.
func newProgram(policy *unstructured.Unstructured, in *compiled.Program) *Program {
	program := &Program{
		Key:              in.Key,
		APIVersion:       policy.GetAPIVersion(),
		UID:              policy.GetUID(),
		Generation:       policy.GetGeneration(),
		Labels:           policy.GetLabels(),
		Annotations:      policy.GetAnnotations(),
		Admission:        in.Admission,
		Background:       in.Background,
		FailOpen:         in.FailOpen,
		TimeoutSeconds:   in.TimeoutSeconds,
		MatchConditions:  in.MatchConditions,
		OwnWebhook:       in.OwnWebhook,
		Reinvoked:        in.Reinvoked,
		MatchConstraints: in.MatchConstraints,
		JSON:             in.JSON,
		AdmissionOnly:    in.AdmissionOnly,
		Warnings:         warningTexts(in.Warnings),
		WarningDetails:   in.Warnings,
		Status:           in.Status,
		emitWarning:      in.EmitWarning,
		conditionReads:   in.ConditionReads,
	}
	settings := policySettings{key: &program.Key, namespace: in.Key.Namespace, conditions: in.Conditions, applyOne: in.ApplyOne}
	for i, rule := range in.Rules {
		program.Rules = append(program.Rules, newRule(program, settings, i, rule))
	}
	if in.Deletion != nil {
		program.Deletion = newDeletion(newRule(program, settings, 0, in.Deletion.Rule), in.Deletion)
	}
	return program
}

func newRule(program *Program, settings policySettings, index int, in *compiled.Rule) *Rule {
	rule := &Rule{
		Program:          program,
		Index:            index,
		Name:             in.Name,
		WrittenName:      in.WrittenName,
		Type:             in.Type,
		Traits:           in.Traits,
		Subscriptions:    in.Subscriptions,
		Lookups:          in.Lookups,
		Synchronize:      in.Synchronize,
		TriggerDigest:    in.TriggerDigest,
		Backfill:         in.Backfill,
		Targets:          in.Targets,
		Orphan:           in.Orphan,
		ServerSideApply:  in.ServerSideApply,
		Identity:         in.Identity,
		Digest:           in.Digest,
		NeedsRequester:   in.NeedsRequester,
		FollowsTrigger:   in.FollowsTrigger,
		DecidedByTrigger: in.DecidedByTrigger,
		CopiesLists:      in.CopiesLists,
		Generates:        in.Generates,
		Copies:           in.Copies,
		policy:           settings,
		code:             in.Code,
	}
	rule.coverSubresources(in.Logic)
	in.Logic = nil // the rule's Gate would otherwise keep the policy's JSON in memory
	return rule
}

// InvalidError lists why a policy or an exception cannot be compiled.
type InvalidError struct {
	// Errors each name a field by its path.
	Errors field.ErrorList
}

// Error joins the errors.
func (e *InvalidError) Error() string { return e.Errors.ToAggregate().Error() }

// Unsupported reports whether any of the errors is about a field or kind that
// Sluice lacks, as opposed to a fault of the policy.
func (e *InvalidError) Unsupported() bool {
	return slices.ContainsFunc(e.Errors, func(err *field.Error) bool { return err.Origin == build.OriginUnsupported })
}

func warningTexts(warnings []Warning) []string {
	var texts []string
	for _, warning := range warnings {
		texts = append(texts, warning.String())
	}
	return texts
}
