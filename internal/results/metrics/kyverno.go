package metrics

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/version"
	"sluice.dev/sluice/pkg/admission"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// newKyvernoRuleFamily returns Kyverno's metrics of rules. Its histograms lack the
// labels that its chart drops from them.
func newKyvernoRuleFamily(mu *sync.Mutex) *family {
	return newFamily(mu,
		prometheus.CounterOpts{Name: "kyverno_policy_results_total", Help: "Evaluations of rules, by result."},
		prometheus.HistogramOpts{Name: "kyverno_policy_execution_duration_seconds", Help: "Time that an evaluation of a rule took.", Buckets: kyvernoBuckets},
		slices.Concat(policyLabels, []string{"rule_name", "rule_type", "rule_result", "rule_execution_cause", "dry_run", "resource_kind"}),
		"resource_namespace", "resource_request_operation")
}

// newKyvernoCELFamilies returns the families that Kyverno has for some of the CEL kinds.
// The histograms name no namespace, since each would multiply their many series.
func newKyvernoCELFamilies(mu *sync.Mutex) map[string]*family {
	families := map[string]*family{}
	for kind, name := range map[string]string{
		policiesv1.ValidatingPolicyKind: "validating",
		policiesv1.MutatingPolicyKind:   "mutating",
		policiesv1.GeneratingPolicyKind: "generating",
	} {
		prefix := "kyverno_" + name + "_policy_"
		families[kind] = newFamily(mu,
			prometheus.CounterOpts{Name: prefix + "results_total", Help: "Evaluations of policies, by result."},
			prometheus.HistogramOpts{Name: prefix + "execution_duration_seconds", Help: "Time that an evaluation of a policy took.", Buckets: kyvernoBuckets},
			[]string{
				"policy_name", "policy_namespace", "policy_validation_mode", "policy_background_mode",
				"resource_kind", "resource_request_operation", "execution_cause", "result",
			},
			"resource_namespace")
	}
	return families
}

func newKyvernoCallFamily(mu *sync.Mutex) *family {
	return newFamily(mu,
		prometheus.CounterOpts{Name: "kyverno_http_requests_total", Help: "Calls of a webhook, with or without a verdict."},
		prometheus.HistogramOpts{Name: "kyverno_http_requests_duration_seconds", Help: "Time from a call's headers to its answer.", Buckets: kyvernoBuckets},
		[]string{"http_method", "http_url"})
}

func newKyvernoReviewFamily(mu *sync.Mutex) *family {
	return newFamily(mu,
		prometheus.CounterOpts{Name: "kyverno_admission_requests_total", Help: "Reviews of resources that got a verdict."},
		prometheus.HistogramOpts{Name: "kyverno_admission_review_duration_seconds", Help: "Time from a review's headers to its verdict.", Buckets: kyvernoBuckets},
		[]string{"request_webhook", "request_allowed", "resource_kind", "resource_request_operation"},
		"resource_namespace")
}

var kyvernoWebhooks = [...]string{admission.WebhookValidate: "ValidatingWebhookConfiguration", admission.WebhookMutate: "MutatingWebhookConfiguration"}

func (m *Metrics) kyvernoRuleSeries(key resultKey) *series {
	subject, cause := key.subject, "admission_request"
	if subject.source == fromScan || subject.source == fromBackground {
		cause = "background_scan"
	}
	operation := strings.ToLower(string(subject.operation))
	if own, found := m.kyvernoCELKinds[kinds.Of(key.policy.Kind).Family]; found {
		labels := []string{
			key.policy.Name, namespaceValue(key.policy), modeValue(key.enforces), strconv.FormatBool(key.background),
			subject.kind, operation, cause, key.status.String(),
		}
		return own.series(labels, subject.namespace)
	}
	labels := policyValues(key.policy, key.enforces, key.background,
		key.rule, key.ruleType.Category(), key.status.String(), cause, strconv.FormatBool(subject.source == fromDryRun), subject.kind)
	return m.kyvernoRules.series(labels, subject.namespace, operation)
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

var (
	kyvernoInfo           = describe("kyverno_info", "Always 1, with Sluice's version as a label.", "version")
	kyvernoDroppedEvents  = describe("kyverno_events_dropped_total", "Events that were over the budget, or that the API server refused.")
	kyvernoUpdateRequests = describe("kyverno_updaterequest_total", "Unfinished triggers in the cluster's UpdateRequests.", "resource_namespace")
)

// collectKyverno sends the series of Kyverno's families.
func (m *Metrics) collectKyverno(out chan<- prometheus.Metric) {
	for _, f := range []*family{m.kyvernoRules, m.kyvernoReviews, m.kyvernoCalls} {
		f.collect(out)
	}
	for _, f := range m.kyvernoCELKinds {
		f.collect(out)
	}
	m.policyChanges.count.Collect(out)
	collectRuleInfo(m.sources.Policies.Snapshot(), out)

	stats := m.sources.Dispatch()
	out <- prometheus.MustNewConstMetric(kyvernoUpdateRequests, prometheus.GaugeValue, float64(stats.Pending+stats.Failed), m.options.Namespace)
	out <- prometheus.MustNewConstMetric(kyvernoDroppedEvents, prometheus.CounterValue, float64(m.sources.DroppedEvents()))
	out <- prometheus.MustNewConstMetric(kyvernoInfo, prometheus.GaugeValue, 1, version.String())
}
