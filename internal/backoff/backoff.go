// Package backoff says how long to wait before failed work is tried again, and repeats writes that lost a race.
package backoff

import (
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// jitter spreads out the retries of work that failed together.
const jitter = 0.2

// Exponential is a wait that starts at Initial, and doubles up to Max.
type Exponential struct {
	Initial, Max time.Duration
}

// Delay returns the wait after a failure that followed some earlier ones.
func (e Exponential) Delay(earlierFailures int) time.Duration {
	delay := e.Initial
	for n := earlierFailures; n > 0 && delay < e.Max; n-- {
		delay *= 2
	}
	return min(delay, e.Max)
}

// Jittered returns Delay, and up to a fifth more.
func (e Exponential) Jittered(earlierFailures int) time.Duration {
	return wait.Jitter(e.Delay(earlierFailures), jitter)
}
