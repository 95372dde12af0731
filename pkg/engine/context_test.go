package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine"
)

// sourceCluster answers the lookups of context entries.
type sourceCluster struct{ *fakeCluster }

func (c sourceCluster) ConfigMap(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	return c.Get(ctx, engine.Ref{Kind: "ConfigMap", Namespace: namespace, Name: name})
}

func (sourceCluster) Global(_ context.Context, name, projection string) (engine.Data, error) {
	return engine.NewData(map[string]any{"name": name, "projection": projection, "text": "{{ request.name }}"})
}

func (sourceCluster) Call(_ context.Context, call engine.Call) (engine.Reply, error) {
	if call.URL != "" {
		return engine.Reply{}, engine.ErrRefused
	}
	body, found := map[string]string{
		"/a":      `{"x": {"a": 1}, "text": "{{ request.name }}"}`,
		"/b":      `{"x": {"b": 2}}`,
		"/echo":   string(call.Body),
		"/html":   `<html>`,
		"/large":  `"` + strings.Repeat("a", 5000) + `"`,
		"/secret": `{"kind": "Secret", "data": {"key": "hunter2"}}`,
	}[call.Path]
	if !found {
		return engine.Reply{StatusCode: 404}, nil
	}
	return engine.Reply{StatusCode: 200, Body: []byte(body)}, nil
}

func TestContextEntries(t *testing.T) {
	objects := []*unstructured.Unstructured{object(t, configMap("", `text: "{{ request.name }}"`))}
	e := engine.New(sourceCluster{&fakeCluster{objects: objects}}, engine.Options{MaxRuleBytes: 4096})
	for name, c := range map[string]struct{ entries, expression, want string }{
		"an unread entry cannot fail":     {`{name: v, apiCall: {urlPath: /none}}`, "request.name", "<cart>"},
		"a fixed ConfigMap is scanned":    {`{name: v, configMap: {name: cart, namespace: shop}}`, "v.data.text", "<cart>"},
		"one that the request chose":      {`{name: v, configMap: {name: "{{ request.name }}", namespace: shop}}`, "v.data.text", "<{{ request.name }}>"},
		"a missing ConfigMap":             {`{name: v, configMap: {name: none, namespace: shop}}`, "v.data", "failed to retrieve config map for context entry v"},
		"a reply stays text":              {`{name: v, apiCall: {urlPath: /a}}`, "v.text", "<{{ request.name }}>"},
		"and so does what is made of it":  {`{name: w, apiCall: {urlPath: /a}}, {name: v, variable: {jmesPath: w.text}}`, "", "<{{ request.name }}>"},
		"a global entry stays text":       {`{name: v, globalReference: {name: g, jmesPath: text}}`, "", "<{{ request.name }}>"},
		"a projection":                    {`{name: v, globalReference: {name: g.p, jmesPath: "[name, projection]"}}`, "", `<["g","p"]>`},
		"a variable that climbs":          {`{name: up, variable: {value: "../a"}}, {name: v, apiCall: {urlPath: "/b/{{ up }}", default: 1}}`, "", `a variable has put ".." into urlPath`},
		"a body":                          {`{name: v, apiCall: {urlPath: /echo, method: POST, data: [{key: a, value: ["{{ request.name }}"]}]}}`, "", `<{"a":["cart"]}>`},
		"a failed call":                   {`{name: v, apiCall: {urlPath: "/none?token=a"}}`, "", "GET /none: HTTP 404 Not Found"},
		"a default skips jmesPath":        {`{name: v, apiCall: {urlPath: /none, jmesPath: a, default: {a: 1}}}`, "", `<{"a":1}>`},
		"a default hides no refusal":      {`{name: v, apiCall: {service: {url: "https://example.com/key"}, default: 1}}`, "", "GET https://example.com: refused"},
		"a reply that is not JSON":        {`{name: v, apiCall: {urlPath: /html}}`, "", "the reply is not JSON"},
		"a reply beyond the budget":       {`{name: v, apiCall: {urlPath: /large}}`, "", "context size limit exceeded"},
		"an error quotes no Secret":       {`{name: v, apiCall: {urlPath: /secret, jmesPath: "abs(data.key)"}}`, "", "the cause is withheld"},
		"a repeated name merges":          {`{name: v, apiCall: {urlPath: /a}}, {name: v, apiCall: {urlPath: /b}}`, "v.x", `<{"a":1,"b":2}>`},
		"unless the later is a variable":  {`{name: v, apiCall: {urlPath: /a}}, {name: v, variable: {value: {x: 3}}}`, "", `<{"x":3}>`},
		"names with dots build an object": {`{name: v.a, variable: {value: 1}}, {name: v.b.c, variable: {jmesPath: v.a}}`, "", `<{"a":1,"b":{"c":1}}>`},
	} {
		variable := "{{ " + cmp.Or(c.expression, "v") + " }}"
		policy := clusterPolicy(fmt.Sprintf(`rules: [{name: r, %s, context: [%s], preconditions: [{key: "<%s>", operator: NotEquals, value: a}],
			validate: {message: "<%[3]s>", deny: {}}}]`, onConfigMaps, c.entries, variable))
		if got := describe(validate(t, e, review{object: configMap("", "")}, policy).Results); !strings.Contains(got, c.want) {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

func TestContextFaults(t *testing.T) {
	for entry, want := range map[string]string{
		`variable: {value: a}`:                                 "context[0].name: Required value",
		`name: request.a, variable: {value: a}`:                "context[0].name: Invalid value",
		`name: v`:                                              "context[0]: Invalid value: exactly one of",
		`name: v, configMap: {name: a}`:                        "context[0].configMap.namespace: Required value",
		`name: v, apiCall: {urlPath: /a, service: {url: a}}`:   "context[0].apiCall: Invalid value: exactly one of urlPath and service",
		`name: v, apiCall: {urlPath: /a, method: PUT}`:         "context[0].apiCall.method: Unsupported value",
		`name: v, globalReference: {name: a, jmesPath: "a[("}`: "context[0].globalReference.jmesPath: Invalid value",
		`name: v, imageRegistry: {reference: ""}`:              "context[0].imageRegistry.reference: Required",
	} {
		_, err := newEngine(t).Compile(object(t, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, context: [{`+entry+`}], validate: {deny: {}}}]`)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot  %v\nwant %s", entry, err, want)
		}
	}
}
