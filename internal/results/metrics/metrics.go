// Package metrics shows Prometheus what policies and the server do.
//
// Each result and review is added, with two atomic operations, to one histogram
// that has all of its labels. A scrape sums those histograms into the families
// that are exposed, so a second family costs a request nothing.
package metrics

import (
	"context"
	"errors"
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

	// subjects maps a subjectKey to its *subject. named counts those that name a resource.
	subjects sync.Map
	named    atomic.Int64
	reviews  [len(webhooks)][len(outcomes)]histogram

	// mu guards what follows. Recording takes it only for a label set that is new to a program.
	mu          sync.Mutex
	series      map[seriesKey]*histogram
	namedSeries int
}

// New returns Metrics with nothing counted.
func New(sources Sources, options Options) (*Metrics, error) {
	if options.MaxSubjects <= 0 || options.MaxSeries <= 0 {
		return nil, errors.New("--metrics-max-subjects and --metrics-max-series must be positive")
	}
	return &Metrics{sources: sources, options: options, changes: sources.Policies.Subscribe(), series: map[seriesKey]*histogram{}}, nil
}

// Run lets go of replaced policies until ctx ends, whether or not anybody scrapes.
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
	s := scrape{}
	m.collectResults(s)
	m.collectReviews(s)
	s.send(out)
	m.collectState(out)
}
