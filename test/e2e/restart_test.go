package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
)

func TestARestartTouchesOnlyWhatHasChanged(t *testing.T) {
	// More than are read one by one before their kind is listed.
	const idle = 20
	e := newEnv(t)
	proxy, throughProxy := e.startProxy()
	changed := []string{"in-a", "in-deleted", "in-drifted", "in-edited", "in-lost"}
	outputs := map[string]string{}
	expect := func(trigger, value string) {
		for _, rule := range []string{"data-", "patched-", ""} {
			outputs[rule+trigger] = value
		}
		outputs["clone-"+trigger], outputs["lookup-"+trigger], outputs["once-"+trigger] = "s", "l", "o"
	}
	await := func() {
		t.Helper()
		var want []string
		for _, name := range slices.Sorted(maps.Keys(outputs)) {
			want = append(want, name+"="+outputs[name])
		}
		e.awaitOutputs(want...)
	}
	triggers := slices.Clone(changed)
	for i := range idle {
		triggers = append(triggers, fmt.Sprint("in-idle-", i))
	}
	for _, trigger := range triggers {
		e.putValue("out-patched-"+trigger, "0")
		expect(trigger, "1")
	}
	e.putValue("source", "s")
	e.putValue("settings", "l")
	webhook := e.startWebhook(throughProxy)
	const existing, echo = "generateExisting: true, ", "{{ request.object.data.v }}"
	lookup := strings.Replace(makerRule("lookup", anyWrite, synced("{{ settings.data.v }}")),
		"match:", "context: [{name: settings, configMap: {namespace: $NS, name: settings}}], match:", 1)
	patch := `{name: patch, match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: ["in-*"]}}]},
  mutate: {mutateExistingOnPolicyUpdate: true, patchStrategicMerge: {data: {v: "` + echo + `"}},
    targets: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "out-patched-{{ request.object.metadata.name }}"}]}}`
	e.applyPolicy(policyOf("-existing", makerRule("data", anyWrite, existing+synced(echo)), makerRule("once", anyWrite, existing+"data: {data: {v: o}}"), patch))
	e.applyPolicy(policyOf("-new", makerRule("clone", anyWrite, "synchronize: true, clone: {namespace: $NS, name: source}"), lookup))
	e.applyPolicy(generatingPolicy(synchronizing, echoEntry))
	for _, trigger := range triggers {
		e.putValue(trigger, "1")
	}
	await()
	e.awaitIdle()

	var mu sync.Mutex
	touched, inventoryCalls := sets.New[string](), 0
	e.unseen(webhook, func() {
		e.dropValue("in-deleted")
		e.putValue("in-edited", "2")
		for _, rule := range []string{"data-", "clone-", "patched-", ""} {
			e.tamper("ConfigMap", "out-"+rule+"in-drifted", `{"data": {"v": "tampered"}}`)
		}
		for _, rule := range []string{"data-", "lookup-", "once-", ""} {
			e.dropValue("out-" + rule + "in-lost")
		}
		proxy.Throttle(func(r *http.Request) bool {
			mu.Lock()
			defer mu.Unlock()
			if _, name, found := strings.Cut(r.URL.Path, e.ns+"/configmaps/"); found && strings.Contains(name, "in-idle-") {
				touched.Insert(name)
			}
			if strings.Contains(r.URL.Path, "/inventories/") {
				inventoryCalls++
			}
			return false
		})
	}, throughProxy)
	expect("in-edited", "2")
	for _, rule := range []string{"data-", "clone-", "lookup-", ""} {
		delete(outputs, rule+"in-deleted")
	}
	await()
	e.awaitIdle()
	mu.Lock()
	// The first few targets are read singly, before their kind is listed.
	unexpected := slices.DeleteFunc(sets.List(touched), func(name string) bool { return strings.HasPrefix(name, "out-patched-") })
	if len(unexpected) > 0 || len(touched) >= idle {
		t.Errorf("there were calls for unchanged objects: %v", sets.List(touched))
	}
	// A resync of each trigger would take one for each of the three policies.
	if inventoryCalls >= 3*idle {
		t.Errorf("%d calls were for single inventories", inventoryCalls)
	}
	mu.Unlock()

	e.unseen(webhook, func() {
		e.putValue("source", "s2")
		e.putValue("settings", "l2")
	}, throughProxy)
	for name := range outputs {
		if strings.HasPrefix(name, "clone-") || strings.HasPrefix(name, "lookup-") {
			outputs[name] += "2"
		}
	}
	await()
	e.awaitIdle()

	// The backfill of a new policy has no inventories to read.
	mu.Lock()
	inventoryCalls = 0
	mu.Unlock()
	e.applyPolicy(policyOf("-late", makerRule("late", anyWrite, existing+synced("n"))))
	for _, trigger := range triggers {
		if trigger != "in-deleted" {
			outputs["late-"+trigger] = "n"
		}
	}
	await()
	mu.Lock()
	defer mu.Unlock()
	if inventoryCalls >= idle {
		t.Errorf("a backfill made %d calls for single inventories", inventoryCalls)
	}
}

func TestATriggerWrittenBeforeItsPolicyIsReadyIsCaughtUp(t *testing.T) {
	e := newEnv(t)
	e.startWebhook("--webhook-debounce=1s")
	e.applyPolicy(policyOf("-first", `{name: other, match: {any: [{resources: {kinds: [Pod], namespaces: [$NS]}}]},
  generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: other, data: {data: {v: o}}}}`))
	e.putValue("in-before", "1")
	e.apply(policyOf("", makerRule("x", anyWrite, synced("1"))))
	e.putValue("in-after", "1")
	e.awaitOutputs("x-in-after=1")
}
