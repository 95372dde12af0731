package replica

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// intakeAnnotation holds a replica's Intake on its Lease.
const intakeAnnotation = "sluice.dev/intake"

// Intake says whether a replica stores the background work of all that it admits.
type Intake struct {
	// Started tells the process from an earlier one of the same identity.
	Started time.Time `json:"started"`
	// Lapses counts the requests that may have been admitted without their work being stored.
	Lapses uint64 `json:"lapses,omitempty"`
	// Behind says that work of admitted requests waits in memory to be stored.
	Behind bool `json:"behind,omitempty"`
	// StoredBefore is a time before which the replica admitted nothing whose work still waits in memory.
	StoredBefore time.Time `json:"storedBefore"`
}

func (i Intake) encode() string {
	text, _ := json.Marshal(i) // times of this century, a number and a boolean always encode
	return string(text)
}

// ReportIntake makes each announcement carry what source returns. Call it before Run.
func (r *Replica) ReportIntake(source func() Intake) { r.intakeSource = source }

func (r *Replica) intake() Intake {
	if r.intakeSource == nil {
		return Intake{}
	}
	return r.intakeSource()
}

// Intakes sums up the Intake of all live replicas.
type Intakes struct {
	// Epoch changes when a replica comes, goes, restarts or counts a lapse.
	Epoch string
	// Behind says that some replica has work that waits to be stored.
	Behind bool
	// StoredBefore is the earliest of the replicas'. That of a peer is up to a heartbeat old.
	StoredBefore time.Time
}

// Intakes returns the sum over all live replicas. Only the leader knows it, once it
// has listed its peers.
func (r *Replica) Intakes() (all Intakes, known bool) {
	live := r.peers.live.Load()
	if live == nil {
		return Intakes{}, false
	}
	own := r.intake()
	var epoch strings.Builder
	fmt.Fprint(&epoch, own.Lapses)
	all.Behind = own.Behind
	all.StoredBefore = own.StoredBefore
	for _, lease := range *live {
		var peer Intake
		_ = json.Unmarshal([]byte(lease.Annotations[intakeAnnotation]), &peer) // an older release announces none
		fmt.Fprintf(&epoch, ",%s %d %d", lease.UID, peer.Started.UnixNano(), peer.Lapses)
		all.Behind = all.Behind || peer.Behind
		if !peer.StoredBefore.IsZero() && peer.StoredBefore.Before(all.StoredBefore) {
			all.StoredBefore = peer.StoredBefore
		}
	}
	all.Epoch = epoch.String()
	return all, true
}
