package metrics

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// maxDeletedPolicies is how many deleted policies keep their series of changes. They
// must outlast the policy for its deletion to be scraped, but may not pile up.
const maxDeletedPolicies = 500

// policyLabels describe a policy in Kyverno's families.
var policyLabels = []string{"policy_name", "policy_namespace", "policy_type", "policy_validation_mode", "policy_background_mode"}

var ruleInfo = describe("kyverno_policy_rule_info_total", "1 for each rule of a ClusterPolicy or Policy.",
	slices.Concat(policyLabels, []string{"rule_name", "rule_type", "status_ready"})...)

// policyValues returns the values of policyLabels, followed by more.
func policyValues(policy engine.Key, enforces, background bool, more ...string) []string {
	scope := "cluster"
	if policy.Namespace != "" {
		scope = "namespaced"
	}
	return append([]string{policy.Name, namespaceValue(policy), scope, modeValue(enforces), strconv.FormatBool(background)}, more...)
}

func namespaceValue(policy engine.Key) string { return cmp.Or(policy.Namespace, "-") }

func modeValue(enforces bool) string {
	if enforces {
		return "enforce"
	}
	return "audit"
}

func entryValues(entry policycache.Entry, more ...string) []string {
	program := entry.Enforced()
	return policyValues(entry.Key, program != nil && program.Enforces(), program != nil && program.Background, more...)
}

// isClassic reports whether a policy is a ClusterPolicy or a Policy. Kyverno's labels
// do not name the kind, so they could not tell any other from those.
func isClassic(policy engine.Key) bool { return kinds.Of(policy.Kind).Family == "" }

func collectRuleInfo(snapshot *policycache.Snapshot, out chan<- prometheus.Metric) {
	for _, entry := range snapshot.Entries() {
		if !isClassic(entry.Key) || entry.Enforced() == nil {
			continue
		}
		// A policy with a fault may repeat a name, and a repeated series would fail the scrape.
		rules := sets.New[[2]string]()
		for _, rule := range entry.Enforced().Rules {
			rules.Insert([2]string{rule.Name, rule.Type.Category()})
		}
		for rule := range rules {
			out <- prometheus.MustNewConstMetric(ruleInfo, prometheus.GaugeValue, 1, entryValues(entry, rule[0], rule[1], strconv.FormatBool(entry.Err == nil))...)
		}
	}
}

// policyChanges counts how policies differ from one snapshot to the next.
type policyChanges struct {
	count *prometheus.CounterVec
	// deleted are the policies that are gone and still have series, the oldest first.
	deleted []engine.Key
}

func newPolicyChanges() policyChanges {
	return policyChanges{count: prometheus.NewCounterVec(
		prometheus.CounterOpts{Name: "kyverno_policy_changes_total", Help: "Creations, edits and deletions of a ClusterPolicy or Policy."},
		slices.Concat(policyLabels, []string{"policy_change_type"}))}
}

func (c *policyChanges) record(before, now *policycache.Snapshot) {
	for _, old := range before.Entries() {
		if entry, found := now.Entry(old.Key); isClassic(old.Key) && (!found || entry.UID != old.UID) {
			c.add(old, "deleted", 1)
			c.deleted = append(c.deleted, old.Key)
		}
	}
	for _, entry := range now.Entries() {
		switch old, found := before.Entry(entry.Key); {
		case !isClassic(entry.Key):
		case !found || old.UID != entry.UID:
			c.add(entry, "created", 1)
			c.deleted = slices.DeleteFunc(c.deleted, func(key engine.Key) bool { return key == entry.Key })
		case entry.Generation > old.Generation:
			c.add(entry, "updated", entry.Generation-old.Generation)
		}
	}
	for len(c.deleted) > maxDeletedPolicies {
		c.count.DeletePartialMatch(prometheus.Labels{"policy_name": c.deleted[0].Name, "policy_namespace": namespaceValue(c.deleted[0])})
		c.deleted = c.deleted[1:]
	}
}

func (c *policyChanges) add(entry policycache.Entry, change string, times int64) {
	c.count.WithLabelValues(entryValues(entry, change)...).Add(float64(times))
	// Prometheus sees a later change as an increase only if it saw a zero before.
	c.count.WithLabelValues(entryValues(entry, "updated")...)
	c.count.WithLabelValues(entryValues(entry, "deleted")...)
}
