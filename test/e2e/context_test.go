package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// echoPolicy denies the ConfigMap called name, with the value of an entry.
func echoPolicy(kind, name, source string) string {
	metadata := "{name: " + name + "}"
	if kind == "Policy" {
		metadata = "{name: " + name + ", namespace: $NS}"
	}
	return fmt.Sprintf(`---
apiVersion: kyverno.io/v1
kind: %s
metadata: %s
spec:
  background: false
  rules:
    - name: echo
      match: {any: [{resources: {kinds: [ConfigMap], names: [%s]}}]}
      context: [{name: found, %s}]
      validate:
        failureAction: Enforce
        message: "found <{{ found }}>"
        deny: {conditions: {all: [{key: "{{ to_string(found) }}", operator: NotEquals, value: ""}]}}
`, kind, metadata, name, source)
}

func (e *env) awaitEcho(name, want string) {
	e.t.Helper()
	e.eventually(func() error {
		_, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}},
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if got := strings.Join(strings.Fields(fmt.Sprint(err)), " "); !strings.Contains(got, want) {
			return fmt.Errorf("%s: got %s, want %s", name, got, want)
		}
		return nil
	})
}

func (e *env) awaitEntryStatus(name, want string) {
	e.t.Helper()
	e.eventually(func() error {
		entry, err := e.resource("kyverno.io/v2", "GlobalContextEntry", "").Get(e.ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if conditions, _, _ := unstructured.NestedSlice(entry.Object, "status", "conditions"); !strings.Contains(fmt.Sprint(conditions), want) {
			return fmt.Errorf("%s: got %v, want %s", name, conditions, want)
		}
		return nil
	})
}

func globalEntry(name, spec string) string {
	return "---\napiVersion: kyverno.io/v2alpha1\nkind: GlobalContextEntry\nmetadata: {name: " + name + "}\nspec: {" + spec + "}\n"
}

func TestContextSources(t *testing.T) {
	e := newEnv(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"token": "none%s"}`, r.Header.Get("Authorization"))
	}))
	defer service.Close()
	const settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $NS, labels: {a: b}}, data: {colour: %s}}`
	e.apply(fmt.Sprintf(settings, "red"))
	e.apply(globalEntry("own", `kubernetesResource: {version: v1, resource: configmaps, namespace: $NS}, projections: [{name: colour, jmesPath: "[?metadata.name == 'settings'] | [0].data.colour"}]`) +
		globalEntry("polled", `apiCall: {urlPath: /api/v1/namespaces/$NS/configmaps/settings, refreshInterval: 100ms}`) +
		globalEntry("forbidden", `kubernetesResource: {version: v1, resource: secrets}`))
	e.startWebhook("--http-allowed-hosts", service.Listener.Addr().String())
	e.applyPolicy(echoPolicy("Policy", "map", `configMap: {name: settings, namespace: $NS}`) +
		echoPolicy("Policy", "path", `apiCall: {urlPath: "/api/v1/namespaces/$NS/configmaps?labelSelector=a in (b)", jmesPath: "items[0].data.colour"}`) +
		echoPolicy("Policy", "watched", `globalReference: {name: own.colour}`) +
		echoPolicy("Policy", "outside", `globalReference: {name: polled}`) +
		echoPolicy("ClusterPolicy", "polled", `globalReference: {name: polled, jmesPath: data.colour}`) +
		echoPolicy("ClusterPolicy", "unready", `globalReference: {name: forbidden}`) +
		echoPolicy("ClusterPolicy", "service", `apiCall: {service: {url: "`+service.URL+`"}, jmesPath: token}`))

	for _, colour := range []string{"red", "blue"} {
		e.apply(fmt.Sprintf(settings, colour))
		for _, name := range []string{"map", "path", "watched", "polled"} {
			e.awaitEcho(name, colour)
		}
	}
	e.awaitEcho("service", "<none>")
	e.awaitEcho("outside", "not limited to that namespace")
	e.awaitEcho("unready", "is not ready")
	e.awaitEntryStatus("own", "status:True")
	e.awaitEntryStatus("forbidden", "secrets is forbidden")

	e.deleteAll(e.apply(globalEntry("polled", `apiCall: {urlPath: /version}`)))
	e.awaitEcho("polled", "not found")
}

func TestGlobalContextEntryIsValidated(t *testing.T) {
	e := newEnv(t)
	for spec, want := range map[string]string{
		``:            "exactly one of kubernetesResource and apiCall",
		`apiCall: {}`: "exactly one of urlPath and service",
		`apiCall: {urlPath: /version, refreshInterval: 0s}`:                                           "must be a positive duration",
		`apiCall: {urlPath: /version, data: [{key: a, value: b}]}`:                                    "data needs the method POST",
		`kubernetesResource: {version: v1, resource: Pod}`:                                            "spec.kubernetesResource.resource",
		`apiCall: {urlPath: /version}, projections: [{name: a, jmesPath: a}, {name: a, jmesPath: b}]`: "duplicate",
	} {
		if _, err := e.tryApply(globalEntry("faulty", spec)); !strings.Contains(strings.ToLower(fmt.Sprint(err)), strings.ToLower(want)) {
			t.Errorf("%s: got %v, want %s", spec, err, want)
		}
	}
}
