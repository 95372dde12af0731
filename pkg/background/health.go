package background

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/internal/policycache"
	"sluice.dev/sluice/internal/work/inventory"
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

// Conditions writes the conditions of policies. It must not block.
type Conditions interface {
	SetCondition(key engine.Key, uid types.UID, condition metav1.Condition)
	RemoveCondition(key engine.Key, uid types.UID, conditionType string)
}

// failure is work that waits for another attempt.
type failure struct {
	key     inventory.Key
	policy  types.UID
	message string
	lacks   []lack
	// hurry brings that attempt forward.
	hurry func()
}

// health holds the failures of work that has no request. The ledger has the rest.
type health struct {
	mu       sync.Mutex
	failures map[inventory.Key]failure
}

// noteOutcome reports how work that has no request went: in an Event, and in the
// policy's condition until the key is noted with a nil error. A key with only a
// Policy stands for work on the whole policy. Hurry is called when a retry is
// likely to succeed, and must not block.
func (t *term) noteOutcome(ctx context.Context, key inventory.Key, err error, hurry func()) {
	if stopping(ctx) {
		return
	}
	policy, loaded := t.deps.Policies.Snapshot().Entry(key.Policy)
	t.health.mu.Lock()
	defer t.health.mu.Unlock()
	if err == nil {
		delete(t.health.failures, key)
		return
	}
	f := failure{key: key, policy: policy.UID, message: explain(err), hurry: hurry}
	if f.message != t.health.failures[key].message {
		logr.FromContextOrDiscard(ctx).Info("Background work failed", "detail", f.message)
		if policy.Program != nil {
			t.deps.Events.PolicyError(policy.Program, triggerOf(key), f.message)
		}
	}
	if loaded {
		if t.health.failures == nil {
			t.health.failures = map[inventory.Key]failure{}
		}
		t.health.failures[key] = f
	}
}

func triggerOf(key inventory.Key) engine.Ref {
	return engine.Ref{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
}

// failures returns all failing work.
func (t *term) failures(policies *policycache.Snapshot) []failure {
	t.health.mu.Lock()
	maps.DeleteFunc(t.health.failures, func(key inventory.Key, f failure) bool {
		policy, _ := policies.Entry(key.Policy)
		return policy.UID != f.policy
	})
	all := slices.Collect(maps.Values(t.health.failures))
	t.health.mu.Unlock()
	for _, f := range t.ledger.Failures() {
		all = append(all, failure{key: f.Key, policy: f.Policy, message: f.Message, hurry: func() { t.ledger.Hurry(f.Key) }})
	}
	return all
}

// monitor keeps conditions equal to the failures that there are, and hurries the
// work that can succeed now. It starts from nothing but stored state.
type monitor struct {
	*term
	started time.Time
	// inherited are the policies on which an earlier leader may have left a condition.
	inherited []policycache.Entry
	reports   map[types.UID]report
	// lacks saves reading the same messages at every look.
	lacks  map[string][]lack
	prober prober
}

// report is what was last said of a policy.
type report struct {
	key        engine.Key
	generation int64
	// gist is the condition without the wording of errors.
	gist, message string
	at            time.Time
	// since is when the policy's work was first seen to fail.
	since time.Time
}

func (t *term) watchHealth(ctx context.Context) {
	m := &monitor{term: t, started: time.Now(), inherited: t.deps.Policies.Snapshot().Entries(), prober: prober{cluster: t.deps.Cluster}}
	wait.UntilWithContext(ctx, m.look, t.options.HealthInterval)
}

func (m *monitor) look(ctx context.Context) {
	if !m.ledger.Synced() {
		return
	}
	policies := m.deps.Policies.Snapshot()
	failures := m.failures(policies)
	byPolicy, lacks := map[types.UID][]failure{}, map[string][]lack{}
	for i := range failures {
		f := &failures[i]
		var known bool
		if f.lacks, known = m.lacks[f.message]; !known {
			f.lacks = lacksIn(f.message)
		}
		lacks[f.message], byPolicy[f.policy] = f.lacks, append(byPolicy[f.policy], *f)
	}

	reports := map[types.UID]report{}
	for uid, own := range byPolicy {
		policy, _ := policies.Entry(own[0].key.Policy)
		last, reported := m.reports[uid]
		if reported && (policy.UID != uid || policy.Generation != last.generation) {
			for _, f := range own {
				f.hurry() // an edit may be the remedy, and a deletion ends the work
			}
		}
		if policy.UID == uid {
			reports[uid] = m.publish(policy, own, last)
		}
	}
	for uid, last := range m.reports {
		if _, failing := reports[uid]; !failing {
			m.deps.Conditions.RemoveCondition(last.key, uid, conditionFailing)
		}
	}
	m.reports, m.lacks = reports, lacks

	if time.Since(m.started) >= m.options.HealthGrace {
		for _, policy := range m.inherited {
			if _, failing := reports[policy.UID]; !failing {
				m.deps.Conditions.RemoveCondition(policy.Key, policy.UID, conditionFailing)
			}
		}
		m.inherited = nil
	}
	m.prober.hurryHealed(ctx, failures)
}

// publish sets a policy's condition, unless last says as much or it is too soon.
func (m *monitor) publish(policy policycache.Entry, failures []failure, last report) report {
	since := cmp.Or(last.since, time.Now())
	if time.Since(since) < m.options.HealthDelay {
		return report{key: policy.Key, generation: policy.Generation, since: since}
	}
	reason, gist, message := describe(failures)
	if last.generation == policy.Generation && last.gist == gist && (last.message == message || time.Since(last.at) < rewordAfter) {
		return last
	}
	m.deps.Conditions.SetCondition(policy.Key, policy.UID, metav1.Condition{
		Type: conditionFailing, Status: metav1.ConditionTrue, Reason: reason, Message: message, ObservedGeneration: policy.Generation,
	})
	return report{key: policy.Key, generation: policy.Generation, gist: gist, message: message, at: time.Now(), since: since}
}

// describe words the first few of a policy's failures, in an order that does not
// depend on when they happened.
func describe(failures []failure) (reason, gist, message string) {
	slices.SortFunc(failures, func(a, b failure) int {
		x, y := a.key, b.key
		return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name),
			cmp.Compare(x.Group, y.Group), cmp.Compare(a.message, b.message))
	})
	failures = slices.CompactFunc(failures, func(a, b failure) bool { return a.key == b.key })
	shown := failures[:min(len(failures), shownFailures)]
	var lines []string
	for _, f := range shown {
		gist += fmt.Sprintln(f.key, reasonOf(f.message, f.lacks), f.lacks)
		if f.key.Kind == "" {
			lines = append(lines, f.message)
		} else {
			lines = append(lines, triggerOf(f.key).String()+": "+f.message)
		}
	}
	if more := len(failures) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("Work for %d more triggers is failing", more))
	}
	return reasonOf(shown[0].message, shown[0].lacks), fmt.Sprint(gist, len(failures)), strings.Join(lines, "\n")
}
