package engine_test

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	cart := configMap(`labels: {app: cart, example.com/team: red}, annotations: {note: hello}`, "")
	create := review{object: cart}
	namespace := review{object: `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`}
	exec := review{object: `{apiVersion: v1, kind: PodExecOptions}`, resource: "pods", subresource: "exec", operation: "CONNECT"}
	pod := `{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}`
	one := func(fields string) string { return `match: {any: [{resources: {kinds: [ConfigMap], ` + fields + `}}]}` }
	kinds := func(kind string) string { return `match: {any: [{resources: {kinds: ["` + kind + `"]}}]}` }
	who := func(fields string) string { return `match: {any: [{resources: {kinds: [ConfigMap]}, ` + fields + `}]}` }

	for name, c := range map[string]struct {
		rule   string
		review review
		want   bool
	}{
		"a versioned kind":                     {kinds("v1/ConfigMap"), create, true},
		"a kind glob":                          {kinds("Config*"), create, true},
		"another kind":                         {kinds("Secret"), create, false},
		"another version":                      {kinds("v2/ConfigMap"), create, false},
		"a subresource by its parent":          {kinds("Pod/exec"), exec, true},
		"a subresource with a dot":             {kinds("Pod.exec"), exec, true},
		"a kind leaves out its subresources":   {kinds("Pod"), exec, false},
		"but not ephemeral containers":         {kinds("Pod"), review{object: pod, old: pod, resource: "pods", subresource: "ephemeralcontainers"}, true},
		"a name glob":                          {one(`names: ["c*t"]`), create, true},
		"another name":                         {one(`name: till`), create, false},
		"generateName stands in for a name":    {one(`names: [job-]`), review{object: `{apiVersion: v1, kind: ConfigMap, metadata: {generateName: job-}}`}, true},
		"a literal namespace":                  {one(`namespaces: [bank, shop]`), create, true},
		"a namespace glob":                     {one(`namespaces: [bank, "s*"]`), create, true},
		"another namespace":                    {one(`namespaces: [bank]`), create, false},
		"a Namespace by its own name":          {`match: {resources: {kinds: [Namespace], namespaces: [shop]}}`, namespace, true},
		"an annotation glob":                   {one(`annotations: {"n*": "h*"}`), create, true},
		"a missing annotation":                 {one(`annotations: {other: "*"}`), create, false},
		"a selector with globs":                {one(`selector: {matchLabels: {"*/team": "r?d", app: cart}}`), create, true},
		"a selector expression":                {one(`selector: {matchExpressions: [{key: app, operator: NotIn, values: [cart]}]}`), create, false},
		"a namespace selector":                 {one(`namespaceSelector: {matchLabels: {tier: gold}}`), create, true},
		"a namespace selector that misses":     {one(`namespaceSelector: {matchLabels: {tier: "s*"}}`), create, false},
		"a namespace selector on a Namespace":  {`match: {resources: {kinds: [Namespace], namespaceSelector: {matchLabels: {tier: gold}}}}`, namespace, false},
		"another operation":                    {one(`operations: [UPDATE]`), create, false},
		"a deletion matches on the old object": {one(`operations: [DELETE], names: [cart]`), review{old: cart}, true},
		"a group":                              {who(`subjects: [{kind: Group, name: "d*"}]`), create, true},
		"another user":                         {who(`subjects: [{kind: User, name: ann}]`), create, false},
		"a service account":                    {who(`subjects: [{kind: ServiceAccount, namespace: ci, name: "*"}]`), review{object: cart, user: "system:serviceaccount:ci:bot"}, true},
		"a role and a cluster role":            {who(`roles: ["shop:editor"], clusterRoles: [admin]`), review{object: cart, user: "ann"}, true},
		"a cluster role not held":              {who(`clusterRoles: [admin]`), create, false},
		"all needs every filter":               {`match: {all: [{resources: {kinds: [ConfigMap]}}, {resources: {kinds: [ConfigMap], names: [till]}}]}`, create, false},
		"all with every filter":                {`match: {all: [{resources: {kinds: [ConfigMap]}}, {resources: {kinds: [ConfigMap], names: [cart]}}]}`, create, true},
		"two filters give one result":          {`match: {any: [{resources: {kinds: ["Config*"]}}, {resources: {kinds: [ConfigMap], namespaces: [shop]}}]}`, create, true},
		"an exclusion":                         {onConfigMaps + `, exclude: {any: [{resources: {namespaces: [shop]}}]}`, create, false},
		"an empty exclusion":                   {onConfigMaps + `, exclude: {resources: {}}`, create, true},
		"an exclusion of another user":         {onConfigMaps + `, exclude: {clusterRoles: [admin]}`, create, true},
	} {
		t.Run(name, func(t *testing.T) {
			response := validate(t, newEngine(t), c.review, clusterPolicy(`background: false, rules: [{name: r, validate: {deny: {}}, `+c.rule+`}]`))
			want := ""
			if c.want {
				want = "fail: validation error: rule r failed"
			}
			if got := describe(response.Results); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestPolicySeesOnlyItsNamespace(t *testing.T) {
	policy := shopPolicy(`rules: [{name: r, validate: {deny: {}}, ` + onConfigMaps + `}]`)
	for namespace, want := range map[string]int{"shop": 1, "bank": 0} {
		cart := strings.Replace(configMap("", ""), "shop", namespace, 1)
		if got := validate(t, newEngine(t), review{object: cart}, policy).Results; len(got) != want {
			t.Errorf("in %s: got %d results, want %d", namespace, len(got), want)
		}
	}
}

func TestFailedLookupIsAnErrorOfItsRuleAlone(t *testing.T) {
	policy := clusterPolicy(`validationFailureAction: Enforce, rules: [
		{name: a, validate: {deny: {}}, match: {resources: {kinds: [ConfigMap], namespaceSelector: {matchLabels: {tier: gold}}}}},
		{name: b, validate: {pattern: {data: {}}}, ` + onConfigMaps + `}]`)
	for namespace, want := range map[string]string{
		"broken": "error: failed to get namespace broken: the server is down",
		"panic":  "error: internal error: boom",
	} {
		response := validate(t, newEngine(t), review{object: strings.Replace(configMap("", ""), "shop", namespace, 1)}, policy)
		if got := describe(response.Results); got != want+"\npass: validation rule 'b' passed." || !response.Denied() {
			t.Errorf("in %s: denied %v with\n%s", namespace, response.Denied(), got)
		}
	}
}
