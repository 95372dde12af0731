// Package pathsecret makes sure that only the API server is answered. The path
// of each registered webhook starts with a secret, which is stored nowhere but
// in its webhook configuration.
//
// The API server quotes the path to requesters when a call fails. So the leader's
// [Rotator] has the secrets replaced after every sign of a failed call, and each
// replica's [Guard] learns from the configurations which ones to accept.
package pathsecret

import (
	"crypto/rand"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"sluice.dev/sluice/internal/server/registered"
)

// Annotation holds the Secrets of a webhook configuration, as JSON.
const Annotation = "sluice.dev/path-secrets"

const (
	// grace is how long a replaced secret is still accepted. The API server gives a
	// request a minute, and calls the webhooks that were registered when it began.
	grace = time.Minute
	// upcoming is how many secrets are published before they are used. A replica
	// that is cut off from the API server causes two rotations, and goes on
	// answering through both.
	upcoming = 2

	// A secret is a DNS label, as each segment of a Service's path must be. The
	// marker lets it be found in any text, and 26 digits of base 32 hold 130 bits.
	marker       = "secret-"
	randomLength = 26
	secretLength = len(marker) + randomLength
)

var pattern = regexp.MustCompile(marker + `[a-z2-7]{26}`)

func newSecret() string { return marker + strings.ToLower(rand.Text()[:randomLength]) }

func isSecret(text string) bool { return len(text) == secretLength && pattern.MatchString(text) }

// secretOf returns the secret in the path of a webhook, or "" if the path is plain.
func secretOf(client registrationv1.WebhookClientConfig) string {
	var address string
	if client.URL != nil {
		address = *client.URL
	} else if client.Service != nil && client.Service.Path != nil {
		address = *client.Service.Path
	}
	for segment := range strings.SplitSeq(address, "/") {
		if isSecret(segment) {
			return segment
		}
	}
	return ""
}

// PrefixOf returns the secret start of a stored webhook's path, or "" if the path is plain.
func PrefixOf(client registrationv1.WebhookClientConfig) string {
	return Secrets{Current: secretOf(client)}.Prefix()
}

// Rotation identifies one replacement of the secrets.
type Rotation string

// Plain is the rotation that takes the secrets out of the paths, for as long as
// there is a replica that does not understand them.
const Plain Rotation = "plain"

// Secrets are those of one webhook configuration. An empty secret stands for plain paths.
type Secrets struct {
	// Rotation is the one that chose Current, which is in the paths.
	Rotation Rotation `json:"rotation"`
	Current  string   `json:"current"`
	Upcoming []string `json:"upcoming"`
	// Previous is the secret before Current. It is stored for replicas that start
	// while calls still carry it.
	Previous      string    `json:"previous"`
	PreviousUntil time.Time `json:"previousUntil,omitzero"`
}

// secretsOf returns the zero Secrets if the annotation is missing or damaged.
func secretsOf(configuration registered.Configuration) Secrets {
	var s Secrets
	if err := json.Unmarshal([]byte(configuration.Annotations[Annotation]), &s); err != nil {
		return Secrets{}
	}
	if s.Rotation != Plain && !isSecret(s.Current) || slices.ContainsFunc(s.Upcoming, func(text string) bool { return !isSecret(text) }) {
		return Secrets{}
	}
	return s
}

// Apply returns the secrets that a stored configuration has after the rotation.
// If it has been through this rotation already, they are the ones that it has.
func (r Rotation) Apply(stored registered.Configuration, now time.Time) Secrets {
	old := secretsOf(stored)
	if old.Rotation == r {
		return old
	}
	next := Secrets{Rotation: r, Upcoming: old.Upcoming}
	if len(stored.Clients) > 0 {
		next.Previous, next.PreviousUntil = secretOf(stored.Clients[0]), now.Add(grace).UTC().Truncate(time.Second)
	}
	if r != Plain {
		for len(next.Upcoming) <= upcoming {
			next.Upcoming = append(next.Upcoming, newSecret())
		}
		next.Current, next.Upcoming = next.Upcoming[0], next.Upcoming[1:]
	}
	return next
}

// Prefix returns what the configuration's paths start with.
func (s Secrets) Prefix() string {
	if s.Current == "" {
		return ""
	}
	return "/" + s.Current
}

// Encode returns the value of the Annotation.
func (s Secrets) Encode() string {
	encoded, _ := json.Marshal(s) // strings and a time of this era always encode
	return string(encoded)
}
