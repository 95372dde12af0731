package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/pkg/engine"
)

func TestGenerationLimits(t *testing.T) {
	const (
		three = `foreach: [{list: "['a', 'b', 'c']", apiVersion: v1, kind: Secret, namespace: shop, name: "{{ element }}", clone: {namespace: base, name: pull}}]`
		both  = `namespace: shop, cloneList: {namespace: base, kinds: [v1/Secret]}`
	)
	for name, c := range map[string]struct {
		generate string
		options  engine.Options
		want     int
		wantErr  string
	}{
		"at the limit":          {three, engine.Options{MaxGeneratedObjects: 3}, 3, "<nil>"},
		"one object too many":   {three, engine.Options{MaxGeneratedObjects: 2}, 0, "over 2 objects"},
		"copies count as bytes": {three, engine.Options{MaxGeneratedBytes: 200}, 0, "over 200 bytes"},
		"a list of copies":      {both, engine.Options{MaxGeneratedObjects: 1}, 0, "over 1 objects"},
	} {
		t.Run(name, func(t *testing.T) {
			e := engine.New(newCluster(t, stored...), c.options)
			set := compile(t, e, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, generate: {`+c.generate+`}}]`))
			g := e.NewTask(t.Context(), set, set.Programs()[0].Rules[0], review{object: configMap("", `a: b`)}.decode(t, e)).Generate()
			if len(g.Objects) != c.want || !strings.HasSuffix(fmt.Sprint(g.Err), c.wantErr) {
				t.Errorf("got %d objects and error %v, want %d and %q", len(g.Objects), g.Err, c.want, c.wantErr)
			}
			if len(g.Sources) == 0 {
				t.Error("no source is recorded, so none that shrinks would run the rule again")
			}
		})
	}
}

func TestRuleListsTheKindsItGenerates(t *testing.T) {
	set := compile(t, newEngine(t), clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, generate: {foreach: [
    {list: "['a']", apiVersion: v1, kind: Secret, namespace: a, name: a, data: {kind: LimitRange}},
    {list: "['a']", apiVersion: v1, kind: "{{ element }}", namespace: a, name: a, data: {}},
    {list: "['a']", namespace: a, cloneList: {namespace: b, kinds: [v1/LimitRange, apps/v1/Deployment, Secret]}}]}}]`))
	want := []engine.Ref{{APIVersion: "v1", Kind: "LimitRange"}, {APIVersion: "apps/v1", Kind: "Deployment"}, {Kind: "Secret"}}
	if diff := cmp.Diff(want, set.Programs()[0].Rules[0].Generates); diff != "" {
		t.Error(diff)
	}
}

func TestEvaluationLimits(t *testing.T) {
	denying := func(message string) string {
		return clusterPolicy(`rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]},
			validate: {deny: {conditions: [{key: "` + message + `", operator: Equals, value: ""}]}}}]`)
	}
	const turns = `lists.range(700).all(i, lists.range(700).all(j, true))` // costs two million
	for name, c := range map[string]struct {
		policy  string
		options engine.Options
		want    string
	}{
		"an expression at its length": {denying("{{ request.name }}"), engine.Options{MaxExpressionBytes: 12}, "pass"},
		"and past it":                 {denying("{{ request.name }}"), engine.Options{MaxExpressionBytes: 11}, "refused: …longer than the limit of 11 bytes"},
		"one that grows past it": {
			denying("{{ '{{ request.name }}{{ request.name }}{{ request.name }}' }}"), engine.Options{MaxExpressionBytes: 12}, "error: …longer than the limit of 12 bytes",
		},
		"an expression at its depth": {denying("{{ request.object.kind }}"), engine.Options{MaxExpressionDepth: 2}, "pass"},
		"and below it":               {denying("{{ request.object.kind }}"), engine.Options{MaxExpressionDepth: 1}, "refused: …deeper than the limit of 1 levels"},
		"the default cost":           {vpol(asserting(turns)), engine.Options{}, "error: …cost limit exceeded"},
		"a higher cost":              {vpol(asserting(turns)), engine.Options{MaxCELCost: 3_000_000}, "pass"},
		"but not for one call":       {vpol(asserting(`lists.range(1000000000) == []`)), engine.Options{MaxCELCost: 3_000_000}, "error: …cost limit exceeded"},
	} {
		head, part, _ := strings.Cut(c.want, "…")
		if got := verdictOf(t, engine.New(newCluster(t), c.options), c.policy); !strings.HasPrefix(got, head) || !strings.Contains(got, part) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
