package catchup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/policy/policycache"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// world is everything around a Controller.
type world struct {
	coordinationclient.LeaseInterface // for the methods that are not used

	mu          sync.Mutex
	annotations map[string]string
	writes      int
	policies    *policycache.Snapshot
	coverage    Coverage
	intakes     replica.Intakes
	scanTime    time.Duration
	scanErr     error
	missed      []Missed
	scans       []recordedScan
	events      int
	resyncs     int
}

type recordedScan struct {
	since time.Time
	// rules holds the time of each rule, by name.
	rules map[string]time.Time
}

func (w *world) with(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) Get(_ context.Context, name string, _ metav1.GetOptions) (lease *coordinationv1.Lease, err error) {
	w.with(func() { lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Annotations: w.annotations}} })
	if lease.Annotations == nil {
		return nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), name)
	}
	return lease, nil
}

func (w *world) Apply(_ context.Context, lease *coordinationapply.LeaseApplyConfiguration, _ metav1.ApplyOptions) (*coordinationv1.Lease, error) {
	w.with(func() { w.annotations, w.writes = lease.Annotations, w.writes+1 })
	return &coordinationv1.Lease{}, nil
}

func (w *world) Snapshot() (policies *policycache.Snapshot) {
	w.with(func() { policies = w.policies })
	return policies
}

func (w *world) Coverage() (coverage Coverage) {
	w.with(func() { coverage = w.coverage })
	return coverage
}

func (w *world) Intakes() (all replica.Intakes, known bool) {
	w.with(func() { all = w.intakes })
	if all.StoredBefore.IsZero() {
		all.StoredBefore = time.Now()
	}
	return all, true
}

func (w *world) PolicyError(*engine.Program, engine.Ref, string) { w.with(func() { w.events++ }) }

func (w *world) resync() { w.with(func() { w.resyncs++ }) }

func (w *world) CatchUp(ctx context.Context, search Search) (Outcome, error) {
	start := time.Now()
	search.AwaitStored(ctx)
	waited := time.Since(start)
	notify.Pause(ctx, w.scanTime)
	w.mu.Lock()
	defer w.mu.Unlock()
	scan := recordedScan{search.Since, map[string]time.Time{}}
	for rule, origin := range search.Rules {
		scan.rules[rule.Name] = origin.Time
	}
	w.scans = append(w.scans, scan)
	return Outcome{Missed: w.missed, Waited: waited}, w.scanErr
}

// policyWith returns a policy that was edited just now, and has these generate rules.
func policyWith(name string, rules ...string) policycache.Entry {
	program := &engine.Program{Key: engine.Key{Kind: "ClusterPolicy", Name: name}, UID: types.UID(name), Admission: true}
	for _, rule := range rules {
		text := fmt.Sprintf(`{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "p"}, "spec": {"rules": [{"name": %q,
			"match": {"any": [{"resources": {"kinds": ["Namespace"]}}]},
			"generate": {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "a", "name": "b", "data": {"data": {"c": "d"}}}}]}}`, rule)
		compiled := mustCompile(text).Rules[0]
		compiled.Program = program
		program.Rules = append(program.Rules, compiled)
	}
	return policycache.Entry{Key: program.Key, UID: program.UID, Edited: time.Now(), Program: program}
}

func mustCompile(text string) *engine.Program {
	var policy unstructured.Unstructured
	if err := policy.UnmarshalJSON([]byte(text)); err != nil {
		panic(err)
	}
	program, err := engine.New(nil, engine.Options{}).Compile(&policy)
	if err != nil {
		panic(err)
	}
	return program
}

func newWorld(policies ...policycache.Entry) *world {
	return &world{policies: policycache.NewSnapshot(policies...), coverage: Coverage{Programs: map[*engine.Program]time.Time{}}}
}

// lead runs a leader until stop is called or the test ends.
func (w *world) lead(t *testing.T) (c *Controller, stop func()) {
	c = NewController(Dependencies{Scanner: w, Leases: w, Policies: w, Coverage: w.Coverage, Replicas: w, Events: w, Resync: w.resync})
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	group.Go(func() { _ = c.Run(ctx) })
	stop = func() {
		cancel()
		group.Wait()
	}
	t.Cleanup(stop)
	return c, stop
}

// after lets the bubble's clock run, and returns the scans that were made meanwhile.
func (w *world) after(d time.Duration) (scans []recordedScan) {
	time.Sleep(d)
	synctest.Wait()
	w.with(func() { scans, w.scans = w.scans, nil })
	return scans
}

func (w *world) progress(t *testing.T) *Progress {
	t.Helper()
	progress, err := ReadProgress(t.Context(), w)
	if err != nil || progress == nil {
		t.Fatalf("got %v and %v, want a record", progress, err)
	}
	return progress
}

func TestWithoutAGapNothingIsScanned(t *testing.T) {
	for name, c := range map[string]struct {
		rules     []string
		maxWrites int
	}{"no background rule": {nil, 1}, "a background rule": {[]string{"a"}, 41}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(policyWith("p", c.rules...))
				controller, stop := w.lead(t)
				if scans := w.after(10 * time.Minute); len(scans) > 0 {
					t.Errorf("scanned %v", scans)
				}
				if lag := time.Since(controller.Checkpoint()); lag < checkpointLag || lag > checkpointLag+checkpointInterval {
					t.Errorf("the checkpoint is %s behind", lag)
				}
				stop()
				if w.writes == 0 || w.writes > c.maxWrites {
					t.Errorf("wrote %d times, want from 1 to %d", w.writes, c.maxWrites)
				}
			})
		})
	}
}

func TestAGapIsScannedOnceItHasEnded(t *testing.T) {
	for name, c := range map[string]struct{ begin, end func(*world) }{
		"a replica comes or goes": {end: func(w *world) { w.intakes.Epoch = "other" }},
		"webhooks are restored":   {end: func(w *world) { w.coverage.Restorations++ }},
		"the glass is broken": {
			begin: func(w *world) { w.coverage.Suspended = true },
			end:   func(w *world) { w.coverage.Suspended, w.coverage.Restorations = false, 1 },
		},
		"a queue is full": {
			begin: func(w *world) { w.intakes = replica.Intakes{Epoch: "lapsed", Behind: true} },
			end:   func(w *world) { w.intakes.Behind = false },
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(policyWith("p", "a"))
				w.lead(t)
				w.after(5 * time.Minute)
				began := time.Now()
				if c.begin != nil {
					w.with(func() { c.begin(w) })
					if scans := w.after(10 * time.Minute); len(scans) > 0 {
						t.Fatalf("scanned during the gap: %v", scans)
					}
				}
				w.with(func() { c.end(w) })
				if scans := w.after(5 * time.Second); len(scans) != 1 || scans[0].since.After(began.Add(-checkpointLag)) {
					t.Fatalf("got the scans %v, want one from before %s", scans, began.Add(-checkpointLag))
				}
				if scans := w.after(10 * time.Minute); len(scans) > 1 {
					t.Errorf("went on scanning: %v", scans)
				}
				w.with(func() {
					if w.resyncs != 1 {
						t.Errorf("asked for %d resyncs, want one", w.resyncs)
					}
				})
			})
		})
	}
}

func TestAScanAwaitsWorkThatAReplicaHasNotCalledLate(t *testing.T) {
	for name, release := range map[string]func(*world) []recordedScan{
		"until it is stored": func(w *world) []recordedScan {
			w.with(func() { w.intakes.StoredBefore = time.Time{} })
			return w.after(time.Second)
		},
		"but not for ever": func(w *world) []recordedScan { return w.after(maxHold) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(policyWith("p", "a"))
				w.lead(t)
				w.after(5 * time.Minute)
				w.with(func() { w.intakes = replica.Intakes{Epoch: "other", StoredBefore: time.Now()} })
				if scans := w.after(time.Minute); len(scans) > 0 {
					t.Fatalf("scanned while work waited: %v", scans)
				}
				if len(release(w)) == 0 {
					t.Error("did not scan")
				}
			})
		})
	}
}

func TestThePauseAfterAScanFollowsItsWorkAndNotItsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(policyWith("p", "a"))
		w.scanTime = time.Minute
		w.lead(t)
		w.after(5 * time.Minute)
		w.with(func() { w.intakes = replica.Intakes{Epoch: "second", StoredBefore: time.Now()} })
		w.after(10 * time.Minute)
		w.with(func() { w.intakes.StoredBefore = time.Time{} })
		if scans := w.after(w.scanTime + time.Second); len(scans) != 1 {
			t.Fatalf("got the scans %v, want one once the work is stored", scans)
		}

		w.with(func() { w.intakes.Epoch = "third" })
		if scans := w.after(scanPauseFactor * w.scanTime); len(scans) > 0 {
			t.Fatalf("scanned during the pause: %v", scans)
		}
		if scans := w.after(w.scanTime + 5*time.Second); len(scans) != 1 {
			t.Errorf("got the scans %v, want one after the pause", scans)
		}
	})
}

func TestANewLeaderKnowsWhichRulesAnEditMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := policyWith("p", "old")
		w := newWorld(first)
		_, stop := w.lead(t)
		w.after(5 * time.Minute)
		stop()
		left := w.progress(t).Checkpoint

		w.after(time.Hour)
		edited := policyWith("p", "old", "new")
		w.policies = policycache.NewSnapshot(edited)
		w.after(time.Hour)
		w.lead(t)
		scans := w.after(10 * time.Minute)
		if len(scans) != 2 || !scans[0].since.Equal(left) {
			t.Fatalf("got the scans %v, want two, the first from %s", scans, left)
		}
		if rules := scans[0].rules; !rules["old"].Equal(first.Edited) || !rules["new"].Equal(edited.Edited) {
			t.Errorf("got the ages %v, want %s and %s", rules, first.Edited, edited.Edited)
		}
	})
}

func TestOnlyAPolicyWithoutAWebhookIsScannedForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refused, covered := policyWith("refused", "a"), policyWith("covered", "b")
		w := newWorld(refused, covered)
		w.coverage.Programs[covered.Program] = time.Now()
		w.coverage.Incomplete = true
		controller, _ := w.lead(t)
		scans := w.after(5 * time.Minute)
		if len(scans) < 5 || slices.ContainsFunc(scans, func(s recordedScan) bool { return len(s.rules) != 1 || s.rules["a"].IsZero() }) {
			t.Errorf("got the scans %v, want regular ones for the rule a", scans)
		}
		if lag := time.Since(controller.Checkpoint()); lag > 2*checkpointLag {
			t.Errorf("the checkpoint is %s behind", lag)
		}
	})
}

func TestANewRuleIsScannedOnceItIsInForce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(policyWith("p", "old"))
		w.lead(t)
		w.after(5 * time.Minute)
		edited := policyWith("p", "old", "new")
		w.with(func() { w.policies = policycache.NewSnapshot(edited) })
		if scans := w.after(10 * time.Second); len(scans) > 0 {
			t.Fatalf("scanned before the rule had a webhook: %v", scans)
		}
		w.with(func() { w.coverage.Programs = map[*engine.Program]time.Time{edited.Program: time.Now()} })
		scans := w.after(5 * time.Second)
		if len(scans) != 1 || len(scans[0].rules) != 1 || !scans[0].rules["new"].Equal(edited.Edited) || scans[0].since.After(edited.Edited) {
			t.Fatalf("got the scans %v, want one for the new rule, from before %s", scans, edited.Edited)
		}
		if scans := w.after(10 * time.Minute); len(scans) != 1 {
			t.Errorf("got the further scans %v, want one for writes that were stored late", scans)
		}
		w.with(func() {
			if w.resyncs > 0 {
				t.Errorf("asked for %d resyncs, want none", w.resyncs)
			}
		})
	})
}

// gapWithFailingScans starts a leader, and opens a gap whose scans fail. It returns the checkpoint at that moment.
func gapWithFailingScans(t *testing.T) (*world, time.Time) {
	w := newWorld(policyWith("p", "a"))
	controller, _ := w.lead(t)
	w.after(5 * time.Minute)
	held := controller.Checkpoint()
	w.with(func() { w.scanErr, w.intakes.Epoch = errors.New("no answer"), "other" })
	return w, held
}

func TestAFailingScanHoldsTheCheckpointForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, held := gapWithFailingScans(t)
		scans := w.after(maxHold / 2)
		if p := w.progress(t); !p.Checkpoint.Equal(held) || p.Error != "no answer" || len(scans) < 5 || len(scans) > 15 {
			t.Errorf("got %+v after %d scans, want the error and the checkpoint %s", p, len(scans), held)
		}
		w.after(maxHold)
		if p := w.progress(t); !p.Checkpoint.After(held) || len(p.Missed) != 1 || !p.Missed[0].Time.Equal(held) {
			t.Errorf("got %+v, want the gap listed as missed", p)
		}
	})
}

func TestAScanIsRepeatedAfterAReplicaUsedUpTheHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, held := gapWithFailingScans(t)
		const failing = 2 * time.Minute
		w.after(failing)
		w.with(func() { w.intakes.Behind = true })
		scans := w.after(maxHold - failing + 2*settleTime + reconcileInterval)
		if p := w.progress(t); len(scans) != 1 || !p.Checkpoint.Equal(held) {
			t.Fatalf("got %+v after %d scans, want the checkpoint %s after one", p, len(scans), held)
		}
		w.with(func() { w.scanErr = nil })
		scans = w.after(2 * retries.Max)
		if p := w.progress(t); len(scans) == 0 || !scans[0].since.Equal(held) || len(p.Missed) > 0 {
			t.Errorf("got %+v after the scans %v, want a scan from %s and nothing missed", p, scans, held)
		}
	})
}

func TestMissedWritesAreListedOnceAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(policyWith("p", "a"))
		w.lead(t)
		w.after(time.Minute)
		miss := func(count int) {
			w.with(func() {
				w.missed, w.intakes.Epoch = nil, fmt.Sprint(count)
				for i := range count {
					w.missed = append(w.missed, Missed{
						Policy: sluicev1.PolicyReference{Kind: "ClusterPolicy", Name: "p", UID: "p"}, Rule: "a",
						Trigger: sluicev1.ObjectReference{Name: fmt.Sprint(i)}, Time: time.Now().Add(time.Duration(i-count) * time.Millisecond),
					})
				}
			})
			w.after(2 * time.Minute)
		}
		miss(2)
		w.with(func() {
			if w.events != 2 {
				t.Errorf("got %d Events, want 2", w.events)
			}
		})
		miss(maxMissed + 50)
		if p := w.progress(t); len(p.Missed) != maxMissed || !p.Truncated || p.Missed[0].Trigger.Name != fmt.Sprint(maxMissed+49) {
			t.Errorf("got %d entries from %+v on, want the newest %d", len(p.Missed), p.Missed[0], maxMissed)
		}
		w.with(func() { w.policies = policycache.NewSnapshot() })
		w.after(time.Minute)
		if p := w.progress(t); len(p.Missed) > 0 || p.Truncated {
			t.Errorf("%d entries outlived their policy", len(p.Missed))
		}
	})
}

func TestADamagedRecordIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(policyWith("p", "a"))
		w.annotations = map[string]string{recordAnnotation: "{"}
		if _, err := ReadProgress(t.Context(), w); err == nil {
			t.Error("a damaged record was read")
		}
		start := time.Now()
		w.lead(t)
		if scans := w.after(10 * time.Second); len(scans) > 0 || !w.progress(t).Checkpoint.Equal(start) {
			t.Errorf("got the scans %v and %+v, want a start from %s", scans, w.progress(t), start)
		}
	})
}

func TestRequestsThatLeaveNoTraceAreListedAfterAGap(t *testing.T) {
	for resources, want := range map[string][]string{
		`"kinds": ["Pod"]`:                           nil,
		`"kinds": ["Pod"], "operations": ["DELETE"]`: {"a deletion leaves nothing to find"},
		`"kinds": ["Pod/exec"]`:                      {"a request on the subresource exec leaves nothing to find"},
	} {
		synctest.Test(t, func(t *testing.T) {
			program := mustCompile(`{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "p", "uid": "p"}, "spec": {"rules": [{"name": "r",
				"match": {"any": [{"resources": {` + resources + `}}]},
				"generate": {"synchronize": true, "apiVersion": "v1", "kind": "ConfigMap", "namespace": "a", "name": "b", "data": {"data": {"c": "d"}}}}]}}`)
			w := newWorld(policycache.Entry{Key: program.Key, UID: program.UID, Edited: time.Now(), Program: program})
			w.lead(t)
			for range 2 { // the second gap renews the entry
				w.after(5 * time.Minute)
				w.with(func() { w.coverage.Restorations++ })
				w.after(time.Minute)
				var got []string
				for _, m := range w.progress(t).Missed {
					if time.Since(m.Time) < 2*time.Minute {
						got = append(got, m.Reason)
					}
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s: listed %q, want %q", resources, got, want)
				}
			}
		})
	}
}
