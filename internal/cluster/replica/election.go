package replica

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"sluice.dev/sluice/internal/backoff"
)

const leaderLease = "sluice-leader"

// Lead calls work each time that this replica is elected, until ctx ends or
// work fails. The context of work ends when the Lease is lost, and work must
// then return. Clients with a Fence refuse its writes from then on. On shutdown
// the Lease is held until work has returned, and then released.
func (r *Replica) Lead(ctx context.Context, work func(context.Context) error) error {
	defer r.release(ctx)
	for ctx.Err() == nil {
		if err := r.leadOnce(ctx, work); err != nil {
			return err
		}
	}
	return nil
}

// leadOnce campaigns, and works until the Lease is lost or ctx ends.
func (r *Replica) leadOnce(ctx context.Context, work func(context.Context) error) error {
	held := newLeaderLock(&resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: r.options.Namespace, Name: leaderLease},
		Client:     r.client,
		LockConfig: resourcelock.ResourceLockConfig{Identity: r.identity},
	}, r.options.RenewDeadline)
	elected := make(chan struct{})
	// ReleaseOnCancel is off: it would give the Lease up while work still runs.
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Name:          leaderLease,
		Lock:          held,
		LeaseDuration: r.options.LeaseDuration,
		RenewDeadline: r.options.RenewDeadline,
		RetryPeriod:   r.options.RetryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(elected) },
			OnStoppedLeading: func() { held.lose(errNotRenewed) },
		},
	})
	if err != nil {
		return fmt.Errorf("configure the election: %w", err)
	}

	// The Lease is renewed for as long as work takes to stop.
	campaign, resign := context.WithCancel(context.WithoutCancel(ctx))
	var group sync.WaitGroup
	defer group.Wait()
	defer resign()
	group.Go(func() { elector.Run(campaign) })
	select {
	case <-ctx.Done():
		return nil
	case <-elected:
	}
	group.Go(held.waitForExpiry)
	group.Go(func() { held.watch(campaign, r.leases()) })

	leading, stop := context.WithCancelCause(context.WithValue(ctx, leaderLockKey{}, held))
	defer stop(nil)
	defer context.AfterFunc(held.lost, func() { stop(context.Cause(held.lost)) })()
	log := logr.FromContextOrDiscard(ctx).WithValues("identity", r.identity)
	log.Info("Leading")
	if err := work(leading); err != nil && leading.Err() == nil {
		return err
	}
	<-leading.Done()
	log.Info("No longer leading", "reason", context.Cause(leading).Error())
	return nil
}

// release spares the next leader the wait for the Lease to expire.
func (r *Replica) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	err := backoff.RetryOnConflict(func() error {
		lease, err := r.leases().Get(ctx, leaderLease, metav1.GetOptions{})
		if err != nil || lease.Spec.HolderIdentity == nil || *lease.Spec.HolderIdentity != r.identity {
			return err
		}
		lease.Spec.HolderIdentity = nil
		_, err = r.leases().Update(ctx, lease, metav1.UpdateOptions{})
		return err
	})
	if err != nil && !apierrors.IsNotFound(err) {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot release the leader's Lease")
	}
}
