// Package metrics shows Prometheus what policies and the server do.
//
// Finding a series by its labels would cost more than many a rule does. So each
// compiled rule keeps the series that it has used, and recording a review allocates
// nothing.
package metrics

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/updaterequest"
)

// Options configure Metrics.
type Options struct {
	// KyvernoNames adds Kyverno's families to Sluice's. It has no flag here.
	KyvernoNames bool
	// Namespace is Sluice's own, which holds the UpdateRequests. It has no flag here.
	Namespace string
	// MaxSubjects and MaxSeries bound the labels that describe resources, which
	// only Kyverno's families have.
	MaxSubjects, MaxSeries int
}

// AddFlags declares the flags, and sets their defaults. Those hold a
// hundred busy namespaces, and about 2 MB of result counters in a scrape.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.IntVar(&o.MaxSubjects, "metrics-max-subjects", 500,
		"With --kyverno-names, most combinations of kind, namespace and operation that metrics tell apart. More are counted as "+other+".")
	flags.IntVar(&o.MaxSeries, "metrics-max-series", 5000,
		"With --kyverno-names, most series of results that name a kind and namespace. More are counted as "+other+".")
}

// Policies gives the policies in force.
type Policies interface {
	Snapshot() *policycache.Snapshot
	Subscribe() <-chan struct{}
}

// Sources are read at each scrape. All are required, and none may block.
type Sources struct {
	Policies Policies
	Dispatch func() updaterequest.Stats
	// CertificateExpiry is zero until there is a certificate.
	CertificateExpiry func() time.Time
	Leading           func() bool
	// Unenforced says that Sluice stands by, and Kyverno has stopped.
	Unenforced func() bool
	// Suspended is how many webhook configurations the break-glass switch keeps empty.
	Suspended      func() int
	DroppedEvents  func() uint64
	DroppedReports func() uint64
}

// Metrics is a prometheus.Collector. Its methods are safe for concurrent use.
type Metrics struct {
	sources Sources
	options Options
	changes <-chan struct{}

	// valuesMu is the lock of all families. Nothing else is waited for while it is held.
	valuesMu       *sync.Mutex
	rules, reviews *family
	reviewSeries   [len(webhooks)][len(outcomes)]*series

	// These are used only with KyvernoNames.
	kyvernoRules, kyvernoReviews, kyvernoCalls *family
	// kyvernoCELKinds is keyed by kinds.Kind.Family.
	kyvernoCELKinds map[string]*family
	callSeries      [len(webhooks)]*series

	// subjects maps a subjectKey to its *subject.
	subjects sync.Map
	// namedSubjects counts the subjects that name a kind or a namespace.
	namedSubjects atomic.Int64

	// mu guards what follows. Recording takes it only for labels that are new to a rule.
	mu      sync.Mutex
	results map[resultKey]*resultSeries
	// namedResults counts the keys of results that name a kind or a namespace.
	namedResults int
	// pruned is the snapshot that prune last went by.
	pruned        *policycache.Snapshot
	policyChanges policyChanges
}

// New returns Metrics with nothing counted.
func New(sources Sources, options Options) (*Metrics, error) {
	if options.MaxSubjects <= 0 || options.MaxSeries <= 0 {
		return nil, errors.New("--metrics-max-subjects and --metrics-max-series must be positive")
	}
	valuesMu := new(sync.Mutex)
	m := &Metrics{
		valuesMu:        valuesMu,
		sources:         sources,
		options:         options,
		changes:         sources.Policies.Subscribe(),
		rules:           newRuleFamily(valuesMu),
		reviews:         newReviewFamily(valuesMu),
		kyvernoRules:    newKyvernoRuleFamily(valuesMu),
		kyvernoReviews:  newKyvernoReviewFamily(valuesMu),
		kyvernoCalls:    newKyvernoCallFamily(valuesMu),
		kyvernoCELKinds: newKyvernoCELFamilies(valuesMu),
		policyChanges:   newPolicyChanges(),
		pruned:          policycache.NewSnapshot(),
		results:         map[resultKey]*resultSeries{},
	}
	for w, webhook := range webhooks {
		// The real paths hold a secret, and the names of policies.
		m.callSeries[w] = m.kyvernoCalls.series([]string{http.MethodPost, "/" + webhook})
		for o, outcome := range outcomes {
			m.reviewSeries[w][o] = m.reviews.series([]string{webhook}, outcome)
		}
	}
	return m, nil
}

// Run deletes the series of removed rules until ctx ends, whether or not anybody scrapes.
func (m *Metrics) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-m.changes:
			m.prune()
		}
	}
}

// Describe sends nothing, which makes this an unchecked collector.
func (*Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect sends every series.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	m.prune()
	m.rules.collect(out)
	m.reviews.collect(out)
	m.collectState(out)
	if m.options.KyvernoNames {
		m.collectKyverno(out)
	}
}
