package main

import (
	"context"
	"fmt"
	"time"

	"sluice.dev/sluice/test/bench/workload"
)

// background measures generate work, beside clients that create the same objects themselves.
func (r *rig) background(ctx context.Context, size int) error {
	var rows []string
	var perTenant time.Duration // by hand
	var delayByHand, delay time.Duration
	row := func(name string, n int, measure func(context.Context, *tenants, int) (cost, error)) func(*tenants) error {
		return func(t *tenants) error {
			c, err := measure(ctx, t, n)
			if perTenant == 0 {
				perTenant = c.elapsed / time.Duration(n)
			}
			rows = append(rows, fmt.Sprintf("%s\t%d\t%.1f\t%.1f\t%.1f\t%d", name, n,
				c.elapsed.Seconds(), ratio(c.elapsed, perTenant*time.Duration(n)), c.cpu.Seconds(), c.peakRSSMiB))
			return err
		}
	}
	// The policies stay, since removing one would add the work of pruning to the next step.
	steps := []struct {
		group string
		run   func(*tenants) error
	}{
		{"manual", row("by hand", size, r.byHand)},
		{"lone", func(t *tenants) (err error) {
			delayByHand, err = medianDelay(ctx, t, t.addByHand)
			return err
		}},
		{"burst", row("burst", size, r.burst)},
		{"backfill", row("backfill", size, r.backfill)},
		{"single", func(t *tenants) (err error) {
			if err = r.install(ctx, workload.Policies{t.policy(false)}); err == nil {
				delay, err = medianDelay(ctx, t, t.addNamespace)
			}
			return err
		}},
		{"flood", row("burst, tenfold", 10*size, r.burst)},
	}
	err := r.withWebhook(ctx, func() error {
		for _, step := range steps {
			progress(step.group)
			t := &tenants{cluster: r.Cluster, group: step.group}
			err := t.watch(ctx)
			if err == nil {
				err = step.run(t)
			}
			if t.stop(); err != nil {
				return fmt.Errorf("%s: %w", step.group, err)
			}
		}
		return nil
	})
	if err == nil {
		err = printTable("Work\tNamespaces\tSeconds\t× by hand\tSluice's CPU, s\tPeak RSS so far, MiB", rows)
	}
	if err != nil {
		return err
	}
	fmt.Printf("One namespace at a time has its objects after %.1f ms, and after %.1f ms by hand (medians).\n",
		milliseconds(delay), milliseconds(delayByHand))
	return nil
}

// cost is the time until every object exists, and what Sluice uses until it has no work left.
type cost struct {
	elapsed time.Duration
	usage
}

func (r *rig) costOf(ctx context.Context, t *tenants, n int, work func(context.Context) error) (c cost, err error) {
	c.usage, err = usageDuring(r.webhook.PID(), func() error {
		start := time.Now()
		if err := t.furnish(ctx, n, work); err != nil {
			return err
		}
		c.elapsed = time.Since(start)
		return r.awaitIdle(ctx)
	})
	return c, err
}

func (r *rig) byHand(ctx context.Context, t *tenants, n int) (cost, error) {
	return r.costOf(ctx, t, n, func(ctx context.Context) error { return inParallel(ctx, n, t.addByHand) })
}

// burst creates namespaces that a policy is waiting for.
func (r *rig) burst(ctx context.Context, t *tenants, n int) (cost, error) {
	if err := r.install(ctx, workload.Policies{t.policy(false)}); err != nil {
		return cost{}, err
	}
	return r.costOf(ctx, t, n, func(ctx context.Context) error { return inParallel(ctx, n, t.addNamespace) })
}

// backfill creates a policy for namespaces that exist.
func (r *rig) backfill(ctx context.Context, t *tenants, n int) (cost, error) {
	if err := inParallel(ctx, n, t.addNamespace); err != nil {
		return cost{}, err
	}
	return r.costOf(ctx, t, n, func(ctx context.Context) error {
		_, err := r.Apply(ctx, t.policy(true))
		return err
	})
}

// medianDelay is how long a namespace waits for its objects in a quiet cluster.
func medianDelay(ctx context.Context, t *tenants, add func(context.Context, int) error) (time.Duration, error) {
	const samples, quiet = 21, 100 * time.Millisecond
	delays := make([]time.Duration, samples)
	for i := range delays {
		time.Sleep(quiet)
		start := time.Now()
		if err := t.furnish(ctx, 1, func(ctx context.Context) error { return add(ctx, i) }); err != nil {
			return 0, err
		}
		delays[i] = time.Since(start)
	}
	return percentile(delays, 50), nil
}
