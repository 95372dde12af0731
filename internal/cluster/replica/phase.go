package replica

import (
	"errors"
	"fmt"
)

// phaseAnnotation holds, on a replica's Lease, the phase of the handover that it follows.
const phaseAnnotation = "sluice.dev/phase"

// ReportPhase makes each announcement carry what source returns. Changed signals
// when that may have changed. Call it before Run.
func (r *Replica) ReportPhase(source func() string, changed <-chan struct{}) {
	r.phaseSource, r.phaseChanged = source, changed
}

// Follow returns nil if every other live replica follows a phase. Otherwise it says which does not.
func (p *Peers) Follow(phase string) error {
	live := p.live.Load()
	if live == nil {
		return errors.New("the replicas have not been listed")
	}
	for _, lease := range *live {
		if lease.Annotations[phaseAnnotation] != phase {
			return fmt.Errorf("the replica with the Lease %s does not follow the phase %s yet", lease.Name, phase)
		}
	}
	return nil
}
