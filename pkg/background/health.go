package background

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// conditionFailing is on a policy only while some of its work fails.
	conditionFailing = "BackgroundFailing"
	// shownFailures is how many failures the condition words. They fit its 4 KiB.
	shownFailures = 3
	// rewordAfter spaces out writes of a condition in which only an error's wording
	// has changed, as some does on every attempt.
	rewordAfter = 5 * time.Minute
)

// monitor keeps each policy's condition equal to its failures, and retries at once
// the work that can succeed now.
type monitor struct {
	policies   Policies
	conditions Conditions
	tracker    *requests.Tracker
	options    Options
	prober     prober

	started time.Time
	// inherited are the policies on which an earlier leader may have left a condition.
	inherited []policycache.Entry
	// failing holds the policies that had a failure at the last check.
	failing map[engine.Key]failingPolicy
}

// failingPolicy is a policy whose work fails, and what its condition says.
type failingPolicy struct {
	uid        types.UID
	generation int64
	// since is when its work was first seen to fail.
	since time.Time
	// gist is the condition without the wording of errors. Both are empty until it is written.
	gist, message string
	written       time.Time
}

func newMonitor(deps Dependencies, options Options, tracker *requests.Tracker) *monitor {
	return &monitor{
		policies:   deps.Policies,
		conditions: deps.Conditions,
		tracker:    tracker,
		options:    options,
		prober:     prober{cluster: deps.Cluster, retryNow: tracker.RetryNow},
		started:    time.Now(),
		inherited:  deps.Policies.Snapshot().Entries(),
	}
}

func (m *monitor) run(ctx context.Context) {
	wait.UntilWithContext(ctx, m.check, m.options.HealthInterval)
}

func (m *monitor) check(ctx context.Context) {
	snapshot, failures := m.policies.Snapshot(), m.tracker.Failures()
	byPolicy := map[engine.Key][]requests.Failure{}
	for _, f := range failures {
		byPolicy[f.Key.Policy] = append(byPolicy[f.Key.Policy], f)
	}

	failing := map[engine.Key]failingPolicy{}
	for key, own := range byPolicy {
		policy, exists := snapshot.Entry(key)
		last, failedBefore := m.failing[key]
		if failedBefore && (policy.UID != last.uid || policy.Generation != last.generation) {
			for _, f := range own {
				m.tracker.RetryNow(f.Key) // an edit may be the remedy, and a deletion ends the work
			}
		}
		if policy.UID != last.uid {
			last = failingPolicy{}
		}
		if exists {
			failing[key] = m.publish(policy, own, last)
		}
	}
	for key, last := range m.failing {
		if failing[key].uid != last.uid {
			m.conditions.RemoveCondition(key, last.uid, conditionFailing)
		}
	}
	m.failing = failing

	if time.Since(m.started) >= m.options.HealthGrace {
		for _, policy := range m.inherited {
			if failing[policy.Key].uid != policy.UID {
				m.conditions.RemoveCondition(policy.Key, policy.UID, conditionFailing)
			}
		}
		m.inherited = nil
	}
	m.prober.check(ctx, failures)
}

// publish sets a policy's condition, unless it says as much already or it is too soon.
func (m *monitor) publish(policy policycache.Entry, failures []requests.Failure, last failingPolicy) failingPolicy {
	next := failingPolicy{uid: policy.UID, generation: policy.Generation, since: cmp.Or(last.since, time.Now())}
	if time.Since(next.since) < m.options.HealthDelay {
		return next
	}
	reason, gist, message := describe(failures)
	sameWords := last.message == message || time.Since(last.written) < rewordAfter
	if last.generation == policy.Generation && last.gist == gist && sameWords {
		return last
	}
	m.conditions.SetCondition(policy.Key, policy.UID, metav1.Condition{
		Type:               conditionFailing,
		Status:             metav1.ConditionTrue,
		Reason:             reason,
		Message:            message,
		ObservedGeneration: policy.Generation,
	})
	next.gist, next.message, next.written = gist, message, time.Now()
	return next
}

// describe words the first few of a policy's failures, in an order that does not
// depend on when they happened.
func describe(failures []requests.Failure) (reason, gist, message string) {
	slices.SortFunc(failures, func(a, b requests.Failure) int {
		x, y := a.Key, b.Key
		return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name),
			cmp.Compare(x.Group, y.Group), cmp.Compare(a.Message, b.Message))
	})
	failures = slices.CompactFunc(failures, func(a, b requests.Failure) bool { return a.Key == b.Key })
	shown := failures[:min(len(failures), shownFailures)]
	var lines []string
	for _, f := range shown {
		gist += fmt.Sprintln(f.Key, f.Loop, f.Missing)
		if f.Key.WholePolicy() {
			lines = append(lines, f.Message)
		} else {
			lines = append(lines, f.Key.Trigger().String()+": "+f.Message)
		}
	}
	if more := len(failures) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("Work for %d more triggers is failing", more))
	}
	return reasonOf(shown[0]), fmt.Sprint(gist, len(failures)), strings.Join(lines, "\n")
}

// reasonOf returns the reason of the condition for a failure.
func reasonOf(f requests.Failure) string {
	switch {
	case f.Loop:
		return "Loop"
	case len(f.Missing) == 0:
		return "Error"
	case f.Missing[0].Kind.Kind != "":
		return "MissingKind"
	case f.Missing[0].Namespace != "":
		return "MissingNamespace"
	}
	return "MissingRight"
}
