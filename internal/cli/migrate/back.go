package migrate

import (
	"context"
	"errors"
	"slices"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
)

// ErrNotInstalled ends a way back that must wait for the user to install Kyverno.
var ErrNotInstalled = errors.New("there is no Kyverno to return to. Sluice stays in charge, and is ready to share requests with one. " +
	"Apply the CRDs in which Kyverno keeps its work:\n  " + applyWorkDefinitions + "\n" +
	"Install it without its other CRDs (crds.install=false), and run this again straight away")

// ToKyverno plans the way back. It stores nothing.
func ToKyverno(ctx context.Context, client *cluster.Client, options Options) (*Plan, error) {
	m, err := newMover(ctx, client, options)
	if err != nil {
		return nil, err
	}
	plan := &Plan{progress: m.Progress, Outcome: "Kyverno is in charge, and Sluice is standing by.\n"}
	if m.in(handover.StandingBy) && m.state.Began.IsZero() && len(m.state.Controllers) == 0 {
		m.noteUndone(ctx, plan)
		return plan, nil
	}
	if plan.Blockers, err = m.missingRights(ctx); err != nil {
		return nil, err
	}

	controllers := m.restored()
	admission, workers := split(controllers)
	missing, err := m.missingDefinitions(ctx, workers)
	if err != nil {
		return nil, err
	}
	plan.Blockers = append(plan.Blockers, missing...)
	if !m.in(handover.StandingBy, handover.Draining) {
		plan.add("Have Sluice remove its reports, and prepare to share requests with Kyverno", func(ctx context.Context) error {
			if err := m.shareAgain(ctx, controllers); err != nil {
				return err
			}
			if len(admission) == 0 {
				return ErrNotInstalled
			}
			return nil
		})
		if len(admission) == 0 {
			return plan, nil
		}
		plan.add("Start Kyverno's admission controller"+listed(admission)+", and wait until it enforces the policies", func(ctx context.Context) error {
			return m.startAdmission(ctx, admission)
		})
	}
	if !m.state.Reached(handover.StandingBy) {
		plan.add("Have Sluice finish its work and stand by", func(ctx context.Context) error {
			if !m.in(handover.Draining, handover.StandingBy) {
				if err := m.enter(ctx, handover.Draining, handover.HandingBack); err != nil {
					return err
				}
			}
			return m.awaitPhase(ctx, handover.StandingBy, handover.Draining)
		})
	}
	plan.add("Start Kyverno's background work"+listed(workers), func(ctx context.Context) error {
		if err := m.scaleUp(ctx, workers); err != nil {
			return err
		}
		_, err := m.store.Update(ctx, func(state *handover.State) error {
			state.End()
			return nil
		})
		if err != nil {
			return err
		}
		m.noteUndone(ctx, plan)
		return nil
	})
	return plan, nil
}

// restored returns Kyverno's controllers with the replicas to give them. A worker
// stays at 0 only if a move found it there.
func (m *mover) restored() []handover.Controller {
	controllers := withReplicas(m.kyverno.Controllers, m.state.Controllers)
	for i := range controllers {
		if c := &controllers[i]; c.Role == handover.Admission || len(m.state.Controllers) == 0 {
			c.Replicas = max(c.Replicas, 1)
		}
	}
	return controllers
}

// shareAgain enters HandingBack. It stops the workers of a Kyverno that has just been
// installed, since the background work is still Sluice's.
func (m *mover) shareAgain(ctx context.Context, controllers []handover.Controller) error {
	if err := m.enter(ctx, handover.HandingBack, handover.HandingOver, handover.TakingOver, handover.Active); err != nil {
		return err
	}
	// The record also tells the replicas which namespace to exempt, so that Kyverno's Pods can start.
	if len(controllers) > 0 {
		_, err := m.store.Update(ctx, func(state *handover.State) error {
			state.Controllers = controllers
			return nil
		})
		if err != nil {
			return err
		}
	}
	if _, workers := split(m.kyverno.Controllers); slices.ContainsFunc(workers, isScaledUp) {
		if err := m.awaitPatches(ctx, workers); err != nil {
			return err
		}
		if err := m.stopWorkers(ctx, workers); err != nil {
			return err
		}
	}
	return m.awaitPhase(ctx, handover.HandingBack)
}

func (m *mover) startAdmission(ctx context.Context, admission []handover.Controller) error {
	// A replica that is on its way out would pass for a new one, and then delete the webhooks.
	if live, _ := split(m.kyverno.Controllers); !slices.ContainsFunc(live, isScaledUp) {
		if err := m.await(ctx, m.admissionGone(live)); err != nil {
			return err
		}
	}
	if err := m.scaleUp(ctx, admission); err != nil {
		return err
	}
	return m.await(ctx, steady(handover.Margin, m.kyvernoEnforces()))
}
