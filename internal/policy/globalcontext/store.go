// Package globalcontext keeps the data of GlobalContextEntries in memory. Every
// replica loads its own, and the leader reports on it in each entry's status.
package globalcontext

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// defaultLoadTimeout is three calls' worth. One source that hangs must not
	// keep a replica from serving all other policies.
	defaultLoadTimeout = 30 * time.Second
	// defaultRebuildInterval holds a busy resource to ten rebuilds a second.
	defaultRebuildInterval = 100 * time.Millisecond
	defaultRetryWait       = 500 * time.Millisecond
	// defaultMaxRetryWait is the longest that an informer backs off.
	defaultMaxRetryWait = 30 * time.Second
)

// Options configure a Store. A zero field takes its default.
type Options struct {
	LoadTimeout, RebuildInterval time.Duration
	RetryWait, MaxRetryWait      time.Duration
	// MaxBytes bounds the memory of all entries, with their projections. By default there is no bound.
	MaxBytes int64
}

// AddFlags declares the options as flags, with their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.LoadTimeout, "global-context-load-timeout", defaultLoadTimeout, "Maximum time that a starting replica waits for GlobalContextEntries to load.")
	flags.DurationVar(&o.RebuildInterval, "global-context-rebuild-interval", defaultRebuildInterval, "Minimum time between updates of an entry that watches a resource.")
	flags.DurationVar(&o.RetryWait, "global-context-retry-wait", defaultRetryWait, "First wait after an entry's call, or a write of its status, fails.")
	flags.DurationVar(&o.MaxRetryWait, "global-context-max-retry-wait", defaultMaxRetryWait, "Maximum wait between tries of an entry's call.")
}

// Cluster is where entries, and their data, come from.
type Cluster interface {
	Dynamic() dynamic.Interface
	Call(ctx context.Context, call engine.Call) (engine.Reply, error)
}

// Store holds the data of every entry.
type Store struct {
	cluster  Cluster
	options  Options
	budget   *budget
	informer cache.SharedIndexInformer
	// entries is nil until the informer has synced. The map is replaced, never changed.
	entries atomic.Pointer[map[string]*entry]
	loaded  chan struct{}
	// specs and statuses signal changes to Run and to WriteStatus.
	specs, statuses chan struct{}
}

// New returns a store. It makes no request.
func New(client Cluster, options Options) *Store {
	options.LoadTimeout = cmp.Or(options.LoadTimeout, defaultLoadTimeout)
	options.RebuildInterval = cmp.Or(options.RebuildInterval, defaultRebuildInterval)
	options.RetryWait = cmp.Or(options.RetryWait, defaultRetryWait)
	options.MaxRetryWait = cmp.Or(options.MaxRetryWait, defaultMaxRetryWait)
	return &Store{
		cluster:  client,
		options:  options,
		budget:   newBudget(cmp.Or(options.MaxBytes, math.MaxInt64)),
		informer: cluster.NewInformer(client.Dynamic().Resource(kyvernov2.GlobalContextEntries), &unstructured.Unstructured{}, nil),
		loaded:   make(chan struct{}),
		specs:    make(chan struct{}, 1),
		statuses: make(chan struct{}, 1),
	}
}

// Loaded is closed once the entries that existed at the start have been tried,
// or the time for that has run out.
func (s *Store) Loaded() <-chan struct{} { return s.loaded }

// Global returns an entry's data, or one of its projections. It waits for an
// entry that has not been tried yet. Its errors reach tenants, so they leave out
// why an entry failed.
func (s *Store) Global(ctx context.Context, name, projection string) (engine.Data, error) {
	entries := s.entries.Load()
	if entries == nil {
		return engine.Data{}, errors.New("the GlobalContextEntries have not been listed yet")
	}
	e, found := (*entries)[name]
	if !found {
		return engine.Data{}, apierrors.NewNotFound(kyvernov2.GlobalContextEntries.GroupResource(), name)
	}
	return e.read(ctx, projection)
}

// Run keeps the data current until ctx ends.
func (s *Store) Run(ctx context.Context) error {
	if _, err := s.informer.AddEventHandler(cluster.OnChange(func() { notify.Send(s.specs) })); err != nil {
		return fmt.Errorf("watch GlobalContextEntries: %w", err)
	}
	var group sync.WaitGroup
	defer group.Wait()
	listed := make(chan struct{})
	group.Go(func() { s.informer.RunWithContext(ctx) })
	group.Go(func() { s.awaitFirstTries(ctx, listed) })
	if !cache.WaitFor(ctx, "", s.informer.HasSyncedChecker()) {
		return nil
	}
	s.reconcile(ctx, &group)
	close(listed)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.specs:
			s.reconcile(ctx, &group)
		}
	}
}

func (s *Store) awaitFirstTries(ctx context.Context, listed <-chan struct{}) {
	defer close(s.loaded)
	limited, cancel := context.WithTimeout(ctx, s.options.LoadTimeout)
	defer cancel()
	if await(limited, listed) {
		for _, e := range *s.entries.Load() {
			await(limited, e.tried)
		}
	}
	if limited.Err() != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Info("Not all GlobalContextEntries loaded in time; rules that read those will fail until they do")
	}
}

// await is false if ctx ends while done is open.
func await(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

// reconcile starts a loader for each new generation, and stops those of older ones.
func (s *Store) reconcile(ctx context.Context, group *sync.WaitGroup) {
	var before map[string]*entry
	if entries := s.entries.Load(); entries != nil {
		before = *entries
	}
	now := map[string]*entry{}
	for _, item := range s.informer.GetStore().List() {
		object := item.(*unstructured.Unstructured)
		e := before[object.GetName()]
		if !e.isFor(object) {
			e = newEntry(object, s.statuses)
			own, stop := context.WithCancel(logr.NewContext(ctx, logr.FromContextOrDiscard(ctx).WithValues("entry", e.name)))
			e.stop = stop
			group.Go(func() { s.load(own, e, object) })
		}
		now[e.name] = e
	}
	s.entries.Store(&now)
	for name, e := range before {
		if now[name] != e {
			e.stop()
		}
	}
	notify.Send(s.statuses)
}
