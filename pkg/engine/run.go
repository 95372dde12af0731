package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// run evaluates the rules of a set on one request.
type run struct {
	eval.State
	set *Set
	// rule is the one being evaluated.
	rule *Rule
	// lastResult is when the previous result was made, as a time since epoch.
	lastResult time.Duration
	explain    func(Step)
	// checkConditions says that no API server has checked the match conditions.
	checkConditions bool
	// exposedRule is the rule that Exposure is about.
	exposedRule *Rule
	// lastMatch is what check last found out.
	lastMatch checkedMatch
	// room holds the first results that the run made, if there are any.
	room *resultRoom
}

// checkedMatch is the answer that a matcher gave.
type checkedMatch struct {
	matchQuestion
	why match.Mismatch
}

// matchQuestion holds all that the answer of a matcher depends on, apart from the cluster.
type matchQuestion struct {
	matcher         compiled.Matcher
	request         *eval.Request
	phase           eval.Phase
	policyNamespace string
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
	return e.newRun(ctx, phase, set, request, explain), nil
}

// newRun returns a run on a request whose kind and resource are known. The caller must finish it.
func (e *Engine) newRun(ctx context.Context, phase eval.Phase, set *Set, request *eval.Request, explain func(Step)) *run {
	r := runs.Get().(*run)
	r.Reset(ctx, e.options.MaxRuleBytes)
	r.DefaultRegistry = e.options.Registry
	r.Start(e.cluster, e.lookups, request)
	r.Phase, r.Images = phase, e.options.Images
	r.Partial, r.Matcher = r, r
	r.checkConditions = e.options.CheckMatchConditions
	r.ExpressionLimits, r.MaxCost = e.options.expressionLimits(), e.options.MaxCELCost
	r.set, r.Arrived, r.explain, r.lastResult = set, request.Object, explain, time.Since(epoch)
	return r
}

func (r *run) finish() {
	r.ReleaseLookups()
	r.Reset(context.Background(), 0)
	*r = run{State: eval.State{Scope: r.Scope}}
	runs.Put(r)
}

// withRule makes a rule the current one while it calls evaluate.
func (r *run) withRule(rule *Rule, evaluate func() eval.Outcome) (outcome eval.Outcome) {
	saved := r.Save()
	defer r.leave(&saved, &outcome)
	r.enter(rule)
	return evaluate()
}

// enter makes a rule the current one.
func (r *run) enter(rule *Rule) {
	r.rule, r.Policy, r.PolicyNamespace = rule, rule.policy.key, rule.policy.namespace
	r.Exceptions, r.ExceptionIndex, r.PartialExceptions, r.Violations = nil, nil, nil, nil
	if len(r.set.excepting) > 0 {
		r.Exceptions, r.ExceptionIndex = r.set.excepting[rule], r.set.exceptionIndexes[rule]
	}
	r.Refund()
	r.resetExposure(rule)
	if r.explain != nil {
		r.explainRule(rule)
	}
}

// leave drops the variables that the current rule has bound, and the memory of its
// lookups. It must be deferred, so that a panic becomes the rule's error.
func (r *run) leave(saved *eval.Checkpoint, outcome *eval.Outcome) {
	if p := recover(); p != nil {
		*outcome = eval.Errorf("internal error: %v", p)
	}
	r.Restore(*saved)
	r.ReleaseLookups()
}

// admits matches a rule and passes it through its gate, and reports whether its body is to
// run. If not, the outcome says why. A rule that does not match has no outcome.
func (r *run) admits(rule *Rule) (bool, eval.Outcome) {
	if matched, outcome := r.matches(rule); !matched {
		return false, outcome
	}
	if rule.code.Unconditional && len(r.Exceptions) == 0 && r.Mocks == nil {
		return true, eval.Outcome{}
	}
	return rule.code.Gate.Admit(&r.State)
}

// Rematch matches the current rule again, for a body that has replaced the request.
func (r *run) Rematch() bool {
	matched, _ := r.matches(r.rule)
	return matched
}

// Allowances returns what partial exceptions allow the current rule.
func (r *run) Allowances() (images, values []string, _ error) {
	if gate, ok := r.rule.code.Gate.(eval.Allower); ok {
		return gate.Allowances(&r.State)
	}
	return nil, nil, nil
}

func (r *run) matches(rule *Rule) (bool, eval.Outcome) {
	why, err := r.mismatch(rule)
	if err != nil {
		return false, eval.LookupFailed(err)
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
	case r.set.converted && rule.code.ListsAsSent(r.Request):
		return "the policy judges the request in the version that was sent", nil
	}
	why, err := r.check(rule.code.Match)
	if why == "" && err == nil && rule.policy.conditions != nil {
		if holds, err := r.conditionsHold(rule.policy.conditions); !holds {
			return "a match condition does not hold", err
		}
	}
	return why, err
}

// check asks a matcher about the request. Rules that match alike share one matcher and
// mostly follow each other, so it is not asked twice in a row.
func (r *run) check(matcher compiled.Matcher) (match.Mismatch, error) {
	switch matcher.(type) {
	case *match.Rule, *match.Constraints:
	default: // Only those two types are shared.
		return matcher.Check(&r.State)
	}
	question := matchQuestion{matcher, r.Request, r.Phase, r.PolicyNamespace}
	if r.lastMatch.matchQuestion == question {
		return r.lastMatch.why, nil
	}
	why, err := matcher.Check(&r.State)
	if err == nil {
		r.lastMatch = checkedMatch{question, why}
	}
	return why, err
}

// conditionsHold evaluates the match conditions that no API server has.
func (r *run) conditionsHold(conditions compiled.Conditions) (bool, error) {
	switch {
	case r.Offline || r.checkConditions:
		return conditions.Holds(&r.State)
	case r.Replayed && r.User.Username == "": // none was withheld when the work was stored
		return true, nil
	}
	return conditions.WithheldHold(&r.State)
}

// result makes an outcome public. Its Duration is the time since the previous result.
func (r *run) result(rule *Rule, outcome eval.Outcome) (result Result) {
	r.fillResult(&result, rule, &outcome)
	return result
}

// fillResult is result for a zero Result that is in its place already, which saves copying it.
func (r *run) fillResult(result *Result, rule *Rule, outcome *eval.Outcome) {
	since := r.lastResult
	r.lastResult = time.Since(epoch)
	result.Rule, result.Duration = rule, r.lastResult-since
	result.Status, result.Message, result.Properties = outcome.Status, outcome.Message, outcome.Properties
	if outcome.Exceptions != 0 {
		result.Exceptions = r.exceptionsOf(*outcome)
	}
	_, result.inConditions = errors.AsType[*eval.ConditionError](outcome.Err)
	if r.Diagnosed && outcome.Status == Fail {
		result.Violations = r.violations(rule)
	}
	r.redact(result, outcome.Err)
}
