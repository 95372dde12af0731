package main

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/policy/filter"
	"sluice.dev/sluice/internal/policy/globalcontext"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/registry"
	"sluice.dev/sluice/internal/results/events"
	"sluice.dev/sluice/internal/results/metrics"
	"sluice.dev/sluice/internal/results/report"
	"sluice.dev/sluice/internal/results/scan"
	"sluice.dev/sluice/internal/server"
	"sluice.dev/sluice/internal/server/certs"
	"sluice.dev/sluice/internal/server/heap"
	"sluice.dev/sluice/internal/server/pathsecret"
	"sluice.dev/sluice/internal/server/readiness"
	"sluice.dev/sluice/internal/server/registered"
	"sluice.dev/sluice/internal/server/shadow"
	"sluice.dev/sluice/internal/server/shadow/compare"
	"sluice.dev/sluice/internal/server/standby"
	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/internal/version"
	"sluice.dev/sluice/internal/work/catchup"
	"sluice.dev/sluice/internal/work/hint"
	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/background"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/status"
	"sluice.dev/sluice/pkg/updaterequest"
)

// components holds the parts of a process that serves a cluster. This file builds
// and connects them, and run.go says which of them run when.
type components struct {
	options *options
	config  *rest.Config
	// username is the name that Sluice's own writes are reviewed under.
	username string

	cluster *cluster.Client
	certs   *certs.Manager

	// These load and evaluate policies.
	engine       *engine.Engine
	lookupBudget *engine.LookupBudget
	slots        *engine.GenerationSlots
	policies     *policycache.Cache
	filter       *filter.Filter
	globals      *globalcontext.Store
	images       *registry.Client

	// These take the results and the background work of reviews.
	events     *events.Recorder
	status     *status.Aggregator
	reports    *report.Writer
	collector  *report.Collector
	metrics    *metrics.Metrics
	dispatcher *updaterequest.Dispatcher
	hints      *hint.Relay
	// shadowLog takes them instead in shadow mode, and while Sluice stands by.
	shadowLog *shadow.Log

	// These connect the replica to its peers and to the webhook configurations.
	replica     *replica.Replica
	intake      *server.Intake
	guard       *pathsecret.Guard
	failedCalls replica.FailedCalls
	leading     atomic.Bool

	// These follow a move from Kyverno, or back. They are nil in shadow mode.
	follower *standby.Follower
	comparer *compare.Comparer
	arbiter  *standby.Arbiter

	// Only the leader runs these.
	rotator    *pathsecret.Rotator
	webhooks   *webhookconfig.Registrar
	readiness  *readiness.Controller
	scanner    *scan.Scanner
	sweeper    *report.Sweeper
	triggers   *catchup.Scanner
	catchUp    *catchup.Controller
	background *background.Controller

	cleanup cleanupParts
}

// newComponents builds every part, and starts none.
func newComponents(ctx context.Context, o *options) (*components, error) {
	c := &components{options: o}
	// Each step may use what the steps before it have built.
	steps := []func() error{
		c.buildClients,
		func() error { return c.identify(ctx) },
		c.buildFollower,
		c.buildComparer,
		c.buildEngine,
		c.buildOutputs,
		c.buildReplica,
		c.buildRegistration,
		c.buildScanner,
		c.buildCatchUp,
		c.buildBackground,
		c.buildCleanup,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// buildClients builds the parts that need nothing but a connection. It makes no
// call, so a bad flag of theirs is reported even if the API server is down.
func (c *components) buildClients() (err error) {
	o := c.options
	c.config, err = server.RESTConfig(o.connect)
	if err != nil {
		return err
	}
	c.config.QPS, c.config.Burst = o.cluster.QPS, o.cluster.Burst
	c.config.Wrap(replica.Fence)
	c.config.Wrap(pathsecret.Redact(c.failedCalls.Add))
	if c.cluster, err = cluster.New(c.config, o.cluster); err != nil {
		return err
	}
	c.lookupBudget = engine.NewLookupBudget(lookupBytes)
	c.slots = engine.NewGenerationSlots(heap.SoftMemoryLimit() / 2)
	c.shadowLog = shadow.NewLog()
	// An entry that loads its data again holds it twice for a moment.
	o.globals.MaxBytes = heap.SoftMemoryLimit() / 2
	c.globals = globalcontext.New(c.clusterForPolicies(), o.globals)
	c.cluster.SetGlobals(c.globals)
	if c.filter, err = filter.New(c.cluster, o.namespace, o.filter); err != nil {
		return err
	}
	if c.certs, err = certs.New(c.cluster.Typed(), o.certs); err != nil {
		return err
	}
	o.registry.Login.Cluster = c.cluster.Typed().CoreV1()
	if c.images, err = newImages(o); err != nil {
		return err
	}
	// Events have their own client, so that a burst never delays the renewal of a Lease.
	eventClient, err := kubernetes.NewForConfig(c.config)
	if err != nil {
		return err
	}
	c.events, err = events.New(eventClient, o.events)
	return err
}

// newImages builds the client of image registries, and gives it to the engine's options.
func newImages(o *options) (*registry.Client, error) {
	allowed, err := cluster.ParseAllowlist(o.cluster.Calls.AllowedHosts)
	if err != nil {
		return nil, err
	}
	o.registry.Listed = allowed.Has
	images, err := registry.New(o.registry)
	if err != nil {
		return nil, err
	}
	o.engine.Images = images
	return images, nil
}

// policyCluster is the cluster as policies and GlobalContextEntries see it.
type policyCluster interface {
	engine.Cluster
	globalcontext.Cluster
}

// clusterForPolicies returns the cluster, which in shadow mode refuses writes.
func (c *components) clusterForPolicies() policyCluster {
	if c.options.shadow.enabled {
		return shadow.ReadOnly(c.cluster, c.shadowLog)
	}
	return c.cluster
}

// identify waits for the API server, and learns Sluice's username from it.
func (c *components) identify(ctx context.Context) (err error) {
	c.username, err = server.WhoAmI(ctx, c.cluster.Typed(), c.options.connect.Timeout)
	if err != nil {
		return err
	}
	logr.FromContextOrDiscard(ctx).Info("Starting", "version", version.String(), "server", c.config.Host, "username", c.username)
	return nil
}

// lookupBytes is the memory of all lookups together. It holds three lists of 500 large
// Pods. With the garbage that Go lets build up, that keeps the process within 256 MiB.
const lookupBytes = 48 << 20

// newEngine returns an engine whose lookups and generations count against the bounds of the process.
// The cluster and the streamer must have the same rights.
func (c *components) newEngine(cluster engine.Cluster, streamer engine.Streamer, options engine.Options) *engine.Engine {
	options.Streamer, options.LookupBudget = streamer, c.lookupBudget
	options.GenerationSlots = c.slots
	return engine.New(cluster, options)
}

// buildEngine builds the engine, and the cache of the policies that it compiles.
func (c *components) buildEngine() error {
	o := c.options
	o.engine.Username = c.username
	if o.shadow.enabled {
		o.engine.Username = o.shadow.backgroundUser
	}
	o.engine.Exempt = c.filter.ExemptsObject
	c.engine = c.newEngine(c.clusterForPolicies(), c.cluster, o.engine)
	c.policies = policycache.New(c.cluster, c.engine, o.exceptionNamespace)
	return nil
}

// buildOutputs builds the parts that take results and background work.
func (c *components) buildOutputs() (err error) {
	o := c.options
	if c.status, err = status.New(c.cluster.Dynamic(), c.storedPolicy, o.status); err != nil {
		return err
	}
	if c.reports, err = report.NewWriter(c.cluster, c.policies, o.reports); err != nil {
		return err
	}
	c.collector = report.NewCollector(c.reports)
	c.sweeper = report.NewSweeper(c.reports, c.engine, o.scan.Enabled)
	c.hints = hint.New(c.cluster.Typed().CoordinationV1().Leases(o.namespace), c.username, o.hintQueueSize)
	o.dispatch.Username = c.username
	if c.dispatcher, err = updaterequest.New(c.config, c.events, o.dispatch); err != nil {
		return err
	}
	c.metrics, err = metrics.New(metrics.Sources{
		Policies:          c.policies,
		Dispatch:          c.dispatcher.Stats,
		CertificateExpiry: c.certs.Expiry,
		Leading:           c.leading.Load,
		DroppedEvents:     c.events.Dropped,
		DroppedReports:    c.collector.Dropped,
		// The registrar is built later, but before any scrape.
		Suspended:  func() int { return c.webhooks.Coverage().Suspended },
		Unenforced: c.unenforced,
	}, o.metrics)
	return err
}

// storedPolicy looks a policy up for the status aggregator. While the status is Kyverno's
// it finds none, so the aggregator writes nothing, and forgets what it has written.
func (c *components) storedPolicy(key engine.Key) (status.Policy, bool) {
	if !c.follower.Phase().WritesStatus() {
		return status.Policy{}, false
	}
	entry, found := c.policies.Snapshot().Entry(key)
	return status.Policy{Resource: entry.Resource, UID: entry.UID, Generation: entry.Generation, Program: entry.Enforced()}, found
}

// buildReplica builds the election, and has this replica tell the leader when it
// may have missed triggers.
func (c *components) buildReplica() (err error) {
	c.replica, err = replica.New(c.cluster.Typed(), c.policies, &c.failedCalls, c.options.replica)
	if err != nil {
		return err
	}
	c.intake = server.NewIntake(c.metrics, c.dispatcher)
	c.replica.ReportIntake(c.intake.Report)
	if c.follower != nil {
		c.replica.ReportPhase(func() string { return string(c.follower.Phase()) }, c.follower.Subscribe())
	}
	return nil
}

// buildRegistration builds the parts that write the webhook configurations, check
// calls against them, and report which policies they cover.
func (c *components) buildRegistration() (err error) {
	o := c.options
	configurations := registered.Source{Client: c.cluster.Typed().AdmissionregistrationV1()}
	configurations.Validating, configurations.Mutating = o.webhooks.Names()
	c.guard = pathsecret.NewGuard(configurations, c.failedCalls.Add)
	c.rotator = pathsecret.NewRotator(c.replica.Peers())
	o.webhooks.ExemptHeartbeats = c.filter.ExemptsHeartbeats()
	c.webhooks, err = webhookconfig.New(c.cluster, c.policies, c.certs, c.hints, c.rotator, o.webhooks)
	if err != nil {
		return err
	}
	if c.follower != nil {
		c.webhooks.FailOpenWhile(func() bool { return !c.follower.Phase().Enforces() }, c.follower.Subscribe())
		c.webhooks.StampMutating(c.mutationStamp, c.arbiter.Subscribe())
	}
	c.readiness = readiness.New(c.cluster, c.policies, c.webhooks, c.replica.Peers(), c.status, o.readiness)
	return nil
}

// buildScanner builds the scanner, which judges stored objects.
func (c *components) buildScanner() (err error) {
	c.scanner, err = scan.New(scan.Dependencies{
		Engine:   c.engine,
		Cluster:  c.cluster,
		Policies: c.policies,
		Filter:   c.filter,
		Reports:  c.reports,
		Results:  c.sink(),
	}, c.options.scan)
	return err
}

// buildCatchUp builds the controller that finds the triggers which admission missed.
func (c *components) buildCatchUp() error {
	client, err := records.NewClient(c.config, c.options.namespace)
	if err != nil {
		return err
	}
	c.triggers = &catchup.Scanner{
		Engine:     c.engine,
		Cluster:    c.cluster,
		Filter:     c.filter,
		Webhooks:   c.webhooks,
		Conditions: engine.CompileSharedConditions(c.webhooks.SharedConditions()),
		Records:    client,
		Dispatcher: c.dispatcher,
	}
	c.catchUp = catchup.NewController(catchup.Dependencies{
		Scanner:  c.triggers,
		Leases:   c.cluster.Typed().CoordinationV1().Leases(c.options.namespace),
		Policies: c.policies,
		Coverage: c.triggerCoverage,
		Replicas: c.replica,
		Events:   c.events,
		Resync:   func() { c.background.Resync() }, // it is built next
	})
	return nil
}

// triggerCoverage tells the catch-up controller which policies hear of their triggers.
func (c *components) triggerCoverage() catchup.Coverage {
	coverage := c.webhooks.Coverage()
	return catchup.Coverage{
		Programs:     coverage.Since,
		Incomplete:   len(coverage.Refused) > 0 || coverage.Err != nil,
		Suspended:    coverage.ValidationOff,
		Restorations: coverage.Restorations,
	}
}

// buildBackground builds the controller that carries out generate and mutate-existing rules.
func (c *components) buildBackground() (err error) {
	c.background, err = background.New(c.config, background.Dependencies{
		Engine:     c.engine,
		Cluster:    c.cluster,
		Policies:   c.policies,
		Filter:     c.filter,
		Results:    c.sink(),
		Events:     c.events,
		Hints:      c.hints,
		Conditions: c.status,
		Reports:    c.collector,
		Checkpoint: c.catchUp.Checkpoint,
		TakenOver:  func() time.Time { return c.follower.State().Began },
	}, c.options.background)
	return err
}
