package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/pkg/engine"
)

var stored = []string{
	`{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: base, uid: s1, resourceVersion: "7", labels: {share: "yes"}}, data: {a: b}}`,
	`{apiVersion: v1, kind: Secret, metadata: {name: own, namespace: base}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: till, namespace: shop}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: tax, namespace: bank}, data: {by: cart}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: shop}}`,
}

func newTask(t *testing.T, policy string) *engine.Task {
	e := newEngine(t, stored...)
	set := compile(t, e, policy)
	return e.NewTask(t.Context(), set, set.Programs()[0].Rules[0], review{object: configMap("", `names: "a,,b", there: bank`)}.decode(t, e))
}

func TestGenerate(t *testing.T) {
	const pullCopy = `{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: shop, labels: {share: "yes"}}, data: {a: b}}`
	for name, c := range map[string]struct {
		generate, wantErr string
		want              []string
		missing           bool
	}{
		"the rule's identity wins over the body's": {
			generate: `apiVersion: v1, kind: Secret, namespace: "{{ request.namespace }}", name: "{{ request.name }}", data: {metadata: {name: x}, type: Opaque}`,
			want:     []string{`{apiVersion: v1, kind: Secret, metadata: {name: cart, namespace: shop}, type: Opaque}`},
		},
		"no body gives a bare object": {
			generate: `apiVersion: v1, kind: Secret, namespace: shop, name: bare`,
			want:     []string{`{apiVersion: v1, kind: Secret, metadata: {name: bare, namespace: shop}}`},
		},
		"a label is always text": {
			generate: `apiVersion: v1, kind: Secret, namespace: shop, name: x, data: {metadata: {labels: {size: "{{ length(request.name) }}"}}}`,
			want:     []string{`{apiVersion: v1, kind: Secret, metadata: {name: x, namespace: shop, labels: {size: "4"}}}`},
		},
		"a clone drops what belongs to its source": {
			generate: `apiVersion: v1, kind: Secret, namespace: shop, name: pull, clone: {namespace: base, name: pull}`,
			want:     []string{pullCopy},
		},
		"a missing source is reported": {
			generate: `apiVersion: v1, kind: Secret, namespace: shop, name: pull, clone: {namespace: base, name: gone}`,
			missing:  true,
		},
		"a list copies what is selected": {
			generate: `namespace: shop, cloneList: {namespace: base, kinds: [v1/Secret], selector: {matchLabels: {share: "yes"}}}`,
			want:     []string{pullCopy},
		},
		"a failing element does not stop the others": {
			generate: `foreach: [{list: "split(request.object.data.names, ',')", apiVersion: v1, kind: Secret, namespace: shop, name: "{{ element }}", data: {}}]`,
			want: []string{
				`{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: shop}}`,
				`{apiVersion: v1, kind: Secret, metadata: {name: b, namespace: shop}}`,
			},
			wantErr: "foreach[0], element 1: the name of the Secret is empty",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newTask(t, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, generate: {`+c.generate+`}}]`)).Generate()
			if got := strings.TrimPrefix(fmt.Sprint(g.Err), "<nil>"); got != c.wantErr || len(g.Objects) != len(c.want) {
				t.Fatalf("got %d objects and error %q", len(g.Objects), got)
			}
			for i, want := range c.want {
				if diff := cmp.Diff(object(t, want), g.Objects[i].Object); diff != "" {
					t.Error(diff)
				}
			}
			if missing := len(g.Sources) > 0 && g.Sources[0].Missing; missing != c.missing {
				t.Errorf("sources are %+v", g.Sources)
			}
		})
	}
}

func TestPatchTargets(t *testing.T) {
	rules := `rules: [{name: r, ` + onConfigMaps + `, ` + stampTargets + `}]`
	for policy, want := range map[string]string{
		clusterPolicy(rules): "pass: mutated ConfigMap/till in namespace shop\nskip: no patches applied",
		shopPolicy(rules):    "pass: mutated ConfigMap/till in namespace shop",
	} {
		task := newTask(t, policy)
		targets, err := task.Targets()
		if err != nil {
			t.Fatal(err)
		}
		var results []engine.Result
		for _, target := range targets {
			patched, result := task.Patch(target)
			results = append(results, result)
			if result.Status == engine.Pass && !cmp.Equal(patched.Object["data"], map[string]any{"by": "cart"}) {
				t.Errorf("patched to %v", patched)
			}
		}
		if got := describe(results); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAFilterOfTheTriggerCountsInTheTargetOnlyIfThatHasTheSameItems(t *testing.T) {
	const policy = `rules: [{name: r, ` + onConfigMaps + `, mutate: {targets: [{apiVersion: v1, kind: ConfigMap, namespace: shop, name: mirror}],
		foreach: [{list: "request.object.ports[?name == 'http']", patchesJson6902: '[{op: replace, path: "/ports/{{ elementIndex }}/port", value: "{{ element.port }}"}]'}]}}]`
	for ports, want := range map[string]string{
		"[{name: metrics, port: a}, {name: http, port: b}]": "[map[name:metrics port:a] map[name:http port:new]]",
		"[{name: http, port: a}, {name: other, port: b}]":   "[map[name:http port:new] map[name:other port:b]]",
		"[{name: http, port: a}]":                           "[map[name:http port:new]]",
	} {
		e := newEngine(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: mirror, namespace: shop}, ports: `+ports+`}`)
		set := compile(t, e, clusterPolicy(policy))
		trigger := review{object: `{apiVersion: v1, kind: ConfigMap, metadata: {name: cart, namespace: shop}, ports: [{name: metrics}, {name: http, port: new}]}`}
		task := e.NewTask(t.Context(), set, set.Programs()[0].Rules[0], trigger.decode(t, e))
		targets, err := task.Targets()
		if err != nil || len(targets) != 1 {
			t.Fatalf("got %v and %v", targets, err)
		}
		patched, result := task.Patch(targets[0])
		if result.Status != engine.Pass || fmt.Sprint(patched.Object["ports"]) != want {
			t.Errorf("%s: got %v and %+v, want %s", ports, patched, result, want)
		}
	}
}

func TestPolicyCannotGenerateAClusterWideKind(t *testing.T) {
	g := newTask(t, shopPolicy(`rules: [{name: r, `+onConfigMaps+`, generate: {apiVersion: v1, kind: ConfigMap, namespace: shop, name: x, data: {kind: Namespace}}}]`)).Generate()
	if want := "a policy in namespace shop cannot reach the cluster-wide kind Namespace"; len(g.Objects) > 0 || fmt.Sprint(g.Err) != want {
		t.Errorf("got %+v", g)
	}
}
