package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

// backgroundPolicy is a policy with one rule, for the test's ConfigMaps named in-*.
func backgroundPolicy(spec, resources, body string) string {
	return `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS}
spec:
  ` + spec + `
  rules:
    - name: work
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: ["in-*"], ` + resources + `}}]}
      ` + body
}

const (
	echoRule = `generate: {synchronize: true, apiVersion: v1, kind: ConfigMap, namespace: $NS,
        name: "out-{{ request.object.metadata.name }}", data: {data: {v: "{{ request.object.data.v }}"}}}`
	fanOutRule = `generate: {synchronize: true, foreach: [{list: "split(request.object.data.v, ',')",
        apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "out-{{ element }}", data: {data: {v: made}}}]}`
	// journalRule appends, so a patch that is applied twice shows.
	journalRule = `mutate:
        targets: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "out-*"}]
        patchStrategicMerge: {data: {v: "{{ target.data.v }} {{ request.operation }}:{{ request.object.data.v }}"}}`
)

// putValue applies a ConfigMap that holds one value.
func (e *env) putValue(name, value string, metadata ...string) {
	e.t.Helper()
	e.must(e.tryPutValue(name, value, metadata...))
}

func (e *env) tryPutValue(name, value string, metadata ...string) error {
	e.t.Helper()
	_, err := e.tryApply(fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: $NS, %s}\ndata: {v: %q}",
		name, strings.Join(metadata, ", "), value))
	return err
}

func (e *env) dropValue(name string) {
	e.t.Helper()
	e.must(e.Client.CoreV1().ConfigMaps(e.ns).Delete(e.ctx, name, metav1.DeleteOptions{}))
}

func (e *env) storedConfigMap(name string) *corev1.ConfigMap {
	e.t.Helper()
	stored, err := e.Client.CoreV1().ConfigMaps(e.ns).Get(e.ctx, name, metav1.GetOptions{})
	e.must(err)
	return stored
}

// shortConfirmation soon gives up on a write that was admitted and never stored. It
// leaves a busy API server the time to store a real one.
const shortConfirmation = "--confirm-timeout=8s"

// awaitOutputs waits until the ConfigMaps named out-* are exactly these, as name=value.
func (e *env) awaitOutputs(want ...string) {
	e.t.Helper()
	e.eventuallyFor(len(want), func() error {
		list, err := e.Client.CoreV1().ConfigMaps(e.ns).List(e.ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		var got []string
		for _, item := range list.Items {
			if name, ok := strings.CutPrefix(item.Name, "out-"); ok {
				got = append(got, name+"="+item.Data["v"])
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the outputs are %q, want %q", got, want)
		}
		return nil
	})
}

// listRecords reads all of one of Sluice's own kinds into list, and returns them as JSON.
func (e *env) listRecords(kind string, list any) string {
	e.t.Helper()
	found, err := e.resource(sluicev1.SchemeGroupVersion.String(), kind, localcluster.Namespace).List(e.ctx, metav1.ListOptions{})
	e.must(err)
	encoded, err := found.MarshalJSON()
	e.must(err)
	e.must(json.Unmarshal(encoded, list))
	return string(encoded)
}

// awaitTriggers waits until count triggers are in a state with a message, and returns them.
func (e *env) awaitTriggers(count int, state sluicev1.State, message string) (found []sluicev1.TriggerStatus) {
	e.t.Helper()
	e.eventually(func() error {
		var list sluicev1.UpdateRequestList
		text := e.listRecords(sluicev1.UpdateRequestKind, &list)
		found = nil
		for _, request := range list.Items {
			for _, trigger := range request.Status.Triggers {
				if trigger.State == state && strings.Contains(trigger.Message, message) {
					found = append(found, trigger)
				}
			}
		}
		if len(found) != count {
			return fmt.Errorf("%d triggers are %s with %q, want %d: %s", len(found), state, message, count, text)
		}
		return nil
	})
	return found
}

// awaitInventory waits until the entries of all inventories are exactly these, as name=state.
func (e *env) awaitInventory(want ...string) {
	e.t.Helper()
	e.eventuallyFor(len(want), func() error {
		var list sluicev1.InventoryList
		e.listRecords(sluicev1.InventoryKind, &list)
		var got []string
		for _, inventory := range list.Items {
			for _, entry := range inventory.Spec.Objects {
				got = append(got, strings.TrimPrefix(entry.Name, "out-")+"="+string(entry.State))
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) || len(want) == 0 && len(list.Items) > 0 {
			return fmt.Errorf("%d inventories hold %q, want %q", len(list.Items), got, want)
		}
		return nil
	})
}

func TestGenerateFollowsItsTrigger(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.applyPolicy(backgroundPolicy("", `selector: {matchLabels: {echo: "yes"}}`, echoRule))
	const selected = `labels: {echo: "yes"}`

	e.putValue("in-a", "1", selected)
	e.awaitOutputs("in-a=1")
	made := e.storedConfigMap("out-in-a")
	if diff := cmp.Diff(map[string]string{
		"app.kubernetes.io/managed-by":          "kyverno",
		"generate.kyverno.io/policy-name":       e.ns,
		"generate.kyverno.io/policy-namespace":  "",
		"generate.kyverno.io/rule-name":         "work",
		"generate.kyverno.io/trigger-group":     "",
		"generate.kyverno.io/trigger-version":   "v1",
		"generate.kyverno.io/trigger-kind":      "ConfigMap",
		"generate.kyverno.io/trigger-namespace": e.ns,
		"generate.kyverno.io/trigger-uid":       string(e.storedConfigMap("in-a").UID),
	}, made.Labels); diff != "" {
		t.Error(diff)
	}
	if got := e.awaitTriggers(1, sluicev1.Completed, "")[0].GeneratedResources; len(got) != 1 || got[0].UID != made.UID {
		t.Errorf("the request lists %v, want %s", got, made.UID)
	}

	e.putValue("in-a", "2", selected)
	e.awaitOutputs("in-a=2")
	if e.storedConfigMap("out-in-a").UID != made.UID {
		t.Error("the object was replaced, not updated")
	}
	e.putValue("in-a", "3")
	e.awaitOutputs()
	e.putValue("in-a", "4", selected)
	e.awaitOutputs("in-a=4")
	e.awaitInventory("in-a=Applied")
	e.dropValue("in-a")
	e.awaitOutputs()
	e.awaitInventory()
}

func TestPruneRetriesAndSparesWhatOthersMade(t *testing.T) {
	e := newEnv(t)
	e.startWebhook("--repair-delay=1h") // or a repair could take the swapped object back
	e.putValue("out-older", "theirs")
	e.applyPolicy(backgroundPolicy("", "", fanOutRule))
	e.putValue("in-list", "dropped,kept,older,swapped")
	e.awaitInventory("dropped=Applied", "kept=Applied", "older=Applied", "swapped=Applied")
	e.dropValue("out-swapped")
	e.putValue("out-swapped", "theirs")

	lift := e.refuse("DELETE", "", "configmaps")
	e.putValue("in-list", "kept")
	e.awaitTriggers(1, sluicev1.Failed, "refused by the test")
	e.awaitInventory("dropped=Deleting", "kept=Applied")
	lift()
	e.awaitInventory("kept=Applied")
	e.awaitOutputs("kept=made", "older=made", "swapped=theirs")
	if left := e.storedConfigMap("out-older"); left.Labels["generate.kyverno.io/policy-name"] != "" || len(left.Annotations) > 0 {
		t.Errorf("the abandoned object still has %v and %v", left.Labels, left.Annotations)
	}
}

func TestObjectsOfAnUnrecordedPassAreTakenIn(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook()
	e.applyPolicy(backgroundPolicy("", "", fanOutRule))
	lift := e.refuse("CREATE", sluicev1.GroupName, "inventories")
	e.putValue("in-list", "a,b")
	e.awaitOutputs("a=made", "b=made")
	e.awaitTriggers(1, sluicev1.Pending, "writing the inventory")
	e.putValue("in-list", "a,c")
	e.awaitOutputs("a=made", "c=made")

	e.must(webhook.Stop())
	lift()
	e.must(webhook.Start(e.ctx))
	e.awaitInventory("a=Applied", "c=Applied")
	e.awaitTriggers(0, sluicev1.Pending, "")
}

func TestALongInventoryIsStoredInParts(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.applyPolicy(backgroundPolicy("", "", fanOutRule))
	var names, want []string
	for i := range 300 {
		names = append(names, fmt.Sprintf("%03d%s", i, strings.Repeat("x", 240)))
		want = append(want, names[i]+"=Applied")
	}
	e.putValue("in-list", strings.Join(names, ","))
	e.awaitInventory(want...)
	var list sluicev1.InventoryList
	if e.listRecords(sluicev1.InventoryKind, &list); len(list.Items) < 2 {
		t.Errorf("%d objects hold the inventory, want several", len(list.Items))
	}
	e.putValue("in-list", names[0])
	e.awaitInventory(want[0])
	e.awaitOutputs(names[0] + "=made")
}

func TestFailedWorkIsOneRecordAndHeals(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.applyPolicy(backgroundPolicy("", "", `generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: out-copy,
        clone: {namespace: $NS, name: original}}`))
	for i := range 3 {
		e.putValue("in-a", fmt.Sprint(i))
		if i == 0 {
			awaitNextSecond() // Otherwise catching up could take the object for one that was only created.
		}
	}
	e.awaitTriggers(2, sluicev1.Skipped, "newer work")
	e.awaitTriggers(1, sluicev1.Failed, "original does not exist")
	e.putValue("original", "late")
	e.awaitOutputs("copy=late")
	e.awaitTriggers(0, sluicev1.Failed, "")
}

func TestMutateExisting(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.putValue("out-journal", "start")
	e.applyPolicy(backgroundPolicy("", "operations: [CREATE, UPDATE, DELETE]", journalRule))
	const held = "finalizers: [example.com/hold]"

	e.putValue("in-a", "1", held)
	e.awaitOutputs("journal=start CREATE:1")
	e.putValue("in-a", "2", held)
	e.awaitOutputs("journal=start CREATE:1 UPDATE:2")
	e.dropValue("in-a")
	e.awaitOutputs("journal=start CREATE:1 UPDATE:2 DELETE:2")

	// Work is stored before a write returns, so these would have left some by now.
	for _, patch := range []string{`{"data":{"v":"3"}}`, `{"metadata":{"finalizers":null}}`} {
		_, err := e.Client.CoreV1().ConfigMaps(e.ns).Patch(e.ctx, "in-a", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		e.must(err)
	}
	var list sluicev1.UpdateRequestList
	if text := e.listRecords(sluicev1.UpdateRequestKind, &list); len(list.Items) != 3 {
		t.Errorf("want 3 requests, and none for the terminating object: %s", text)
	}
	e.awaitTriggers(3, sluicev1.Completed, "")
}

func TestARetryDoesNotPatchATargetTwice(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook()
	e.putValue("out-easy", "start")
	e.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: out-frozen, namespace: $NS}, immutable: true, data: {v: old}}")
	e.applyPolicy(backgroundPolicy("", "", journalRule))
	e.putValue("in-a", "1")
	e.awaitTriggers(1, sluicev1.Failed, "out-frozen")

	e.must(webhook.Stop())
	e.must(webhook.Start(e.ctx))
	e.putValue("out-late", "new")
	e.awaitOutputs("easy=start CREATE:1", "frozen=old", "late=new CREATE:1")
	e.dropValue("out-frozen")
	e.awaitTriggers(1, sluicev1.Completed, "")
	e.awaitOutputs("easy=start CREATE:1", "late=new CREATE:1")
}

func TestARefusedTriggerHasNoEffect(t *testing.T) {
	e := newEnv(t)
	e.startWebhook(shortConfirmation)
	e.putValue("in-taken", "old")
	e.applyPolicy(backgroundPolicy("", "", echoRule))

	// The name is found to be taken only after admission.
	ghost := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "in-taken"}, Data: map[string]string{"v": "ghost"}}
	if _, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, ghost, metav1.CreateOptions{}); err == nil {
		t.Fatal("a second ConfigMap got the same name")
	}
	e.putValue("in-real", "1")
	e.awaitOutputs("in-real=1")
	e.awaitTriggers(1, sluicev1.Skipped, "not stored")
	e.awaitOutputs("in-real=1")
}

func TestSecretValuesReachNoRecord(t *testing.T) {
	e := newEnv(t)
	e.grant("", "secrets")
	e.startWebhook()
	const encoded = "aHVudGVyMg=="
	e.applyPolicy(strings.Replace(backgroundPolicy("", "operations: [DELETE]", echoRule), "[ConfigMap]", "[Secret]", 1))
	e.deleteAll(e.apply("{apiVersion: v1, kind: Secret, metadata: {name: in-a, namespace: $NS}, data: {v: " + encoded + "}}"))
	e.awaitOutputs("in-a=" + encoded)
	e.awaitTriggers(1, sluicev1.Completed, "")
	for _, kind := range []string{sluicev1.UpdateRequestKind, sluicev1.InventoryKind} {
		if text := e.listRecords(kind, &metav1.List{}); strings.Contains(text, encoded) {
			t.Errorf("the value is stored in %s", text)
		}
	}
}

func TestAnInventoryKeepsOldSecretValuesInASecret(t *testing.T) {
	e := newEnv(t)
	e.grant("", "secrets")
	e.startWebhook(shortGrace)
	rule := makerRule("old", anyWrite, synced(`{{ request.oldObject.data.v || `+"`\"none\"`"+` }}`))
	e.applyPolicy(policyOf("", strings.Replace(rule, "[ConfigMap]", "[Secret]", 1)))
	old := "none"
	for _, value := range []string{"aHVudGVyMg==", "aHVudGVyMw==", "aHVudGVyNA=="} {
		e.apply("{apiVersion: v1, kind: Secret, metadata: {name: in-a, namespace: $NS}, data: {v: " + value + "}}")
		e.awaitOutputs("old-in-a=" + old)
		e.awaitIdle()
		for _, kind := range []string{sluicev1.UpdateRequestKind, sluicev1.InventoryKind} {
			if text := e.listRecords(kind, &metav1.List{}); strings.Contains(text, "aHVudGVy") {
				t.Errorf("a value is stored in %s", text)
			}
		}
		old = value
	}
	e.dropValue("out-old-in-a")
	e.awaitOutputs("old-in-a=aHVudGVyMw==") // a repair has nowhere else to read it
	e.dropPolicy("")
	e.awaitOutputs()
	e.awaitInventory()
}
