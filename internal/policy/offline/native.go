package offline

import (
	"context"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine"
)

// Native evaluates one of Kubernetes' own admission policies, which the engine does not run.
type Native interface {
	// Admit judges a request. The error is for a fault of the cluster, and not of the policy.
	Admit(ctx context.Context, cluster engine.Cluster, request NativeRequest) (Verdict, error)
}

// NativeRequest is a request, with what a native policy needs besides.
type NativeRequest struct {
	*engine.Request
	User authenticationv1.UserInfo
	// Selected is the object that selectors see. An API server chooses all
	// its mutating policies before it applies the first.
	Selected *unstructured.Unstructured
}

// Verdict is what a native policy made of a request.
type Verdict struct {
	// Mismatch says why the policy does not apply, and then there is nothing else.
	Mismatch string
	Result   engine.Result
	// Mutated is nil unless the policy changed the object.
	Mutated *unstructured.Unstructured
}

// AddNative puts native policies before the others, since an API server asks them before it calls webhooks.
func (l *Library) AddNative(policies []*Policy, warnings []string) {
	l.Policies = slices.Concat(policies, l.Policies)
	l.Warnings = append(l.Warnings, warnings...)
}

func (p *evaluationRun) admit(ctx context.Context, request *engine.Request) error {
	policy := p.current.Policy
	if p.selected == nil || p.current.Phase != Mutate {
		p.selected = request.Object()
	}
	verdict, err := policy.Native.Admit(ctx, p.Cluster, NativeRequest{request, p.User.UserInfo, p.selected})
	if err != nil {
		return err
	}
	if verdict.Mismatch != "" {
		if p.Explain {
			p.explain(engine.Step{Rule: policy.Program.Rules[0], Mismatch: verdict.Mismatch})
		}
		return nil
	}
	p.add(verdict.Result)
	if verdict.Mutated != nil {
		p.object, p.shared, p.current.Changed = verdict.Mutated, nil, true
	}
	return nil
}

// reinvoke runs the native policies that ask for it once more, after all mutations.
// It returns only the evaluations that changed the object or went wrong, and does not repeat a pass.
func (p *evaluationRun) reinvoke(ctx context.Context, earlier []Evaluation) (again []Evaluation, _ error) {
	passed := func(result Result) bool { return result.Status == engine.Pass }
	sound := func(result Result) bool { return result.Status != engine.Error }
	for _, first := range earlier {
		if first.Policy.Native == nil || !first.Policy.Program.Reinvoked || !slices.ContainsFunc(first.Results, passed) {
			continue
		}
		p.current = Evaluation{Policy: first.Policy, Phase: Mutate}
		if p.Explain {
			p.explain(engine.Step{Rule: first.Policy.Program.Rules[0], Text: "invoked again, since reinvocationPolicy is IfNeeded"})
		}
		if err := p.evaluate(ctx); err != nil {
			return again, err
		}
		p.current.Results = slices.DeleteFunc(p.current.Results, sound)
		if p.current.Changed || len(p.current.Results) > 0 {
			p.current.Object = p.object
			again = append(again, p.current)
		}
	}
	return again, nil
}
