// Package background carries out generate and mutate-existing work.
//
// The unit of work is a key: a policy and a trigger. A key's work comes from the
// UpdateRequests that admission stored, and from resyncs, which no request asked
// for: backfills, repairs, what follows from a change of the policy, and the
// periodic pass. Both kinds take one path:
//
//   - The tracker (internal/requests) holds all unfinished work, and why it failed.
//   - The queue (internal/queue) gives each key its turn.
//   - The reconciler checks each item against stored state, runs those that are
//     ready as one pass, and gives each a result.
//   - That result is recorded in the tracker, which queues the key again if it must.
//
// The package depends on Sluice's internal caches, so no other module can run it.
package background

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/results"
	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/engine"
)

// keyTimeout ends a call for the key of the fingerprints that hangs on a dead connection.
const keyTimeout = 10 * time.Second

// Cluster is what rules read and write.
type Cluster interface {
	engine.Cluster
	engine.Resolver
	engine.Streamer
	Dynamic() dynamic.Interface
	Metadata() metadata.Interface
	Resolve(ctx context.Context, selector engine.KindSelector) ([]cluster.Resource, error)
	// HasNamespace and Catalog answer from caches.
	HasNamespace(name string) bool
	Catalog(ctx context.Context) (*cluster.Catalog, error)
	// May asks whether Sluice has a right.
	May(ctx context.Context, what authorizationv1.ResourceAttributes) (authorizationv1.SubjectAccessReviewStatus, error)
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

// Events tells a policy's owner what work did, and what failed. It must not block.
type Events interface {
	Generated(rule *engine.Rule, object engine.Ref)
	Mutated(rule *engine.Rule, target engine.Ref)
	PolicyError(program *engine.Program, trigger engine.Ref, note string)
	RuleError(rule *engine.Rule, trigger engine.Ref, note string)
}

// Hints stands in for the watches that the API server refuses.
type Hints interface {
	// Request replaces the resources that hints are wanted for. It must not block.
	Request(resources []engine.APIResource)
	// Follow calls hinted for each object that may have changed, until ctx ends.
	Follow(ctx context.Context, hinted func(engine.Ref))
}

// Conditions writes the conditions of policies. It must not block.
type Conditions interface {
	SetCondition(key engine.Key, uid types.UID, condition metav1.Condition)
	RemoveCondition(key engine.Key, uid types.UID, conditionType string)
}

// Reports files what a rule did under its stored trigger. A result without a
// status says that the trigger has left the rule. It must not block.
type Reports interface {
	Record(trigger engine.Ref, result engine.Result)
	// Restore is Record for a result that the report most likely has.
	Restore(trigger engine.Ref, result engine.Result)
}

// Dependencies are the parts that a Controller works with. All are required.
type Dependencies struct {
	Engine     *engine.Engine
	Cluster    Cluster
	Policies   Policies
	Filter     Filter
	Results    results.Sink
	Events     Events
	Hints      Hints
	Conditions Conditions
	Reports    Reports
	// Checkpoint returns the time from which finished UpdateRequests are still
	// needed, to show that their triggers need no catching up.
	Checkpoint func() time.Time
	// TakenOver returns when Sluice began to take over from Kyverno, or zero if it did not.
	TakenOver func() time.Time
}

// Controller carries out background work. Only one may run in a cluster.
type Controller struct {
	deps    Dependencies
	options Options
	client  *records.Client
	// policyChanges serves every Run, since a subscription cannot be ended.
	policyChanges <-chan struct{}
	// resyncs holds a call of Resync until the leader gets to it.
	resyncs chan struct{}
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
	return &Controller{deps: deps, options: options, client: client, policyChanges: deps.Policies.Subscribe(), resyncs: make(chan struct{}, 1)}, nil
}

// Run works until ctx ends, and waits for its goroutines. It may then be called again.
func (c *Controller) Run(ctx context.Context) error {
	newLeadership(c.client, c.hashKey(ctx), c.deps, c.options).run(ctx, c.policyChanges, c.resyncs)
	return nil
}

// hashKey returns the stored key, or else one of this Run's own. Fingerprints that were
// made with another key only cost a resync, so work need not wait for the right one.
func (c *Controller) hashKey(ctx context.Context) records.HashKey {
	loading, cancel := context.WithTimeout(ctx, keyTimeout)
	defer cancel()
	key, err := c.client.LoadHashKey(loading)
	if err == nil {
		return key
	}
	if ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "This leader and the next will read every synchronized object once")
	}
	return records.NewHashKey()
}

// Resync has every synchronized object checked against its trigger, as is needed
// when requests may have been missed. It does not block.
func (c *Controller) Resync() {
	select {
	case c.resyncs <- struct{}{}:
	default:
	}
}
