package metrics

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	us = time.Microsecond
	ms = time.Millisecond
)

// bounds are the upper bounds of a histogram's buckets. Each family shows some of them.
var bounds = [...]time.Duration{
	10 * us, 100 * us, 250 * us, 500 * us, 1 * ms, 2500 * us,
	5 * ms, 10 * ms, 25 * ms, 50 * ms, 100 * ms, 250 * ms, 500 * ms, 1_000 * ms,
	2_500 * ms, 5_000 * ms, 10_000 * ms, 15_000 * ms, 20_000 * ms, 25_000 * ms, 30_000 * ms,
}

var (
	// ruleBounds are few, because every rule has them.
	ruleBounds    = []time.Duration{10 * us, 100 * us, 1 * ms, 10 * ms, 100 * ms, 1_000 * ms, 10_000 * ms}
	reviewBounds  = bounds[1:]
	kyvernoBounds = bounds[slices.Index(bounds[:], 5*ms):]
)

// histogram counts durations. Its sum shares a cache line with the buckets that most fall in.
type histogram struct {
	nanoseconds atomic.Int64
	buckets     [len(bounds) + 1]atomic.Uint64
}

func (h *histogram) observe(d time.Duration) {
	i := 0
	for i < len(bounds) && d > bounds[i] {
		i++
	}
	h.buckets[i].Add(1)
	h.nanoseconds.Add(int64(d))
}

// reading is what some histograms held.
type reading struct {
	count   uint64
	sum     time.Duration
	buckets [len(bounds) + 1]uint64
}

func (h *histogram) read() *reading {
	r := &reading{sum: time.Duration(h.nanoseconds.Load())}
	for i := range h.buckets {
		r.buckets[i] = h.buckets[i].Load()
		r.count += r.buckets[i]
	}
	return r
}

// family shows readings as a histogram with some bounds, or as a counter if it has none.
type family struct {
	desc   *prometheus.Desc
	bounds []time.Duration
}

func newFamily(name, help string, bounds []time.Duration, labels ...string) *family {
	return &family{describe(name, help, labels...), bounds}
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

func (f *family) metric(r *reading, labels []string) (prometheus.Metric, error) {
	if f.bounds == nil {
		return prometheus.NewConstMetric(f.desc, prometheus.CounterValue, float64(r.count), labels...)
	}
	buckets := make(map[float64]uint64, len(f.bounds))
	var below uint64
	for i, bound := range bounds {
		if below += r.buckets[i]; slices.Contains(f.bounds, bound) {
			buckets[bound.Seconds()] = below
		}
	}
	return prometheus.NewConstHistogram(f.desc, r.count, r.sum.Seconds(), buckets, labels...)
}

// scrape sums the readings that have the same labels in a family.
type scrape map[row]*reading

type row struct {
	family *family
	// labels are joined by separator, which no UTF-8 text holds.
	labels string
}

const separator = "\xff"

func (s scrape) add(f *family, r *reading, labels ...string) {
	key := row{f, strings.Join(labels, separator)}
	total := s[key]
	if total == nil {
		total = &reading{}
		s[key] = total
	}
	total.count += r.count
	total.sum += r.sum
	for i, count := range r.buckets {
		total.buckets[i] += count
	}
}

func (s scrape) send(out chan<- prometheus.Metric) {
	for key, total := range s {
		metric, err := key.family.metric(total, strings.Split(key.labels, separator))
		if err != nil {
			metric = prometheus.NewInvalidMetric(key.family.desc, err)
		}
		out <- metric
	}
}
