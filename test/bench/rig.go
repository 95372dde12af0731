package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"sluice.dev/sluice/internal/cli/status"
	"sluice.dev/sluice/test/bench/workload"
	"sluice.dev/sluice/test/localcluster"
)

// patience bounds each wait. It is many times what a small machine needs.
const patience = 5 * time.Minute

// rig is a control plane with deploy/ installed, and a webhook that is not yet running.
type rig struct {
	*localcluster.Cluster
	webhook *localcluster.Webhook
}

func startRig(ctx context.Context) (*rig, error) {
	cluster, err := localcluster.Start(ctx, os.Stderr)
	if err != nil {
		return nil, err
	}
	r := &rig{Cluster: cluster}
	if err = cluster.Install(ctx, "deploy"); err == nil {
		r.webhook, err = cluster.NewWebhook("bin/sluice-webhook")
	}
	if err != nil {
		return nil, errors.Join(err, cluster.Stop())
	}
	return r, nil
}

// withRig gives a measurement a control plane of its own, so that it does not count
// Sluice's work on the objects that another one left behind.
func withRig(ctx context.Context, measure func(*rig) error) (err error) {
	r, err := startRig(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Stop()) }()
	return measure(r)
}

// withWebhook calls measure while a new process runs, so that its peak memory is that
// of this work alone.
func (r *rig) withWebhook(ctx context.Context, measure func() error, flags ...string) error {
	if err := r.webhook.Start(ctx, flags...); err != nil {
		return err
	}
	if err := measure(); err != nil {
		r.webhook.Kill()
		return fmt.Errorf("%w\n\nThe webhook's log ends:\n%s", err, r.webhook.LogTail())
	}
	return errors.Join(r.webhook.Stop(), r.Unregister(ctx))
}

// install stores policies, and waits until they are Ready.
func (r *rig) install(ctx context.Context, policies workload.Policies) error {
	err := inParallel(ctx, len(policies), func(ctx context.Context, i int) error {
		_, err := r.Apply(ctx, policies[i])
		return err
	})
	if err != nil {
		return err
	}
	return r.awaitIdle(ctx)
}

func (r *rig) remove(ctx context.Context, policies workload.Policies) error {
	return inParallel(ctx, len(policies), func(ctx context.Context, i int) error { return r.Delete(ctx, policies[i]) })
}

// awaitIdle waits until every policy is Ready and no background work is unfinished.
func (r *rig) awaitIdle(ctx context.Context) error {
	var busy error
	err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		state, err := status.Read(ctx, clientsOf{r.Cluster}, localcluster.Namespace, time.Now())
		if err != nil {
			return false, err
		}
		busy = nil
		if len(state.Work) > 0 {
			busy = fmt.Errorf("work is unfinished: %+v", state.Work[0])
		}
		for _, policy := range state.Policies {
			if policy.Ready != metav1.ConditionTrue {
				busy = fmt.Errorf("policy %s is not Ready: %s", policy.Name, policy.Message)
			}
		}
		return busy == nil, nil
	})
	return errors.Join(err, busy)
}

type clientsOf struct{ cluster *localcluster.Cluster }

func (c clientsOf) Dynamic() dynamic.Interface  { return c.cluster.Dynamic }
func (c clientsOf) Typed() kubernetes.Interface { return c.cluster.Client }
