package offline

import (
	"fmt"
	"testing"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

func parse(t *testing.T, text string) []manifest.Document {
	t.Helper()
	documents, err := manifest.Parse("in.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return documents
}

func TestCall(t *testing.T) {
	c := NewCluster()
	objects, err := c.Resources(parse(t, `
- {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: web}}, spec: {nodeName: n1}}
- {apiVersion: v1, kind: Pod, metadata: {name: b, namespace: shop}}
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- {apiVersion: x.io/v1, kind: Gateway, metadata: {name: g}}
- {apiVersion: x.io/v1, kind: Mouse, metadata: {name: m}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: mice.x.io}
  spec: {group: x.io, scope: Cluster, names: {kind: Mouse, plural: mice}, versions: [{name: v1}]}
`))
	if err != nil {
		t.Fatal(err)
	}
	c.Add(objects...)
	c.Respond(Response{URL: "/canned", Status: 418, Body: map[string]any{"reason": "any"}})
	c.Respond(Response{URL: "/canned", Method: "POST", Body: map[string]any{"reason": "post"}})

	for _, test := range []struct{ method, path, want string }{
		{"", "/api/v1/pods", "200 [[default a] [shop b]]"},
		{"", "/api/v1/namespaces/shop/pods", "200 [[shop b]]"},
		{"", "/api/v1/pods?labelSelector=app%3Dweb", "200 [[default a]]"},
		{"", "/api/v1/pods?fieldSelector=spec.nodeName!=n1", "200 [[shop b]]"},
		{"", "/api/v1/pods?labelSelector=a+b", "400 BadRequest"},
		{"", "/api/v1/namespaces/default/pods/a", "200 [default a]"},
		{"", "/api/v1/namespaces/shop/pods/a", "404 NotFound"},
		{"", "/api/v1/namespaces/shop", "200 [<nil> shop]"},
		{"", "/apis/x.io/v1/gateways", "200 [[default g]]"},
		{"", "/apis/x.io/v1/mice/m", "200 [<nil> m]"},
		{"", "/apis/x.io/v1/cats", "404 NotFound"},
		{"", "/canned", "418 any"},
		{"POST", "/canned", "200 post"},
		{"POST", "/api/v1/pods", "POST /api/v1/pods is not sent offline; mock the entry's value"},
	} {
		t.Run(test.method+test.path, func(t *testing.T) {
			answer, err := c.Call(t.Context(), engine.Call{Method: test.method, Path: test.path})
			got := fmt.Sprint(err)
			if err == nil {
				body, err := engine.ParseData(answer.Body)
				if err == nil {
					body, err = body.Query("reason || items[].[metadata.namespace || `null`, metadata.name] || [metadata.namespace || `null`, metadata.name]")
				}
				if err != nil {
					t.Fatal(err)
				}
				got = fmt.Sprintf("%d %v", answer.StatusCode, body.Any())
			}
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
