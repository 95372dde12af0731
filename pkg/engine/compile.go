package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/policy/kinds"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// Compile turns a policy into a program, without reading the cluster. For a
// policy with faults, or with fields that Sluice does not support, the error is
// an *InvalidError.
func (e *Engine) Compile(policy *unstructured.Unstructured) (*Program, error) {
	program, faults := e.compile(policy, false)
	if len(faults) > 0 {
		return nil, &InvalidError{faults}
	}
	return program, nil
}

// compile returns a program and its faults. One with faults is unfinished, unless
// it is that of a ClusterPolicy or Policy and salvage is set. An unknown kind has none.
func (e *Engine) compile(policy *unstructured.Unstructured, salvage bool) (*Program, field.ErrorList) {
	program := &Program{
		Key:         Key{Kind: policy.GetKind(), Namespace: policy.GetNamespace(), Name: policy.GetName()},
		APIVersion:  policy.GetAPIVersion(),
		UID:         policy.GetUID(),
		Generation:  policy.GetGeneration(),
		Labels:      policy.GetLabels(),
		Annotations: policy.GetAnnotations(),
	}
	b := build.Builder{Mocked: e.options.Mocked, Limits: e.options.expressionLimits()}
	switch kind := policy.GroupVersionKind(); {
	case kind.Group == kyvernov1.GroupName && (kind.Kind == kyvernov1.ClusterPolicyKind || kind.Kind == kyvernov1.PolicyKind):
		compileClassic(&b, policy, program, salvage)
	case kind.Group == policiesv1.GroupName && program.Key.CEL():
		compileCEL(&b, policy, program)
	default:
		b.UnsupportedKind(kind.Kind, policy.GetAPIVersion())
		return nil, b.Errors
	}
	coverSubresources(policy, program)
	program.Warnings = b.Warnings
	return program, b.Errors
}

func (p *Program) add(rule *Rule) {
	rule.Program, rule.Index = p, len(p.Rules)
	if kinds.Of(p.Key.Kind).FrontEnd == kinds.Classic {
		rule.Traits = classicTraits(rule.Type)
	}
	p.Rules = append(p.Rules, rule)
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
