package classic

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/model"
)

// describeBackground tells what a compiled rule may do where there is no request.
func describeBackground(rule *policyRule, in *kyvernov1.Rule, matcher *match.Rule) {
	readsUser := slices.ContainsFunc(rule.Reads.Paths, func(path []string) bool { return len(path) > 0 && path[0] == "userInfo" })
	rule.NeedsRequester = matcher.SelectsUsers() || validate.ReadsRequester(rule.validate) ||
		readsUser && (rule.Type == model.Generate || rule.Type.Validates())
	if rule.Type.IsBackground() {
		rule.TriggerDigest = compiled.Digest([]any{in.Match, in.Exclude, in.Preconditions})
	}
	if rule.Type != model.Generate {
		return
	}
	rule.FollowsTrigger = rule.Synchronize && !rule.OnDelete && !matcher.SelectsUsers() &&
		!slices.ContainsFunc(rule.Subscriptions, func(s model.Subscription) bool { return !slices.Contains(s.Operations, admissionv1.Delete) })
	rule.CopiesLists = generate.CopiesLists(in.Generate)
	rule.Digest = compiled.Digest(in)
}

// decidedByTrigger computes Rule.DecidedByTrigger. Objects are deleted because of it, so
// it is true only for what is known to be safe. Of the rule's expressions,
// only those in the preconditions bear on whether it applies.
func decidedByTrigger(spec *kyvernov1.Spec, matcher *match.Rule, uses []build.Use, preconditions *field.Path) bool {
	hasConditions := spec.WebhookConfiguration != nil && len(spec.WebhookConfiguration.MatchConditions) > 0
	if hasConditions || spec.ApplyRules == kyvernov1.ApplyOne || !matcher.DecidedByObject() {
		return false
	}
	for _, use := range uses {
		if use.Field.String() != preconditions.String() {
			continue
		}
		// A nested variable can turn an expression into any other.
		expr, err := jmespath.Compile(use.Text)
		if err != nil || strings.Contains(use.Text, "{{") || expr.Volatile() {
			return false
		}
		for _, path := range use.Reads {
			if len(path) == 0 || path[0] != "request" || !compiled.WrittenField(path[1:]) {
				return false
			}
		}
	}
	return true
}

// readsOf sums up what a matcher and some expressions read of a request.
func readsOf(uses []build.Use, matcher *match.Rule) (r compiled.Reads) {
	for _, use := range uses {
		for _, path := range use.Reads {
			covers := func(keys ...string) bool {
				n := min(len(path), len(keys))
				return slices.Equal(path[:n], keys[:n])
			}
			r.Roles = r.Roles || covers("request", "roles") || covers("request", "clusterRoles")
			r.ServiceAccount = r.ServiceAccount || covers("serviceAccountName") || covers("serviceAccountNamespace")
			r.Images = r.Images || covers("images")
			if covers("request") {
				r.Paths = append(r.Paths, path[min(1, len(path)):])
				r.Content = r.Content || len(path) < 2 || compiled.MayHoldSecret(path[1:])
			} else if covers("target") {
				r.Content = r.Content || compiled.MayHoldSecret(append([]string{"object"}, path[1:]...))
			}
		}
	}
	for _, key := range matcher.Metadata() {
		r.Paths = append(r.Paths, []string{"object", "metadata", key})
	}
	if matcher.SelectsUsers() || r.Roles || r.ServiceAccount {
		r.Paths = append(r.Paths, []string{"userInfo", "username"}, []string{"userInfo", "groups"})
	}
	if r.Images {
		r.Paths = append(r.Paths, []string{"object", "spec"})
	}
	return r
}

// logicOf returns the parts of a policy that decide the verdict of the named rule.
func logicOf(policy *unstructured.Unstructured, name string) []any {
	spec, _ := policy.Object["spec"].(map[string]any)
	logic := []any{spec["webhookConfiguration"]}
	rules, _ := spec["rules"].([]any)
	for _, item := range rules {
		if written, _ := item.(map[string]any); written["name"] == name {
			logic = append(logic, written["context"], written["preconditions"], written["celPreconditions"], written["validate"])
			if written["verifyImages"] != nil {
				logic = append(logic, "images") // they are all that it judges of the object
			}
		}
	}
	return logic
}
