package engine_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/pkg/engine"
)

// streamingCluster takes half a second for each read. Every object and reply is a ConfigMap that
// is too large for a rule's allowance, and a list has two pages of one each. The names
// "failing", "panicking" and "hanging" do what they say, once the object has been read.
type streamingCluster struct {
	*fakeCluster
	reads, pages atomic.Int32
}

var largeObject = `"metadata": {"name": "a"}, "data": {"a": "` + strings.Repeat("x", 100_000) + `"}`

func (c *streamingCluster) wait() {
	c.reads.Add(1)
	time.Sleep(time.Second / 2)
}

func (c *streamingCluster) StreamObject(ctx context.Context, ref engine.Ref, read func(io.Reader) error) error {
	c.wait()
	err := read(strings.NewReader(`{"apiVersion": "v1", "kind": "ConfigMap", ` + largeObject + `}`))
	switch ref.Name {
	case "failing":
		return errors.New("no route")
	case "panicking":
		panic("a bug")
	case "hanging":
		<-ctx.Done()
		return ctx.Err()
	}
	return err
}

func (c *streamingCluster) StreamList(_ context.Context, ref engine.Ref, _ labels.Selector, _ engine.PageSize, read func(io.Reader) (engine.Page, error)) error {
	c.wait()
	for _, next := range []string{"more", ""} {
		c.pages.Add(1)
		page, err := read(strings.NewReader(fmt.Sprintf(`{"apiVersion": "v1", "kind": "%sList", "metadata": {"continue": %q}, "items": [{%s}]}`, ref.Kind, next, largeObject)))
		if err != nil {
			return err
		}
		if page != (engine.Page{Items: 1, Continue: next}) {
			return fmt.Errorf("the page was read as %+v", page)
		}
	}
	return nil
}

func (c *streamingCluster) Call(context.Context, engine.Call) (engine.Reply, error) {
	c.wait()
	return engine.Reply{StatusCode: http.StatusOK, Body: []byte(`{` + largeObject + `}`)}, nil
}

// newStreamingEngine returns an engine with a budget that holds no reply.
func newStreamingEngine(t *testing.T, options engine.Options) (*engine.Engine, *streamingCluster) {
	cluster := &streamingCluster{fakeCluster: newCluster(t)}
	options.Streamer, options.LookupBudget = cluster, engine.NewLookupBudget(1)
	return engine.New(cluster, options), cluster
}

// judgeWithin returns a function that validates a Pod, and describes the results.
func judgeWithin(t *testing.T, e *engine.Engine, timeout time.Duration, policy string) func() string {
	set, request := compile(t, e, policy), review{object: pod("nginx")}.decode(t, e)
	return func() string {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		response, err := e.Validate(ctx, set, request)
		if err != nil {
			return err.Error()
		}
		return describe(response.Results)
	}
}

// loading returns a rule that passes if its context entry gives the large object.
func loading(source string) string {
	return `rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, context: [{name: loaded, ` + source + `}],
		validate: {deny: {conditions: {any: [{key: "{{ loaded.metadata.name }}", operator: NotEquals, value: a}]}}}}]`
}

func getting(name string) string {
	return vpol(asserting(`resource.Get('v1', 'configmaps', 'shop', '` + name + `').metadata.name == 'a'`))
}

func TestABurstOfLookupsPassesThroughASmallBudget(t *testing.T) {
	const burst = 10
	for name, test := range map[string]struct {
		policy string
		// maxReads is the most that the burst may make. If it is 0, none may be shared.
		maxReads int32
	}{
		"resource.Get":  {getting("a"), 2},
		"resource.List": {vpol(asserting(`resource.List('v1', 'pods', '').items.map(p, p.apiVersion + p.kind) == ['v1Pod', 'v1Pod']`)), 2},
		"two lists":     {vpol(asserting(`resource.List('v1', 'pods', '') != resource.List('v1', 'configmaps', '')`)), burst},
		"configMap":     {shopPolicy(loading(`configMap: {name: a, namespace: shop}`)), 2},
		"apiCall":       {clusterPolicy(loading(`apiCall: {urlPath: /api/v1/pods}`)), 2},
		"a proxy":       {clusterPolicy(loading(`apiCall: {urlPath: /api/v1/nodes/a/proxy}`)), 0},
		"a POST":        {vpol(asserting(`resource.Post('v1', 'pods', 'shop', {}).metadata.name == 'a'`)), 0},
		"a service":     {vpol(asserting(`http.Get('https://a.test').metadata.name == 'a'`)), 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e, cluster := newStreamingEngine(t, engine.Options{})
				judge := judgeWithin(t, e, time.Minute, test.policy)
				var reviews sync.WaitGroup
				for range burst {
					reviews.Go(func() {
						if got := judge(); !strings.HasPrefix(got, "pass") {
							t.Error(got)
						}
					})
				}
				reviews.Wait()
				if reads := cluster.reads.Load(); reads > cmp.Or(test.maxReads, burst) || test.maxReads == 0 && reads < burst {
					t.Errorf("%d reviews made %d reads", burst, reads)
				}
			})
		})
	}
}

func TestARuleGivesItsMemoryBackHoweverItEnds(t *testing.T) {
	for name, want := range map[string]string{"a": "pass", "failing": "no route", "panicking": "a bug", "hanging": "deadline exceeded"} {
		synctest.Test(t, func(t *testing.T) {
			e, _ := newStreamingEngine(t, engine.Options{})
			first := judgeWithin(t, e, time.Minute, getting(name))()
			next := judgeWithin(t, e, time.Minute, getting("a"))()
			if !strings.Contains(first, want) || !strings.HasPrefix(next, "pass") {
				t.Errorf("%s: got %q, and then %q", name, first, next)
			}
		})
	}
}

func TestAHangingRuleHoldsUpOnlyItsOwnPolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _ := newStreamingEngine(t, engine.Options{})
		own := judgeWithin(t, e, time.Minute, clusterPolicy(loading(`apiCall: {urlPath: /api/v1/pods, default: {metadata: {name: a}}}`)))
		other := judgeWithin(t, e, time.Minute, shopPolicy(loading(`configMap: {name: a, namespace: shop}`)))
		hanging := judgeWithin(t, e, time.Hour, clusterPolicy(loading(`configMap: {name: hanging, namespace: shop}`)))
		var reviews sync.WaitGroup
		defer reviews.Wait()
		reviews.Go(func() { hanging() })
		time.Sleep(time.Second)
		if got := own(); !strings.HasPrefix(got, "error") || !strings.Contains(got, "gave up waiting for memory") {
			t.Errorf("the same policy got %q", got)
		}
		if got := other(); !strings.HasPrefix(got, "pass") {
			t.Errorf("another policy got %q", got)
		}
	})
}

func TestHangingTenantsHoldUpNoClusterWidePolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _ := newStreamingEngine(t, engine.Options{})
		var reviews sync.WaitGroup
		defer reviews.Wait()
		for _, namespace := range []string{"shop", "bank"} {
			inNamespace := strings.NewReplacer("shop", namespace)
			set := compile(t, e, inNamespace.Replace(shopPolicy(loading(`configMap: {name: hanging, namespace: shop}`))))
			request := review{object: inNamespace.Replace(pod("nginx"))}.decode(t, e)
			reviews.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				response, err := e.Validate(ctx, set, request)
				if got := describe(response.Results); err != nil || !strings.Contains(got, "deadline exceeded") {
					t.Errorf("the tenant %s got %q, %v", namespace, got, err)
				}
			})
		}
		time.Sleep(time.Second)
		if got := judgeWithin(t, e, time.Minute, getting("a"))(); !strings.HasPrefix(got, "pass") {
			t.Errorf("the cluster-wide policy got %q", got)
		}
	})
}

func TestStreamedLookupsAreConfinedAndLimited(t *testing.T) {
	for policy, want := range map[string]string{
		shopVpol(asserting(`resource.Get('v1', 'namespaces', 'bank') != null`)):      "cannot reach the cluster-wide kind",
		shopVpol(asserting(`resource.List('v1', 'namespaces') != null`)):             "cannot reach the cluster-wide kind",
		shopPolicy(loading(`configMap: {name: a, namespace: "{{ request.name }}"}`)): `cannot reach ConfigMap in namespace "cart"`,
		vpol(asserting(`resource.List('v1', 'pods', '') != null || true`)):           "loads more than the limit of 150000 bytes",
	} {
		synctest.Test(t, func(t *testing.T) {
			e, _ := newStreamingEngine(t, engine.Options{MaxRuleBytes: 150_000})
			if got := judgeWithin(t, e, time.Minute, policy)(); !strings.Contains(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

// The budget holds no page, so the policy's own review passes only if the page has been given back.
func TestTargetsArePatchedPageByPage(t *testing.T) {
	for language, policy := range map[string]string{
		"classic": clusterPolicy(`rules: [{name: r, match: {any: [{resources: {kinds: [ConfigMap]}}]},
			mutate: {targets: [{apiVersion: v1, kind: Secret, name: "*"}], patchStrategicMerge: {metadata: {labels: {a: b}}}}}]`),
		"CEL": mutatingPolicy("configmaps", `evaluation: {mutateExisting: {enabled: true}},
			targetMatchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets]}]},`,
			`{patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{op: "add", path: "/metadata/labels", value: {"a": "b"}}]'}}`),
	} {
		synctest.Test(t, func(t *testing.T) {
			e, cluster := newStreamingEngine(t, engine.Options{MaxRuleBytes: 150_000}) // less than both pages
			set := compile(t, e, policy)
			samePolicy := judgeWithin(t, e, time.Minute, map[string]string{
				"classic": clusterPolicy(loading(`configMap: {name: a, namespace: shop}`)), "CEL": getting("a"),
			}[language])
			task := e.NewTask(t.Context(), set, set.Programs()[0].Rules[0], review{object: configMap("", "")}.decode(t, e))
			var pagesRead []int32
			err := task.EachTarget(func(target engine.Target) {
				pagesRead = append(pagesRead, cluster.pages.Load())
				if got := samePolicy(); !strings.HasPrefix(got, "pass") {
					t.Errorf("%s: a review during the write got %q", language, got)
				}
				if patched, result := task.Patch(target); result.Status != engine.Pass || len(patched.GetLabels()) != 1 {
					t.Errorf("%s: got %s", language, describe([]engine.Result{result}))
				}
			})
			if err != nil || len(pagesRead) == 0 || pagesRead[0] != 1 || cluster.pages.Load() != 2 {
				t.Errorf("%s: targets came after %v of %d pages, with %v", language, pagesRead, cluster.pages.Load(), err)
			}
		})
	}
}
