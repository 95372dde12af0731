package replica

import (
	"fmt"
	"strings"
	"sync/atomic"
)

// callsAnnotation changes when a replica restarts, and when it learns that a call
// to a webhook has failed. A replica without it is of a release that does not
// understand secrets in webhook paths.
const callsAnnotation = "sluice.dev/failed-calls"

// FailedCalls counts the calls to Sluice's webhooks that this process knows to
// have failed. The zero value is ready to use.
type FailedCalls struct{ count atomic.Uint64 }

// Add counts one. The leader hears of it with the replica's next heartbeat.
func (f *FailedCalls) Add() { f.count.Add(1) }

// Roster is what the leader knows of the live replicas.
type Roster struct {
	// State changes whenever a call may have failed: when a replica joins, leaves,
	// restarts, falls silent, or counts a failed call.
	State string
	// NeedsPlainPaths says that a replica does not understand secrets in webhook paths.
	NeedsPlainPaths bool
}

// Roster describes the live replicas. It is false until they have been listed.
func (p *Peers) Roster() (Roster, bool) {
	live := p.live.Load()
	if live == nil {
		return Roster{}, false
	}
	var roster Roster
	states := []string{fmt.Sprint(p.failedCalls.count.Load())}
	for _, lease := range *live {
		calls, current := lease.Annotations[callsAnnotation]
		roster.NeedsPlainPaths = roster.NeedsPlainPaths || !current
		// A Lease that lapsed and was written again has a new UID.
		states = append(states, string(lease.UID), calls)
	}
	roster.State = strings.Join(states, " ")
	return roster, true
}
