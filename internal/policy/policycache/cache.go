// Package policycache watches the cluster's policies and exceptions, compiles
// each once, and publishes them as immutable snapshots.
package policycache

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// pauseFactor makes the cache pause this many times as long as a snapshot took to
	// build. A lone change is published at once, and a burst spends a tenth of its time
	// on snapshots.
	pauseFactor = 9
	// longestPause caps the pause. A process that stalls during a build would otherwise
	// judge by outdated policies for nine times as long as the stall.
	longestPause = 2 * time.Second
)

// Cluster is where policies are stored.
type Cluster interface {
	Dynamic() dynamic.Interface
	Metadata() metadata.Interface
	// Subscribe signals when kinds have come or gone.
	Subscribe() <-chan struct{}
}

// Cache holds the compiled policies.
type Cache struct {
	cluster Cluster
	loader  load.Loader

	snapshot atomic.Pointer[Snapshot]
	synced   atomic.Bool
	changes  notify.Hub
	wake     chan struct{}

	// mu guards these fields and those of the stores.
	mu     sync.Mutex
	stores []*store
	// edits counts changes to the stores, and published those in the snapshot.
	edits, published int
}

// New returns an empty cache, which Run fills. It holds the exceptions of
// exceptionNamespace: of every namespace for "*", and of none for "".
func New(cluster Cluster, compiler load.Compiler, exceptionNamespace string) *Cache {
	loader := load.Loader{Compiler: compiler, ExceptionNamespace: load.ExceptionNamespace(exceptionNamespace)}
	c := &Cache{cluster: cluster, loader: loader, wake: make(chan struct{}, 1)}
	for _, kind := range kinds.Policies() {
		c.stores = append(c.stores, newStore(c, kind))
	}
	if namespace, ok := loader.ExceptionNamespace.ListIn(); ok {
		for _, kind := range kinds.Exceptions() {
			s := newStore(c, kind)
			s.exceptions = true
			s.namespace = namespace
			c.stores = append(c.stores, s)
		}
	}
	c.snapshot.Store(NewSnapshot())
	return c
}

// Snapshot returns the current policies. It is empty until Synced.
func (c *Cache) Snapshot() *Snapshot { return c.snapshot.Load() }

// Synced reports whether every policy and exception that existed at the start is
// in the snapshot, compiled or failed. It then stays true.
func (c *Cache) Synced() bool { return c.synced.Load() }

// Subscribe returns a channel that signals each later snapshot, the first synced
// one included. Unread signals count as one.
func (c *Cache) Subscribe() <-chan struct{} { return c.changes.Subscribe() }

// Loaded returns, for each kind of policy, a resource version up to which every
// change is in the snapshot.
func (c *Cache) Loaded() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	loaded := make(map[string]string, len(c.stores))
	for _, s := range c.stores {
		if !s.exceptions {
			loaded[s.kind.Name] = s.loaded
		}
	}
	return loaded
}

// Run keeps the cache current until ctx ends.
func (c *Cache) Run(ctx context.Context) error {
	var group sync.WaitGroup
	defer group.Wait()
	for _, s := range c.stores {
		s.log = logr.FromContextOrDiscard(ctx).WithValues("kind", s.kind.Name)
		group.Go(func() { s.watch(ctx) })
	}
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-c.wake:
		case <-retry:
		}
		retry = nil
		for _, s := range c.stores {
			if err := s.classifyRemovals(ctx); err != nil && ctx.Err() == nil {
				s.log.Error(err, "Cannot tell whether policies went with their CRD")
				retry = time.After(retryDelay)
			}
		}
		start := time.Now()
		c.publish()
		notify.Pause(ctx, pauseAfter(time.Since(start)))
	}
}

// pauseAfter returns how long changes wait after a snapshot that took this long to build.
func pauseAfter(build time.Duration) time.Duration {
	return min(pauseFactor*build, longestPause)
}

// edited asks for a new snapshot. The caller holds mu.
func (c *Cache) edited() {
	c.edits++
	notify.Send(c.wake)
}

func (c *Cache) publish() {
	var entries []Entry
	var exceptions []*engine.Exception
	definitions, removedWithCRD := map[string]types.UID{}, map[engine.Key]bool{}
	seen := make([]string, len(c.stores))

	c.mu.Lock()
	edits := c.edits
	for i, s := range c.stores {
		if !s.listed || edits == c.published {
			c.mu.Unlock()
			return
		}
		for _, r := range s.records {
			switch {
			case !s.exceptions:
				entries = append(entries, r.Entry)
			case r.exception != nil:
				exceptions = append(exceptions, r.exception)
			}
		}
		seen[i], definitions[s.kind.Name] = s.seen, s.definition
		maps.Copy(removedWithCRD, s.removedWithCRD)
		for key := range s.removed {
			removedWithCRD[key] = true
		}
	}
	c.mu.Unlock()

	snapshot := NewSnapshot(entries...)
	snapshot.setExceptions(exceptions)
	snapshot.definitions, snapshot.removedWithCRD = definitions, removedWithCRD
	c.snapshot.Store(snapshot)

	c.mu.Lock()
	c.published = edits
	for i, s := range c.stores {
		s.loaded = seen[i]
		if c.edits == edits {
			s.loaded = s.seen
		}
	}
	c.mu.Unlock()
	c.synced.Store(true)
	c.changes.Notify()
}
