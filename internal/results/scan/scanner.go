// Package scan judges stored objects by the validate rules of background policies,
// and by whether a MutatingPolicy would still change them.
//
// Each kind that such a rule names has a kindScanner, which lists the kind when a
// scan is due and watches it in between. Only a digest is kept of an object.
package scan

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/policy/stored"
	"sluice.dev/sluice/internal/results"
	"sluice.dev/sluice/pkg/engine"
)

// Cluster is where objects are stored.
type Cluster interface {
	stored.Cluster
	// Subscribe signals when kinds have come or gone.
	Subscribe() <-chan struct{}
	OnRelabel(relabelled func(namespace string)) (stop func(), err error)
}

// Policies knows the policies and exceptions in force.
type Policies interface {
	Snapshot() *policycache.Snapshot
	Subscribe() <-chan struct{}
}

// Filter says which objects are exempt from admission.
type Filter interface {
	ExemptsKind(kind schema.GroupVersionKind) bool
	ExemptsObject(kind schema.GroupVersionKind, namespace, name string) bool
}

// Reports stores results.
type Reports interface {
	// Put replaces a subject's results of the rules that owns accepts.
	Put(ctx context.Context, subject engine.Ref, results []engine.Result, owns func(*engine.Rule) bool) error
}

// Dependencies are what a Scanner relies on. All are required.
type Dependencies struct {
	Engine   *engine.Engine
	Cluster  Cluster
	Policies Policies
	Filter   Filter
	Reports  Reports
	Results  results.Sink
}

// Scanner runs scans.
type Scanner struct {
	deps    Dependencies
	options Options

	policiesChanged, kindsChanged <-chan struct{}
	// workers holds a token for each kind that is being listed.
	workers chan struct{}
	reviews atomic.Uint64

	// mu guards kinds, which only Run changes.
	mu    sync.Mutex
	kinds map[engine.APIResource]*kindScanner
}

// New returns a Scanner, which does nothing until Run is called.
func New(deps Dependencies, options Options) (*Scanner, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	return &Scanner{
		deps: deps, options: options,
		policiesChanged: deps.Policies.Subscribe(), kindsChanged: deps.Cluster.Subscribe(),
		workers: make(chan struct{}, options.Workers),
		kinds:   map[engine.APIResource]*kindScanner{},
	}, nil
}

// Observe notes that this replica is answering reviews, to which scans yield.
func (s *Scanner) Observe(context.Context, *engine.Request, engine.Response) { s.reviews.Add(1) }

// Run scans until ctx ends. Only one replica may run it, once its policies are
// loaded. It may be called again after it has returned.
func (s *Scanner) Run(ctx context.Context) error {
	if !s.options.Enabled {
		return nil
	}
	stop, err := s.deps.Cluster.OnRelabel(s.relabelled)
	if err != nil {
		return err
	}
	defer stop()
	var group sync.WaitGroup
	defer group.Wait()
	defer s.setTargets(ctx, &group, nil)

	for failures := 0; ctx.Err() == nil; {
		var retry <-chan time.Time
		if targets, err := s.findTargets(ctx, s.deps.Policies.Snapshot().All()); err == nil {
			failures = 0
			s.setTargets(ctx, &group, targets)
		} else if ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot tell which kinds to scan")
			retry = time.After(s.options.retryDelay(failures))
			failures++
		}
		select {
		case <-ctx.Done():
		case <-s.policiesChanged:
		case <-s.kindsChanged:
		case <-retry:
		}
		notify.Pause(ctx, s.options.Delay) // lets changes gather
	}
	return nil
}

// setTargets starts a kindScanner for each new target, updates those that run, and
// stops those that have no target any more.
func (s *Scanner) setTargets(ctx context.Context, group *sync.WaitGroup, targets map[engine.APIResource]*target) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for resource, k := range s.kinds {
		if targets[resource] == nil {
			k.stop()
			delete(s.kinds, resource)
		}
	}
	for resource, t := range targets {
		if k := s.kinds[resource]; k != nil {
			k.due.add(t.changedSince(k.target.Swap(t))...)
			continue
		}
		log := logr.FromContextOrDiscard(ctx).WithValues("resource", resource.Resource.GroupResource().String())
		ctx, stop := context.WithCancel(logr.NewContext(ctx, log))
		k := newKindScanner(s, resource, t, stop)
		s.kinds[resource] = k
		group.Go(func() { k.scanWhenDue(ctx) })
		group.Go(func() { k.watchChanges(ctx) })
	}
}

// relabelled scans a namespace again, since its labels can decide what matches.
func (s *Scanner) relabelled(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for resource, k := range s.kinds {
		if resource.Namespaced && k.target.Load().covers(namespace) {
			k.due.add(namespace)
		}
	}
}
