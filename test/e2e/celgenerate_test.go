package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// generatingPolicy is a GeneratingPolicy for the test's ConfigMaps named in-*.
func generatingPolicy(evaluation, entry string) string {
	return `
apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata: {name: $NS}
spec:
  evaluation: {` + evaluation + `}
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}]
  matchConditions: [{name: input, expression: 'object.metadata.name.startsWith("in-")'}]
  generate:
    - ` + entry
}

const (
	synchronizing = "synchronize: {enabled: true}"
	backfilling   = "generateExisting: {enabled: true}"

	echoEntry = `template:
        interpolate: cel
        value: '{apiVersion: v1, kind: ConfigMap, metadata: {name: out-(( object.metadata.name )), namespace: $NS}, data: {v: (( object.data.v ))}}'`
	fanOutEntry = `expression: >-
        generator.Apply("$NS", object.data.v.split(",").map(x,
          {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "out-" + x}, "data": {"v": "made"}}))`
)

func TestAKillBetweenAnyTwoWritesOfAGeneratingPolicy(t *testing.T) {
	newEnv(t).killAtEveryWrite(generatingPolicy(synchronizing, strings.Replace(fanOutEntry, `"made"`, "object.data.v", 1)))
}

func TestAGeneratingPolicyCatchesUpAfterAKill(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook()
	e.putValue("in-before", "1")
	e.applyPolicy(generatingPolicy(synchronizing+", "+backfilling, echoEntry))
	e.putValue("in-edited", "1")
	e.putValue("in-gone", "1")
	e.awaitInventory("in-before=Applied", "in-edited=Applied", "in-gone=Applied")

	// Its webhook fails open, so these are admitted unseen.
	webhook.Kill()
	e.putValue("in-during", "1")
	e.putValue("in-edited", "2")
	e.dropValue("in-gone")
	e.must(webhook.Start(e.ctx))
	e.awaitOutputs("in-before=1", "in-during=1", "in-edited=2")
	e.awaitInventory("in-before=Applied", "in-during=Applied", "in-edited=Applied")
}

func TestARefusedTriggerOfAGeneratingPolicyHasNoEffect(t *testing.T) {
	e := newEnv(t)
	e.startWebhook(shortConfirmation)
	e.putValue("in-taken", "old")
	e.applyPolicy(generatingPolicy(synchronizing, echoEntry))
	e.putValue("in-real", "1")
	e.awaitOutputs("in-real=1")

	// The name is found to be taken only after admission.
	ghost := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "in-taken"}, Data: map[string]string{"v": "ghost"}}
	if _, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, ghost, metav1.CreateOptions{}); err == nil {
		t.Fatal("a second ConfigMap got the same name")
	}
	e.awaitTriggers(1, sluicev1.Skipped, "not stored")
	e.awaitOutputs("in-real=1")
	e.awaitInventory("in-real=Applied")
}

func TestAGeneratingPolicyPrunesOnlyWhatItMade(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.putValue("out-older", "theirs")
	e.applyPolicy(generatingPolicy(synchronizing, fanOutEntry))
	e.putValue("in-list", "dropped,kept,older")
	e.putValue("in-other", "other")
	e.awaitInventory("dropped=Applied", "kept=Applied", "other=Applied")
	kept := e.storedConfigMap("out-kept")
	if diff := cmp.Diff(map[string]string{
		"app.kubernetes.io/managed-by":          "kyverno",
		"generate.kyverno.io/policy-name":       e.ns,
		"generate.kyverno.io/policy-namespace":  "",
		"generate.kyverno.io/trigger-group":     "",
		"generate.kyverno.io/trigger-version":   "v1",
		"generate.kyverno.io/trigger-kind":      "ConfigMap",
		"generate.kyverno.io/trigger-namespace": e.ns,
		"generate.kyverno.io/trigger-name":      "in-list",
		"generate.kyverno.io/trigger-uid":       string(e.storedConfigMap("in-list").UID),
	}, kept.Labels); diff != "" {
		t.Error(diff)
	}

	lift := e.refuse("DELETE", "", "configmaps")
	e.putValue("in-list", "kept")
	e.awaitTriggers(1, sluicev1.Failed, "refused by the test")
	e.awaitInventory("dropped=Deleting", "kept=Applied", "other=Applied")
	lift()
	e.awaitOutputs("kept=made", "older=theirs", "other=made")

	// An edit updates in place, and prunes for the triggers that it leaves out.
	edited := generatingPolicy(synchronizing, strings.Replace(fanOutEntry, "made", "edited", 1))
	policy := e.apply(strings.Replace(edited, `"in-"`, `"in-l"`, 1))
	e.awaitOutputs("kept=edited", "older=theirs")
	if e.storedConfigMap("out-kept").UID != kept.UID {
		t.Error("the object was replaced, not updated")
	}
	e.deleteAll(policy)
	e.awaitOutputs("older=theirs")
	e.awaitInventory()
}

func TestAGeneratingPolicyFollowsItsSources(t *testing.T) {
	e := newEnv(t)
	e.startWebhook("--repair-delay=50ms")
	from := e.namespace(nil)
	put := func(name, value, labels string) {
		e.apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s, labels: {%s}}, data: {v: %s}}`, name, from, labels, value))
	}
	put("out-named", "one", "")
	policy := generatingPolicy(synchronizing, `expression: >-
        generator.Apply("$NS", [resource.Get("v1", "configmaps", "`+from+`", "out-named"), resource.List("v1", "configmaps", "`+from+`", {"share": "all"})])`)
	e.applyPolicy(policy)
	e.putValue("in-a", "1")
	e.awaitOutputs("named=one")

	put("out-named", "two", "")
	put("out-listed", "late", "share: all")
	e.awaitOutputs("listed=late", "named=two")
	e.must(e.Client.CoreV1().ConfigMaps(from).Delete(e.ctx, "out-named", metav1.DeleteOptions{}))
	e.awaitOutputs("listed=late")
	put("out-named", "back", "")
	e.awaitOutputs("listed=late", "named=back")

	e.deleteAll(e.decode(policy))
	e.awaitInventory()
	e.awaitOutputs("listed=late", "named=back")
}

func TestANamespacedGeneratingPolicyAdoptsKyvernosObjects(t *testing.T) {
	e := newEnv(t)
	e.apply(strings.NewReplacer(
		"GeneratingPolicy", "NamespacedGeneratingPolicy", "{name: $NS}", "{name: $NS, namespace: $NS}", `Apply("$NS", `, "Apply(",
	).Replace(generatingPolicy(synchronizing, fanOutEntry)))
	uids := map[string]types.UID{}
	for _, name := range []string{"current", "restored"} {
		e.putValue("in-"+name, name)
		uid := "before-the-restore"
		if name == "current" {
			uid = string(e.storedConfigMap("in-current").UID)
		}
		labels := kyvernoLabels("trigger-uid: " + uid + ", ~trigger-name: in-" + name)
		e.putValue("out-"+name, "made", strings.Replace(labels, `generate.kyverno.io/policy-namespace: "", generate.kyverno.io/rule-name: work,`, "", 1))
		uids["out-"+name] = e.storedConfigMap("out-" + name).UID
	}
	e.startWebhook()
	e.awaitInventory("current=Applied", "restored=Applied")
	for name, uid := range uids {
		if got := e.storedConfigMap(name).UID; got != uid {
			t.Errorf("%s was created again", name)
		}
	}
	e.dropValue("out-restored")
	e.awaitOutputs("current=made", "restored=made")
}
