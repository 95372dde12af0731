package standby

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/pkg/engine"
)

// recordedWork notes what it is asked to do.
type recordedWork struct {
	Work
	calls []string
}

func (w *recordedWork) note(call string) error {
	w.calls = append(w.calls, call)
	return nil
}

func (w *recordedWork) Release(context.Context, []string) error  { return w.note("Release") }
func (w *recordedWork) HandBack(context.Context, []string) error { return w.note("HandBack") }
func (w *recordedWork) Forget(context.Context) error             { return w.note("Forget") }

// allStandBy are replicas and webhooks that follow StandingBy.
type allStandBy struct{}

func (allStandBy) Follow(string) error { return nil }

func (allStandBy) Coverage() *webhookconfig.Coverage {
	return &webhookconfig.Coverage{Since: map[*engine.Program]time.Time{}, StandingBy: true}
}

func TestTheQueuesAreSettledOnceSluicesWorkHasStopped(t *testing.T) {
	for name, test := range map[string]struct {
		controllers []handover.Controller
		want        []string
	}{
		"on the way back": {[]handover.Controller{{Role: handover.Admission, Namespace: "kyverno"}}, []string{"Release", "HandBack", "Forget"}},
		"beside a Kyverno whose workers were never stopped": {nil, []string{"Forget"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			follower := startFollower(t, handover.State{Phase: handover.StandingBy, Controllers: test.controllers}, kyvernoWebhooks(1))
			work, duty := &recordedWork{}, NewDuty(follower, handover.Phase.Works, nil)
			duty.running.Store(true)
			coordinator := NewCoordinator(Dependencies{Follower: follower, Duties: []*Duty{duty}, Peers: allStandBy{}, Webhooks: allStandBy{}, Work: work})
			conduct := func() handover.State {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				coordinator.conduct(ctx, follower.State())
				state, err := follower.store.Get(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				return state
			}
			if state := conduct(); state.Acknowledged || len(work.calls) > 0 {
				t.Errorf("%s: while Sluice still works, the calls are %v and the state is %+v", name, work.calls, state)
			}
			duty.running.Store(false)
			if state := conduct(); !state.Acknowledged || !slices.Equal(work.calls, test.want) {
				t.Errorf("%s: got the calls %v and the acknowledgement %t, want %v before it", name, work.calls, state.Acknowledged, test.want)
			}
		})
	}
}
