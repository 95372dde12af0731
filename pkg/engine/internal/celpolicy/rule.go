package celpolicy

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	celmutate "sluice.dev/sluice/pkg/engine/internal/celpolicy/mutate"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/model"
)

// policyRule is a rule of a CEL policy. It is its own eval.Gate.
type policyRule struct {
	compiled.Rule
	program *compiled.Program
	policy  *common.Policy
}

// addTo makes the rule the last of a program.
func (rule *policyRule) addTo(program *compiled.Program) {
	rule.program = program
	program.Rules = append(program.Rules, &rule.Rule)
}

// newRule returns a rule without a body. Call it once all its expressions are compiled.
func newRule(name string, t model.RuleType, c *common.Compiler) *policyRule {
	constraints := c.Policy.Match
	if t.IsBackground() {
		constraints = constraints.ForTriggers()
	}
	rule := &policyRule{policy: c.Policy}
	rule.Name, rule.WrittenName = name, name
	rule.Type, rule.Traits = t, traitsOf(t)
	rule.Subscriptions, rule.Lookups = constraints.Subscriptions(), c.Lookups
	rule.Code = compiled.Code{
		Match:            constraints,
		ListsAsSent:      c.Policy.Match.ListsAsSent,
		Gate:             rule,
		Reads:            compiled.Reads{Paths: constraints.Reads()},
		OnDelete:         constraints.Lists(admissionv1.Delete),
		ErrorIsViolation: true,
		QuietWhenIgnored: true,
		SpeaksForPolicy:  true,
	}
	rule.Reads.Include(c.Reads)
	// A scan also leaves out a rule that passes the whole request on, since it may judge the requester.
	whole := slices.ContainsFunc(c.Reads, func(path []string) bool { return len(path) == 0 })
	rule.NeedsRequester = readsRequester(c.Reads) || whole && !t.IsBackground()
	if c.View != nil {
		rule.View = c.View
	}
	return rule
}

// readsRequester reports whether one of the paths below a request names who sent it.
func readsRequester(paths [][]string) bool {
	return slices.ContainsFunc(paths, func(path []string) bool { return len(path) > 0 && path[0] == "userInfo" })
}

// traitsOf are those of the rules of a policy of policies.kyverno.io.
func traitsOf(t model.RuleType) model.Traits {
	return model.Traits{
		SelectsResources:          true,
		ConditionsAreLogic:        true,
		ComputesFromLookups:       true,
		ReportsEvaluation:         true,
		MutatesOnce:               t == model.Mutate,
		ScannedMutation:           t == model.Mutate,
		ReportsOnTargets:          t == model.MutateExisting,
		FiltersTargets:            t == model.MutateExisting,
		UpdatesOnlyOwn:            t == model.Generate,
		BackfillsWithoutRequester: t == model.Generate,
	}
}

// Prepare implements eval.Gate. The policy's own variables are bound when an expression first reads them.
func (rule *policyRule) Prepare(s *eval.State) eval.Outcome {
	s.SetView(rule.View)
	if s.Mocks != nil {
		rule.BindMocks(s)
	}
	return eval.Outcome{}
}

// AdmitPrepared implements eval.Gate.
func (rule *policyRule) AdmitPrepared(s *eval.State) (bool, eval.Outcome) { return rule.Admit(s) }

// Admit evaluates the exceptions, and then the matchConditions. A background rule
// whose conditions are false has no outcome.
func (rule *policyRule) Admit(s *eval.State) (bool, eval.Outcome) {
	switch {
	case s.Operation == "" && len(rule.Targets) > 0: // the object is a target, and no trigger
		return true, eval.Outcome{}
	case rule.Type == model.MutateExisting: // its exceptions are about its targets
		s.SetRequest(celmutate.AsUpdate(s.Request))
	default:
		if outcome := rule.excepted(s); outcome.Status != eval.None {
			return false, outcome
		}
	}
	s.SetView(rule.View)
	holds, err := rule.policy.Holds(s)
	switch {
	case holds:
		return true, eval.Outcome{}
	case err != nil && !ignores(rule, err):
		return false, conditionError(rule, err)
	case rule.Type.IsBackground():
		return false, eval.Outcome{}
	default:
		return false, eval.Outcome{Status: eval.Skip, Message: "skip"}
	}
}

// ignores reports whether an error in a condition counts as false, as it does for Kubernetes
// under failurePolicy: Ignore. A failed lookup never does, and nor does any error of a
// background rule, where false could mean deleting.
func ignores(rule *policyRule, err error) bool {
	return rule.program.FailOpen && !rule.Type.IsBackground() && !scope.IsAbort(err)
}

func conditionError(rule *policyRule, err error) eval.Outcome {
	prefix := "failed to evaluate policy: "
	if rule.Type.Validates() {
		prefix = "failed to load context: "
	}
	return eval.Outcome{Status: eval.Error, Transient: scope.IsAbort(err), Message: prefix + err.Error(), Err: &eval.ConditionError{Err: err}}
}
