package replica

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
)

const leaderLease = "sluice-leader"

// Lead calls work each time that this replica is elected, until ctx ends or
// work fails. The context of work ends when the Lease is lost, and work must
// then return. On shutdown the Lease is released once it has.
func (r *Replica) Lead(ctx context.Context, work func(context.Context) error) error {
	defer r.release(ctx)
	for ctx.Err() == nil {
		if err := r.term(ctx, work); err != nil {
			return err
		}
	}
	return nil
}

// term campaigns, and works until the Lease is lost or ctx ends.
func (r *Replica) term(ctx context.Context, work func(context.Context) error) error {
	elected := make(chan context.Context, 1)
	// ReleaseOnCancel is off: it would give the Lease up while work still runs.
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Name: leaderLease,
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: r.options.Namespace, Name: leaderLease},
			Client:     r.client,
			LockConfig: resourcelock.ResourceLockConfig{Identity: r.identity},
		},
		LeaseDuration: r.options.LeaseDuration,
		RenewDeadline: r.options.RenewDeadline,
		RetryPeriod:   r.options.RetryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { elected <- leading },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return fmt.Errorf("configure the election: %w", err)
	}

	// The Lease is renewed for as long as work takes to stop.
	campaign, resign := context.WithCancel(context.WithoutCancel(ctx))
	over := make(chan struct{})
	go func() {
		defer close(over)
		elector.Run(campaign)
	}()
	defer func() {
		resign()
		<-over
	}()

	select {
	case <-ctx.Done():
		return nil
	case leading := <-elected:
		log := logr.FromContextOrDiscard(ctx).WithValues("identity", r.identity)
		log.Info("Leading")
		defer log.Info("No longer leading")
		leading, stop := context.WithCancel(leading)
		defer stop()
		defer context.AfterFunc(ctx, stop)()
		if err := work(leading); err != nil && leading.Err() == nil {
			return err
		}
		<-leading.Done()
		return nil
	}
}

// release spares the next leader the wait for the Lease to expire.
func (r *Replica) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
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
