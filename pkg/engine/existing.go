package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// describeBackground tells what a compiled rule may do where there is no request.
func describeBackground(rule *Rule, in *kyvernov1.Rule, matcher *match.Rule) {
	rule.NeedsRequester = matcher.SelectsUsers() || (rule.Type == Generate || rule.Type == Validate) &&
		slices.ContainsFunc(rule.reads.paths, func(path []string) bool { return len(path) > 0 && path[0] == "userInfo" })
	if rule.Type != Generate {
		return
	}
	rule.FollowsTrigger = rule.Synchronize && !rule.onDelete && !matcher.SelectsUsers() &&
		!slices.ContainsFunc(rule.Subscriptions, func(s Subscription) bool { return !slices.Contains(s.Operations, admissionv1.Delete) })
	rule.Digest = digest(in)
}

// digest identifies a part of a policy. It is stored in inventories.
func digest(part any) string {
	text, _ := json.Marshal(part) // it was decoded from JSON
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// Matches evaluates only the rule's match and exclude, and so loads no context entry.
func (t *Task) Matches() (matched bool, err error) {
	err = t.do(func(*eval.State) error {
		var outcome eval.Outcome
		matched, outcome = t.run.matches(t.rule)
		return errorOf(outcome)
	})
	return matched, err
}

// Rivals returns the earlier rules of the same type, if the policy applies only
// the first that fires.
func (r *Rule) Rivals() []*Rule {
	if !r.Program.applyOne {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Program.Rules[:r.Index]), func(other *Rule) bool { return other.Type != r.Type })
}
