package why

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cli/plan"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/policy/policycache"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Judge answers for one cluster, with its user as the requester. It belongs to one goroutine.
type Judge struct {
	plan.Admission
	lookups *lookups
	engine  *engine.Engine
	user    authenticationv1.UserInfo
	// programs are the policies that judge requests, in the order of evaluation.
	programs []*engine.Program
}

// NewJudge reads the cluster's policies, and asks it who the user is.
func NewJudge(ctx context.Context, admission plan.Admission) (*Judge, error) {
	j := &Judge{Admission: admission}
	j.lookups = &lookups{ReadOnly: cluster.ReadOnly{Client: j.Lookups}, sluice: j.Engine.Username, newNamespaces: map[string]map[string]string{}}
	j.Engine.CheckMatchConditions = true
	j.engine = engine.New(j.lookups, j.Engine)

	review, err := j.Client.Typed().AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("ask the cluster who you are: %w", err)
	}
	j.user = review.Status.UserInfo
	policies, err := load.Loader{Compiler: j.engine}.StoredPolicies(ctx, j.Client.Dynamic())
	if err != nil {
		return nil, err
	}
	for _, program := range policies {
		if program != nil && program.Admission {
			j.programs = append(j.programs, program)
		}
	}
	j.programs = engine.NewSet(j.programs...).Programs()
	return j, nil
}

// Answer says what admission would do with a subject.
func (j *Judge) Answer(ctx context.Context, subject Subject) (*Answer, error) {
	return j.answer(ctx, subject, j.Exceptions)
}

func (j *Judge) answer(ctx context.Context, subject Subject, exceptions []*engine.Exception) (*Answer, error) {
	request, err := j.requestFor(subject)
	if err != nil {
		return nil, err
	}
	answer := &Answer{Object: sluicev1.ObjectReference(subject.ref()), Operation: string(subject.operation), Reasons: []Reason{}}
	if answer.Exemption, err = j.exemption(ctx, subject, request); answer.Exemption != "" || err != nil {
		answer.Verdict = Exempt
		return answer, err
	}
	programs, err := j.called(ctx, request)
	if err != nil {
		return nil, err
	}
	r := review{Judge: j, answer: answer, request: request, exceptions: exceptions}
	j.lookups.readSecret.Store(output.IsSecret(subject.object))
	if subject.operation != admissionv1.Delete {
		if err := r.mutate(ctx, programs); err != nil {
			return nil, err
		}
	}
	if err := r.validate(ctx, programs); err != nil {
		return nil, err
	}
	answer.conclude()
	return answer, nil
}

// exemption names the settings that keep a request from all policies, if any do.
func (j *Judge) exemption(ctx context.Context, subject Subject, request *engine.Request) (string, error) {
	ref := request.Ref()
	if j.Filter.ExemptsObject(ref.GroupVersionKind(), request.Attributes().Namespace, ref.Name) {
		return "--resource-filters", nil
	}
	if exempt, err := j.Filter.Exempts(ctx, request); exempt || err != nil {
		return "the --exclude flags", err
	}
	// An object selector holds if it does for the new object or for the old.
	selected, err := j.Webhooks.Selects(ctx, j.lookups, subject.object)
	if !selected && err == nil && subject.old != nil {
		selected, err = j.Webhooks.Selects(ctx, j.lookups, subject.old)
	}
	if !selected {
		return "the namespaces and selectors of the webhooks", err
	}
	return "", nil
}

// called returns the policies whose webhooks the API server would call.
func (j *Judge) called(ctx context.Context, request *engine.Request) ([]*engine.Program, error) {
	holds, err := j.engine.ConditionsHold(ctx, j.Webhooks.Conditions(), request)
	if err != nil {
		return nil, fmt.Errorf("--webhook-match-conditions: %w", err)
	}
	return slices.DeleteFunc(slices.Clone(j.programs), func(program *engine.Program) bool {
		replacesThem := len(program.MatchConditions) > 0 && !slices.ContainsFunc(program.Rules, func(r *engine.Rule) bool { return r.Traits.ConditionsAreLogic })
		return !holds && !replacesThem
	}), nil
}

// review takes one request through the policies, each by itself so that its effects can be told apart.
type review struct {
	*Judge
	answer     *Answer
	request    *engine.Request
	exceptions []*engine.Exception
}

// webhook is the policies behind one mutating webhook.
type webhook struct {
	route    policycache.Route
	programs []*engine.Program
	// reinvoked says that the API server calls it again if the object changes after it.
	reinvoked bool
}

func mutatingWebhooks(programs []*engine.Program) (webhooks []webhook) {
	for _, program := range programs {
		first := slices.IndexFunc(program.Rules, (*engine.Rule).Mutates)
		if first < 0 {
			continue
		}
		rule := program.Rules[first]
		route := policycache.RouteOf(rule, true)
		i := slices.IndexFunc(webhooks, func(w webhook) bool { return w.route == route })
		if i < 0 {
			i = len(webhooks)
			webhooks = append(webhooks, webhook{route: route, reinvoked: !rule.Traits.MutatesOnce || program.Reinvoked})
		}
		webhooks[i].programs = append(webhooks[i].programs, program)
	}
	return webhooks
}

// mutate calls the mutating webhooks as the API server does.
func (r *review) mutate(ctx context.Context, programs []*engine.Program) error {
	webhooks := mutatingWebhooks(programs)
	outputs := make([]*engine.Request, len(webhooks))
	for range 2 {
		for i, w := range webhooks {
			if outputs[i] != nil && (!w.reinvoked || outputs[i] == r.request) {
				continue
			}
			for _, program := range w.programs {
				if err := r.mutateBy(ctx, program); err != nil {
					return err
				}
			}
			outputs[i] = r.request
		}
	}
	return nil
}

func (r *review) mutateBy(ctx context.Context, program *engine.Program) error {
	response, err := r.engine.Mutate(ctx, r.begin(program), r.request)
	if err != nil {
		return err
	}
	var changed []*engine.Rule
	for _, result := range response.Results {
		if result.Status == engine.Pass && !result.Unchanged {
			changed = append(changed, result.Rule)
		}
	}
	r.record(response.Results)
	fields := differences("", r.request.Object().Object, response.Mutated.Object().Object)
	if len(fields) == 0 {
		return nil
	}
	if len(changed) == 0 {
		changed = program.Rules // pinning an image gives no result
	}
	reason := newReason(Changes, changed...)
	reason.Fields = fields
	if r.lookups.readSecret.Load() {
		hideValues(fields)
	}
	r.answer.Reasons, r.request = append(r.answer.Reasons, reason), response.Mutated
	return nil
}

func (r *review) validate(ctx context.Context, programs []*engine.Program) error {
	for _, program := range programs {
		set := r.begin(program)
		response, err := r.engine.Validate(ctx, set, r.request)
		if err != nil {
			return err
		}
		_, background, err := r.engine.Triggered(ctx, set, r.request)
		if err != nil {
			return err
		}
		r.record(response.Results)
		r.record(slices.DeleteFunc(background, func(result engine.Result) bool { return !result.Blocks && !result.Warns }))
	}
	return nil
}

// begin returns the set of one policy, and forgets the lookups of the last.
func (r *review) begin(program *engine.Program) *engine.Set {
	r.lookups.unavailable.Store(false)
	return engine.NewSet(program).WithExceptions(r.exceptions...)
}

// record adds a reason for each result that has an effect.
func (r *review) record(results []engine.Result) {
	for _, result := range results {
		var effect Effect
		violated := result.Status == engine.Fail || result.Status == engine.Error
		matters := result.Blocks || result.Warns || result.Rule.Mutates()
		switch {
		case violated && matters && r.lookups.unavailable.Load():
			effect = Unknown
		case result.Blocks:
			effect = Denies
		case violated && result.Warns:
			effect = Warns
		case violated:
			effect = Audits
		default:
			continue
		}
		reason := newReason(effect, result.Rule)
		reason.Message, reason.violations = result.Message, result.Violations
		for _, v := range result.Violations {
			reason.Fields = append(reason.Fields, Field{Path: v.Field, Value: v.Value, Fix: v.Fix})
		}
		// A webhook that is called twice may fail twice.
		if !slices.ContainsFunc(r.answer.Reasons, func(known Reason) bool { return reflect.DeepEqual(known, reason) }) {
			r.answer.Reasons = append(r.answer.Reasons, reason)
		}
	}
}
