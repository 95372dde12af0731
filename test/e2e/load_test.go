package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// loadPolicy denies the ConfigMaps named bad-*, and generates out-X for each X
// named in-*. It has no backfill, which could make up for work that was lost.
const loadPolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS}
spec:
  background: false
  rules:
    - name: deny
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: ["bad-*"]}}]}
      validate: {failureAction: Enforce, message: ` + loadDenial + `, deny: {}}
    - name: work
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: ["in-*"]}}]}
      ` + echoRule

const (
	loadDenial = "This one violates."
	// Each round sends loadWidth requests at once, which takes as many connections to the webhook.
	loadWidth    = 8
	loadInterval = 250 * time.Millisecond
)

// load steadily creates ConfigMaps for loadPolicy, half of them violating.
type load struct {
	e    *env
	stop func()

	// mu is held for a round, so that each request belongs to one phase.
	mu       sync.Mutex
	rounds   int
	tally    tally
	admitted []string
}

// tally is what became of the requests of one phase.
type tally struct {
	admitted, denied int
	failures         []error
}

func (e *env) startLoad() *load {
	ctx, cancel := context.WithCancel(e.ctx)
	var group sync.WaitGroup
	l := &load{e: e, stop: func() { cancel(); group.Wait() }}
	e.t.Cleanup(l.stop)
	group.Go(func() {
		for ticks := time.Tick(loadInterval); ctx.Err() == nil; <-ticks {
			l.round()
		}
	})
	return l
}

func (l *load) round() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rounds++
	var names [loadWidth]string
	var errs [loadWidth]error
	var group sync.WaitGroup
	for i := range loadWidth {
		names[i] = fmt.Sprintf("%s-%d-%d", []string{"in", "bad"}[i%2], l.rounds, i)
		group.Go(func() {
			// Unlike the typed client's Create, this hides no failure behind a retry.
			errs[i] = l.e.Client.CoreV1().RESTClient().Post().Namespace(l.e.ns).Resource("configmaps").MaxRetries(0).
				Body(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: names[i]}, Data: map[string]string{"v": names[i]}}).Do(l.e.ctx).Error()
		})
	}
	group.Wait()
	for i, err := range errs {
		switch {
		case err == nil:
			l.tally.admitted++
			l.admitted = append(l.admitted, names[i])
		case strings.HasPrefix(names[i], "bad-") && strings.Contains(err.Error(), loadDenial):
			l.tally.denied++
		default:
			l.tally.failures = append(l.tally.failures, fmt.Errorf("%s: %w", names[i], err))
		}
	}
}

// rest sends one more round, and then no request while during runs.
func (l *load) rest(during func()) {
	l.round()
	l.mu.Lock()
	defer l.mu.Unlock()
	during()
}

func (l *load) current() tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tally
}

// awaitVerdicts waits until two more rounds' worth of requests are admitted, and as many denied.
func (l *load) awaitVerdicts() {
	l.e.t.Helper()
	before := l.current()
	l.e.eventually(func() error {
		if now := l.current(); now.admitted < before.admitted+loadWidth || now.denied < before.denied+loadWidth {
			return fmt.Errorf("the load has stalled at %+v", now)
		}
		return nil
	})
}

// endPhase returns the tally since the last call, which must have verdicts of both sorts.
func (l *load) endPhase(name string) tally {
	l.e.t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	ended := l.tally
	l.tally = tally{}
	l.e.t.Logf("%s: %d admitted, %d denied, %d failed", name, ended.admitted, ended.denied, len(ended.failures))
	if ended.admitted < loadWidth || ended.denied < loadWidth {
		l.e.t.Errorf("%s: the load did not run", name)
	}
	return ended
}

// endFlawlessPhase is endPhase for a phase in which no request may fail.
func (l *load) endFlawlessPhase(name string) {
	l.e.t.Helper()
	for _, err := range l.endPhase(name).failures {
		l.e.t.Errorf("%s: %v", name, err)
	}
}

// verify stops the load. No violating object may be stored, and exactly the
// stored triggers must get their objects, even if their clients saw an error.
func (l *load) verify() {
	e := l.e
	e.t.Helper()
	l.stop()
	var triggers sets.Set[string]
	e.eventuallyFor(len(l.admitted), func() error {
		list, err := e.Client.CoreV1().ConfigMaps(e.ns).List(e.ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		triggers = sets.New[string]()
		generated := sets.New[string]()
		for _, item := range list.Items {
			switch prefix, rest, _ := strings.Cut(item.Name, "-"); {
			case prefix == "bad":
				e.t.Fatalf("%s was admitted", item.Name)
			case prefix == "in":
				triggers.Insert(item.Name)
			case prefix == "out" && item.Data["v"] == rest:
				generated.Insert(rest)
			}
		}
		if !triggers.Equal(generated) {
			return fmt.Errorf("these lack their objects: %v; these were never stored, and have one: %v",
				sets.List(triggers.Difference(generated)), sets.List(generated.Difference(triggers)))
		}
		return nil
	})
	if !triggers.HasAll(l.admitted...) {
		e.t.Errorf("admitted, and not among the triggers: %v", sets.List(sets.New(l.admitted...).Difference(triggers)))
	}
	e.t.Logf("%d triggers have their objects", len(triggers))
}
