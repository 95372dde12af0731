package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
)

// checksPerTimeout makes a dead replica's Lease go at most a tenth late.
const checksPerTimeout = 10

// Peers follows the other replicas, and removes the Leases of dead ones.
type Peers struct {
	leases  coordinationclient.LeaseInterface
	self    string
	timeout time.Duration
	// failedCalls are those of this process.
	failedCalls *FailedCalls

	// live is nil until the Leases have been listed.
	live    atomic.Pointer[[]*coordinationv1.Lease]
	changes notify.Hub
}

// Subscribe returns a channel that signals when Loaded or Roster may answer differently.
func (p *Peers) Subscribe() <-chan struct{} { return p.changes.Subscribe() }

// Loaded returns nil if every other live replica has loaded a kind of policy up
// to a resource version. Otherwise it says which has not.
func (p *Peers) Loaded(kind, version string) error {
	live := p.live.Load()
	if live == nil {
		return errors.New("the replicas have not been listed")
	}
	for _, lease := range *live {
		order, err := resourceversion.CompareResourceVersion(lease.Annotations[loadedPrefix+kind], version)
		if err != nil || order < 0 {
			return fmt.Errorf("the replica with the Lease %s has not loaded the policy", lease.Name)
		}
	}
	return nil
}

// Run follows the Leases until ctx ends. It may be called again once it has returned.
func (p *Peers) Run(ctx context.Context) error {
	informer := cluster.NewInformer(p.leases, &coordinationv1.Lease{}, func(options *metav1.ListOptions) {
		options.LabelSelector = replicaLabel
	})
	changed := make(chan struct{}, 1)
	if _, err := informer.AddEventHandler(cluster.OnChange(func() { notify.Send(changed) })); err != nil {
		return err
	}
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { informer.RunWithContext(ctx) })
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil
	}
	defer p.live.Store(nil)
	var firstSeen map[string]time.Time
	for ctx.Err() == nil {
		firstSeen = p.updateLive(ctx, informer.GetStore().List(), firstSeen)
		var expiry <-chan time.Time
		if len(firstSeen) > 0 {
			expiry = time.After(p.timeout / checksPerTimeout)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-expiry:
		}
	}
	return nil
}

// updateLive publishes the live replicas. It takes and returns the time at which each
// Lease's current resource version was first seen, so that only this process's
// clock judges silence.
func (p *Peers) updateLive(ctx context.Context, leases []any, previous map[string]time.Time) map[string]time.Time {
	firstSeen := map[string]time.Time{}
	var live []*coordinationv1.Lease
	for _, object := range leases {
		lease := object.(*coordinationv1.Lease)
		if lease.Name == p.self {
			continue
		}
		since, known := previous[lease.ResourceVersion]
		if !known {
			since = time.Now()
		}
		firstSeen[lease.ResourceVersion] = since
		if time.Since(since) < p.timeout || !p.remove(ctx, lease) {
			live = append(live, lease)
		}
	}
	slices.SortFunc(live, func(a, b *coordinationv1.Lease) int { return cmp.Compare(a.Name, b.Name) })
	p.live.Store(&live)
	p.changes.Notify()
	return firstSeen
}

// remove deletes a silent replica's Lease, and reports whether it is gone. The
// precondition saves a replica that only seemed silent because the watch lags.
func (p *Peers) remove(ctx context.Context, lease *coordinationv1.Lease) bool {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	log := logr.FromContextOrDiscard(ctx).WithValues("lease", lease.Name)
	err := p.leases.Delete(ctx, lease.Name, *metav1.NewRVDeletionPrecondition(lease.ResourceVersion))
	switch {
	case err == nil:
		log.Info("Removed the Lease of a silent replica")
	case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
		log.Error(err, "Cannot remove the Lease of a silent replica")
	}
	return err == nil || apierrors.IsNotFound(err)
}
