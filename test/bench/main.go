// Command bench is the second half of make bench. From the repository's root, it
// measures the built webhook on a local control plane, and prints Markdown tables.
// Each figure stands beside the least that the same work could cost.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
)

// clients is how many requests are in flight at once.
const clients = 8

type options struct {
	only     string
	profile  string
	duration time.Duration
	tenants  int
}

func main() {
	var opts options
	flag.StringVar(&opts.only, "only", "", "measure only this part: admission, lookups, background or restart")
	flag.DurationVar(&opts.duration, "duration", 3*time.Second, "how long to load each webhook, after a warm-up")
	flag.IntVar(&opts.tenants, "tenants", 300, "namespaces in a burst of generate work")
	flag.StringVar(&opts.profile, "profile", "", "measure nothing, but write the webhook's CPU profile under the admission sets to this file")
	asFloor := flag.Bool(floorFlag, false, "be the webhook that does nothing, until standard input ends")
	flag.Parse()

	var err error
	if *asFloor {
		err = serveFloor()
	} else {
		err = run(opts)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// part is a group of measurements that -only can name.
type part struct {
	name    string
	measure func(context.Context, *rig) error
}

// parts returns the parts that the options ask for, in the order in which they run.
func (opts options) parts() []part {
	all := []part{
		{"admission", func(ctx context.Context, r *rig) error { return r.admission(ctx, opts.duration) }},
		{"lookups", func(ctx context.Context, r *rig) error { return r.lookups(ctx) }},
		{"background", func(ctx context.Context, r *rig) error { return r.background(ctx, opts.tenants) }},
		{"restart", func(ctx context.Context, r *rig) error { return r.restart(ctx, 10*opts.tenants) }},
	}
	if opts.only == "" {
		return all
	}
	return slices.DeleteFunc(all, func(p part) bool { return p.name != opts.only })
}

func run(opts options) error {
	parts := opts.parts()
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case len(parts) == 0:
		return fmt.Errorf("-only must be admission, lookups, background or restart, not %q", opts.only)
	case opts.duration < time.Second:
		return errors.New("-duration must be at least 1s, since CPU time is counted in ticks of 10ms")
	case opts.tenants < 1:
		return errors.New("-tenants must be positive")
	}
	if _, err := usageOf(os.Getpid()); err != nil {
		return fmt.Errorf("measuring a process needs Linux's /proc: %w", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	if opts.profile != "" {
		return withRig(ctx, func(r *rig) error { return r.writeProfile(ctx, opts.profile) })
	}
	for _, part := range parts {
		if err := withRig(ctx, func(r *rig) error { return part.measure(ctx, r) }); err != nil {
			return err
		}
	}
	return nil
}

// inParallel shares the numbers below n among the clients.
func inParallel(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(clients)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func progress(name string) { fmt.Fprintf(os.Stderr, "Measuring %s.\n", name) }

// printTable prints rows whose cells are separated by tabs.
func printTable(header string, rows []string) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	rule := strings.Repeat("---\t", strings.Count(header, "\t")) + "---"
	fmt.Fprintln(w)
	for _, row := range append([]string{header, rule}, rows...) {
		fmt.Fprintf(w, "| %s\t|\n", strings.ReplaceAll(row, "\t", "\t| "))
	}
	fmt.Fprintln(w)
	return w.Flush()
}
