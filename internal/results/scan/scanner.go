// Package scan judges stored objects by the validate rules of background policies,
// and by whether a MutatingPolicy would still change them.
//
// Each kind that such a rule names has a feed, which lists the kind when a scan
// is due and watches it in between. Only a digest is kept of an object.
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

// Filter tells the objects that are exempt from admission.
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

	// mu guards feeds, which only Run changes.
	mu    sync.Mutex
	feeds map[engine.APIResource]*feed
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
		feeds:   map[engine.APIResource]*feed{},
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
	defer s.adopt(ctx, &group, nil)

	for retries := s.options.backoff(); ctx.Err() == nil; notify.Pause(ctx, s.options.Delay) {
		var retry <-chan time.Time
		if targets, err := s.plan(ctx, s.deps.Policies.Snapshot().All()); err == nil {
			retries.Reset()
			s.adopt(ctx, &group, targets)
		} else if ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot tell which kinds to scan")
			retry = time.After(retries.NextBackOff())
		}
		select {
		case <-ctx.Done():
		case <-s.policiesChanged:
		case <-s.kindsChanged:
		case <-retry:
		}
	}
	return nil
}

// adopt gives each target a feed, and stops the other feeds.
func (s *Scanner) adopt(ctx context.Context, group *sync.WaitGroup, targets map[engine.APIResource]*target) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for resource, f := range s.feeds {
		if targets[resource] == nil {
			f.stop()
			delete(s.feeds, resource)
		}
	}
	for resource, t := range targets {
		if f := s.feeds[resource]; f != nil {
			f.due.add(t.changedSince(f.target.Swap(t))...)
			continue
		}
		log := logr.FromContextOrDiscard(ctx).WithValues("resource", resource.Resource.GroupResource().String())
		ctx, stop := context.WithCancel(logr.NewContext(ctx, log))
		f := newFeed(s, resource, t, stop)
		s.feeds[resource] = f
		group.Go(func() { f.scanWhenDue(ctx) })
		group.Go(func() { f.follow(ctx) })
	}
}

// relabelled scans a namespace again, since its labels can decide what matches.
func (s *Scanner) relabelled(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for resource, f := range s.feeds {
		if resource.Namespaced && f.target.Load().covers(namespace) {
			f.due.add(namespace)
		}
	}
}
