package metrics

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"sluice.dev/sluice/pkg/admission"
)

func newReviewFamily(mu *sync.Mutex) *family {
	return newFamily(mu,
		prometheus.CounterOpts{Name: "sluice_admission_reviews_total", Help: "Admission reviews, by how they were answered."},
		prometheus.HistogramOpts{Name: "sluice_admission_review_duration_seconds", Help: "Time from a review's headers to its answer.", Buckets: reviewBuckets},
		[]string{"webhook"},
		"outcome")
}

var webhooks = [...]string{admission.WebhookValidate: "validate", admission.WebhookMutate: "mutate", admission.WebhookPolicy: "policy", admission.WebhookRepair: "repair", admission.WebhookTTL: "ttl"}

type outcome uint8

const (
	allowed outcome = iota
	denied
	invalid
	overloaded
	failed
)

var outcomes = [...]string{allowed: "allowed", denied: "denied", invalid: "invalid", overloaded: "overloaded", failed: "error"}

func outcomeOf(answer *admission.Answer) outcome {
	switch {
	case answer.Status == http.StatusTooManyRequests:
		return overloaded
	case answer.Status >= http.StatusInternalServerError:
		return failed
	case answer.Status != http.StatusOK:
		return invalid
	case answer.Denied:
		return denied
	default:
		return allowed
	}
}

// Answered counts a review, and the time that it took.
func (m *Metrics) Answered(answer admission.Answer) {
	m.reviewSeries[answer.Webhook][outcomeOf(&answer)].observe(answer.Duration)
	if !m.options.KyvernoNames {
		return
	}
	m.callSeries[answer.Webhook].observe(answer.Duration)
	// Kyverno's metrics of reviews cover only the webhooks for resources.
	if answer.Status == http.StatusOK && int(answer.Webhook) < len(kyvernoWebhooks) {
		m.kyvernoReviewSeries(&answer).observe(answer.Duration)
	}
}
