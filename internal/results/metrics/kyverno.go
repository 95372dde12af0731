package metrics

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"sluice.dev/sluice/pkg/admission"
)

// newKyvernoRuleFamily returns Kyverno's metrics of rules. Its histograms lack the
// labels that its chart drops from them.
func newKyvernoRuleFamily() family {
	return newFamily(
		prometheus.CounterOpts{Name: "kyverno_policy_results_total", Help: "Evaluations of rules, by result."},
		prometheus.HistogramOpts{Name: "kyverno_policy_execution_duration_seconds", Help: "Time that an evaluation of a rule took.", Buckets: kyvernoBuckets},
		[]string{
			"policy_name", "policy_namespace", "policy_type", "policy_validation_mode", "policy_background_mode",
			"rule_name", "rule_type", "rule_result", "rule_execution_cause", "dry_run", "resource_kind",
		},
		"resource_namespace", "resource_request_operation")
}

func newKyvernoReviewFamily() family {
	return newFamily(
		prometheus.CounterOpts{Name: "kyverno_admission_requests_total", Help: "Reviews of resources that got a verdict."},
		prometheus.HistogramOpts{Name: "kyverno_admission_review_duration_seconds", Help: "Time from a review's headers to its verdict.", Buckets: kyvernoBuckets},
		[]string{"request_webhook", "request_allowed", "resource_kind", "resource_request_operation"},
		"resource_namespace")
}

var kyvernoWebhooks = [...]string{admission.WebhookValidate: "ValidatingWebhookConfiguration", admission.WebhookMutate: "MutatingWebhookConfiguration"}

func (m *Metrics) kyvernoRuleSeries(key resultKey) *series {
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
	labels := []string{
		key.policy.Name, cmp.Or(key.policy.Namespace, "-"), scope, mode, strconv.FormatBool(key.background),
		key.rule, ruleType.Category(), key.status.String(), cause, strconv.FormatBool(subject.source == fromDryRun), subject.kind,
	}
	return m.kyvernoRules.series(labels, subject.namespace, strings.ToLower(string(subject.operation)))
}

// kyvernoReviewSeries returns the series for a review that got a verdict.
func (m *Metrics) kyvernoReviewSeries(answer *admission.Answer) *series {
	s := m.subject(requestKey(answer.Request))
	cached := &s.allowed[answer.Webhook]
	if answer.Denied {
		cached = &s.denied[answer.Webhook]
	}
	if cached.Load() == nil {
		operation := strings.ToLower(string(s.key.operation))
		labels := []string{kyvernoWebhooks[answer.Webhook], strconv.FormatBool(!answer.Denied), s.key.kind, operation}
		cached.Store(m.kyvernoReviews.series(labels, s.key.namespace))
	}
	return cached.Load()
}
