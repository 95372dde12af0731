package engine_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine"
)

const (
	generateEcho = `apiVersion: v1, kind: Secret, namespace: shop, name: echo, data: {stringData: {a: b}}`
	stampTargets = `mutate: {targets: [{apiVersion: v1, kind: ConfigMap, name: "t*"}], patchStrategicMerge: {data: {by: "{{ request.object.metadata.name }}"}}}`
)

func TestTriggered(t *testing.T) {
	in, out := configMap(`labels: {go: "yes"}`, ""), configMap("", "")
	terminating := configMap(`labels: {go: "yes"}, deletionTimestamp: "2026-01-01T00:00:00Z"`, "")
	const (
		labelled = `match: {any: [{resources: {kinds: [ConfigMap], selector: {matchLabels: {go: "yes"}}}}]}, `
		deletion = `match: {any: [{resources: {kinds: [ConfigMap], operations: [DELETE]}}]}, `
		once     = `generate: {` + generateEcho + `}`
		synced   = `generate: {synchronize: true, ` + generateEcho + `}`
		never    = `preconditions: {all: [{key: a, operator: Equals, value: b}]}, `
	)
	for name, c := range map[string]struct {
		rule   string
		review review
		want   string
	}{
		"a creation fires":                     {labelled + once, review{object: in}, "fire"},
		"unless it does not match":             {labelled + once, review{object: out}, ""},
		"or preconditions fail":                {labelled + never + once, review{object: in}, ""},
		"or it is Sluice's own":                {labelled + once, review{object: in, user: self}, ""},
		"which a rule may ask for":             {labelled + `skipBackgroundRequests: false, ` + once, review{object: in, user: self}, "fire"},
		"leaving a synchronized rule retracts": {labelled + synced, review{object: out, old: in}, "retract"},
		"leaving another does not":             {labelled + once, review{object: out, old: in}, ""},
		"staying outside does not":             {labelled + synced, review{object: out, old: out}, ""},
		"a deletion retracts":                  {labelled + never + synced, review{old: in}, "retract"},
		"a listed deletion fires":              {deletion + synced, review{old: in}, "fire"},
		"an update patches targets":            {labelled + stampTargets, review{object: in, old: in}, "fire"},
		"unless the object is terminating":     {labelled + stampTargets, review{object: terminating, old: terminating}, ""},
		"a deletion patches none":              {labelled + stampTargets, review{old: in}, ""},
		"unless it is listed":                  {deletion + stampTargets, review{old: in}, "fire"},
		"a variable that has no value neither fires nor blocks": {
			deletion + `context: [{name: v, variable: {jmesPath: request.object.data.no}}], preconditions: {all: [{key: "{{ v }}", operator: Equals, value: b}]}, ` + once,
			review{old: in}, "",
		},
		"a change of image retracts": {
			`match: {resources: {kinds: [Pod]}}, preconditions: {all: [{key: "{{ images.containers.app.tag }}", operator: Equals, value: old}]}, ` + synced,
			review{object: pod("app:new"), old: pod("app:old")}, "retract",
		},
		"a failed lookup is left to a retry": {
			`match: {any: [{resources: {kinds: [ConfigMap], namespaceSelector: {matchLabels: {a: b}}}}]}, ` + once,
			review{object: strings.Replace(in, "shop", "broken", 1)}, "fire",
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			work, results, err := e.Triggered(t.Context(), compile(t, e, clusterPolicy(`rules: [{name: r, `+c.rule+`}]`)), c.review.decode(t, e))
			got := ""
			for _, w := range work {
				got += strings.Repeat("fire", len(w.Rules)) + strings.Repeat("retract", len(w.Retract))
			}
			for _, result := range results {
				if result.Blocks {
					got += "block"
				}
			}
			if err != nil || got != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestRetainKeepsOnlyWhatRulesRead(t *testing.T) {
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop, labels: {team: red}}, data: {user: USER, password: PASSWORD}}`
	e := newEngine(t)
	set := compile(t, e, clusterPolicy(`background: false, rules: [{name: r, match: {any: [{resources: {kinds: [Secret], operations: [CREATE, DELETE]}}]},
		generate: {apiVersion: v1, kind: ConfigMap, namespace: shop, name: note, data: {data: {
			note: "{{ request.object.data.user }} {{ request.object.metadata.labels.team }} {{ request.userInfo.username }} {{ request.object.data.no || 'none' }}"}}}}]`))
	rule := set.Programs()[0].Rules[0]

	for name, c := range map[string]struct {
		review       review
		stored       string
		wantInSecret string
	}{
		"a stored object is fetched again": {review{object: secret}, secret, ""},
		"a deleted one is kept in part":    {review{old: secret}, "", `{"oldObject":{"data":{"user":"USER"}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			retained := c.review.decode(t, e).Retain([]*engine.Rule{rule})
			if fields := string(retained.Fields); strings.Contains(fields, "USER") || strings.Contains(fields, "PASSWORD") || strings.Contains(fields, "dev") {
				t.Errorf("too much is retained: %s", fields)
			}
			if string(retained.Secret) != c.wantInSecret {
				t.Errorf("the secret part is %s, want %s", retained.Secret, c.wantInSecret)
			}
			request, err := engine.Replay(retained, object(t, c.stored))
			if err != nil {
				t.Fatal(err)
			}
			g := e.NewTask(t.Context(), set, rule, request).Generate()
			if g.Err != nil || len(g.Objects) != 1 {
				t.Fatalf("got %+v", g)
			}
			if diff := cmp.Diff(map[string]any{"note": "USER red bob none"}, g.Objects[0].Object.Object["data"]); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestApplyOneStillRetractsLaterRules(t *testing.T) {
	rule := func(name, size string) string {
		return `{name: ` + name + `, match: {resources: {kinds: [ConfigMap], selector: {matchLabels: {size: "` + size + `"}}}}, generate: {synchronize: true, ` + generateEcho + `}}`
	}
	e := newEngine(t)
	set := compile(t, e, clusterPolicy(`applyRules: One, rules: [`+rule("big", "big")+`, `+rule("small", "small")+`, `+rule("any", "*")+`]`))
	work, _, err := e.Triggered(t.Context(), set, review{object: configMap("labels: {size: big}", ""), old: configMap("labels: {size: small}", "")}.decode(t, e))
	if err != nil || len(work) != 1 || len(work[0].Rules) != 1 || len(work[0].Retract) != 1 || work[0].Retract[0].Name != "small" {
		t.Errorf("got %+v, %v", work, err)
	}
}

func TestReplayedDeletionStillApplies(t *testing.T) {
	e := newEngine(t)
	set := compile(t, e, clusterPolicy(`rules: [{name: r, generate: {`+generateEcho+`},
		match: {any: [{resources: {kinds: [Secret], operations: [DELETE], selector: {matchLabels: {a: b}}, annotations: {c: d}}}]},
		preconditions: [{key: "{{ request.object.metadata.managedFields[0].manager }}", operator: Equals, value: helm}]}]`))
	rules := set.Programs()[0].Rules
	retained := review{old: `{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop,
		labels: {a: b}, annotations: {c: d, copy: PASSWORD}, managedFields: [{manager: helm}]}}`}.decode(t, e).Retain(rules)
	if strings.Contains(string(retained.Fields), "PASSWORD") {
		t.Errorf("too much is retained: %s", retained.Fields)
	}
	request, err := engine.Replay(retained, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := e.NewTask(t.Context(), set, rules[0], request).Applies(); got != engine.Applicable {
		t.Errorf("got %v, %v from %s", got, err, retained.Fields)
	}
}

func TestARequestThatNoServerSentIsReplayed(t *testing.T) {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("apps/v1")
	object.SetKind("Deployment")
	object.SetNamespace("shop")
	object.SetName("cart")
	request, err := engine.NewRequest(engine.Input{Operation: "CREATE", Object: object})
	if err != nil {
		t.Fatal(err)
	}
	replayed, err := engine.Replay(request.Retain(nil), object)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := replayed.Attributes(), request.Attributes(); got.Kind != want.Kind || got.Name != "cart" || got.Operation != "CREATE" {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
