package offline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine"
)

// Phase is a stage that every policy goes through before any enters the next.
type Phase uint8

// The phases, in order. Mutate includes mutate-existing rules.
const (
	Mutate Phase = iota
	Validate
	Generate
)

// Includes reports whether a rule is evaluated in the phase. One rule may be in two.
func (p Phase) Includes(rule *engine.Rule) bool {
	switch p {
	case Mutate:
		return rule.Mutates() || rule.Type == engine.MutateExisting
	case Validate:
		return rule.Validates()
	default:
		return rule.Type == engine.Generate
	}
}

// Evaluation is what one policy made of a resource in one phase.
type Evaluation struct {
	Policy *Policy
	Phase  Phase
	// Results has none for a rule that does not match.
	Results []Result
	// Object is the resource as this policy and those before it left it, and nil
	// for a payload. It is shared, and read-only.
	Object *unstructured.Unstructured
	// Steps are in the order in which they were taken.
	Steps []engine.Step
}

// Result is a rule's result, with what a background rule would write. A
// mutate-existing rule has one for each target.
type Result struct {
	engine.Result
	// Target is as it was found, and Patched is set if the status is Pass.
	Target, Patched *unstructured.Unstructured
	Generated       []*unstructured.Unstructured
	// Err says why Generated is incomplete, for a rule of a ClusterPolicy or
	// Policy, whose status reflects only its match and preconditions.
	Err error
	// Unrendered says that Err is the rule's own error, and not only a source that is missing.
	Unrendered bool
}

// MakeError makes Err the status and the message of the result.
func (r *Result) MakeError() {
	r.Status, r.Message = engine.Error, r.Err.Error()
	r.Err, r.Unrendered = nil, false
}

// Evaluator takes resources through a library's policies. Only Library is required.
type Evaluator struct {
	Library *Library
	Cluster engine.Cluster
	Values  *Values
	User    *UserInfo
	// Live names the sources of context entries that read Cluster unless they
	// are mocked, such as "apiCall". The others load nothing.
	Live []string
	// Targets are all that mutate-existing rules can find. If nil, they read
	// Cluster. A CEL policy, which also looks objects up, reads both.
	Targets []*unstructured.Unstructured
	// Judged are the resources of the run. A MutatingPolicy that patches them
	// as they arrive does not take them for targets too.
	Judged Identities
	// Sources gives what a generate rule can clone, besides its trigger. If nil,
	// rules read Cluster. A CEL policy reads both.
	Sources func(rule *engine.Rule) []*unstructured.Unstructured
	// Explain fills in the Steps of each Evaluation.
	Explain bool
}

// Evaluate returns an evaluation for each valid policy and each phase in which
// it has rules, matching or not. Every policy sees the mutations made before it.
// An empty operation is request.operation from the values, or else CREATE.
func (e *Evaluator) Evaluate(ctx context.Context, resource *unstructured.Unstructured, operation admissionv1.Operation) ([]Evaluation, error) {
	p := e.newPassage()
	p.object, p.operation = resource, operation

	var evaluations []Evaluation
	for phase := Mutate; phase <= Generate; phase++ {
		for _, policy := range e.Library.Policies {
			if policy.Program == nil || !slices.ContainsFunc(policy.Program.Rules, phase.Includes) {
				continue
			}
			p.current = Evaluation{Policy: policy, Phase: phase}
			if err := p.evaluate(ctx); err != nil {
				return evaluations, fmt.Errorf("policy %s: %w", policy.Key, err)
			}
			p.current.Object = p.object
			evaluations = append(evaluations, p.current)
		}
	}
	return evaluations, ctx.Err()
}

// passage is one resource on its way through the policies.
type passage struct {
	Evaluator
	engine    *engine.Engine
	operation admissionv1.Operation
	object    *unstructured.Unstructured
	// shared is the request for object, for policies without values of their own.
	shared  *engine.Request
	current Evaluation
	// muted drops the steps of an evaluation that is being repeated.
	muted bool
}

func (e *Evaluator) newPassage() *passage {
	p := &passage{Evaluator: *e}
	p.Values, p.User = cmp.Or(p.Values, &Values{}), cmp.Or(p.User, &UserInfo{})
	if p.Cluster == nil {
		p.Cluster = NewCluster()
	}
	p.Cluster = withNamespaces{p.Cluster, p.Values}
	p.engine = newEngine(p.Cluster)
	return p
}

func (p *passage) evaluate(ctx context.Context) error {
	if p.current.Policy.Program.JSON {
		return p.validateJSON(ctx, p.object.Object)
	}
	request, err := p.request()
	if err != nil {
		return err
	}
	set := p.current.Policy.set
	switch p.current.Phase {
	case Mutate:
		response, err := p.engine.Mutate(ctx, set, request)
		if err != nil {
			return err
		}
		p.add(response.Results...)
		if response.Mutated != request {
			p.object, p.shared = cmp.Or(response.Mutated.Object(), p.object), nil
		}
		return p.background(ctx, response.Mutated, engine.MutateExisting)
	case Validate:
		response, err := p.engine.Validate(ctx, set, request)
		p.add(response.Results...)
		return err
	default:
		return p.background(ctx, request, engine.Generate)
	}
}

func (p *passage) add(results ...engine.Result) {
	for _, result := range results {
		if p.current.Phase.Includes(result.Rule) {
			p.current.Results = append(p.current.Results, Result{Result: result})
		}
	}
}

func (p *passage) explain(step engine.Step) {
	if !p.muted && p.current.Phase.Includes(step.Rule) {
		p.current.Steps = append(p.current.Steps, step)
	}
}

// request makes up the request that the current policy sees.
func (p *passage) request() (*engine.Request, error) {
	mocks, own := p.Values.mocks(p.current.Policy.Key, p.object.GetName())
	if !own && p.shared != nil {
		return p.shared, nil
	}
	mocks.Live = p.Live
	if p.operation != "" {
		expand(mocks.Variables, map[string]any{"request.operation": string(p.operation)})
	}
	in := engine.Input{Mocks: mocks, User: p.User.UserInfo, Roles: p.User.Roles, ClusterRoles: p.User.ClusterRoles}
	in.Parent, in.Subresource = p.Values.subresource(p.object.GroupVersionKind())
	operation, _, _ := unstructured.NestedString(mocks.Variables, "request", "operation")
	switch in.Operation = admissionv1.Operation(operation); in.Operation {
	case admissionv1.Update:
		in.Object, in.OldObject = p.object, p.object
	case admissionv1.Delete:
		in.OldObject = p.object
	default: // CONNECT changes only the variable
		in.Operation, in.Object = admissionv1.Create, p.object
	}
	request, err := engine.NewRequest(in)
	if err == nil && p.Explain {
		request.OnStep(p.explain)
	}
	if !own {
		p.shared = request
	}
	return request, err
}
