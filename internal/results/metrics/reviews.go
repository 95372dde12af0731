package metrics

import (
	"net/http"

	"sluice.dev/sluice/pkg/admission"
)

var (
	reviewCount = newFamily("sluice_admission_reviews_total", "Admission reviews, by how they were answered.", nil,
		"webhook", "outcome")
	reviewDuration = newFamily("sluice_admission_review_duration_seconds", "Time from a review's headers to its answer.", reviewBounds,
		"webhook")
)

var webhooks = [...]string{admission.WebhookValidate: "validate", admission.WebhookMutate: "mutate", admission.WebhookPolicy: "policy", admission.WebhookRepair: "repair"}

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
	outcome := outcomeOf(&answer)
	m.reviews[answer.Webhook][outcome].observe(answer.Duration)
	if !m.options.KyvernoNames || answer.Status != http.StatusOK || int(answer.Webhook) >= len(kyvernoWebhooks) {
		return
	}
	if s := m.subject(requestKey(answer.Request)); outcome == denied {
		s.denied[answer.Webhook].observe(answer.Duration)
	} else {
		s.allowed[answer.Webhook].observe(answer.Duration)
	}
}

func (m *Metrics) collectReviews(s scrape) {
	for w, webhook := range webhooks {
		for o, outcome := range outcomes {
			r := m.reviews[w][o].read()
			s.add(reviewCount, r, webhook, outcome)
			s.add(reviewDuration, r, webhook)
		}
	}
	if m.options.KyvernoNames {
		for _, value := range m.subjects.Range {
			addKyvernoReviews(s, value.(*subject))
		}
	}
}
