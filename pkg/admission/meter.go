package admission

import (
	"time"

	"sluice.dev/sluice/pkg/engine"
)

// Meter is told how each review that reached a webhook was answered. It must not block.
type Meter interface {
	Answered(answer Answer)
}

// Webhook says what a review was sent for.
type Webhook uint8

// The webhooks: two for resources, one for policies and exceptions, one for hints, and one for the TTL label.
const (
	WebhookValidate Webhook = iota
	WebhookMutate
	WebhookPolicy
	WebhookRepair
	WebhookTTL
)

// Answer is what became of one review.
type Answer struct {
	Webhook Webhook
	// Request is nil if the review was turned away before it was decoded.
	Request *engine.Request
	// Status is the HTTP status. With 200 there is a verdict, which is Denied or not.
	Status   int
	Denied   bool
	Duration time.Duration
}
