package engine_test

import (
	"encoding/json"
	"strings"
	"testing"
)

const (
	onPods  = `match: {any: [{resources: {kinds: [Pod]}}]}`
	denyAll = `validate: {deny: {}}`
)

func TestWhichRulesAreCopiedForControllers(t *testing.T) {
	const both = "r autogen-r autogen-cronjob-r"
	for name, c := range map[string]struct{ rules, controllers, want string }{
		"a rule for Pods":              {rules: `{name: r, ` + onPods + `, ` + denyAll + `}`, want: both},
		"in the legacy form":           {rules: `{name: r, match: {resources: {kinds: [Pod], namespaces: [a]}}, ` + denyAll + `}`, want: both},
		"not a versioned kind alone":   {rules: `{name: r, match: {resources: {kinds: [v1/Pod]}}, ` + denyAll + `}`, want: "r"},
		"not beside other kinds":       {rules: `{name: r, match: {resources: {kinds: [Pod, Service]}}, ` + denyAll + `}`, want: "r"},
		"names in another rule":        {rules: `{name: r, ` + onPods + `, ` + denyAll + `}, {name: s, match: {resources: {kinds: [Secret], names: [a]}}, ` + denyAll + `}`, want: "r s"},
		"not a rule with targets":      {rules: `{name: r, ` + onPods + `, ` + stampTargets + `}`, want: "r"},
		"not a rule for a subresource": {rules: `{name: r, ` + onPods + `, ` + denyAll + `}, {name: s, match: {resources: {kinds: [Pod/exec]}}, ` + denyAll + `}`, want: "r s autogen-r autogen-cronjob-r"},
		"old copies are replaced":      {rules: `{name: r, ` + onPods + `, ` + denyAll + `}, {name: autogen-old, match: {resources: {kinds: [Job]}}, ` + denyAll + `}`, want: both},
		"none on request":              {rules: `{name: r, ` + onPods + `, ` + denyAll + `}`, controllers: "none", want: "r"},
		"some on request":              {rules: `{name: r, ` + onPods + `, ` + denyAll + `}`, controllers: "Job,Rollout", want: "r autogen-r"},
	} {
		t.Run(name, func(t *testing.T) {
			policy := object(t, clusterPolicy(`rules: [`+c.rules+`]`))
			if c.controllers != "" {
				policy.SetAnnotations(map[string]string{"pod-policies.kyverno.io/autogen-controllers": c.controllers})
			}
			program, err := newEngine(t).Compile(policy)
			if err != nil {
				t.Fatal(err)
			}
			var names []string
			for _, rule := range program.Rules {
				names = append(names, rule.Name)
			}
			if got := strings.Join(names, " "); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			status, err := json.Marshal(program.Status)
			if got, want := strings.Count(string(status), `"name":"autogen-`), strings.Count(c.want, "autogen-"); err != nil || got != want {
				t.Errorf("status lists %d copies, want %d: %s, %v", got, want, status, err)
			}
		})
	}
}

func TestCopiesMatchControllersWhereTheRuleMatchesPods(t *testing.T) {
	const (
		ofPods  = `{resources: {kinds: [Pod]}}`
		inBatch = `{resources: {kinds: [Pod], namespaces: [batch]}}`
		inOps   = `{resources: {namespaces: [ops]}}`
		others  = `{resources: {kinds: [ConfigMap, Service]}}`
	)
	controllers := controllersOf(`{spec: {containers: [{name: app}]}}`)
	for name, c := range map[string]struct {
		match, exclude string
		objects        []string
		want           int // results for each object
	}{
		"a subresource is excluded":        {ofPods, `{resources: {kinds: [Pod/ephemeralcontainers]}}`, controllers, 1},
		"another kind is excluded as well": {ofPods, inBatch + `, ` + others, controllers, 1},
		"Pods are excluded":                {ofPods, `{resources: {kinds: [Pod], namespaces: [shop]}}`, controllers, 0},
		"another kind gets no copy":        {inBatch + `, ` + others, inOps, []string{configMap("", "")}, 1},
		"another kind is no controller":    {inBatch + `, ` + others, inOps, controllers, 0},
	} {
		t.Run(name, func(t *testing.T) {
			policy := clusterPolicy(`rules: [{name: r, match: {any: [` + c.match + `]}, exclude: {any: [` + c.exclude + `]}, ` + denyAll + `}]`)
			for _, object := range c.objects {
				if results := validate(t, newEngine(t), review{object: object}, policy).Results; len(results) != c.want {
					t.Errorf("got %d results, want %d, for %s", len(results), c.want, object)
				}
			}
		})
	}
}

func TestCopiesReadThePodTemplate(t *testing.T) {
	const (
		template   = `{template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a}]}}}`
		deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: d, namespace: shop}, spec: ` + template + `}`
		cronJob    = `{apiVersion: batch/v1, kind: CronJob, metadata: {name: c, namespace: shop}, spec: {jobTemplate: {spec: ` + template + `}}}`
	)
	policy := clusterPolicy(`rules: [{name: r, ` + onPods + `, validate: {message: "{{ request.object.metadata.labels.app }}", pattern: {spec: {hostname: "?*"}}}}]`)
	for workload, want := range map[string]string{
		deployment: "fail: validation error: web. rule autogen-r failed at path /spec/template/spec/hostname/",
		cronJob:    "fail: validation error: web. rule autogen-cronjob-r failed at path /spec/jobTemplate/spec/template/spec/hostname/",
	} {
		if got := describe(validate(t, newEngine(t), review{object: workload}, policy).Results); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}

	e := newEngine(t)
	nested := clusterPolicy(`rules: [{name: r, ` + onPods + `, mutate: {foreach: [{list: request.object.spec.containers, foreach: [
		{list: element.name, patchStrategicMerge: {spec: {containers: [{name: "{{ element }}", tty: true}]}}}]}]}}]`)
	response, err := e.Mutate(t.Context(), compile(t, e, nested), review{object: deployment}.decode(t, e))
	if want := `[{"op":"add","path":"/spec/template/spec/containers/0/tty","value":true}]`; err != nil || string(response.Patch) != want {
		t.Errorf("got %s, %v", response.Patch, err)
	}
}
