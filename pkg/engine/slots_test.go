package engine_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine"
)

// bulkyCluster has the Secret base/bulky of 1 MB, and a service that replies with 100 kB.
type bulkyCluster struct {
	*fakeCluster
	calls atomic.Int32
}

func (c *bulkyCluster) Call(context.Context, engine.Call) (engine.Reply, error) {
	c.calls.Add(1)
	return engine.Reply{StatusCode: http.StatusOK, Body: fmt.Appendf(nil, `{"a": %q}`, strings.Repeat("a", 100_000))}, nil
}

// copyingPolicies return, in each language, a policy that calls the service and then copies the
// Secret once for each of the trigger's names.
var copyingPolicies = map[string]func(method string) string{
	"classic": func(method string) string {
		return clusterPolicy(`rules: [{name: r, ` + onConfigMaps + `, generate: {foreach: [
    {list: "['a']", context: [{name: reply, apiCall: {method: ` + strings.ToUpper(method) + `, service: {url: "https://a.test"}}}],
     preconditions: {all: [{key: "{{ length(reply) }}", operator: Equals, value: 0}]}, apiVersion: v1, kind: Secret, namespace: shop, name: none, data: {}},
    {list: "split(request.object.data.names, ',')", apiVersion: v1, kind: Secret, namespace: shop, name: "{{ element }}", clone: {namespace: base, name: bulky}}]}}]`)
	},
	"CEL": func(method string) string {
		call := map[string]string{"Get": `http.Get("https://a.test")`, "Post": `http.Post("https://a.test", {})`}[method]
		return generatingPolicy("CREATE", `variables: [{name: source, expression: 'resource.Get("v1", "secrets", "base", "bulky")'}]`,
			byExpression(call+` != null`),
			byExpression(`object.data.names.split(",").all(n, generator.Apply(n, [variables.source]))`))
	},
}

// The names of a trigger decide the size of its generation.
const (
	smallGeneration = "a,b,c"
	largeGeneration = "a,b,c,d,e,f"
	hugeGeneration  = largeGeneration + ",g,h,i,j,k,l"
)

// slotBytes holds one huge generation, or two large ones.
const slotBytes = 14 << 20

// slotTest runs the tasks of copying policies that share slots.
type slotTest struct {
	t       *testing.T
	cluster *bulkyCluster
	engine  *engine.Engine
	policy  string
}

// newSlotTest gives an empty budget of lookups, so a policy's lookups go one at a time, and
// one that is held keeps all others waiting.
func newSlotTest(t *testing.T, policy string) slotTest {
	source := object(t, `{apiVersion: v1, kind: Secret, metadata: {name: bulky, namespace: base}}`)
	source.Object["data"] = map[string]any{"a": strings.Repeat("a", 1_000_000)}
	cluster := &bulkyCluster{fakeCluster: &fakeCluster{objects: []*unstructured.Unstructured{source}}}
	options := engine.Options{GenerationSlots: engine.NewGenerationSlots(slotBytes), LookupBudget: engine.NewLookupBudget(0)}
	return slotTest{t: t, cluster: cluster, engine: engine.New(cluster, options), policy: policy}
}

// runSlotTest runs a test in both languages, with a fake clock.
func runSlotTest(t *testing.T, method string, test func(*testing.T, slotTest)) {
	for language, policy := range copyingPolicies {
		t.Run(language, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newSlotTest(t, policy(method))) })
		})
	}
}

// rendering is a task whose Generate has returned, or waits.
type rendering struct {
	*engine.Task
	done chan engine.Generation
}

func (s slotTest) start(ctx context.Context, policyName, names string) rendering {
	set := compile(s.t, s.engine, strings.Replace(s.policy, "name: p}", "name: "+policyName+"}", 1))
	request := review{object: configMap("", `names: "`+names+`"`)}.decode(s.t, s.engine)
	r := rendering{s.engine.NewTask(ctx, set, set.Programs()[0].Rules[0], request), make(chan engine.Generation, 1)}
	go func() { r.done <- r.Generate() }()
	synctest.Wait()
	return r
}

func (r rendering) expectWaiting(t *testing.T) {
	t.Helper()
	synctest.Wait()
	if len(r.done) > 0 {
		t.Fatal("the generation did not wait")
	}
}

func (r rendering) expectObjects(t *testing.T, want int) {
	t.Helper()
	synctest.Wait()
	if len(r.done) == 0 {
		t.Fatal("the generation waits")
	}
	if g := <-r.done; g.Err != nil || len(g.Objects) != want {
		t.Fatalf("got %d objects and error %v, want %d objects", len(g.Objects), g.Err, want)
	}
}

func TestOnlyLargeGenerationsWaitForASlot(t *testing.T) {
	runSlotTest(t, "Get", func(t *testing.T, s slotTest) {
		first := s.start(t.Context(), "p", largeGeneration)
		first.expectObjects(t, 6)
		if calls := s.cluster.calls.Load(); calls != 1 {
			t.Errorf("with a free slot, the rule was rendered %d times", calls)
		}
		samePolicy := s.start(t.Context(), "p", largeGeneration)
		samePolicy.expectWaiting(t)
		second := s.start(t.Context(), "q", largeGeneration)
		second.expectObjects(t, 6)
		third := s.start(t.Context(), "r", largeGeneration)
		third.expectWaiting(t)
		s.start(t.Context(), "p", smallGeneration).expectObjects(t, 3)

		second.Release()
		third.expectObjects(t, 6)
		samePolicy.expectWaiting(t)
		first.Release()
		samePolicy.expectObjects(t, 6)
	})
}

func TestLargeGenerationsShareTheMemoryOfTheSlots(t *testing.T) {
	runSlotTest(t, "Get", func(t *testing.T, s slotTest) {
		first := s.start(t.Context(), "p", largeGeneration)
		first.expectObjects(t, 6)
		beside := s.start(t.Context(), "q", hugeGeneration)
		if g := <-beside.done; !errors.Is(g.Err, engine.ErrNoSlot) || len(g.Objects) > 0 {
			t.Errorf("beside another generation, got %d objects and error %v", len(g.Objects), g.Err)
		}
		first.Release()

		// The generation that failed holds no memory, although it is not released.
		alone := s.start(t.Context(), "p", hugeGeneration)
		alone.expectObjects(t, 12)
		alone.Release()

		g := <-s.start(t.Context(), "p", hugeGeneration+",m,n,o").done
		if errors.Is(g.Err, engine.ErrNoSlot) || !strings.Contains(fmt.Sprint(g.Err), "over 14 MiB of memory") || len(g.Objects) > 0 {
			t.Errorf("past all of the memory, got %d objects and error %v", len(g.Objects), g.Err)
		}
	})
}

func TestAWaitForASlotHoldsNoLookupAndRepeatsNoPOST(t *testing.T) {
	// A rendering that can be repeated is dropped while it waits, and so calls twice.
	for method, wantCalls := range map[string]int32{"Get": 2, "Post": 1} {
		t.Run(method, func(t *testing.T) {
			runSlotTest(t, method, func(t *testing.T, s slotTest) {
				first := s.start(t.Context(), "p", largeGeneration)
				first.expectObjects(t, 6)
				waiting := s.start(t.Context(), "p", largeGeneration)
				waiting.expectWaiting(t)
				s.start(t.Context(), "p", smallGeneration).expectObjects(t, 3)
				first.Release()
				waiting.expectObjects(t, 6)
				const otherTasks = 2
				if calls := s.cluster.calls.Load() - otherTasks; calls != wantCalls {
					t.Errorf("the task that waited made %d calls, want %d", calls, wantCalls)
				}
			})
		})
	}
}

func TestARenderingThatIsDroppedSendsNoPOST(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSlotTest(t, generatingPolicy("CREATE", `variables: [{name: source, expression: 'resource.Get("v1", "secrets", "base", "bulky")'}]`,
			byExpression(`object.data.names.split(",").all(n, generator.Apply(n, [variables.source])) && http.Post("https://a.test", {}) != null`)))
		first := s.start(t.Context(), "p", largeGeneration)
		first.expectObjects(t, 6)
		waiting := s.start(t.Context(), "p", largeGeneration)
		waiting.expectWaiting(t)
		first.Release()
		waiting.expectObjects(t, 6)
		if calls := s.cluster.calls.Load(); calls != 2 {
			t.Errorf("two triggers made %d calls", calls)
		}
	})
}

func TestAWaitForASlotLeavesHalfOfTheTime(t *testing.T) {
	for _, method := range []string{"Get", "Post"} {
		t.Run(method, func(t *testing.T) {
			runSlotTest(t, method, func(t *testing.T, s slotTest) {
				s.start(t.Context(), "p", largeGeneration).expectObjects(t, 6)
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
				defer cancel()
				start := time.Now()
				g := <-s.start(ctx, "p", largeGeneration).done
				if waited := time.Since(start); !errors.Is(g.Err, engine.ErrNoSlot) || len(g.Objects) > 0 || waited != time.Minute {
					t.Errorf("got %d objects and error %v after %s", len(g.Objects), g.Err, waited)
				}
			})
		})
	}
}
