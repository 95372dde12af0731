package main

import (
	"context"
	"maps"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/policy/filter"
	"sluice.dev/sluice/internal/policy/globalcontext"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/results/events"
	"sluice.dev/sluice/internal/results/metrics"
	"sluice.dev/sluice/internal/results/report"
	"sluice.dev/sluice/internal/results/scan"
	"sluice.dev/sluice/internal/server"
	"sluice.dev/sluice/internal/server/certs"
	"sluice.dev/sluice/internal/server/pathsecret"
	"sluice.dev/sluice/internal/server/readiness"
	"sluice.dev/sluice/internal/server/registered"
	"sluice.dev/sluice/internal/server/shadow"
	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/internal/version"
	"sluice.dev/sluice/internal/work/catchup"
	"sluice.dev/sluice/internal/work/hint"
	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/background"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/status"
	"sluice.dev/sluice/pkg/updaterequest"
)

// components holds the parts of the process, connected to each other.
type components struct {
	cluster    *cluster.Client
	engine     *engine.Engine
	policies   *policycache.Cache
	filter     *filter.Filter
	globals    *globalcontext.Store
	certs      *certs.Manager
	events     *events.Recorder
	status     *status.Aggregator
	dispatcher *updaterequest.Dispatcher
	replica    *replica.Replica
	hints      *hint.Relay
	metrics    *metrics.Metrics
	leading    atomic.Bool
	reports    *report.Writer
	collector  *report.Collector
	// ledger is nil outside shadow mode.
	ledger *shadow.Ledger
	intake *server.Intake

	guard       *pathsecret.Guard
	failedCalls replica.FailedCalls

	// Only the leader runs these.
	rotator    *pathsecret.Rotator
	webhooks   *webhookconfig.Registrar
	readiness  *readiness.Judge
	background *background.Controller
	scanner    *scan.Scanner
	sweeper    *report.Sweeper
	catchUp    *catchup.Controller
}

func newComponents(ctx context.Context, o *options) (*components, error) {
	config, err := server.RESTConfig(o.connect)
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = o.cluster.QPS, o.cluster.Burst
	config.Wrap(replica.Fence)
	s := &components{}
	config.Wrap(pathsecret.Redact(s.failedCalls.Add))
	if s.cluster, err = cluster.New(config, o.cluster); err != nil {
		return nil, err
	}
	var forPolicies interface {
		engine.Cluster
		globalcontext.Cluster
	} = s.cluster
	if o.shadow.enabled {
		s.ledger = shadow.NewLedger()
		forPolicies = shadow.ReadOnly{Client: s.cluster, Ledger: s.ledger}
	}
	s.globals = globalcontext.New(forPolicies, o.globals)
	s.cluster.SetGlobals(s.globals)
	if s.filter, err = filter.New(s.cluster, o.namespace, o.filter); err != nil {
		return nil, err
	}
	if s.certs, err = certs.New(s.cluster.Typed(), o.certs); err != nil {
		return nil, err
	}
	// Events have their own client, so that a burst never delays the renewal of a Lease.
	eventClient, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	if s.events, err = events.New(eventClient, o.events); err != nil {
		return nil, err
	}

	username, err := server.WhoAmI(ctx, s.cluster.Typed(), o.connect.Timeout)
	if err != nil {
		return nil, err
	}
	logr.FromContextOrDiscard(ctx).Info("Starting", "version", version.String(), "server", config.Host, "username", username)
	o.engine.Username, o.dispatch.Username = username, username
	if o.shadow.enabled {
		o.engine.Username = o.shadow.backgroundUser
	}

	s.engine = engine.New(forPolicies, o.engine)
	s.policies = policycache.New(s.cluster, s.engine, o.exceptionNamespace)
	if s.status, err = status.New(s.cluster.Dynamic(), s.storedPolicy, o.status); err != nil {
		return nil, err
	}
	if s.reports, err = report.NewWriter(s.cluster, s.policies, o.reports); err != nil {
		return nil, err
	}
	s.collector, s.sweeper = report.NewCollector(s.reports), report.NewSweeper(s.reports, s.engine, o.scan.Enabled)
	if s.dispatcher, err = updaterequest.New(config, s.events, o.dispatch); err != nil {
		return nil, err
	}
	s.metrics, err = metrics.New(metrics.Sources{
		Policies: s.policies, Dispatch: s.dispatcher.Stats, CertificateExpiry: s.certs.Expiry, Leading: s.leading.Load,
		DroppedEvents: s.events.Dropped, DroppedReports: s.collector.Dropped,
		Suspended: func() int { return s.webhooks.Coverage().Suspended },
	}, o.metrics)
	if err != nil {
		return nil, err
	}
	if s.replica, err = replica.New(s.cluster.Typed(), s.policies, &s.failedCalls, o.replica); err != nil {
		return nil, err
	}
	configurations := registered.Source{Client: s.cluster.Typed().AdmissionregistrationV1()}
	configurations.Validating, configurations.Mutating = o.webhooks.Names()
	s.guard = pathsecret.NewGuard(configurations, s.failedCalls.Add)
	s.rotator = pathsecret.NewRotator(s.replica.Peers())
	s.hints = hint.New(s.cluster.Typed().CoordinationV1().Leases(o.namespace), username, o.hintQueueSize)
	o.webhooks.SpareHeartbeats = s.filter.ExemptsHeartbeats()
	if s.webhooks, err = webhookconfig.New(s.cluster, s.policies, s.certs, s.hints, s.rotator, o.webhooks); err != nil {
		return nil, err
	}
	s.readiness = readiness.New(s.cluster, s.policies, s.webhooks, s.replica.Peers(), s.status, o.readiness)
	if s.scanner, err = scan.New(scan.Dependencies{
		Engine: s.engine, Cluster: s.cluster, Policies: s.policies, Filter: s.filter, Reports: s.reports, Observers: []scan.Observer{s.events, s.metrics},
	}, o.scan); err != nil {
		return nil, err
	}
	if err := s.connectCatchUp(config, o); err != nil {
		return nil, err
	}
	s.background, err = background.New(config, background.Dependencies{
		Engine: s.engine, Cluster: s.cluster, Policies: s.policies, Filter: s.filter, Recorder: s.status, Events: s.events, Hints: s.hints,
		Conditions: s.status, Meter: s.metrics, Reports: s.collector, Checkpoint: s.catchUp.Checkpoint,
	}, o.background)
	return s, err
}

func (s *components) gate(o *options) *server.Gate {
	options := o.server
	options.HandshakeFailed = s.failedCalls.Add
	return &server.Gate{Policies: s.policies, Globals: s.globals, Certs: s.certs, Replica: s.replica, Options: options}
}

// campaign is the part that calls lead whenever this replica is elected.
func (s *components) campaign(gate *server.Gate, lead server.Part) server.Part {
	return func(ctx context.Context) error {
		if !gate.AwaitLoaded(ctx) {
			return nil // a replica that cannot serve must not hold the Lease
		}
		return s.replica.Lead(ctx, lead)
	}
}

// lead does what only one replica may, until ctx ends.
func (s *components) lead(ctx context.Context) error {
	return s.leadWith(ctx, server.Stage{
		"readiness":     s.readiness.Run,
		"globalcontext": s.globals.WriteStatus,
		"background":    s.background.Run,
		"catchup":       s.catchUp.Run,
		"scan":          s.scanner.Run,
		"reports":       s.sweeper.Run,
	})
}

// leadWith registers the webhooks, and runs the other parts beside that, until ctx ends.
func (s *components) leadWith(ctx context.Context, others server.Stage) error {
	s.leading.Store(true)
	defer s.leading.Store(false)
	stage := server.Stage{
		"webhooks": s.webhooks.Run,
		"peers":    s.replica.Peers().Run,
		"secrets":  s.rotator.Run,
	}
	maps.Copy(stage, others)
	return server.RunStages(ctx, stage)
}

// run serves until ctx ends or a part fails, and then shuts down in order.
func run(ctx context.Context, o *options) error {
	s, err := newComponents(ctx, o)
	if err != nil {
		return err
	}
	gate := s.gate(o)
	handler := admission.NewHandler(admission.Backend{
		Engine:     s.engine,
		Policies:   server.NewRoutes(s.policies.Snapshot, s.cluster.Metadata()),
		Filter:     s.filter,
		Dispatcher: s.dispatcher,
		Hints:      s.hints,
		Meter:      s.intake,
		Observers:  []admission.Observer{statusObserver{s.status}, s.metrics, s.events, s.scanner, s.collector},
	}, o.admission)
	return gate.Run(ctx, s.guard.Protect(handler), server.NewRegistry(s.metrics),
		server.Stage{
			"dispatch": s.dispatcher.Run,
			"hints":    s.hints.Run,
			"replica":  s.replica.Run,
			"leader":   s.campaign(gate, s.lead),
		},
		server.Stage{"status": s.status.Run, "reports": s.collector.Run},
		server.Stage{
			"events":        s.events.Run,
			"policies":      s.policies.Run,
			"reports":       s.reports.Run,
			"metrics":       s.metrics.Run,
			"globalcontext": s.globals.Run,
			"secrets":       s.guard.Run,
			"certs":         s.certs.Run,
			"cluster":       s.cluster.Run,
		},
	)
}

// statusObserver counts every review but dry runs.
type statusObserver struct{ status *status.Aggregator }

func (o statusObserver) Observe(_ context.Context, request *engine.Request, response engine.Response) {
	if !request.Attributes().DryRun {
		o.status.Record(response.Results, response.Denied())
	}
}

func (s *components) storedPolicy(key engine.Key) (status.Policy, bool) {
	entry, found := s.policies.Snapshot().Entry(key)
	return status.Policy{Resource: entry.Resource, UID: entry.UID, Generation: entry.Generation, Program: entry.Enforced()}, found
}
