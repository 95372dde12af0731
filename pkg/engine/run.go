package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/classic/mutate"
	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// code is the executable part of a Rule. Of its four bodies, the one for the
// rule's type is set.
type code struct {
	match         matcher
	context       lookup.Context
	preconditions *condition.Block
	reads         reads
	// cel takes the place of context and preconditions, in a rule of a CEL policy.
	cel *common.Policy
	// view, if set, is how the expressions of a copy for Pod controllers see the object.
	view eval.View

	properties    *template.Template
	rawProperties map[string]string
	// rawMessage is a validate rule's message, as written.
	rawMessage string

	validate      validate.Body
	action        validate.Action
	allowExisting bool
	scaling       scaling

	mutate mutate.Body

	generate generate.Body
	existing mutate.Existing
	// listed, if set, is the part of match that fires the rule. The rest only retracts.
	listed matcher
	// skipOwn ignores the requests that background work makes.
	skipOwn bool
	// onDelete fires the rule on a deletion, which otherwise only retracts.
	onDelete bool
}

// matcher decides which requests a rule applies to.
type matcher interface {
	Check(s *eval.State) (match.Mismatch, error)
	Reach() []match.Reach
}

// run evaluates the rules of a set on one request.
type run struct {
	eval.State
	set *Set
	// rule is the one at hand.
	rule *Rule
	// arrived is the object before any mutation.
	arrived value.Value
	// lap is when the last rule ended.
	lap     time.Duration
	explain func(Step)
	// applied holds the lists that Outcome.Exceptions stands for.
	applied [][]*Exception
	// replayed says that the request may hold no more than Retain kept of it.
	replayed bool
	// checkConditions says that no API server has checked the match conditions.
	checkConditions bool
	// watched is the rule that Exposure is about.
	watched *Rule
}

var (
	runs = sync.Pool{New: func() any { return new(run) }}
	// epoch lets a run read only the monotonic clock, at half the cost of time.Now.
	epoch = time.Now()
)

func (e *Engine) start(ctx context.Context, phase eval.Phase, set *Set, request *eval.Request, explain func(Step)) (*run, error) {
	if request.Parent.Empty() && !request.Payload {
		parent, err := e.cluster.KindFor(ctx, request.Resource)
		if err != nil {
			return nil, fmt.Errorf("failed to find the kind of %s: %w", request.Resource.GroupResource(), err)
		}
		resolved := *request
		resolved.Parent, request = parent.Kind, &resolved
	}
	if set.byResource && request.Resource.Empty() && !request.Payload {
		served, err := e.cluster.ResourceFor(ctx, request.Parent.GroupVersion().String(), request.Parent.Kind)
		if err != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("failed to find the resource of %s: %w", request.Parent.GroupKind(), err)
		}
		resolved := *request
		resolved.Resource, request = request.Parent.GroupVersion().WithResource(served.Resource.Resource), &resolved
	}
	r := runs.Get().(*run)
	r.Reset(ctx, e.options.MaxRuleBytes)
	r.DefaultRegistry = e.options.Registry
	r.Start(e.cluster, request)
	r.Phase = phase
	r.Partial, r.checkConditions = r, e.options.CheckMatchConditions
	r.ExpressionLimits, r.MaxCost = e.options.expressionLimits(), e.options.MaxCELCost
	r.set, r.arrived, r.explain, r.lap = set, request.Object, explain, time.Since(epoch)
	return r, nil
}

func (r *run) finish() {
	r.Reset(context.Background(), 0)
	*r = run{State: eval.State{Scope: r.Scope}}
	runs.Put(r)
}

// guarded calls evaluate for one rule. The rule's variables end with it, and a
// panic becomes its error instead of reaching other rules.
func (r *run) guarded(rule *Rule, evaluate func() eval.Outcome) (outcome eval.Outcome) {
	saved := r.Save()
	defer func() {
		if p := recover(); p != nil {
			outcome = eval.Errorf("internal error: %v", p)
		}
		r.Restore(saved)
	}()
	r.rule, r.PolicyNamespace = rule, rule.Program.Key.Namespace
	r.Refund()
	r.watchSecrets(rule)
	if r.explain != nil {
		r.narrate(rule)
	}
	return evaluate()
}

// admits takes a rule up to its body, and binds its variables. If it stops
// sooner, the outcome says why; a rule that does not match has none.
func (r *run) admits(rule *Rule) (bool, eval.Outcome) {
	if matched, outcome := r.matches(rule); !matched {
		return false, outcome
	}
	if rule.cel != nil {
		return r.celAdmits(rule)
	}
	outcome := r.bind(rule)
	if outcome.Status == eval.None && rule.preconditions != nil {
		outcome = r.Preconditions(rule.preconditions)
	}
	if outcome.Status == eval.None {
		r.SetView(nil) // an exception names the copy, and so is written for the controller
		outcome = r.excepted(rule)
		r.SetView(rule.view)
	}
	return outcome.Status == eval.None, outcome
}

func (r *run) matches(rule *Rule) (bool, eval.Outcome) {
	why, err := r.mismatch(rule)
	if err != nil {
		return false, lookupFailed(err)
	}
	if r.Explain != nil {
		r.explain(describeMatch(rule, why))
	}
	return why == "", eval.Outcome{}
}

func (r *run) mismatch(rule *Rule) (match.Mismatch, error) {
	switch {
	case r.Payload && !rule.Program.JSON:
		return "the policy is not in JSON mode", nil
	case r.Payload:
	case r.PolicyNamespace != "" && r.PolicyNamespace != r.ObjectNamespace():
		return "the object is outside the policy's namespace", nil
	case r.set.converted && rule.listsAsSent(r.Request):
		return "the policy judges the request in the version that was sent", nil
	}
	why, err := rule.match.Check(&r.State)
	if why == "" && err == nil && rule.Program.conditions != nil {
		if holds, err := r.conditionsHold(rule.Program); !holds {
			return "a match condition does not hold", err
		}
	}
	return why, err
}

// conditionsHold evaluates the match conditions that no API server has.
func (r *run) conditionsHold(program *Program) (bool, error) {
	switch {
	case r.Offline || r.checkConditions:
		return program.conditions.Holds(&r.State)
	case r.replayed && r.User.Username == "": // none was withheld when the work was stored
		return true, nil
	}
	return program.conditions.WithheldHold(&r.State)
}

// bind declares the variables that a rule reads. It has an outcome only on error.
func (r *run) bind(rule *Rule) eval.Outcome {
	r.SetView(rule.view)
	if rule.reads.roles {
		if err := lookup.BindRoles(&r.State); err != nil {
			return lookupFailed(err)
		}
	}
	if rule.reads.serviceAccount {
		lookup.BindServiceAccount(&r.State)
	}
	r.bindDerived(rule, r.arrived)
	return eval.Outcome{}
}

// bindDerived declares the variables that depend on the object.
func (r *run) bindDerived(rule *Rule, object value.Value) {
	if rule.reads.images {
		lookup.BindImages(&r.State, object)
	}
	if r.Mocks != nil {
		r.bindMocks(rule)
	}
	rule.context.Bind(&r.State)
}

func lookupFailed(err error) eval.Outcome {
	return eval.Outcome{Status: Error, Transient: true, Message: err.Error(), Err: err}
}

// annotate adds the rule's report properties, as written if they do not resolve.
func (r *run) annotate(rule *Rule, outcome *eval.Outcome) {
	if rule.properties == nil {
		return
	}
	resolved, err := rule.properties.Eval(&r.Scope)
	if err == nil {
		err = r.Spend(resolved.Size(r.Remaining()))
	}
	if err != nil {
		resolved = value.FromStringMap(rule.rawProperties)
	}
	properties := make(map[string]string, len(rule.rawProperties)+len(outcome.Properties))
	for _, m := range resolved.Members() {
		properties[m.Key] = m.Value.Text()
	}
	for key, text := range outcome.Properties {
		properties[key] = text
	}
	outcome.Properties = properties
}

// result charges the time since the last result to a rule.
func (r *run) result(rule *Rule, outcome eval.Outcome) Result {
	since := r.lap
	r.lap = time.Since(epoch)
	result := Result{Rule: rule, Status: outcome.Status, Message: outcome.Message, Properties: outcome.Properties, Exceptions: r.exceptionsOf(outcome), Duration: r.lap - since}
	result.inConditions = inConditions(outcome.Err)
	r.conceal(&result, outcome.Err)
	return result
}
