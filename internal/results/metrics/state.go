package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"sluice.dev/sluice/internal/version"
)

var (
	buildInfo  = describe("sluice_build_info", "Always 1, with the version as a label.", "version")
	leader     = describe("sluice_leader", "1 on the replica that leads, else 0.")
	suspended  = describe("sluice_webhook_configurations_suspended", "Webhook configurations that the break-glass switch keeps empty, on the leader.")
	unenforced = describe("sluice_standby_unenforced", "1 while Sluice stands by and Kyverno judges no requests, else 0.")
	policies   = describe("sluice_policies", "Stored policies, by whether they compiled.", "state")
	expiry     = describe("sluice_certificate_expiry_timestamp_seconds", "When the serving certificate expires.")

	queueDepth       = describe("sluice_dispatch_queue_depth", "Triggers that wait to be stored in UpdateRequests.")
	queueFill        = describe("sluice_dispatch_queue_fill_ratio", "Share of the dispatch queue in use, by count or by bytes, whichever is more.")
	dispatchRetries  = describe("sluice_dispatch_retries_total", "Attempts to create an UpdateRequest after its first.")
	dispatchFailures = describe("sluice_dispatch_failures_total", "Triggers that were not stored in time, by what became of them.", "outcome")

	triggers      = describe("sluice_update_request_triggers", "Unfinished triggers in the cluster's UpdateRequests.", "state")
	oldestPending = describe("sluice_update_request_oldest_pending_age_seconds", "Age of the oldest UpdateRequest with a pending trigger, or 0.")

	droppedEvents  = describe("sluice_events_dropped_total", "Events that were over the budget, or that the API server refused.")
	droppedReports = describe("sluice_reports_dropped_total", "Reviews and background steps whose results never reached a report.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// collectState reads the sources.
func (m *Metrics) collectState(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	counter := func(desc *prometheus.Desc, value uint64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}

	var leading, open, compiled, broken, age float64
	if m.sources.Unenforced() {
		open = 1
	}
	if m.sources.Leading() {
		leading = 1
	}
	for _, entry := range m.sources.Policies.Snapshot().Entries() {
		if entry.Err == nil {
			compiled++
		} else {
			broken++
		}
	}
	gauge(buildInfo, 1, version.String())
	gauge(leader, leading)
	gauge(suspended, float64(m.sources.Suspended()))
	gauge(unenforced, open)
	gauge(policies, compiled, "compiled")
	gauge(policies, broken, "failed")
	if at := m.sources.CertificateExpiry(); !at.IsZero() {
		gauge(expiry, float64(at.Unix()))
	}

	stats := m.sources.Dispatch()
	if !stats.OldestPending.IsZero() {
		age = max(time.Since(stats.OldestPending).Seconds(), 0) // the API server's clock may be ahead
	}
	gauge(queueDepth, float64(stats.Queued))
	gauge(queueFill, stats.QueueFill)
	counter(dispatchRetries, stats.Retries)
	counter(dispatchFailures, stats.Refused, "refused")
	counter(dispatchFailures, stats.Delayed, "delayed")
	counter(dispatchFailures, stats.Deferred, "deferred")
	counter(dispatchFailures, stats.Lost, "lost")
	gauge(triggers, float64(stats.Pending), "pending")
	gauge(triggers, float64(stats.Failed), "failed")
	gauge(oldestPending, age)

	counter(droppedEvents, m.sources.DroppedEvents())
	counter(droppedReports, m.sources.DroppedReports())
}
