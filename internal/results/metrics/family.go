package metrics

import (
	"slices"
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

// family counts something, and measures how long it takes. The counter has the
// labels of the histogram and then some more, since a series of it costs far less.
type family struct {
	count    *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newFamily(count prometheus.CounterOpts, duration prometheus.HistogramOpts, labels []string, countLabels ...string) family {
	return family{
		count:    prometheus.NewCounterVec(count, slices.Concat(labels, countLabels)),
		duration: prometheus.NewHistogramVec(duration, labels),
	}
}

// series finds or adds the series with these label values. That is slow, so
// callers keep the result.
func (f family) series(labels []string, countLabels ...string) *series {
	s := &series{family: f, durationLabels: labels, countLabels: slices.Concat(labels, countLabels)}
	s.count = f.count.WithLabelValues(s.countLabels...)
	s.duration = f.duration.WithLabelValues(s.durationLabels...)
	return s
}

func (f family) collect(out chan<- prometheus.Metric) {
	f.count.Collect(out)
	f.duration.Collect(out)
}

// series is a family's counter and histogram for one set of label values.
type series struct {
	meter
	family                      family
	countLabels, durationLabels []string
}

// meter is the part of a series that recording needs. It is small enough to be copied.
type meter struct {
	count    prometheus.Counter
	duration prometheus.Observer
}

func (m *meter) observe(duration time.Duration) {
	m.count.Inc()
	m.duration.Observe(duration.Seconds())
}

// deleteSeries deletes series from their families. It leaves the counters and
// histograms that they share with the series that are kept.
func deleteSeries(gone, kept []*series) {
	if len(gone) == 0 {
		return
	}
	counters := map[prometheus.Counter]bool{}
	histograms := map[prometheus.Observer]bool{}
	for _, s := range kept {
		counters[s.count] = true
		histograms[s.duration] = true
	}
	for _, s := range gone {
		if !counters[s.count] {
			s.family.count.DeleteLabelValues(s.countLabels...)
		}
		if !histograms[s.duration] {
			s.family.duration.DeleteLabelValues(s.durationLabels...)
		}
	}
}
