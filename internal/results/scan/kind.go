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

// kindScanner scans one kind.
type kindScanner struct {
	scanner  *Scanner
	resource engine.APIResource
	objects  dynamic.NamespaceableResourceInterface
	target   atomic.Pointer[target]
	due      dueNamespaces
	stop     context.CancelFunc

	// mu is held for the whole of a visit, so that the list and the watch cannot
	// overwrite each other's newer results.
	mu   sync.Mutex
	seen map[types.UID]objectState
	// scanNumber counts the scans that have begun.
	scanNumber int
}

func newKindScanner(s *Scanner, resource engine.APIResource, t *target, stop context.CancelFunc) *kindScanner {
	k := &kindScanner{
		scanner: s, resource: resource, objects: s.deps.Cluster.Dynamic().Resource(resource.Resource), stop: stop,
		due:  dueNamespaces{namespaces: sets.New[string](), added: make(chan struct{}, 1)},
		seen: map[types.UID]objectState{},
	}
	k.target.Store(t)
	return k
}

// dueNamespaces holds the namespaces that await a scan. The empty one stands for all.
type dueNamespaces struct {
	mu         sync.Mutex
	namespaces sets.Set[string]
	added      chan struct{}
}

func (d *dueNamespaces) add(namespaces ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.namespaces.Insert(namespaces...).Len() > 0 {
		notify.Send(d.added)
	}
}

func (d *dueNamespaces) take() sets.Set[string] {
	d.mu.Lock()
	defer d.mu.Unlock()
	taken := d.namespaces
	d.namespaces = sets.New[string]()
	return taken
}

// scanWhenDue runs scans until ctx ends.
func (k *kindScanner) scanWhenDue(ctx context.Context) {
	options, workers := &k.scanner.options, k.scanner.workers
	period := time.NewTicker(options.Interval)
	defer period.Stop()
	failures, lastFailure := 0, ""
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.due.added:
			notify.Pause(ctx, options.Delay)
		case <-period.C:
			k.due.add(metav1.NamespaceAll)
		}
		select {
		case <-ctx.Done():
			return
		case workers <- struct{}{}:
		}
		err := k.scan(ctx, k.due.take())
		<-workers
		if err == nil || ctx.Err() != nil {
			failures, lastFailure = 0, ""
			continue
		}
		if err.Error() != lastFailure {
			lastFailure = err.Error()
			logr.FromContextOrDiscard(ctx).Error(err, "A scan failed, and will be tried again")
		}
		notify.Pause(ctx, options.retryDelay(failures))
		failures++
	}
}

// scan visits the objects of some namespaces. Where that fails, it is due again.
func (k *kindScanner) scan(ctx context.Context, namespaces sets.Set[string]) (failed error) {
	if namespaces.Len() == 0 {
		return nil
	}
	everything := namespaces.Has(metav1.NamespaceAll)
	if everything {
		namespaces = k.target.Load().namespaces
		if namespaces.Has(metav1.NamespaceAll) {
			namespaces = sets.New(metav1.NamespaceAll)
		}
	}
	k.beginScan()
	start, count, pace := time.Now(), 0, k.scanner.newPacer()
	for namespace := range namespaces {
		for object, err := range cluster.Objects(ctx, k.objects.Namespace(namespace), k.scanner.options.PageSize) {
			if err != nil {
				failed = fmt.Errorf("listing %s: %w", k.resource.Resource.GroupResource(), err)
				everything = false
				k.due.add(namespace)
				break
			}
			if err := k.visit(ctx, object, listed); err != nil {
				failed = err
			}
			count++
			pace.yield(ctx)
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	if everything {
		k.forgetUnseen()
	}
	logr.FromContextOrDiscard(ctx).V(1).Info("Scanned", "objects", count, "duration", time.Since(start).String())
	return failed
}
