package replica

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"

	"sluice.dev/sluice/internal/notify"
)

const (
	// replicaLabel marks the Leases that announce replicas.
	replicaLabel = "sluice.dev/replica"
	// loadedPrefix and a kind of policy make the annotation that says up to which
	// resource version the replica has loaded that kind. Unlike a digest of all
	// policies, it can show that one policy is loaded while others keep changing.
	loadedPrefix = "loaded.sluice.dev/"
	// announceGap limits the writes during a burst of changes.
	announceGap = 100 * time.Millisecond
)

// Announced reports whether this replica has loaded its policies and told the
// leader of itself. It should be sent no request before. It then stays true, so
// that an API server's outage does not take every replica out of service.
func (r *Replica) Announced() bool { return r.announced.Load() }

// Run announces what this replica has loaded, until ctx ends. Every replica
// runs it for as long as it answers requests.
func (r *Replica) Run(ctx context.Context) error {
	defer r.withdraw(ctx)
	for ctx.Err() == nil {
		if r.policies.Synced() {
			if err := r.announce(ctx); err == nil {
				r.announced.Store(true)
			} else if ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Cannot announce this replica")
			}
			notify.Pause(ctx, announceGap)
		}
		select {
		case <-ctx.Done():
		case <-r.policiesChanged:
		case <-r.phaseChanged:
		case <-time.After(r.options.Heartbeat):
		}
	}
	return nil
}

func (r *Replica) leaseName() string {
	sum := sha256.Sum256([]byte(r.identity))
	return fmt.Sprintf("sluice-replica-%x", sum[:8])
}

func (r *Replica) announce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.options.Timeout)
	defer cancel()
	annotations := map[string]string{
		callsAnnotation: fmt.Sprintf("%d since %s", r.failedCalls.count.Load(), r.started.UTC().Format(time.RFC3339Nano)),
	}
	for kind, version := range r.policies.Loaded() {
		annotations[loadedPrefix+kind] = version
	}
	annotations[intakeAnnotation] = r.intake().encode()
	if r.phaseSource != nil {
		annotations[phaseAnnotation] = r.phaseSource()
	}
	lease := coordinationapply.Lease(r.leaseName(), r.options.Namespace).
		WithLabels(map[string]string{replicaLabel: "true"}).
		WithAnnotations(annotations).
		WithSpec(coordinationapply.LeaseSpec().WithHolderIdentity(r.identity).WithRenewTime(metav1.NowMicro()))
	_, err := r.leases().Apply(ctx, lease, metav1.ApplyOptions{FieldManager: "sluice", Force: true})
	return err
}

func (r *Replica) withdraw(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if err := r.leases().Delete(ctx, r.leaseName(), metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot remove this replica's Lease")
	}
}
