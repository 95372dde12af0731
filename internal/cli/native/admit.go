package native

import (
	"context"
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

// policy is a compiled policy of either kind, with its bindings.
type policy struct {
	rule          *engine.Rule
	cel           *admissioncel.CompositedCompiler
	constraints   criteria
	conditions    matchconditions.Matcher
	bindings      []*binding
	ignoresErrors bool

	paramKind  schema.GroupVersionKind
	params     params
	listParams bool

	// These are for a ValidatingAdmissionPolicy.
	validations                   []registrationv1.Validation
	checks, messages, annotations admissioncel.ConditionEvaluator

	// These are for a MutatingAdmissionPolicy.
	patchers  []patch.Patcher
	reinvoked bool
}

// Admit evaluates the policy for each binding that matches and each of its params, and gives the gravest result.
func (p *policy) Admit(ctx context.Context, cluster engine.Cluster, from offline.NativeRequest) (offline.Verdict, error) {
	if kind := from.Attributes().Kind; kind.Group == registrationv1.GroupName && strings.Contains(kind.Kind, "AdmissionPolicy") {
		return offline.Verdict{Mismatch: "admission policies and their bindings are exempt from admission policies"}, nil
	}
	r, err := newRequest(ctx, cluster, from)
	if err != nil {
		return offline.Verdict{}, err
	}
	matched, asKind, err := p.constraints.matches(r)
	if err != nil || !matched {
		return offline.Verdict{Mismatch: "matchConstraints do not select the request"}, err
	}
	var results []engine.Result
	for _, b := range p.bindings {
		matched, _, err := b.match.matches(r)
		if err != nil {
			return offline.Verdict{}, err
		}
		if !matched {
			continue
		}
		for _, result := range p.evaluate(ctx, r, b, asKind) {
			result.Rule = p.rule
			if b.name != "" {
				result.Properties = map[string]string{p.bindingProperty(): b.name}
			}
			results = append(results, result)
		}
	}
	if len(results) == 0 {
		return offline.Verdict{Mismatch: "no binding selects the request"}, nil
	}
	gravest := slices.MaxFunc(results, func(a, b engine.Result) int { return gravity(a) - gravity(b) })
	return offline.Verdict{Result: gravest, Mutated: r.mutated(from.Object())}, nil
}

// bindingProperty is the property of a report's result that names the binding.
func (p *policy) bindingProperty() string {
	if p.rule.Type == engine.Mutate {
		return "mapBinding"
	}
	return "binding"
}

// gravity orders results, so that nothing hides one that denies the request.
func gravity(result engine.Result) int {
	if result.Blocks {
		return 4
	}
	return slices.Index([]engine.Status{engine.Skip, engine.Pass, engine.Error, engine.Fail}, result.Status)
}

// evaluate returns at least one result for a binding that matches.
func (p *policy) evaluate(ctx context.Context, r *request, b *binding, asKind schema.GroupVersionKind) (results []engine.Result) {
	if asKind != r.GetKind() {
		return []engine.Result{p.fault(fmt.Errorf("the policy judges this %s as %s, and only an API server can convert it", asKind.Kind, asKind.GroupVersion()))}
	}
	params, err := p.paramsFor(ctx, r, b.paramRef)
	if err != nil {
		return []engine.Result{p.fault(fmt.Errorf("failed to configure binding: %w", err))}
	}
	if len(params) == 0 {
		return []engine.Result{{Status: engine.Skip, Message: "no params were found, which the binding allows"}}
	}
	for _, param := range params {
		results = append(results, p.evaluateWith(ctx, r, b, param)...)
	}
	return results
}

func (p *policy) evaluateWith(ctx context.Context, r *request, b *binding, param runtime.Object) []engine.Result {
	switch match := p.conditions.Match(ctx, r.VersionedAttributes, param, nil); {
	case match.Error != nil:
		return []engine.Result{p.expressionFault(r, b, match.Error)}
	case !match.Matches:
		return []engine.Result{{Status: engine.Skip, Message: "match conditions aren't met"}}
	case p.rule.Type == engine.Mutate:
		return p.mutate(ctx, r, b, param)
	default:
		return p.validate(ctx, r, b, param)
	}
}

// fault is the result of an error that denies the request, whatever the binding's actions, unless the policy ignores errors.
func (p *policy) fault(err error) engine.Result {
	result := engine.Result{Status: engine.Error, Message: err.Error(), Blocks: !p.ignoresErrors}
	if p.ignoresErrors {
		result.Message += " (a cluster would admit the request, since failurePolicy is Ignore)"
	}
	return result
}

// expressionFault is the result of an error in an expression, to which the binding's actions apply.
func (p *policy) expressionFault(r *request, b *binding, err error) engine.Result {
	if p.readsSecret(r) {
		err = errWithheld
	}
	result := p.fault(err)
	result.Blocks = result.Blocks && b.denies
	return result
}

// readsSecret reports whether text that an expression computes could quote a Secret.
func (p *policy) readsSecret(r *request) bool {
	return r.GetKind() == secretKind || p.paramKind == secretKind
}
