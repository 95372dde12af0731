package engine_test

import (
	"strings"
	"testing"
)

func TestAnUnreadableItemHidesNoOtherOfItsList(t *testing.T) {
	const (
		passes  = `{list: request.object.spec.containers, pattern: {name: "?*"}}`
		sockets = `{list: "request.object.spec.volumes[?ends_with(hostPath.path, '.sock')]", pattern: {hostPath: {path: /run/log.sock}}}`
		paths   = `{list: "request.object.spec.volumes[].to_lower(hostPath.path)", ` +
			`deny: {conditions: [{key: "{{ element }}", operator: Equals, value: "*docker*"}]}}`
		scratch = `{name: scratch, emptyDir: {}}`
		docker  = `{name: docker, hostPath: {path: /run/docker.sock}}`
		log     = `{name: log, hostPath: {path: /run/log.sock}}`
	)
	with := func(volumes ...string) string {
		return `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop},
			spec: {containers: [{name: a}], volumes: [` + strings.Join(volumes, ", ") + `]}}`
	}
	for name, c := range map[string]struct{ entries, old, object, want string }{
		"after an entry that passes":      {passes + `, ` + sockets, "", with(scratch, docker), "fail"},
		"before an entry that passes":     {sockets + `, ` + passes, "", with(docker, scratch), "fail"},
		"in a projection":                 {passes + `, ` + paths, "", with(scratch, docker), "fail"},
		"the others are allowed":          {passes + `, ` + sockets, "", with(scratch, log), "pass"},
		"no other entry passes":           {sockets, "", with(scratch, log), "error"},
		"the violation is old":            {passes + `, ` + sockets, with(scratch, docker), with(docker, scratch), "skip"},
		"a new violation beside an old":   {passes + `, ` + sockets, with(scratch, docker), with(scratch, docker, `{name: b, hostPath: {path: /b.sock}}`), "fail"},
		"the same list in a second entry": {sockets + `, ` + sockets, "", with(scratch, log), "error"},
	} {
		t.Run(name, func(t *testing.T) {
			policy := clusterPolicy(`rules: [{name: r, ` + onPods + `, validate: {failureAction: Enforce, foreach: [` + c.entries + `]}}]`)
			got := describe(validate(t, newEngine(t), review{object: c.object, old: c.old}, policy).Results)
			if status, _, _ := strings.Cut(got, ":"); status != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestUnreadableForEachPreconditions(t *testing.T) {
	const (
		missing   = `{key: "{{ element.securityContext.privileged }}", operator: Equals, value: true}`
		wrongType = `{key: "{{ to_upper(element) }}", operator: Equals, value: A}`
		noValue   = `{key: "{{ absent }}", operator: Equals, value: a}`
		malformed = `{key: "{{ semver_compare(element.image, '<2.0.0') }}", operator: Equals, value: true}`
		noLookup  = `{key: "{{ gone.data.a }}", operator: Equals, value: a}`
		latest    = `{key: "{{ element.image }}", operator: Equals, value: "*:latest"}`
		other     = `{key: "{{ element.name }}", operator: Equals, value: other}`
		context   = `context: [{name: absent, variable: {jmesPath: element.no}}, {name: gone, configMap: {name: gone, namespace: shop}}]`
	)
	list := func(conditions ...string) string { return `[` + strings.Join(conditions, ", ") + `]` }
	for name, c := range map[string]struct{ preconditions, want string }{
		"true after a missing field":          {`any: ` + list(missing, latest), "fail"},
		"true before a missing field":         {`any: ` + list(latest, missing), "fail"},
		"true after several unreadable":       {`any: ` + list(wrongType, other, noValue, missing, latest), "fail"},
		"true, and all holds":                 {`any: ` + list(missing, latest) + `, all: ` + list(latest), "fail"},
		"true, but all does not hold":         {`any: ` + list(missing, latest) + `, all: ` + list(other), ""},
		"true, but all is unreadable":         {`any: ` + list(missing, latest) + `, all: ` + list(missing), ""},
		"none true":                           {`any: ` + list(missing, other) + `, all: ` + list(latest), ""},
		"unreadable under all":                {`all: ` + list(missing, latest), ""},
		"an empty any":                        {`any: []`, ""},
		"a wrong type":                        {`any: ` + list(wrongType), ""},
		"a malformed value":                   {`any: ` + list(malformed, latest), "error"},
		"a malformed value under all":         {`any: ` + list(other) + `, all: ` + list(malformed), "error"},
		"malformed after a missing field":     {`any: ` + list(missing, malformed), ""},
		"true after missing and malformed":    {`any: ` + list(missing, malformed, latest), "fail"},
		"a failed lookup":                     {`any: ` + list(noLookup, latest), "error"},
		"a failed lookup after missing":       {`any: ` + list(missing, noLookup), "error"},
		"a failed lookup under all":           {`any: ` + list(missing, latest) + `, all: ` + list(noLookup), "error"},
		"a failed lookup that is not reached": {`any: ` + list(missing, other) + `, all: ` + list(noLookup), ""},
	} {
		t.Run(name, func(t *testing.T) {
			policy := clusterPolicy(`rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {foreach: [
				{list: request.object.spec.containers, ` + context + `, preconditions: {` + c.preconditions + `}, deny: {}}]}}]`)
			got := describe(validate(t, newEngine(t), review{object: pod("app:latest")}, policy).Results)
			if status, _, _ := strings.Cut(got, ":"); status != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}

	const entry = `list: request.object.spec.containers, preconditions: {any: [` + missing + `, ` + latest + `]}, `
	rule := func(body string) string {
		return clusterPolicy(`rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, ` + body + `}]`)
	}
	t.Run("existing violations", func(t *testing.T) {
		const (
			one = `{name: a, image: "a:latest", securityContext: {privileged: true}}`
			two = `{name: b, image: "b:latest"}`
		)
		of := func(containers ...string) string {
			return `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop}, spec: {containers: ` + list(containers...) + `}}`
		}
		policy := rule(`validate: {failureAction: Enforce, foreach: [{` + entry + `deny: {}}]}`)
		for _, c := range []struct {
			old, object string
			denied      bool
		}{{of(one), of(one, two), true}, {of(one, two), of(two), false}} {
			response := validate(t, newEngine(t), review{object: c.object, old: c.old}, policy)
			if (response.Denial != "") != c.denied {
				t.Errorf("from %s to %s: got %q", c.old, c.object, describe(response.Results))
			}
		}
	})
	t.Run("a mutation reports an error", func(t *testing.T) {
		e := newEngine(t)
		set := compile(t, e, rule(`mutate: {foreach: [{`+entry+`patchStrategicMerge: {metadata: {labels: {a: b}}}}]}`))
		response, err := e.Mutate(t.Context(), set, review{object: pod("app:latest")}.decode(t, e))
		if got := describe(response.Results); err != nil || !strings.HasPrefix(got, "error: failed to mutate elements: failed to evaluate preconditions") {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
