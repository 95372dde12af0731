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
	flag.StringVar(&opts.only, "only", "", "measure only this part: admission, lookups or background")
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

func run(opts options) (err error) {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case opts.only != "" && opts.only != "admission" && opts.only != "lookups" && opts.only != "background":
		return fmt.Errorf("-only must be admission, lookups or background, not %q", opts.only)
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
	r, err := startRig(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Stop()) }()

	if opts.profile != "" {
		return r.writeProfile(ctx, opts.profile)
	}
	if opts.only == "" || opts.only == "admission" {
		if err := r.admission(ctx, opts.duration); err != nil {
			return err
		}
	}
	if opts.only == "" || opts.only == "lookups" {
		if err := r.lookups(ctx); err != nil {
			return err
		}
	}
	if opts.only == "" || opts.only == "background" {
		if err := r.background(ctx, opts.tenants); err != nil {
			return err
		}
		return restart(ctx, 10*opts.tenants)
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
