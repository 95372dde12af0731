package metrics

import (
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/work/cleanup"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine"
)

// attemptFamily is the counter of deleted objects and that of errors, which have the same labels.
type attemptFamily struct{ deleted, errors *prometheus.Desc }

func newAttemptFamily(deleted, errors string, labels ...string) attemptFamily {
	return attemptFamily{
		deleted: prometheus.NewDesc(deleted, "Objects that were deleted.", labels, nil),
		errors:  prometheus.NewDesc(errors, "Failures to list, judge or delete objects.", labels, nil),
	}
}

func newKyvernoAttemptFamily(controller string, labels ...string) attemptFamily {
	prefix := "kyverno_" + controller + "_controller_"
	return newAttemptFamily(prefix+"deletedobjects_total", prefix+"errors_total", labels...)
}

var (
	policyAttempts = newAttemptFamily("sluice_cleanup_deleted_total", "sluice_cleanup_errors_total",
		"policy_kind", "policy_namespace", "policy", "resource")
	ttlAttempts = newAttemptFamily("sluice_ttl_deleted_total", "sluice_ttl_errors_total", "resource")

	kyvernoCleanupAttempts = newKyvernoAttemptFamily("cleanup",
		"policy_type", "policy_namespace", "policy_name", "resource_kind", "resource_namespace", "deletion_propagation")
	kyvernoDeletingAttempts = newKyvernoAttemptFamily("deleting",
		"policy_type", "policy_namespace", "policy_name", "resource", "resource_namespace", "deletion_propagation")
	kyvernoTTLAttempts = newKyvernoAttemptFamily("ttl", "resource_group", "resource_version", "resource_resource", "resource_namespace")

	ttlWatched        = prometheus.NewDesc("sluice_ttl_watched", "1 for each resource whose TTL labels take effect.", []string{"resource"}, nil)
	kyvernoTTLWatched = prometheus.NewDesc("kyverno_ttl_controller_info", "1 for each resource whose TTL labels take effect.",
		[]string{"resource_group", "resource_version", "resource_resource"}, nil)
)

// Cleanup is the prometheus.Collector of what cleanup deletes. It is safe for concurrent use.
type Cleanup struct {
	policies Policies
	watched  func() []engine.APIResource
	options  Options

	mu     sync.Mutex
	counts map[attemptSeries]float64
}

// attemptSeries is one series of an attemptFamily.
type attemptSeries struct {
	policy engine.Key
	desc   *prometheus.Desc
	// values holds the values of the first labelCount labels.
	values     [6]string
	labelCount int
}

// NewCleanup returns a collector with nothing counted. At each scrape, watched gives the
// resources whose TTL labels take effect.
func NewCleanup(policies Policies, watched func() []engine.APIResource, options Options) *Cleanup {
	return &Cleanup{policies: policies, watched: watched, options: options, counts: map[attemptSeries]float64{}}
}

// Attempted implements [cleanup.Meter].
func (c *Cleanup) Attempted(a cleanup.Attempt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	policy, resource := a.Policy, a.Resource.Resource.GroupResource().String()
	if policy == (engine.Key{}) {
		c.add(ttlAttempts.series(a, resource))
	} else {
		c.add(policyAttempts.series(a, policy.Kind, policy.Namespace, policy.Name, resource))
	}
	if !c.options.KyvernoNames {
		return
	}
	series := kyvernoAttemptSeries(a)
	if c.counts[series] == 0 && len(c.counts) >= c.options.MaxSeries {
		a.Namespace = other
		series = kyvernoAttemptSeries(a)
	}
	c.add(series)
}

// add counts one attempt. A new series first clears away those of removed policies, so
// that they do not pile up where nobody scrapes.
func (c *Cleanup) add(series attemptSeries) {
	if c.counts[series] == 0 {
		c.prune()
	}
	c.counts[series]++
}

func (c *Cleanup) prune() {
	snapshot := c.policies.Snapshot()
	maps.DeleteFunc(c.counts, func(series attemptSeries, _ float64) bool {
		_, exists := snapshot.Entry(series.policy)
		return !exists && series.policy != engine.Key{}
	})
}

func (f attemptFamily) series(a cleanup.Attempt, values ...string) attemptSeries {
	series := attemptSeries{policy: a.Policy, desc: f.deleted}
	if a.Failed {
		series.desc = f.errors
	}
	series.labelCount = copy(series.values[:], values)
	return series
}

func kyvernoAttemptSeries(a cleanup.Attempt) attemptSeries {
	policy, resource, propagation := a.Policy, a.Resource.Resource, ""
	if a.Propagation != nil {
		propagation = string(*a.Propagation)
	}
	switch {
	case policy == engine.Key{}:
		return kyvernoTTLAttempts.series(a, resource.Group, resource.Version, resource.Resource, a.Namespace)
	case kinds.Of(policy.Kind).Family == policiesv1.DeletingPolicyKind:
		return kyvernoDeletingAttempts.series(a, policy.Kind, policy.Namespace, policy.Name, resource.Resource, a.Namespace, propagation)
	default:
		return kyvernoCleanupAttempts.series(a, policy.Kind, policy.Namespace, policy.Name, a.Resource.Kind.Kind, a.Namespace, propagation)
	}
}

// Describe sends nothing, which makes this an unchecked collector.
func (*Cleanup) Describe(chan<- *prometheus.Desc) {}

// Collect sends every series.
func (c *Cleanup) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	c.prune()
	counts := maps.Clone(c.counts)
	c.mu.Unlock()
	for series, count := range counts {
		out <- prometheus.MustNewConstMetric(series.desc, prometheus.CounterValue, count, series.values[:series.labelCount]...)
	}
	for _, watched := range c.watched() {
		r := watched.Resource
		out <- prometheus.MustNewConstMetric(ttlWatched, prometheus.GaugeValue, 1, r.GroupResource().String())
		if c.options.KyvernoNames {
			out <- prometheus.MustNewConstMetric(kyvernoTTLWatched, prometheus.GaugeValue, 1, r.Group, r.Version, r.Resource)
		}
	}
}
