package replica

import (
	"context"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

type deleter struct {
	coordinationclient.LeaseInterface
	err error
}

func (d deleter) Delete(context.Context, string, metav1.DeleteOptions) error { return d.err }

func TestWhoHoldsAPolicyUp(t *testing.T) {
	renewed := apierrors.NewConflict(schema.GroupResource{}, "peer", nil)
	for name, test := range map[string]struct {
		lease, loaded string
		silent        time.Duration
		deleteErr     error
		holds         bool
	}{
		"a replica that is behind":          {lease: "peer", loaded: "99", holds: true},
		"one that does not know the kind":   {lease: "peer", holds: true},
		"not one that is level":             {lease: "peer", loaded: "100"},
		"not one that is ahead":             {lease: "peer", loaded: "1000"},
		"not the leader's own Lease":        {lease: "self", loaded: "99"},
		"not a dead one":                    {lease: "peer", loaded: "99", silent: 2 * time.Hour},
		"one that only seemed to be silent": {lease: "peer", loaded: "99", silent: 2 * time.Hour, deleteErr: renewed, holds: true},
	} {
		t.Run(name, func(t *testing.T) {
			peers := &Peers{leases: deleter{err: test.deleteErr}, self: "self", timeout: time.Hour}
			if peers.Loaded("Policy", "100") == nil {
				t.Error("loaded before the Leases were listed")
			}
			lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
				Name: test.lease, ResourceVersion: "7", Annotations: map[string]string{loadedPrefix + "Policy": test.loaded},
			}}
			peers.updateLive(t.Context(), []any{lease}, map[string]time.Time{"7": time.Now().Add(-test.silent)})
			if err := peers.Loaded("Policy", "100"); (err != nil) != test.holds {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTheSlowestReplicaSaysWhatIsStored(t *testing.T) {
	now := time.Now()
	r := &Replica{peers: &Peers{}}
	r.ReportIntake(func() Intake { return Intake{StoredBefore: now} })
	leaseWith := func(intake string) *coordinationv1.Lease {
		return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{intakeAnnotation: intake}}}
	}
	slowest := now.Add(-time.Minute)
	r.peers.live.Store(&[]*coordinationv1.Lease{
		leaseWith(Intake{StoredBefore: slowest}.encode()),
		leaseWith(Intake{StoredBefore: now.Add(-time.Second)}.encode()),
		leaseWith(""), // an older release
	})
	if all, _ := r.Intakes(); !all.StoredBefore.Equal(slowest) {
		t.Errorf("got %s, want %s", all.StoredBefore, slowest)
	}
}
