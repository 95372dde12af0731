package migrate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/cli/check"
	"sluice.dev/sluice/internal/cli/status"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
)

// resumeWindow is how long the start of a move stands while Kyverno's background controller runs.
// Without it, a command that is interrupted after each write would repeat that write for ever.
const resumeWindow = time.Minute

// ToSluice plans the move from Kyverno to Sluice. It stores nothing.
func ToSluice(ctx context.Context, client *cluster.Client, options Options) (*Plan, error) {
	m, err := newMover(ctx, client, options)
	if err != nil {
		return nil, err
	}
	protection, err := m.findProtection(ctx)
	if err != nil {
		return nil, err
	}
	native, err := m.findNative(ctx)
	if err != nil {
		return nil, err
	}
	plan := &Plan{progress: m.Progress, Outcome: forwardOutcome(m.kyverno, protection)}
	running := slices.ContainsFunc(m.kyverno.Controllers, isScaledUp)
	// Once Kyverno has been stopped, nothing must keep its webhooks from being removed.
	if running {
		if plan.Blockers, err = m.blockers(ctx, protection); err != nil {
			return nil, err
		}
	}
	if admission, _ := split(m.kyverno.Controllers); len(admission) == 0 && m.kyvernoAnswers(ctx) == nil {
		plan.Blockers = append(plan.Blockers, "Kyverno answers requests, but cannot be stopped: "+
			"no Deployment with the label app.kubernetes.io/part-of has a name like kyverno-admission-controller")
	}

	if m.in(handover.StandingBy) && m.state.Began.IsZero() || m.lapsed(&m.state) || m.in(handover.Active) && running {
		dir := filepath.Join(m.BackupDir, "sluice-backup-"+time.Now().UTC().Format("20060102-150405.000"))
		plan.add("Back up the policies and their CRDs in "+dir, func(ctx context.Context) error { return m.backUp(ctx, dir) })
	}
	if protection.needed() {
		plan.add(protection.title(), func(ctx context.Context) error { return m.protect(ctx, protection) })
	}
	if m.kyverno.Running() || !m.in(handover.TakingOver, handover.Active) {
		m.planHandover(plan, native)
	} else if len(native) > 0 {
		plan.add(nativeTitle(native), m.removeNative)
	}
	plan.add("Wait until Sluice has caught up on the work that Kyverno left undone", func(ctx context.Context) error {
		if err := m.awaitPhase(ctx, handover.Active, handover.TakingOver); err != nil {
			return err
		}
		return m.reportDoubtful(ctx)
	})
	plan.add("Wait until every policy is Ready", func(ctx context.Context) error { return m.await(ctx, m.policiesReady) })
	return plan, nil
}

// planHandover adds the steps that end in the phase TakingOver.
func (m *mover) planHandover(plan *Plan, native []nativeObject) {
	admission, workers := split(m.kyverno.Controllers)
	if m.in(handover.StandingBy, handover.Draining) {
		plan.add("Make sure that Sluice is standing by", func(ctx context.Context) error {
			return m.awaitPhase(ctx, handover.StandingBy, handover.Draining)
		})
	}
	// HandingOver is entered only once the workers have stopped.
	if !m.in(handover.HandingOver) || slices.ContainsFunc(workers, isScaledUp) {
		plan.add("Stop Kyverno's background work"+listed(workers), func(ctx context.Context) error {
			// Kyverno backfills new policies during the wait, so the move begins only after it.
			if err := m.awaitPatches(ctx, workers); err != nil {
				return err
			}
			if err := m.begin(ctx); err != nil {
				return err
			}
			return m.stopWorkers(ctx, workers)
		})
	}
	plan.add("Put Sluice's webhooks in force beside Kyverno's", func(ctx context.Context) error {
		if err := m.enter(ctx, handover.HandingOver, handover.StandingBy, m.state.Phase); err != nil {
			return err
		}
		return m.awaitPhase(ctx, handover.HandingOver)
	})
	plan.add("Stop Kyverno's admission controller"+listed(admission)+", and remove its webhooks", func(ctx context.Context) error {
		if err := m.scaleDown(ctx, admission); err != nil {
			return err
		}
		return m.await(ctx, m.webhooksRemoved)
	})
	if len(native) > 0 {
		plan.add(nativeTitle(native), m.removeNative)
	}
	plan.add("Give Sluice the background work, the reports and the status of policies", func(ctx context.Context) error {
		// Until it has stopped, the admission controller can put back what was removed.
		if err := m.await(ctx, steady(stopMargin, m.admissionGone(admission))); err != nil {
			return err
		}
		if err := m.removeNative(ctx); err != nil {
			return err
		}
		return m.enter(ctx, handover.TakingOver, handover.HandingOver)
	})
}

// begin records when the move began, and the replicas that the way back restores.
func (m *mover) begin(ctx context.Context) error {
	_, err := m.store.Update(ctx, func(state *handover.State) error {
		controllers := withReplicas(m.kyverno.Controllers, state.Controllers)
		if m.lapsed(state) {
			state.Began = time.Time{}
		}
		state.Begin(m.kyverno)
		state.Controllers = controllers
		return nil
	})
	return err
}

// lapsed reports whether a move was begun and left, and Kyverno has gone on with the background work.
func (m *mover) lapsed(state *handover.State) bool {
	working := slices.ContainsFunc(m.kyverno.Only(handover.Background).Controllers, isScaledUp)
	return state.Phase == handover.StandingBy && working && time.Since(state.Began) > resumeWindow
}

func (m *mover) blockers(ctx context.Context, protection *protection) ([]string, error) {
	rights, err := m.missingRights(ctx, protection.rights()...)
	if err != nil {
		return nil, err
	}
	findings, err := check.Blockers(ctx, m.client, m.Namespace)
	if err != nil {
		return nil, err
	}
	if len(findings) > 0 {
		findings = append(findings, "`sluice check --cluster` says more about these, and how to resolve them")
	}
	return slices.Concat(findings, m.gitOpsBlockers(ctx), rights), nil
}

func (m *mover) policiesReady(ctx context.Context) error {
	overview, err := status.Read(ctx, m.client, m.Namespace, time.Now())
	if err != nil {
		return err
	}
	if len(overview.Errors) > 0 {
		return errors.New(overview.Errors[0])
	}
	total := len(overview.Policies)
	unready := slices.DeleteFunc(overview.Policies, func(p status.Policy) bool { return p.Ready == metav1.ConditionTrue })
	if len(unready) == 0 {
		return nil
	}
	first := unready[0]
	name := strings.TrimPrefix(first.Namespace+"/"+first.Name, "/")
	return fmt.Errorf("%d of %d policies are not Ready, such as the %s %s: %s", len(unready), total, first.Kind, name, first.Message)
}

func forwardOutcome(kyverno *handover.Installation, protection *protection) string {
	outcome := "Sluice is in charge, and every policy is Ready.\n"
	if len(kyverno.Controllers) == 0 {
		return outcome
	}
	outcome += "Kyverno is stopped. To return to it, run: sluice migrate --back\n"
	for _, release := range releasesOf(kyverno.Controllers) {
		if slices.Contains(protection.stored, release) {
			outcome += fmt.Sprintf("Once you need no way back, run: helm uninstall -n %s %s\n", release.Namespace, release.Name)
		}
	}
	return outcome
}
