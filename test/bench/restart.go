package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// A process is at rest once it has used less than restCPU in restTime. That is longer
	// than the pauses between the things that a new leader does.
	restTime = 12 * time.Second
	restCPU  = 200 * time.Millisecond
)

// restart measures a backfill for n namespaces, and then a restart that finds nothing changed.
func (r *rig) restart(ctx context.Context, n int) error {
	progress("restart")
	t := &tenants{cluster: r.Cluster, group: "restart"}
	var backfill cost
	err := r.withWebhook(ctx, func() (err error) {
		defer t.stop()
		if err = t.watch(ctx); err == nil {
			backfill, err = r.backfill(ctx, t, n)
		}
		if err == nil {
			_, err = r.usageAtRest(ctx) // the reports follow the objects
		}
		return err
	})
	if err != nil {
		return err
	}
	calls, used, err := r.countedStart(ctx)
	if err != nil {
		return err
	}
	objects := n * len(t.objects(""))
	row := fmt.Sprintf("%d\t%d\t%.3f\t%.1f\t%.2f\t%d", objects, calls, float64(calls)/float64(objects),
		used.cpu.Seconds(), ratio(used.cpu, backfill.cpu), used.peakRSSMiB)
	return printTable("Objects\tCalls\tPer object\tSluice's CPU, s\t× backfill\tPeak RSS, MiB", []string{row})
}

// countedStart runs the webhook until it is at rest, and counts its API calls, except those for Leases.
func (r *rig) countedStart(ctx context.Context) (calls int64, used usage, err error) {
	proxy, err := r.NewProxy()
	if err != nil {
		return 0, usage{}, err
	}
	defer proxy.Close()
	var count atomic.Int64
	proxy.Throttle(func(request *http.Request) bool {
		if !strings.Contains(request.URL.Path, "/leases") {
			count.Add(1)
		}
		return false
	})
	if err := r.webhook.Start(ctx, "--kubeconfig="+proxy.Kubeconfig); err != nil {
		return 0, usage{}, err
	}
	used, err = r.usageAtRest(ctx)
	calls = count.Load()
	return calls, used, errors.Join(err, r.webhook.Stop(), r.Unregister(ctx))
}

// usageAtRest waits until the webhook has nothing to do, and returns what it has used since it started.
func (r *rig) usageAtRest(ctx context.Context) (used usage, err error) {
	if used, err = usageOf(r.webhook.PID()); err != nil {
		return usage{}, err
	}
	err = wait.PollUntilContextTimeout(ctx, restTime, patience, false, func(context.Context) (atRest bool, err error) {
		before := used
		used, err = usageOf(r.webhook.PID())
		return used.cpu-before.cpu < restCPU, err
	})
	return used, err
}
