package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/test/localcluster"
)

func TestEveryRequestIsThrottledOnce(t *testing.T) {
	e := newEnv(t)
	proxy, viaProxy := e.startProxy()
	var attempts sync.Map
	proxy.Throttle(func(r *http.Request) bool {
		count, _ := attempts.LoadOrStore(r.Method+" "+r.URL.Path, new(atomic.Int32))
		return count.(*atomic.Int32).Add(1)%2 == 1
	})
	e.startWebhook(viaProxy)
	e.applyPolicy(backgroundPolicy("", "", echoRule) + "\n" +
		echoPolicy("ClusterPolicy", "asks", "apiCall: {urlPath: /api/v1/namespaces/$NS, jmesPath: status.phase}") + `---
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: merges}
spec:
  evaluation: {background: {enabled: false}}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps], resourceNames: [in-a]}]
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration: {expression: "Object{data: {'v': 'merged'}}"}
`)
	// Each write is tried once.
	_, err := e.tryApply("{apiVersion: v1, kind: ConfigMap, metadata: {name: asks, namespace: $NS}}")
	e.expectText(fmt.Sprint(err), "found <Active>")
	e.putValue("in-a", "1")
	e.awaitOutputs("in-a=merged")
	e.awaitInventory("in-a=Applied")
	if _, read := attempts.Load("GET /openapi/v3/api/v1"); !read {
		t.Error("no schema was read")
	}
}

func TestAnAggregatedAPIBreaksAndRecovers(t *testing.T) {
	e := newEnv(t)
	var served atomic.Pointer[[]string]
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kinds := served.Load()
		switch {
		case kinds == nil:
			http.Error(w, "broken", http.StatusServiceUnavailable)
		case r.URL.Path != "/apis/aggregated.example.com/v1":
			http.NotFound(w, r)
		default:
			list := metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: "aggregated.example.com/v1"}
			for _, kind := range *kinds {
				list.APIResources = append(list.APIResources, metav1.APIResource{Name: strings.ToLower(kind) + "s", Kind: kind, Verbs: []string{"create"}})
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(list)
		}
	}))
	defer api.Close()
	// The API server would take half a minute to look again, but for the change of priority.
	register := func(priority int) {
		e.apply(fmt.Sprintf(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.aggregated.example.com},
  spec: {group: aggregated.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: %d, insecureSkipTLSVerify: true,
    service: {namespace: $NS, name: api, port: %d}}}`, priority, api.Listener.Addr().(*net.TCPAddr).Port))
	}
	e.apply("{apiVersion: v1, kind: Service, metadata: {name: api, namespace: $NS}, spec: {type: ExternalName, externalName: 127.0.0.1}}")
	served.Store(&[]string{"Gauge"})
	register(1)
	w := e.startWebhook("--discovery-interval=1h")
	e.applyPolicy(forbidding("gauges", "Gauge") + "---" + forbidding("meters", "Meter"))
	e.awaitRegistered("gauges")

	served.Store(nil)
	register(2)
	e.eventually(func() error {
		if !strings.Contains(w.LogTail(), "Some APIs are unavailable") {
			return fmt.Errorf("it has not noticed:\n%s", w.LogTail())
		}
		return nil
	})
	// A new process knows of the API only what the configuration holds.
	w.Kill()
	e.must(w.Start(e.ctx, "--discovery-interval=1h"))
	e.applyPolicy(forbidding("maps", "ConfigMap"))
	e.expectForbidden()
	e.awaitRegistered("configmaps", "gauges")

	served.Store(&[]string{"Gauge", "Meter"})
	register(3)
	e.awaitRegistered("configmaps", "gauges", "meters")
}

func TestAConfigurationThatCannotBeRestoredEndsReady(t *testing.T) {
	e := newEnv(t)
	proxy, viaProxy := e.startProxy()
	e.startWebhook(viaProxy)
	e.applyPolicy(forbidding("maps", "ConfigMap"))
	for reason, damage := range map[string][]string{
		"is missing":  {"delete"},
		"was changed": {"patch", "--type=merge", "-p", `{"webhooks":null}`},
	} {
		proxy.Intercept(func(w *localcluster.Write) {
			if w.Resource == "validatingwebhookconfigurations" {
				w.Drop()
			}
		})
		_, err := e.Kubectl(e.ctx, append(damage, "validatingwebhookconfiguration", webhookconfig.ResourceValidating)...)
		e.must(err)
		e.awaitNotReady("", "maps", webhookconfig.ResourceValidating+" "+reason)
		proxy.Intercept(nil)
		e.must(e.AwaitReady(e.ctx, "", "maps"))
		e.expectForbidden()
	}
}

func TestBadPoliciesAffectNoOther(t *testing.T) {
	e := newEnv(t)
	conditional := func(name string, count int, expression string) string {
		conditions := make([]string, count)
		for i := range conditions {
			conditions[i] = fmt.Sprintf("{name: c%d, expression: %q}", i, expression)
		}
		return strings.NewReplacer("ClusterPolicy", "Policy", "{name: "+name+"}", "{name: "+name+", namespace: $NS}",
			"background: false", "background: false\n  webhookConfiguration: {matchConditions: ["+strings.Join(conditions, ", ")+"]}").Replace(forbidding(name, "Secret"))
	}
	// Each of the first two can be stored, but etcd would not take both in one object.
	long := "request.name != '" + strings.Repeat("x", 20_000) + "'"
	e.apply(conditional("large", 39, long) + "---" + conditional("larger", 40, long) + "---" +
		conditional("many", 64, "true") + "---" + conditional("garbled", 1, "1 +") + "---" +
		// Only the API server refuses this one, whose condition has the name of Sluice's own.
		strings.NewReplacer("name: c0", "name: sluice.dev/not-own", "Secret", "*").Replace(conditional("clashing", 1, "true")))
	e.startProgram(releaseBinary) // Under the race detector, compiling these conditions can take a minute.
	e.applyPolicy(forbidding("maps", "ConfigMap"))
	e.expectForbidden()
	e.must(e.AwaitReady(e.ctx, e.ns, "large"))
	for name, reason := range map[string]string{
		"larger": "has no room", "many": "must have at most 63 items", "garbled": "Syntax error", "clashing": "the API server refused",
	} {
		e.awaitNotReady(e.ns, name, reason)
	}

	e.deleteAll(e.decode(conditional("large", 0, "")))
	e.must(e.AwaitReady(e.ctx, e.ns, "larger"))
}
