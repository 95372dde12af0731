package scan

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/pkg/engine"
)

// feed scans one kind.
type feed struct {
	scanner  *Scanner
	resource engine.APIResource
	objects  dynamic.NamespaceableResourceInterface
	target   atomic.Pointer[target]
	due      due
	stop     context.CancelFunc

	// mu is held for the whole of a visit, so that the list and the watch cannot
	// overwrite each other's newer results.
	mu   sync.Mutex
	seen map[types.UID]sighting
	// round counts the scans that have begun.
	round int
}

func newFeed(s *Scanner, resource engine.APIResource, t *target, stop context.CancelFunc) *feed {
	f := &feed{
		scanner: s, resource: resource, objects: s.deps.Cluster.Dynamic().Resource(resource.Resource), stop: stop,
		due:  due{namespaces: sets.New[string](), added: make(chan struct{}, 1)},
		seen: map[types.UID]sighting{},
	}
	f.target.Store(t)
	return f
}

// due holds the namespaces that await a scan. The empty one stands for all.
type due struct {
	mu         sync.Mutex
	namespaces sets.Set[string]
	added      chan struct{}
}

func (d *due) add(namespaces ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.namespaces.Insert(namespaces...).Len() > 0 {
		notify.Send(d.added)
	}
}

func (d *due) take() sets.Set[string] {
	d.mu.Lock()
	defer d.mu.Unlock()
	taken := d.namespaces
	d.namespaces = sets.New[string]()
	return taken
}

// scanWhenDue runs scans until ctx ends.
func (f *feed) scanWhenDue(ctx context.Context) {
	options, workers := &f.scanner.options, f.scanner.workers
	period := time.NewTicker(options.Interval)
	defer period.Stop()
	retries, failure := options.backoff(), ""
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.due.added:
			notify.Pause(ctx, options.Delay)
		case <-period.C:
			f.due.add(metav1.NamespaceAll)
		}
		select {
		case <-ctx.Done():
			return
		case workers <- struct{}{}:
		}
		err := f.scan(ctx, f.due.take())
		<-workers
		if err == nil || ctx.Err() != nil {
			retries.Reset()
			failure = ""
			continue
		}
		if err.Error() != failure {
			failure = err.Error()
			logr.FromContextOrDiscard(ctx).Error(err, "A scan failed, and will be tried again")
		}
		notify.Pause(ctx, retries.NextBackOff())
	}
}

// scan visits the objects of some namespaces. Where that fails, it is due again.
func (f *feed) scan(ctx context.Context, namespaces sets.Set[string]) (failed error) {
	if namespaces.Len() == 0 {
		return nil
	}
	everything := namespaces.Has(metav1.NamespaceAll)
	if everything {
		if namespaces = f.target.Load().namespaces; namespaces.Has(metav1.NamespaceAll) {
			namespaces = sets.New(metav1.NamespaceAll)
		}
	}
	f.beginRound()
	start, count, pace := time.Now(), 0, f.scanner.newPacer()
	for namespace := range namespaces {
		for object, err := range cluster.Objects(ctx, f.objects.Namespace(namespace), f.scanner.options.PageSize) {
			if err != nil {
				failed, everything = fmt.Errorf("listing %s: %w", f.resource.Resource.GroupResource(), err), false
				f.due.add(namespace)
				break
			}
			if err := f.visit(ctx, object, listed); err != nil {
				failed = err
			}
			count++
			if pace.yield(ctx); ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	if everything {
		f.forgetUnseen()
	}
	logr.FromContextOrDiscard(ctx).V(1).Info("Scanned", "objects", count, "duration", time.Since(start).String())
	return failed
}
