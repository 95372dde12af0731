// Package background carries out generate and mutate-existing work.
//
// The unit of work is a policy and a trigger, and one worker at a time holds
// it. The worker confirms the pair's requests against the stored trigger,
// coalesces them into steps, runs those as one pass, and settles each request.
// It then runs what was asked for the pair without a request: a backfill, a
// repair, or what follows from a change of the policy.
//
// The package depends on Sluice's internal caches, so no other module can run it.
package background

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policycache"
	"sluice.dev/sluice/internal/records"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/pkg/background/internal/drift"
	"sluice.dev/sluice/pkg/background/internal/loops"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// Cluster is what rules read and write.
type Cluster interface {
	engine.Cluster
	Surroundings
	Dynamic() dynamic.Interface
	Resolve(ctx context.Context, selector engine.KindSelector) ([]cluster.Resource, error)
	Metadata() metadata.Interface
}

// Policies gives the policies in force.
type Policies interface {
	Snapshot() *policycache.Snapshot
	Subscribe() <-chan struct{}
}

// Filter tells the stored objects that are exempt from all policies.
type Filter interface {
	ExemptsObject(kind schema.GroupVersionKind, namespace, name string) bool
}

// Recorder counts an evaluation of a rule, and the objects that it made or patched.
type Recorder interface {
	RecordBackground(result engine.Result, generated, mutated int)
}

// Meter measures an evaluation of a rule. Of the trigger it is told the kind, namespace and name.
type Meter interface {
	Worked(trigger engine.Ref, result engine.Result)
}

// Events tells a policy's owner what work did, and what failed. It must not block.
type Events interface {
	Generated(rule *engine.Rule, object engine.Ref)
	Mutated(rule *engine.Rule, target engine.Ref)
	PolicyError(program *engine.Program, trigger engine.Ref, note string)
}

// Dependencies are the parts that a Controller works with. All are required.
type Dependencies struct {
	Engine     *engine.Engine
	Cluster    Cluster
	Policies   Policies
	Filter     Filter
	Recorder   Recorder
	Meter      Meter
	Events     Events
	Hints      Hints
	Conditions Conditions
	Reports    Reports
	// Checkpoint returns the time from which finished UpdateRequests are still
	// needed, to show that their triggers need no catching up.
	Checkpoint func() time.Time
}

// Controller carries out UpdateRequests. Only one may run in a cluster.
type Controller struct {
	deps    Dependencies
	options Options
	client  *records.Client
	// policyChanges serves every term, since a subscription cannot be ended.
	policyChanges <-chan struct{}
	// toAdopt signals a change of the policies. A subscription outlasts a term.
	toAdopt <-chan struct{}
	chains  *loops.Tracker
}

// New returns a controller, which does nothing until it is run.
func New(config *rest.Config, deps Dependencies, options Options) (*Controller, error) {
	if err := options.validate(); err != nil {
		return nil, fmt.Errorf("background options: %w", err)
	}
	client, err := records.NewClient(config, options.Namespace)
	if err != nil {
		return nil, err
	}
	chains := loops.NewTracker(options.ConfirmTimeout)
	return &Controller{
		deps: deps, options: options, client: client, toAdopt: deps.Policies.Subscribe(),
		chains: chains, policyChanges: deps.Policies.Subscribe(),
	}, nil
}

// term is the state of one Run. None of it outlives the Lease.
type term struct {
	*Controller
	queue       workqueue.TypedDelayingInterface[inventory.Key]
	ledger      *requests.Tracker
	asks        *asks
	inventories *inventory.Cache
	runner      pass.Runner
	history     history
	watcher     *drift.Watcher
	health      health
}

// Run works until ctx ends, and waits for its goroutines. It may then be called again.
func (c *Controller) Run(ctx context.Context) error {
	t := &term{Controller: c, queue: workqueue.NewTypedDelayingQueue[inventory.Key]()}
	// A quarter of the workers is always free for requests.
	t.asks = newAsks(max(c.options.Workers*3/4, 1), c.options.SweepBacklog)
	t.inventories = inventory.NewCache(c.client)
	t.runner = pass.Runner{
		Engine: c.deps.Engine, Cluster: witnessed{trackedCluster{c.deps.Cluster, c.chains}},
		Inventories: inventory.Store{Client: c.client, Cache: t.inventories},
	}
	t.watcher = t.newWatcher()
	t.ledger = requests.New(c.client, requests.Options{
		Workers: (c.options.Workers + 1) / 2, StatusDelay: c.options.StatusDelay, Retention: c.options.Retention,
		RetryInitial: c.options.RetryInitial, RetryMax: c.options.RetryMax, Chains: c.chains, Checkpoint: c.deps.Checkpoint,
	}, t.queue.Add)

	// The ledger outlasts the workers, to write what they settle last.
	recording, stopRecording := context.WithCancel(context.WithoutCancel(ctx))
	var recorder, workers sync.WaitGroup
	recorder.Go(func() { t.ledger.Run(recording) })
	sweeps := newSweeper(t)
	workers.Go(func() { sweeps.run(ctx, c.policyChanges) })
	workers.Go(func() { t.inventories.Run(ctx) }) // add its handlers before this
	workers.Go(func() { t.asks.run(ctx, t.queue.Add) })
	workers.Go(func() { t.watch(ctx) })
	workers.Go(func() { t.runAdoption(ctx) })
	workers.Go(func() { t.watchHealth(ctx) })
	for range c.options.Workers {
		workers.Go(func() {
			for t.workNext(ctx) {
			}
		})
	}
	<-ctx.Done()
	t.queue.ShutDown()
	workers.Wait()
	stopRecording()
	recorder.Wait()
	return nil
}

func (t *term) workNext(ctx context.Context) bool {
	key, shutdown := t.queue.Get()
	if shutdown || ctx.Err() != nil {
		return false
	}
	defer t.queue.Done(key)
	trigger := engine.Ref{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
	ctx = logr.NewContext(ctx, logr.FromContextOrDiscard(ctx).WithValues("policy", key.Policy.String(), "trigger", trigger.String()))
	ctx, cancel := context.WithTimeout(ctx, t.options.PassTimeout)
	defer cancel()
	t.reconcile(t.watcher.Begin(ctx, key), key)
	return true
}
