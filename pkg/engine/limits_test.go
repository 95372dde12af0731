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
