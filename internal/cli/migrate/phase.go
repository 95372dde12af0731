package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/cluster/replica"
)

// leaderWork is what takes the leader a while in a phase, when nothing is wrong.
var leaderWork = map[handover.Phase]string{
	handover.HandingOver: "the leader is registering the webhooks",
	handover.TakingOver:  "the leader is going through Kyverno's work",
	handover.HandingBack: "the leader is deleting its reports",
	handover.Draining:    "the leader is finishing its work",
}

// enter sets a phase, provided that the state is in it already or in one of from.
func (m *mover) enter(ctx context.Context, phase handover.Phase, from ...handover.Phase) error {
	_, err := m.store.Update(ctx, func(state *handover.State) error {
		if state.Phase != phase && !slices.Contains(from, state.Phase) {
			return fmt.Errorf("%w: the phase is now %s", errOvertaken, state.Phase)
		}
		state.Set(phase)
		return nil
	})
	return err
}

// awaitPhase waits until a leader has acknowledged a phase. On its way there, the state may be in the phases via.
func (m *mover) awaitPhase(ctx context.Context, phase handover.Phase, via ...handover.Phase) error {
	return m.await(ctx, func(ctx context.Context) error {
		state, err := m.store.Get(ctx)
		if err != nil {
			return err
		}
		if state.Phase != phase && !slices.Contains(via, state.Phase) {
			return fmt.Errorf("%w: the phase is now %s", errOvertaken, state.Phase)
		}
		// An acknowledgement outlives the replica that wrote it.
		leader, err := replica.Leader(ctx, m.client.Typed().CoordinationV1().Leases(m.Namespace), time.Now())
		switch {
		case err != nil:
			return err
		case leader == "":
			return fmt.Errorf("no replica of Sluice leads; see why with: kubectl -n %s get pods", m.Namespace)
		case !state.Reached(phase):
			return fmt.Errorf("in the phase %s: %s", state.Phase, cmp.Or(state.Waiting, leaderWork[state.Phase], "the leader has not answered yet"))
		}
		return nil
	})
}

// withReplicas returns the live controllers, each with the replicas that the way back
// restores: those that were recorded for it, or else its own.
func withReplicas(live, recorded []handover.Controller) []handover.Controller {
	controllers := slices.Clone(live)
	for i := range controllers {
		c := &controllers[i]
		for _, earlier := range recorded {
			if earlier.Namespace == c.Namespace && earlier.Name == c.Name && earlier.Replicas > 0 {
				c.Replicas = earlier.Replicas
			}
		}
	}
	return controllers
}
