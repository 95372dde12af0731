package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// describeBackground tells what a compiled rule may do where there is no request.
func describeBackground(rule *Rule, in *kyvernov1.Rule, matcher *match.Rule) {
	readsUser := slices.ContainsFunc(rule.reads.paths, func(path []string) bool { return len(path) > 0 && path[0] == "userInfo" })
	rule.NeedsRequester = matcher.SelectsUsers() || validate.ReadsRequester(rule.validate) ||
		readsUser && (rule.Type == Generate || rule.Type == Validate)
	if rule.Type.IsBackground() {
		rule.TriggerDigest = digest([]any{in.Match, in.Exclude, in.Preconditions})
	}
	if rule.Type != Generate {
		return
	}
	rule.FollowsTrigger = rule.Synchronize && !rule.onDelete && !matcher.SelectsUsers() &&
		!slices.ContainsFunc(rule.Subscriptions, func(s Subscription) bool { return !slices.Contains(s.Operations, admissionv1.Delete) })
	rule.CopiesLists = generate.CopiesLists(in.Generate)
	rule.Digest = digest(in)
}

// digest identifies a part of a policy. It is stored in inventories.
func digest(part any) string {
	text, _ := json.Marshal(part) // it was decoded from JSON
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
