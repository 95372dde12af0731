// Package drift notices when a synchronized object or its source has changed,
// and asks for a repair.
//
// It watches metadata only, and only of what the inventories name. Whatever it
// cannot prove harmless costs a repair, which writes nothing if nothing differs.
package drift

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/work/hint"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// startInterval is how often AwaitWatches looks at the watches.
	startInterval = 20 * time.Millisecond
	// startTimeout is enough to list some hundred thousand objects.
	startTimeout = 30 * time.Second
)

// Cluster is what is watched.
type Cluster interface {
	ResourceFor(ctx context.Context, apiVersion, kind string) (engine.APIResource, error)
	Metadata() metadata.Interface
}

// Fallback stands in for the watches that are refused.
type Fallback interface {
	// Request replaces the resources that hints are wanted for.
	Request(resources []engine.APIResource)
	// Follow calls hinted for each object that may have changed, until ctx ends.
	Follow(ctx context.Context, hinted func(engine.Ref))
}

// Options configure a Watcher.
type Options struct {
	// Delay is the time from a change to its repair.
	Delay time.Duration
	// MaxSources bounds the watches of sources.
	MaxSources int
	// Backoff gives the waits before a watch is tried again, and those between the
	// repairs of a contested object.
	Backoff backoff.Exponential
	// WriteTimeout is how long after admission a write may still be stored.
	WriteTimeout time.Duration
	// Memory is the longest time from the start of a pass to the arrival of its inventory.
	Memory time.Duration
}

// Watcher is safe for concurrent use, and good for one Run, which must follow New.
type Watcher struct {
	cluster  Cluster
	fallback Fallback
	options  Options
	reshaped chan struct{}

	mu    sync.Mutex
	index *index
}

// New returns a watcher. It calls wake, which must not block, to have Due called
// for a key after a while.
func New(cluster Cluster, fallback Fallback, options Options, wake func(inventory.Key, time.Duration)) *Watcher {
	w := &Watcher{cluster: cluster, fallback: fallback, options: options, reshaped: make(chan struct{}, 1)}
	w.index = newIndex(options, time.Now, wake, func() { notify.Send(w.reshaped) })
	w.index.starting = true
	return w
}

func (w *Watcher) with(do func(*index)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do(w.index)
}

// set replaces a key's inventory, with the objects of all its parts. A removed one is empty.
func (w *Watcher) set(key inventory.Key, spec *sluicev1.InventorySpec) {
	dependencies := dependenciesOf(spec)
	w.with(func(x *index) { x.set(key, engine.Ref(spec.Trigger), dependencies) })
}

// Run watches until ctx ends. Call it once the stored inventories are cached.
func (w *Watcher) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { w.fallback.Follow(ctx, func(ref engine.Ref) { w.with(func(x *index) { x.hint(ref) }) }) })

	running := map[*watchState]context.CancelFunc{}
	start := func(v *watchState) {
		ctx, stop := context.WithCancel(ctx)
		running[v] = stop
		group.Go(func() { (&feed{w, v}).run(ctx) })
	}
	sweeps := time.NewTicker(w.options.Memory)
	defer sweeps.Stop()
	for overLimit := false; ctx.Err() == nil; {
		left := w.reshape(running, start)
		if left > 0 && !overLimit {
			logr.FromContextOrDiscard(ctx).Info("Too many sources to watch; the rest are left to the periodic pass", "limit", w.options.MaxSources)
		}
		overLimit = left > 0
		select {
		case <-ctx.Done():
		case <-w.reshaped:
		case <-sweeps.C:
			w.with((*index).sweep)
		}
	}
}

// AwaitWatches returns once each watch has had its first list, has failed, or has taken
// too long. Those first lists cause no repair, so the caller must then check every
// inventory. Call it once, beside Run.
func (w *Watcher) AwaitWatches(ctx context.Context) {
	// A watch that is still not ready after the timeout has its objects repaired one by one.
	_ = wait.PollUntilContextTimeout(ctx, startInterval, startTimeout, true, func(context.Context) (ready bool, _ error) {
		w.with(func(x *index) { ready = x.ready() })
		return ready, nil
	})
	w.with(func(x *index) { x.starting = false })
}

// reshape starts and stops watches to fit the dependencies, tells the fallback of those
// that are denied, and returns how many had no room.
func (w *Watcher) reshape(running map[*watchState]context.CancelFunc, start func(*watchState)) (left int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sources := 0
	for v, stop := range running {
		if w.index.watches[v.scope] != v {
			stop()
			delete(running, v)
		} else if !v.scope.generated {
			sources++
		}
	}
	var denied []engine.APIResource
	complete := true
	for _, v := range w.index.watches {
		if running[v] == nil {
			if !v.scope.generated {
				sources++
				v.excluded = sources > w.options.MaxSources
				if v.excluded {
					left++
					continue
				}
			}
			start(v)
		}
		if complete = complete && v.tried; v.denied {
			denied = append(denied, v.resource)
		}
	}
	// A new leader must not withdraw what its predecessor asked for, only to ask again.
	if complete {
		w.fallback.Request(denied)
	}
	return left
}

// Due reports whether a key is to be repaired now, and returns its trigger. It may be called at any time.
func (w *Watcher) Due(key inventory.Key) (engine.Ref, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.index.due(key)
}

// Begin announces a pass for a key, before it reads anything.
func (w *Watcher) Begin(key inventory.Key) {
	w.with(func(x *index) { x.begin(key) })
}

// Wrote announces a write of Sluice's own, which is then not taken for drift. So
// two rules that want one object do not fight over it.
func (w *Watcher) Wrote(stored *unstructured.Unstructured) {
	_, generated, _ := unstructured.NestedString(stored.Object, "metadata", "labels", hint.GeneratedLabel)
	if generated {
		object := dependency{scope{kind: stored.GroupVersionKind().GroupKind(), generated: true}, nameOf(stored)}
		w.with(func(x *index) { x.wrote(object, stored.GetResourceVersion()) })
	}
}
