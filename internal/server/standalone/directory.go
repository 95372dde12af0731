// Package standalone serves validation and mutation from a directory of policy
// files, with no cluster.
package standalone

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// Options configure a Directory.
type Options struct {
	Dir      string
	Interval time.Duration
	// ExceptionNamespace is where exceptions are honoured: "*" for everywhere, and
	// empty for nowhere. It has no flag here.
	ExceptionNamespace string
}

// AddFlags declares the flags, and sets their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Dir, "policy-dir", "", "Serve validation and mutation from the policy files under this directory, with no cluster.")
	flags.DurationVar(&o.Interval, "policy-dir-interval", time.Second, "How often the files of --policy-dir are read for changes.")
}

// Directory keeps the policies of a directory in force.
type Directory struct {
	options Options
	engine  *engine.Engine
	current atomic.Pointer[policyState]
	changes notify.Hub

	// Only Open, and after it Run, use these.
	seen  listing
	files map[string]*file
}

// Open loads a directory. Any fault is an error, since there are no good
// policies to fall back on yet.
func Open(ctx context.Context, options Options, limits engine.Options) (*Directory, error) {
	if options.Interval <= 0 {
		return nil, errors.New("--policy-dir-interval must be positive")
	}
	d := &Directory{options: options}
	limits.CheckMatchConditions = true
	d.engine = engine.New(d.Cluster(), limits)
	d.current.Store(&policyState{})
	if err := d.load(ctx, list(options.Dir)); err != nil {
		return nil, fmt.Errorf("--policy-dir: %w", err)
	}
	return d, nil
}

// Snapshot returns the policies in force, and an entry that failed for each broken file.
func (d *Directory) Snapshot() *policycache.Snapshot { return d.current.Load().snapshot }

// Synced is true, since Open has loaded the policies.
func (*Directory) Synced() bool { return true }

// Subscribe returns a channel that signals each later snapshot.
func (d *Directory) Subscribe() <-chan struct{} { return d.changes.Subscribe() }

// Run reloads on change until ctx ends. It polls, which works however files are
// replaced: in place, by rename, or by the kubelet's swap of symbolic links.
func (d *Directory) Run(ctx context.Context) error {
	for {
		notify.Pause(ctx, d.options.Interval)
		if ctx.Err() != nil {
			return nil
		}
		found := list(d.options.Dir)
		if found.equal(d.seen) {
			continue
		}
		// Read again a moment later, so as not to load files that are still being written or swapped.
		notify.Pause(ctx, d.options.Interval/10)
		if !found.equal(list(d.options.Dir)) {
			continue
		}
		if err := d.load(ctx, found); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot load every policy file; the last good policies of each stay in force")
		}
	}
}

// load puts the valid files of a listing in force, and returns the errors of the others.
func (d *Directory) load(ctx context.Context, found listing) error {
	log := logr.FromContextOrDiscard(ctx)
	for _, warning := range found.warnings {
		if !slices.Contains(d.seen.warnings, warning) {
			log.Info("The policy directory has a warning", "warning", warning)
		}
	}
	files := d.files
	// A listing that is incomplete says nothing of what was removed.
	if found.err == nil {
		files = d.compileChanged(log, found)
	}
	d.seen, d.files = found, files
	next := newPolicyState(files, d.current.Load(), found.err)
	d.current.Store(next)
	d.changes.Notify()
	log.Info("Loaded the policy files", "files", len(files), "policies", len(next.snapshot.All().Programs()),
		"exceptions", len(next.failClosed.Exceptions()), "faults", len(next.faults))
	if len(next.snapshot.All().Programs()) == 0 && len(next.faults) == 0 {
		log.Error(nil, "The directory holds no policy, so every request is allowed", "directory", d.options.Dir)
	}
	return errors.Join(next.faults...)
}

func (d *Directory) compileChanged(log logr.Logger, found listing) map[string]*file {
	var removed []item
	for _, path := range slices.Sorted(maps.Keys(d.files)) {
		if _, kept := found.files[path]; !kept {
			removed = append(removed, d.files[path].items...)
		}
	}
	files := make(map[string]*file, len(found.files))
	for _, path := range slices.Sorted(maps.Keys(found.files)) {
		content, last := found.files[path], d.files[path]
		if last != nil && content.equal(d.seen.files[path]) {
			files[path] = last
			continue
		}
		f := &file{}
		f.items, f.err = d.compile(log, path, content)
		switch {
		case last == nil && f.err != nil:
			f.items = removed // it may be one of those, renamed
		case f.err != nil:
			f.items = last.items
		}
		files[path] = f
	}
	return files
}
