package migrate

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/cluster/handover"
)

const (
	// stopMargin is how long a controller must show no sign of life. It may give its Lease
	// up before its last write, and another replica may take the Lease before it stops too.
	stopMargin = time.Second
	// podPatience is how long a Pod that says it is running is believed. One on a lost
	// node says so for ever. It exceeds the default grace period of 30 seconds.
	podPatience = 45 * time.Second
)

func isScaledUp(c handover.Controller) bool { return c.Replicas > 0 }

func split(controllers []handover.Controller) (admission, workers []handover.Controller) {
	for _, c := range controllers {
		if c.Role == handover.Admission {
			admission = append(admission, c)
		} else {
			workers = append(workers, c)
		}
	}
	return admission, workers
}

// listed names controllers in the title of a step.
func listed(controllers []handover.Controller) string {
	if len(controllers) == 0 {
		return ""
	}
	var names []string
	for _, c := range controllers {
		names = append(names, c.Name)
	}
	return " (" + strings.Join(names, ", ") + ")"
}

func (m *mover) scaleDown(ctx context.Context, controllers []handover.Controller) error {
	for _, c := range controllers {
		if err := m.scale(ctx, c, 0); err != nil {
			return err
		}
	}
	return nil
}

func (m *mover) scaleUp(ctx context.Context, controllers []handover.Controller) error {
	for _, c := range controllers {
		if err := m.scale(ctx, c, c.Replicas); err != nil {
			return err
		}
	}
	return nil
}

func (m *mover) scale(ctx context.Context, c handover.Controller, replicas int32) error {
	deployments := m.client.Typed().AppsV1().Deployments(c.Namespace)
	scale, err := deployments.GetScale(ctx, c.Name, metav1.GetOptions{})
	if err == nil && scale.Spec.Replicas != replicas {
		patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
		_, err = deployments.Patch(ctx, c.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil {
		return fmt.Errorf("scale the Deployment %s/%s to %d: %w", c.Namespace, c.Name, replicas, err)
	}
	return nil
}

func (m *mover) stopWorkers(ctx context.Context, workers []handover.Controller) error {
	if err := m.scaleDown(ctx, workers); err != nil {
		return err
	}
	stopped := m.stopped(workers)
	return m.await(ctx, steady(stopMargin, func(ctx context.Context) error {
		return cmp.Or(m.removeCleanupWebhooks(ctx), stopped(ctx))
	}))
}

// admissionGone returns the condition that the admission controller has stopped, and left no webhooks.
func (m *mover) admissionGone(admission []handover.Controller) condition {
	stopped := m.stopped(admission)
	return func(ctx context.Context) error { return cmp.Or(m.webhooksRemoved(ctx), stopped(ctx)) }
}

// stopped returns the condition that controllers run no more.
func (m *mover) stopped(controllers []handover.Controller) condition {
	start := time.Now()
	return func(ctx context.Context) error {
		for _, c := range controllers {
			if err := m.leasesReleased(ctx, c); err != nil {
				return err
			}
			if time.Since(start) > podPatience {
				continue
			}
			if err := m.podsGone(ctx, c); err != nil {
				return err
			}
		}
		return nil
	}
}

func (m *mover) podsGone(ctx context.Context, c handover.Controller) error {
	pod, err := c.RunningPod(ctx, m.client.Typed())
	if pod != "" {
		return fmt.Errorf("the Pod %s/%s is still running", c.Namespace, pod)
	}
	return err
}

func (m *mover) leasesReleased(ctx context.Context, c handover.Controller) error {
	leases, err := m.client.Typed().CoordinationV1().Leases(c.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, lease := range leases.Items {
		if isLeaseOf(c.Role, lease.Name) && isHeld(lease.Spec, time.Now()) {
			return fmt.Errorf("%s still holds the Lease %s/%s", *lease.Spec.HolderIdentity, lease.Namespace, lease.Name)
		}
	}
	return nil
}

// isLeaseOf reports whether a Lease in Kyverno's namespace is one that a role holds while it runs.
func isLeaseOf(role handover.Role, name string) bool {
	if name == "kyverno" || name == "kyverno-health" {
		return role == handover.Admission
	}
	return name == "kyverno-"+string(role)+"-controller"
}

func isHeld(lease coordinationv1.LeaseSpec, now time.Time) bool {
	duration := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	return ptr.Deref(lease.HolderIdentity, "") != "" && lease.RenewTime != nil && now.Sub(lease.RenewTime.Time) < duration
}
