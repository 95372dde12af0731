package status

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine"
)

// server stands in for the API server and the policy cache, so that these tests
// can lose replies and run on synctest's clock.
type server struct {
	dynamic.NamespaceableResourceInterface
	t *testing.T

	mu            sync.Mutex
	programs      map[string]*engine.Program
	objects       map[string]*unstructured.Unstructured
	reads, writes int
	// fault says whether a write is refused, or stored without a reply.
	fault func() (refuse, loseReply bool)
}

func simulate(t *testing.T, test func(*testing.T, *server)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, &server{
			t: t, programs: map[string]*engine.Program{}, objects: map[string]*unstructured.Unstructured{},
			fault: func() (bool, bool) { return false, false },
		})
	})
}

func (s *server) Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return s
}
func (s *server) Namespace(string) dynamic.ResourceInterface { return s }

func (s *server) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads++
	return s.objects[name].DeepCopy(), nil
}

func (s *server) UpdateStatus(_ context.Context, object *unstructured.Unstructured, _ metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	time.Sleep(10 * time.Millisecond) // replicas overlap, and conflict
	s.mu.Lock()
	defer s.mu.Unlock()
	if object.GetResourceVersion() != s.objects[object.GetName()].GetResourceVersion() {
		return nil, apierrors.NewConflict(schema.GroupResource{}, object.GetName(), errors.New("stale"))
	}
	refuse, loseReply := s.fault()
	if !refuse {
		s.writes++
		object.SetResourceVersion(strconv.Itoa(s.writes))
		s.objects[object.GetName()] = object
	}
	if refuse || loseReply {
		return nil, errors.New("connection reset")
	}
	return object, nil
}

func (s *server) lookup(key engine.Key) (Policy, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.programs[key.Name]
	return Policy{UID: p.UID, Generation: p.Generation, Resource: kyvernov1.ClusterPolicyResource, Program: p}, true
}

// put creates, edits or replaces a policy.
func (s *server) put(p *engine.Program) *engine.Program {
	s.mu.Lock()
	defer s.mu.Unlock()
	object := s.objects[p.Key.Name]
	if object == nil || object.GetUID() != p.UID {
		object = &unstructured.Unstructured{}
		object.SetName(p.Key.Name)
		object.SetUID(p.UID)
	}
	object.SetGeneration(p.Generation)
	s.objects[p.Key.Name], s.programs[p.Key.Name] = object, p
	return p
}

func (s *server) status(name string) (status kyvernov1.PolicyStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := convert(s.objects[name].Object["status"], &status); err != nil {
		s.t.Fatal(err)
	}
	return status
}

func (s *server) expectCalls(reads, writes int) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reads != reads || s.writes != writes {
		s.t.Fatalf("%d reads and %d writes, want %d and %d", s.reads, s.writes, reads, writes)
	}
}

// replica runs an Aggregator until stop is called or the test ends.
func (s *server) replica() (a *Aggregator, stop func()) {
	a, err := New(s, s.lookup, DefaultOptions())
	if err != nil {
		s.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { _ = a.Run(ctx) })
	stop = func() { cancel(); wg.Wait() }
	s.t.Cleanup(stop)
	return a, stop
}

func pass(a *Aggregator, p *engine.Program) {
	a.record([]engine.Result{{Rule: p.Rules[0], Status: engine.Pass}}, false)
}

func TestCountsAreExactDespiteFaults(t *testing.T) {
	simulate(t, func(t *testing.T, s *server) {
		random := rand.New(rand.NewPCG(1, 2))
		s.fault = func() (bool, bool) { return random.IntN(4) == 0, random.IntN(3) == 0 }
		p := s.put(newProgram("p", engine.Validate, "a"))
		var wg sync.WaitGroup
		for range 3 {
			a, _ := s.replica()
			wg.Go(func() {
				for range 1000 {
					pass(a, p)
					time.Sleep(300 * time.Millisecond)
				}
			})
		}
		wg.Wait()
		time.Sleep(5 * time.Minute)
		if got := s.status("p"); got.RulesAppliedCount != 3000 || got.RuleStatus[0].RulesAppliedCount != 3000 {
			t.Errorf("got %+v, want 3000 applied", got)
		}
	})
}

func TestCountsAreWrittenOncePerIntervalAndAtShutdown(t *testing.T) {
	simulate(t, func(t *testing.T, s *server) {
		p := s.put(newProgram("p", engine.Validate, "a"))
		a, stop := s.replica()
		for range 250 {
			pass(a, p)
			time.Sleep(100 * time.Millisecond)
		}
		s.expectCalls(3, 3)
		time.Sleep(time.Hour)
		s.expectCalls(4, 4)
		pass(a, p)
		stop()
		s.expectCalls(5, 5)
		if got := s.status("p").RulesAppliedCount; got != 251 {
			t.Errorf("%d applied, want 251", got)
		}
	})
}

func TestManyBusyPoliciesTakeTurns(t *testing.T) {
	simulate(t, func(t *testing.T, s *server) {
		var busy []*engine.Program
		for i := range 200 {
			busy = append(busy, s.put(newProgram(fmt.Sprint("busy", i), engine.Validate, "a")))
		}
		a, stop := s.replica()
		time.Sleep(500 * time.Millisecond) // so that no request falls on a tick
		const seconds = 200
		for range seconds {
			for _, p := range busy {
				pass(a, p)
			}
			time.Sleep(time.Second)
		}
		const burst, perSecond = 10, 5
		const writes = burst + (seconds-1)*perSecond
		s.expectCalls(writes, writes)
		for _, p := range busy {
			if lag := seconds - int(s.status(p.Key.Name).RulesAppliedCount); lag > len(busy)/perSecond {
				t.Errorf("%s lags by %d s, so it has missed a turn", p.Key.Name, lag)
			}
		}

		stop()
		for _, p := range busy {
			if got := s.status(p.Key.Name).RulesAppliedCount; got != seconds {
				t.Errorf("after stopping, %s has %d applied, want %d", p.Key.Name, got, seconds)
			}
		}
	})
}

func TestShutdownGivesUp(t *testing.T) {
	simulate(t, func(t *testing.T, s *server) {
		s.fault = func() (bool, bool) { return true, false }
		a, stop := s.replica()
		pass(a, s.put(newProgram("p", engine.Validate, "a")))
		start := time.Now()
		stop()
		if got := time.Since(start).Round(time.Second); got != DefaultOptions().Timeout {
			t.Errorf("stopping took %v", got)
		}
	})
}

func TestEditKeepsCountsAndRecreationResetsThem(t *testing.T) {
	simulate(t, func(t *testing.T, s *server) {
		first := s.put(newProgram("p", engine.Validate, "old"))
		a, _ := s.replica()
		pass(a, first)
		time.Sleep(time.Minute)

		edited := newProgram("p", engine.Validate, "new")
		edited.Generation = 2
		pass(a, s.put(edited))
		pass(a, first)
		time.Sleep(time.Minute)
		if got := s.status("p"); got.RulesAppliedCount != 3 || len(got.RuleStatus) != 1 || got.RuleStatus[0].Name != "new" {
			t.Errorf("after an edit: %+v", got)
		}

		recreated := newProgram("p", engine.Validate, "new")
		recreated.UID = "another"
		pass(a, s.put(recreated))
		pass(a, edited)
		time.Sleep(time.Minute)
		if got := s.status("p").RulesAppliedCount; got != 1 {
			t.Errorf("after recreation: %d applied, want 1", got)
		}
	})
}

func TestConditionsAreWrittenOnce(t *testing.T) {
	simulate(t, func(t *testing.T, s *server) {
		p := s.put(newProgram("p", engine.Validate, "a"))
		set := func(a *Aggregator) {
			a.SetCondition(p.Key, p.UID, ready)
			time.Sleep(50 * time.Millisecond)
		}
		a, _ := s.replica()
		set(a)
		set(a)
		s.expectCalls(1, 1)

		restarted, _ := s.replica()
		set(restarted)
		s.expectCalls(2, 1)

		restarted.RemoveCondition(p.Key, p.UID, ready.Type)
		time.Sleep(DefaultOptions().Recheck)
		s.expectCalls(3, 2)
		set(a)
		if got := s.status("p").Conditions; len(got) != 1 {
			t.Errorf("a recheck left %v", got)
		}
	})
}

func TestConditionsGoBeforeCounts(t *testing.T) {
	simulate(t, func(t *testing.T, s *server) {
		a, _ := s.replica()
		for i := range 600 {
			pass(a, s.put(newProgram(fmt.Sprint("busy", i), engine.Validate, "a")))
		}
		time.Sleep(3 * time.Second) // counts have used up their share of the budget
		for i := range 517 {
			p := s.put(newProgram(fmt.Sprint("new", i), engine.Validate, "a"))
			a.SetCondition(p.Key, p.UID, ready)
		}
		time.Sleep(time.Second)
		counted := 0
		for i := range 517 {
			if len(s.status(fmt.Sprint("new", i)).Conditions) != 1 {
				t.Fatalf("policy %d is not Ready", i)
			}
			counted += int(s.status(fmt.Sprint("busy", i)).RulesAppliedCount)
		}
		if counted == 0 || counted > 25 {
			t.Errorf("counts were written to %d policies, want what their budget allows", counted)
		}
		time.Sleep(2 * time.Minute)
		s.expectCalls(600+517, 600+517)
	})
}
