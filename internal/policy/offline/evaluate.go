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

// The phases, in order. Mutate includes mutate-existing rules. As in a cluster,
// images are pinned after all the mutations that may replace them.
const (
	Mutate Phase = iota
	Pin
	Validate
	Generate
)

// Includes reports whether a rule is evaluated in the phase. One rule may be in two.
func (p Phase) Includes(rule *engine.Rule) bool {
	switch p {
	case Mutate:
		return rule.Mutates() && !Pin.Includes(rule) || rule.Type == engine.MutateExisting
	case Pin:
		return rule.Type == engine.VerifyImages
	case Validate:
		return rule.Validates()
	default:
		return rule.Type == engine.Generate
	}
}

// Evaluation holds the results of one policy for a resource, in one phase.
type Evaluation struct {
	Policy *Policy
	Phase  Phase
	// Results has none for a rule that does not match.
	Results []Result
	// Object is the resource as this policy and those before it left it, and nil
	// for a payload. It is shared, and read-only.
	Object *unstructured.Unstructured
	// Changed says that this evaluation has changed the resource.
	Changed bool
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
	// RenderFailed says that Err is the rule's own error, and not only a source that is missing.
	RenderFailed bool
}

// MakeError makes Err the status and the message of the result.
func (r *Result) MakeError() {
	r.Status, r.Message = engine.Error, r.Err.Error()
	r.Err, r.RenderFailed = nil, false
}

// Evaluator takes resources through a library's policies. Only Library is required.
type Evaluator struct {
	Library *Library
	Cluster engine.Cluster
	// Images reaches registries, for the rules that verify images.
	Images engine.Images
	Values *Values
	User   *UserInfo
	// Live names the sources of context entries that read Cluster unless they
	// are mocked, such as "apiCall". The others load nothing.
	Live []string
	// Targets are all that mutate-existing rules can find. If nil, they read
	// Cluster. A CEL policy, which also looks objects up, reads both.
	Targets *Objects
	// Resources are all the resources being evaluated. A MutatingPolicy that patches them
	// as they arrive does not take them for targets too.
	Resources Identities
	// Sources gives what a generate rule can clone, besides its trigger. If nil,
	// rules read Cluster. A CEL policy reads both.
	Sources func(rule *engine.Rule) *Objects
	// Explain fills in the Steps of each Evaluation.
	Explain bool
}

// Evaluate returns an evaluation for each valid policy and each phase in which
// it has rules, matching or not. Every policy sees the mutations made before it.
// An empty operation is request.operation from the values, or else CREATE.
func (e *Evaluator) Evaluate(ctx context.Context, resource *unstructured.Unstructured, operation admissionv1.Operation) ([]Evaluation, error) {
	p := e.newRun()
	p.object, p.operation = resource, operation

	var evaluations []Evaluation
	for phase := Mutate; phase <= Generate; phase++ {
		if phase == Validate {
			again, err := p.reinvoke(ctx, evaluations)
			if err != nil {
				return evaluations, fmt.Errorf("policy %s: %w", p.current.Policy.Key, err)
			}
			evaluations = append(evaluations, again...)
		}
		for _, policy := range e.Library.Policies {
			if !slices.ContainsFunc(policy.Rules(), phase.Includes) {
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

// evaluationRun is one resource on its way through the policies.
type evaluationRun struct {
	Evaluator
	engine    *engine.Engine
	operation admissionv1.Operation
	object    *unstructured.Unstructured
	// selected is the object that the selectors of native policies see.
	selected *unstructured.Unstructured
	// shared is the request for object, for policies without values of their own.
	shared  *engine.Request
	current Evaluation
	// skipSteps drops the steps of an evaluation that is being repeated.
	skipSteps bool
}

func (e *Evaluator) newRun() *evaluationRun {
	p := &evaluationRun{Evaluator: *e}
	p.Values = cmp.Or(p.Values, &Values{})
	p.User = cmp.Or(p.User, &UserInfo{})
	if p.Cluster == nil {
		p.Cluster = NewCluster()
	}
	p.Cluster = withNamespaces{p.Cluster, p.Values}
	p.engine = newEngine(p.Cluster, p.Images)
	return p
}

func (p *evaluationRun) evaluate(ctx context.Context) error {
	if p.current.Policy.Program.JSON {
		if p.current.Phase != Validate {
			return nil // nothing is pinned in a payload
		}
		return p.validateJSON(ctx, p.object.Object)
	}
	if p.current.Policy.Program.Deletion != nil {
		return p.judgeResource(ctx)
	}
	request, err := p.request()
	if err != nil {
		return err
	}
	if p.current.Policy.Native != nil {
		return p.admit(ctx, request)
	}
	set := p.current.Policy.set
	switch p.current.Phase {
	case Mutate, Pin:
		if p.current.Policy.Has(engine.VerifyImages) {
			set = set.Filter(p.current.Phase.Includes) // the engine would go through both phases at once
		}
		response, err := p.engine.Mutate(ctx, set, request)
		if err != nil {
			return err
		}
		p.add(response.Results...)
		if response.Mutated != request {
			p.object = cmp.Or(response.Mutated.Object(), p.object)
			p.shared, p.current.Changed = nil, true
		}
		if p.current.Phase == Pin {
			return nil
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

func (p *evaluationRun) add(results ...engine.Result) {
	for _, result := range results {
		if p.current.Phase.Includes(result.Rule) {
			p.current.Results = append(p.current.Results, Result{Result: result})
		}
	}
}

func (p *evaluationRun) explain(step engine.Step) {
	if !p.skipSteps && p.current.Phase.Includes(step.Rule) {
		p.current.Steps = append(p.current.Steps, step)
	}
}

// request builds the request that the current policy sees.
func (p *evaluationRun) request() (*engine.Request, error) {
	mocks, hasOwnValues := p.Values.mocks(p.current.Policy.Key, p.object.GetName())
	if !hasOwnValues && p.shared != nil {
		return p.shared, nil
	}
	mocks.Live = p.Live
	if p.operation != "" {
		expand(mocks.Variables, map[string]any{"request.operation": string(p.operation)})
	}
	in := engine.Input{Mocks: mocks, User: p.User.UserInfo, Roles: p.User.Roles, ClusterRoles: p.User.ClusterRoles}
	in.Parent, in.Subresource = p.Values.subresource(p.object.GroupVersionKind())
	operation, _, _ := unstructured.NestedString(mocks.Variables, "request", "operation")
	in.Operation = admissionv1.Operation(operation)
	switch in.Operation {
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
	if !hasOwnValues {
		p.shared = request
	}
	return request, err
}
