package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// celEchoPolicy denies the ConfigMap called name, with the value of an expression.
func celEchoPolicy(kind, name, expression string) string {
	metadata := "{name: " + name + "}"
	if kind != "ValidatingPolicy" {
		metadata = "{name: " + name + ", namespace: $NS}"
	}
	return fmt.Sprintf(`---
apiVersion: policies.kyverno.io/v1
kind: %s
metadata: %s
spec:
  evaluation: {background: {enabled: false}}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps], resourceNames: [%s]}]
  validations: [{expression: "false", messageExpression: %q}]
`, kind, metadata, name, "'found ' + json.marshal("+expression+")")
}

func TestCELLookups(t *testing.T) {
	e := newEnv(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"token": "none%s"}`, r.Header.Get("Authorization"))
	}))
	defer service.Close()
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an unlisted service was called") }))
	defer unlisted.Close()
	e.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $NS, labels: {a: b}}, data: {colour: red}}`)
	e.startWebhook("--http-allowed-hosts", service.Listener.Addr().String())

	const (
		cluster, tenant = "ValidatingPolicy", "NamespacedValidatingPolicy"
		post            = `resource.Post('v1', 'configmaps', {'metadata': {'name': 'made', 'namespace': '%s'}}).metadata.name`
	)
	cases := []struct{ kind, name, expression, want string }{
		{tenant, "get", `resource.Get('v1', 'configmaps', 'settings').data.colour`, `found "red"`},
		{tenant, "list", `resource.List('v1', 'configmaps', {'a': 'b'}).items.map(o, o.kind + o.metadata.name)`, `found ["ConfigMapsettings"]`},
		{tenant, "post", fmt.Sprintf(post, "$NS"), `found "made"`},
		{tenant, "elsewhere", fmt.Sprintf(post, "default"), "does not match the namespace sent on the request"},
		{cluster, "missing", `[resource.Get('v1', 'pods', '$NS', 'a'), resource.Get('example.com/v1', 'unserved', '', 'a')]`, "found [null,null]"},
		{cluster, "forbidden", `resource.List('v1', 'secrets', '$NS')`, "failed to list resource: permission denied: secrets is forbidden"},
		{cluster, "review", `resource.Post('authorization.k8s.io/v1', 'subjectaccessreviews', {'spec': {'user': dyn('bob'), ` +
			`'resourceAttributes': dyn({'verb': 'get', 'resource': 'pods'})}}).status.allowed`, "found false"},
		{cluster, "service", `http.Get('` + service.URL + `').token`, `found "none"`},
		{cluster, "unlisted", `http.Get('` + unlisted.URL + `')`, "is not in --http-allowed-hosts"},
	}
	policies := ""
	for _, c := range cases {
		policies += celEchoPolicy(c.kind, c.name, c.expression)
	}
	e.applyPolicy(policies)
	for _, c := range cases {
		e.awaitEcho(c.name, c.want)
	}

	maps := e.Client.CoreV1().ConfigMaps(e.ns)
	if _, err := maps.Get(e.ctx, "made", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Fatalf("after a dry run, reading what the policy posted gave %v", err)
	}
	if _, err := maps.Create(e.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "post"}}, metav1.CreateOptions{}); err == nil {
		t.Fatal("the policy did not deny")
	}
	if _, err := maps.Get(e.ctx, "made", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Fatalf("after a denial, reading what the policy posted gave %v", err)
	}
}
