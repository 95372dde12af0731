package main

import (
	"context"
	"net/http"
	"sync"

	"k8s.io/utils/clock"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/server"
	"sluice.dev/sluice/internal/server/shadow"
	"sluice.dev/sluice/internal/server/standby"
	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/internal/work/catchup"
	"sluice.dev/sluice/internal/work/cleanup"
	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/engine"
)

// buildFollower builds the part that knows whether Sluice stands by beside Kyverno.
// In shadow mode it always does, and there is no such part.
func (c *components) buildFollower() error {
	o := c.options
	if o.shadow.enabled {
		return nil
	}
	validating, _ := o.webhooks.Names()
	c.follower = standby.NewFollower(c.cluster.Typed(), o.namespace, validating)
	c.arbiter = standby.NewArbiter(func(ctx context.Context) (handover.Patchers, error) {
		return handover.FindPatchers(ctx, c.cluster)
	}, clock.RealClock{})
	o.reports.Paused = func() bool { return !c.follower.Phase().WritesStatus() }
	return nil
}

// mutationStamp returns the stamp for the paths of the mutating webhooks.
func (c *components) mutationStamp() string {
	if !c.follower.Phase().SharesMutation() {
		return ""
	}
	return c.arbiter.Stamp()
}

// unenforced reports whether Sluice stands by beside a Kyverno that has stopped.
func (c *components) unenforced() bool {
	if c.follower == nil {
		return false
	}
	state := c.follower.State()
	return state.Unenforced
}

// handlerByPhase answers each review as the current phase demands. Backend is that of an active Sluice.
func (c *components) handlerByPhase(backend admission.Backend) http.Handler {
	active := admission.NewHandler(backend, c.options.admission)
	backend.Arbiter = c.arbiter
	backend.Filter = standby.Filter{Follower: c.follower, Next: backend.Filter}
	sharing := admission.NewHandler(backend, c.options.admission)
	standingBy := sync.OnceValue(func() http.Handler { return c.shadowHandler(c.standbyEngine()) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stamp, path := webhookconfig.CutStamp(r.URL.Path)
		r.URL.Path = path
		switch phase := c.follower.Phase(); {
		// A request with a stamp set out while Kyverno still patched, however long ago that was.
		case phase == handover.Active && stamp == "":
			active.ServeHTTP(w, r)
		case phase.Enforces():
			sharing.ServeHTTP(w, r.WithContext(standby.WithStamp(r.Context(), stamp)))
		default:
			standingBy().ServeHTTP(w, r)
		}
	})
}

// standbyEngine returns an engine like that of shadow mode.
func (c *components) standbyEngine() *engine.Engine {
	options := c.options.engine
	options.Username = c.options.shadow.backgroundUser
	if found := c.follower.WorkerUsername(); found != "" && options.Username == defaultBackgroundUser {
		options.Username = found
	}
	return c.newEngine(shadow.ReadOnly(c.cluster, c.shadowLog), c.cluster, options)
}

// controllerParts are what the leader runs outside shadow mode. They write status,
// reports or users' objects, so each runs only in the phases in which Kyverno does not.
func (c *components) controllerParts() server.Stage {
	var duties []*standby.Duty
	parts := server.Stage{}
	add := func(due func(handover.Phase) bool, stage server.Stage) {
		for name, part := range stage {
			duty := standby.NewDuty(c.follower, due, part)
			duties = append(duties, duty)
			parts[name] = duty.Run
		}
	}
	add(handover.Phase.WritesStatus, server.Stage{
		"readiness":     c.readiness.Run,
		"globalcontext": c.globals.WriteStatus,
		"scan":          c.scanner.Run,
		"reports":       c.sweeper.Run,
		"report-api":    c.reports.RetireOtherAPIs,
	})
	add(handover.Phase.Works, server.Stage{
		"cleanup": cleanup.WhileChecked(c.webhooks, c.cleanup.scheduler.Run),
		"ttl":     cleanup.WhileChecked(c.webhooks, c.cleanup.expirer.Run),
	})
	add(func(p handover.Phase) bool { return p.Works() || p == handover.Draining }, server.Stage{"background": c.background.Run})
	// In TakingOver, a scan would store the work of Kyverno's UpdateRequests a second time.
	add(func(p handover.Phase) bool { return p.Works() && p != handover.TakingOver }, server.Stage{"catchup": c.catchUp.Run})

	parts["handover"] = standby.NewCoordinator(standby.Dependencies{
		Follower: c.follower,
		Arbiter:  c.arbiter,
		Duties:   duties,
		Peers:    c.replica.Peers(),
		Replicas: c.replica,
		Policies: c.policies,
		Webhooks: c.webhooks,
		Reports:  c.reports,
		Work: &catchup.Transfer{
			Scanner:  c.triggers,
			Cluster:  c.cluster,
			Policies: c.policies,
			Leases:   c.cluster.Typed().CoordinationV1().Leases(c.options.namespace),
			Username: c.username,
		},
	}).Run
	return parts
}
