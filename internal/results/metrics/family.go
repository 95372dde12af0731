package metrics

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// These are the upper bounds of the histograms' buckets, in seconds.
var (
	// ruleBuckets are few, because every rule has them.
	ruleBuckets    = []float64{0.00001, 0.0001, 0.001, 0.01, 0.1, 1, 10}
	kyvernoBuckets = []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15, 20, 25, 30}
	reviewBuckets  = slices.Concat([]float64{0.0001, 0.00025, 0.0005, 0.001, 0.0025}, kyvernoBuckets)
)

// maxBuckets is the most upper bounds that a histogram has.
const maxBuckets = 20

// family counts something, and measures how long it takes. The counter has the
// labels of the histogram and then some more, since a series of it costs far less.
//
// Its values are plain numbers under a lock that all families share, which a review
// takes once. Prometheus' own types would take five atomic operations for each result.
type family struct {
	countDesc, durationDesc *prometheus.Desc
	bounds                  []float64

	// mu guards the maps, and the values in them.
	mu *sync.Mutex
	// counters and histograms are keyed by their joined label values.
	counters   map[string]*counter
	histograms map[string]*histogram
}

type counter struct {
	value  uint64
	labels []string
}

type histogram struct {
	bounds  []float64
	seconds float64
	// buckets are not cumulative. The one after those of bounds is for longer times.
	buckets [maxBuckets + 1]uint64
	labels  []string
}

func newFamily(mu *sync.Mutex, count prometheus.CounterOpts, duration prometheus.HistogramOpts, labels []string, countLabels ...string) *family {
	return &family{
		countDesc:    prometheus.NewDesc(count.Name, count.Help, slices.Concat(labels, countLabels), nil),
		durationDesc: prometheus.NewDesc(duration.Name, duration.Help, labels, nil),
		bounds:       duration.Buckets,
		mu:           mu,
		counters:     map[string]*counter{},
		histograms:   map[string]*histogram{},
	}
}

// joinLabels separates label values by a byte that no UTF-8 text has.
func joinLabels(values []string) string { return strings.Join(values, "\xff") }

// series finds or adds the series with these label values. That is slow, so
// callers keep the result.
func (f *family) series(labels []string, countLabels ...string) *series {
	countLabels = slices.Concat(labels, countLabels)
	countKey, durationKey := joinLabels(countLabels), joinLabels(labels)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.counters[countKey] == nil {
		f.counters[countKey] = &counter{labels: countLabels}
	}
	if f.histograms[durationKey] == nil {
		f.histograms[durationKey] = &histogram{bounds: f.bounds, labels: labels}
	}
	return &series{meter{f.counters[countKey], f.histograms[durationKey]}, f}
}

// collect sends the family's series. It holds the lock only while it copies their values.
func (f *family) collect(out chan<- prometheus.Metric) {
	f.mu.Lock()
	counters, histograms := copyValues(f.counters), copyValues(f.histograms)
	f.mu.Unlock()
	for _, c := range counters {
		out <- prometheus.MustNewConstMetric(f.countDesc, prometheus.CounterValue, float64(c.value), c.labels...)
	}
	for i := range histograms {
		h := &histograms[i]
		var count uint64
		cumulative := make(map[float64]uint64, len(h.bounds))
		for j, bound := range h.bounds {
			count += h.buckets[j]
			cumulative[bound] = count
		}
		count += h.buckets[len(h.bounds)]
		out <- prometheus.MustNewConstHistogram(f.durationDesc, count, h.seconds, cumulative, h.labels...)
	}
}

func copyValues[T counter | histogram](all map[string]*T) []T {
	copies := make([]T, 0, len(all))
	for _, one := range all {
		copies = append(copies, *one)
	}
	return copies
}

// series is a family's counter and histogram for one set of label values.
type series struct {
	meter
	family *family
}

// observe counts one event, under the lock.
func (s *series) observe(duration time.Duration) {
	s.family.mu.Lock()
	defer s.family.mu.Unlock()
	s.add(duration)
}

// meter is the part of a series that recording needs. It is small enough to be copied.
type meter struct {
	count    *counter
	duration *histogram
}

// add counts one event. The caller holds the lock of the families.
func (m meter) add(duration time.Duration) {
	h, seconds := m.duration, duration.Seconds()
	bucket := 0
	for bucket < len(h.bounds) && seconds > h.bounds[bucket] {
		bucket++
	}
	h.buckets[bucket]++
	h.seconds += seconds
	m.count.value++
}

// deleteSeries deletes series from their families. It leaves the counters and
// histograms that they share with the series that are kept.
func deleteSeries(gone, kept []*series) {
	if len(gone) == 0 {
		return
	}
	counters := map[*counter]bool{}
	histograms := map[*histogram]bool{}
	for _, s := range kept {
		counters[s.count] = true
		histograms[s.duration] = true
	}
	for _, s := range gone {
		s.family.mu.Lock()
		if !counters[s.count] {
			delete(s.family.counters, joinLabels(s.count.labels))
		}
		if !histograms[s.duration] {
			delete(s.family.histograms, joinLabels(s.duration.labels))
		}
		s.family.mu.Unlock()
	}
}
