package webhookconfig

import (
	"time"

	"sluice.dev/sluice/pkg/engine"
)

// Coverage is the outcome of registering. It is immutable.
type Coverage struct {
	// Since holds the programs that the stored configurations cover, each with the
	// time since which it has been covered.
	Since map[*engine.Program]time.Time
	// Refused holds the programs that they are known not to cover, each with the
	// reason. One that was in Since may move here, and back.
	Refused map[*engine.Program]error
	// Suspended is how many configurations have the BreakGlass annotation.
	Suspended int
	// ValidationOff says that the validating configuration is suspended. Background
	// rules then hear of no triggers.
	ValidationOff bool
	// ChecksSubmissions says that the webhooks for policies and TTL labels are in force.
	ChecksSubmissions bool
	// Restorations counts the times that the validating configuration was restored
	// after somebody else had changed or deleted it.
	Restorations int
	// StandingBy says that the webhooks were planned to fail open, for a Sluice that stands by.
	StandingBy bool
	// Err is why the last attempt failed. Since is then from an earlier one.
	Err error
}
