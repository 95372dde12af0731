package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/engine"
)

// Kyverno's families. The histograms lack the labels that its chart drops from them.
var (
	kyvernoRuleLabels = []string{
		"policy_name", "policy_namespace", "policy_type", "policy_validation_mode", "policy_background_mode",
		"rule_name", "rule_type", "rule_result", "rule_execution_cause", "dry_run", "resource_kind",
	}
	kyvernoRuleResults = newFamily("kyverno_policy_results_total", "Evaluations of rules, by result.", nil,
		slices.Concat(kyvernoRuleLabels, []string{"resource_namespace", "resource_request_operation"})...)
	kyvernoRuleDuration = newFamily("kyverno_policy_execution_duration_seconds", "Time that an evaluation of a rule took.", kyvernoBounds,
		kyvernoRuleLabels...)

	kyvernoReviewCount = newFamily("kyverno_admission_requests_total", "Reviews of resources that got a verdict.", nil,
		"request_webhook", "request_allowed", "resource_kind", "resource_request_operation", "resource_namespace")
	kyvernoReviewDuration = newFamily("kyverno_admission_review_duration_seconds", "Time from a review's headers to its verdict.", kyvernoBounds,
		"request_webhook", "request_allowed", "resource_kind", "resource_request_operation")
)

var kyvernoWebhooks = [...]string{admission.WebhookValidate: "ValidatingWebhookConfiguration", admission.WebhookMutate: "MutatingWebhookConfiguration"}

func addKyvernoResults(s scrape, key *seriesKey, r *reading) {
	scope, mode, cause, ruleType := "cluster", "audit", "admission_request", key.ruleType
	if key.policy.Namespace != "" {
		scope = "namespaced"
	}
	if key.enforces {
		mode = "enforce"
	}
	subject := key.subject
	if subject.source == fromScan || subject.source == fromBackground {
		cause = "background_scan"
	}
	if ruleType == engine.MutateExisting {
		ruleType = engine.Mutate
	}
	labels := []string{
		key.policy.Name, cmp.Or(key.policy.Namespace, "-"), scope, mode, strconv.FormatBool(key.scans),
		key.rule, ruleType.String(), key.status.String(), cause, strconv.FormatBool(subject.source == fromDryRun), subject.kind,
	}
	s.add(kyvernoRuleDuration, r, labels...)
	s.add(kyvernoRuleResults, r, append(labels, subject.namespace, strings.ToLower(string(subject.operation)))...)
}

func addKyvernoReviews(s scrape, subject *subject) {
	key := subject.key
	operation := strings.ToLower(string(key.operation))
	for w, webhook := range kyvernoWebhooks {
		for allowed, h := range map[string]*histogram{"true": &subject.allowed[w], "false": &subject.denied[w]} {
			if r := h.read(); r.count > 0 {
				s.add(kyvernoReviewDuration, r, webhook, allowed, key.kind, operation)
				s.add(kyvernoReviewCount, r, webhook, allowed, key.kind, operation, key.namespace)
			}
		}
	}
}
