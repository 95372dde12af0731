package classic

import (
	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// policyRule is a rule of a ClusterPolicy or Policy. It is its own eval.Gate.
type policyRule struct {
	compiled.Rule
	context       lookup.Context
	preconditions *condition.Block
	// validate is the body of a validate rule, without exceptions and allowExistingViolations.
	validate validate.Body
	// images is set for a verifyImages rule.
	images *imageRule
}

// finish adds what follows from the rule's type, and returns it for the evaluator.
func (rule *policyRule) finish() *compiled.Rule {
	rule.Gate = rule
	bindsVariables := len(rule.context) > 0 || rule.View != nil || rule.Reads.Roles || rule.Reads.ServiceAccount || rule.Reads.Images
	rule.Unconditional = rule.preconditions == nil && !bindsVariables
	rule.ListsAsSent = func(request *eval.Request) bool { return match.SubscribedAsSent(rule.Subscriptions, request) }
	rule.Traits = model.Traits{Named: true, KeepsPass: rule.Type == model.Mutate || rule.Type == model.MutateExisting}
	// In this language, skipBackgroundRequests has no effect on admission rules.
	rule.SkipOwn = rule.SkipOwn && rule.Type.IsBackground()
	return &rule.Rule
}

// Admit implements eval.Gate.
func (rule *policyRule) Admit(s *eval.State) (bool, eval.Outcome) {
	// Preconditions and exceptions must not give a result for an object that has none of the rule's images.
	if rule.images != nil && (rule.preconditions != nil || len(s.Exceptions) > 0) && rule.images.isIdle(s) {
		return false, eval.Outcome{}
	}
	if outcome := rule.Prepare(s); outcome.Status != eval.None {
		return false, outcome
	}
	return rule.AdmitPrepared(s)
}

// AdmitPrepared evaluates the preconditions, and then the exceptions.
func (rule *policyRule) AdmitPrepared(s *eval.State) (bool, eval.Outcome) {
	if rule.preconditions != nil {
		if outcome := s.Preconditions(rule.preconditions); outcome.Status != eval.None {
			return false, outcome
		}
	}
	s.SetView(nil) // an exception names the copy for Pod controllers, and so is written for the controller
	outcome := rule.excepted(s)
	s.SetView(rule.View)
	return outcome.Status == eval.None, outcome
}

// Prepare declares the variables that a rule reads. It has an outcome only on error.
func (rule *policyRule) Prepare(s *eval.State) eval.Outcome {
	s.SetView(rule.View)
	if rule.Reads.Roles {
		if err := lookup.BindRoles(s); err != nil {
			return eval.LookupFailed(err)
		}
	}
	if rule.Reads.ServiceAccount {
		lookup.BindServiceAccount(s)
	}
	rule.bindDerived(s, s.Arrived)
	return eval.Outcome{}
}

// bindDerived declares the variables that depend on the object.
func (rule *policyRule) bindDerived(s *eval.State, object value.Value) {
	if rule.Reads.Images {
		rule.bindImages(s, object)
	}
	if s.Mocks != nil {
		rule.BindMocks(s)
	}
	rule.context.Bind(s)
}

// bindImages declares the variable "images".
func (rule *policyRule) bindImages(s *eval.State, object value.Value) {
	if rule.images == nil || !rule.images.body.BindExtracted(s, object) {
		lookup.BindImages(s, object)
	}
}
