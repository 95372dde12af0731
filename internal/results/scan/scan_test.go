package scan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/filter"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

func decode(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

// served is a cluster that only knows its kinds.
type served struct{ Cluster }

func (served) Resolve(_ context.Context, selector engine.KindSelector) ([]cluster.Resource, error) {
	var all []cluster.Resource
	for _, name := range []string{"ConfigMap.v1.", "Event.v1.", "Node.v1.", "Widget.v2.example.com", "Widget.v1.example.com", "PolicyReport.v1alpha2.wgpolicyk8s.io"} {
		kind, _ := schema.ParseKindArg(name)
		all = append(all, cluster.Resource{APIResource: engine.APIResource{Kind: *kind, Namespaced: true}})
	}
	return cluster.NewCatalog(all).Resolve(selector), nil
}

func TestWhichKindsAreScanned(t *testing.T) {
	const deny = `validate: {deny: {}}`
	rule := func(resources, body string) string {
		return fmt.Sprintf(`{name: r, match: {any: [{resources: {%s}}]}, %s}`, resources, body)
	}
	stamp := `{name: stamp, match: {any: [{resources: {kinds: [ConfigMap]}}]},
		mutate: {targets: [{apiVersion: v1, kind: ConfigMap}], patchStrategicMerge: {data: {a: b}}}}`
	for name, test := range map[string]struct {
		background bool
		rules      string
		want       []string
	}{
		"a validate rule":         {true, rule("kinds: [ConfigMap]", deny), []string{"ConfigMap/v1"}},
		"background off":          {false, rule("kinds: [ConfigMap]", deny), nil},
		"the preferred version":   {true, rule("kinds: [Widget]", deny), []string{"Widget/v2"}},
		"the rule's version":      {true, rule("kinds: [example.com/v1/Widget]", deny), []string{"Widget/v1"}},
		"only other operations":   {true, rule("kinds: [ConfigMap], operations: [UPDATE]", deny), nil},
		"a filtered kind":         {true, rule("kinds: [Node]", deny), nil},
		"what scans write":        {true, rule("kinds: [Event, PolicyReport]", deny), nil},
		"a rule of another type":  {true, stamp, nil},
		"a rule that reads users": {true, stamp + "," + rule("kinds: [ConfigMap]", `validate: {pattern: {data: {by: "{{request.userInfo.username}}"}}}`), nil},
	} {
		t.Run(name, func(t *testing.T) {
			program, err := engine.New(nil, engine.Options{}).Compile(decode(t, fmt.Sprintf(
				`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {background: %t, rules: [%s]}}`, test.background, test.rules)))
			if err != nil {
				t.Fatal(err)
			}
			exempt, err := filter.New(nil, "sluice", filter.Options{Resources: "[Node,*,*] [ConfigMap,ci,*]"})
			if err != nil {
				t.Fatal(err)
			}
			targets, err := (&Scanner{deps: Dependencies{Cluster: served{}, Filter: exempt}}).findTargets(t.Context(), engine.NewSet(program))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for resource := range targets {
				got = append(got, resource.Kind.Kind+"/"+resource.Kind.Version)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestCELPoliciesThatReadTheRequesterAreNotScanned(t *testing.T) {
	const constraints = `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}`
	for _, kind := range []string{"ValidatingPolicy", "MutatingPolicy"} {
		for condition, want := range map[string]bool{
			"request.namespace == 'shop'":             true,
			"request.userInfo.username != 'admin'":    false,
			"request.?userInfo.?groups.hasValue()":    false,
			"dyn(request).userInfo.username != 'bob'": false,
		} {
			program, err := engine.New(nil, engine.Options{}).Compile(decode(t, fmt.Sprintf(
				`{apiVersion: policies.kyverno.io/v1, kind: %s, metadata: {name: p}, spec: {%s, matchConditions: [{name: c, expression: %q}]}}`, kind, constraints, condition)))
			if err != nil {
				t.Fatal(err)
			}
			if got := program.Rules[0].IsScanned(); got != want {
				t.Errorf("a %s with %s: scanned is %t, want %t", kind, condition, got, want)
			}
		}
	}
}

func TestAnObjectThatConditionsLeaveOutHasNoResult(t *testing.T) {
	e := engine.New(offline.NewCluster(), engine.Options{})
	program, err := e.Compile(decode(t, `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: p}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
		matchConditions: [{name: c, expression: "object.metadata.name == 'chosen'"}], validations: [{expression: "false"}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	k := &kindScanner{scanner: &Scanner{deps: Dependencies{Engine: e}, options: Options{Filtered: true, Timeout: time.Minute}}}
	scanned := &target{set: engine.NewSet(program), rules: sets.New(program.Rules...)}
	for name, want := range map[string]int{"chosen": 1, "other": 0} {
		results, err := k.evaluate(t.Context(), scanned, decode(t, `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: `+name+`}}`))
		if err != nil || len(results) != want {
			t.Errorf("%s has %d results and the error %v, want %d", name, len(results), err, want)
		}
	}
}

func TestAChangeIsScannedWhereItCounts(t *testing.T) {
	wide := &engine.Rule{Program: &engine.Program{}}
	tenant := &engine.Rule{Program: &engine.Program{Key: engine.Key{Namespace: "shop"}}}
	of := func(set *engine.Set, rules ...*engine.Rule) *target {
		return &target{set: set, rules: sets.New(rules...), namespaces: sets.New(rules[0].Program.Key.Namespace)}
	}
	plain := engine.NewSet()
	for name, test := range map[string]struct {
		before, after *target
		want          []string
	}{
		"nothing":          {of(plain, wide), of(plain, wide), nil},
		"a tenant's rule":  {of(plain, wide), of(plain, wide, tenant), []string{"shop"}},
		"a cluster's rule": {of(plain, tenant), of(plain, wide, tenant), []string{""}},
		"an exception":     {of(plain, tenant), of(plain.WithExceptions(&engine.Exception{}), tenant), []string{"shop"}},
	} {
		if got := test.after.changedSince(test.before); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhichChangesCount(t *testing.T) {
	const pod = `{metadata: {labels: {a: b}}, spec: {hostPID: false}}`
	for text, want := range map[string]bool{
		`{metadata: {labels: {a: b}, finalizers: [f]}, spec: {hostPID: false, nodeName: one}, status: {phase: Running}}`: false,
		`{metadata: {labels: {a: c}}, spec: {hostPID: false}}`:                                                           true,
		`{metadata: {annotations: {a: b}}, spec: {hostPID: false}}`:                                                      true,
		`{metadata: {labels: {a: b}}, spec: {hostPID: true}}`:                                                            true,
	} {
		object := decode(t, text)
		if got := contentDigest(object) != contentDigest(decode(t, pod)); got != want {
			t.Errorf("%s: counts is %t, want %t", text, got, want)
		}
		if diff := cmp.Diff(decode(t, text), object); diff != "" {
			t.Errorf("the object was changed:\n%s", diff)
		}
	}
}

func TestOlderStateNeverReplacesNewer(t *testing.T) {
	last := objectState{version: "20", scanNumber: 1, content: 1}
	for name, test := range map[string]struct {
		next    objectState
		from    source
		skipped bool
	}{
		"an edit":                      {objectState{"21", 1, 2}, watched, false},
		"a write of status":            {objectState{"21", 1, 1}, watched, true},
		"a watch behind the list":      {objectState{"9", 1, 2}, watched, true},
		"a page behind the watch":      {objectState{"9", 1, 2}, listed, true},
		"the same, in a later scan":    {objectState{"20", 2, 1}, listed, false},
		"a scan after etcd's rollback": {objectState{"9", 2, 2}, listed, false},
	} {
		if got := last.covers(test.next, test.from); got != test.skipped {
			t.Errorf("%s: skipped is %t, want %t", name, got, test.skipped)
		}
	}
}

func TestScansRestOnlyWhileReviewsArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Scanner{options: Options{Share: 0.25}}
		pace := s.newPacer()
		for i, step := range []struct {
			work, rest time.Duration
			reviewed   bool
		}{{timeSlice, 0, false}, {timeSlice / 2, 0, true}, {timeSlice / 2, 3 * timeSlice, false}, {timeSlice, 0, false}, {time.Minute, 3 * longestSlice, true}} {
			if step.reviewed {
				s.Observe(t.Context(), nil, engine.Response{})
			}
			time.Sleep(step.work)
			start := time.Now()
			if pace.yield(t.Context()); time.Since(start) != step.rest {
				t.Errorf("step %d: rested %s, want %s", i, time.Since(start), step.rest)
			}
		}
	})
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, arg := range []string{"--scan-interval=0", "--scan-delay=0", "--scan-page-size=0", "--scan-workers=0", "--scan-share=0", "--scan-share=1.5", "--scan-share=NaN"} {
		var options Options
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		options.AddFlags(flags)
		if err := flags.Parse([]string{arg}); err != nil {
			t.Fatal(err)
		}
		name, _, _ := strings.Cut(arg, "=")
		if _, err := New(Dependencies{}, options); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", arg, err)
		}
	}
}
