package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

// These tests are about what is deleted and what is kept, in ordinary situations.

// shortGrace spares tests that delete a policy the wait for its return.
const shortGrace = "--policy-removal-grace=200ms"

// inBothLanguages runs a test with a ClusterPolicy and with a GeneratingPolicy. Each
// makes a ConfigMap named out-VALUE for each value in the list that a trigger holds.
func inBothLanguages(t *testing.T, test func(e *env, policy string)) {
	t.Parallel()
	for name, policy := range map[string]string{
		"ClusterPolicy":    backgroundPolicy("", "", fanOutRule),
		"GeneratingPolicy": generatingPolicy(synchronizing, fanOutEntry),
	} {
		t.Run(name, func(t *testing.T) { test(newEnv(t), policy) })
	}
}

// awaitHistory waits until the leader has stored where its watches of policies stand.
func (e *env) awaitHistory() {
	e.t.Helper()
	e.eventually(func() error {
		_, err := e.Client.CoreV1().ConfigMaps(localcluster.Namespace).Get(e.ctx, "sluice-policy-history", metav1.GetOptions{})
		return err
	})
}

func TestASharedObjectGoesWithItsLastTrigger(t *testing.T) {
	inBothLanguages(t, func(e *env, policy string) {
		e.startWebhook()
		e.applyPolicy(policy)
		e.putValue("in-a", "common")
		e.awaitInventory("common=Applied")
		made := e.storedConfigMap("out-common").UID
		e.putValue("in-b", "common")
		e.putValue("in-c", "common")
		e.awaitInventory("common=Applied", "common=Applied", "common=Applied")

		e.dropValue("in-a")
		e.putValue("in-b", "other")
		e.awaitInventory("common=Applied", "other=Applied")
		left := e.storedConfigMap("out-common")
		if want := string(e.storedConfigMap("in-c").UID); left.UID != made || left.Labels["generate.kyverno.io/trigger-uid"] != want {
			e.t.Errorf("the object has the UID %s and the labels %v, want %s and the trigger %s", left.UID, left.Labels, made, want)
		}
		e.dropValue("in-c")
		e.awaitOutputs("other=made")
	})
}

func TestACopyOfAGeneratedObjectIsNeverDeleted(t *testing.T) {
	inBothLanguages(t, func(e *env, policy string) {
		w := e.startWebhook(shortGrace)
		e.applyPolicy(policy)
		e.putValue("in-a", "real")
		e.awaitOutputs("real=made")
		copied := e.storedConfigMap("out-real") // with its managedFields, too
		copied.Name, copied.UID, copied.ResourceVersion = "out-mine", "", ""
		_, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, copied, metav1.CreateOptions{})
		e.must(err)

		e.must(w.Stop())
		e.must(w.Start(e.ctx, shortGrace))
		e.putValue("in-a", "next")
		e.awaitOutputs("mine=made", "next=made")
		e.deleteAll(e.decode(policy))
		e.awaitInventory()
		e.awaitOutputs("mine=made")
	})
}

func TestAPolicyThatIsCreatedAgainKeepsItsObjects(t *testing.T) {
	inBothLanguages(t, func(e *env, policy string) {
		e.startWebhook("--policy-removal-grace=1h")
		e.applyPolicy(policy)
		e.putValue("in-a", "stays")
		e.putValue("in-b", "goes")
		e.awaitInventory("goes=Applied", "stays=Applied")
		made := e.storedConfigMap("out-stays").UID

		e.deleteAll(e.decode(policy))
		e.awaitRegistered()
		e.dropValue("in-b")
		e.applyPolicy(policy)
		e.awaitOutputs("stays=made")
		if now := e.storedConfigMap("out-stays").UID; now != made {
			e.t.Errorf("the object was replaced: its UID is %s, and was %s", now, made)
		}
	})
}

func TestWhatAPolicyLastSaidDecidesThoughNoLeaderSawIt(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.applyPolicy(policyOf("", makerRule("goes", anyWrite, synced("1")), makerRule("loose", anyWrite, synced("1")), makerRule("orphan", anyWrite, synced("1"))))
	e.putValue("in-a", "1")
	e.awaitTriggers(1, sluicev1.Completed, "")
	e.awaitHistory()

	e.unseen(w, func() {
		e.apply(policyOf("", makerRule("goes", anyWrite, synced("1")), makerRule("loose", anyWrite, "data: {data: {v: '1'}}"),
			makerRule("orphan", anyWrite, "orphanDownstreamOnPolicyDelete: true, "+synced("1"))))
		e.dropPolicy("")
	}, shortGrace)
	e.awaitInventory()
	e.awaitOutputs("loose-in-a=1", "orphan-in-a=1")
}

func TestObjectsStayIfWhatTheirPolicyLastSaidIsUnknown(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.applyPolicy(backgroundPolicy("", "", echoRule))
	e.putValue("in-a", "1")
	e.awaitTriggers(1, sluicev1.Completed, "")
	e.awaitHistory()

	e.unseen(w, func() {
		e.must(e.Client.CoreV1().ConfigMaps(localcluster.Namespace).Delete(e.ctx, "sluice-policy-history", metav1.DeleteOptions{}))
		e.dropPolicy("")
	}, shortGrace)
	e.awaitPolicyNote("so 1 generated objects are kept")
	e.awaitOutputs("in-a=1")
	e.runSluice(0, "", "inventory", "prune", "--yes")
	e.awaitOutputs()
}

func TestObjectsMadeJustBeforeACrashGoWithTheirPolicy(t *testing.T) {
	e := newEnv(t)
	e.putValue("in-a", "1")
	w := e.startWebhook()
	e.awaitHistory()
	lift := e.refuse("CREATE", sluicev1.GroupName, "inventories")
	e.applyPolicy(policyOf("", makerRule("x", anyWrite, "generateExisting: true, "+synced("1"))))
	e.awaitOutputs("x-in-a=1")

	e.unseen(w, func() {
		lift()
		e.deleteEvery(sluicev1.SchemeGroupVersion.WithKind(sluicev1.UpdateRequestKind), localcluster.Namespace)
		e.dropPolicy("")
	}, shortGrace)
	e.awaitOutputs()
	e.awaitInventory()
}

func TestACopyMadeJustBeforeACrashGoesWithItsTrigger(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.awaitHistory()
	e.putValue("source", "s")
	lift := e.refuse("CREATE", sluicev1.GroupName, "inventories")
	e.applyPolicy(backgroundPolicy("", "", `generate: {synchronize: true, apiVersion: v1, kind: ConfigMap, namespace: $NS,
        name: "out-{{ request.object.metadata.name }}", clone: {namespace: $NS, name: source}}`))
	e.putValue("in-a", "1")
	e.putValue("in-b", "1")
	e.awaitOutputs("in-a=s", "in-b=s")

	e.unseen(w, func() {
		lift()
		e.deleteEvery(sluicev1.SchemeGroupVersion.WithKind(sluicev1.UpdateRequestKind), localcluster.Namespace)
		e.dropValue("in-a")
	})
	e.awaitOutputs("in-b=s")
}

func TestTriggersThatChangedUnseenAreFollowed(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.applyPolicy(backgroundPolicy("", `selector: {matchLabels: {echo: "yes"}}`, fanOutRule))
	const selected = `labels: {echo: "yes"}`
	e.putValue("in-a", "both,old", selected)
	e.putValue("in-b", "left", selected)
	e.awaitTriggers(2, sluicev1.Completed, "")
	made := e.storedConfigMap("out-both").UID

	e.unseen(w, func() {
		e.dropValue("in-a")
		e.putValue("in-a", "both,new", selected)
		e.putValue("in-b", "left")
	})
	e.awaitOutputs("both=made", "new=made")
	if now := e.storedConfigMap("out-both").UID; now != made {
		t.Errorf("the object that both triggers of the name render was replaced: its UID is %s, and was %s", now, made)
	}
}

func TestAnAdoptedObjectOfARuleForCreationsIsSynchronized(t *testing.T) {
	e := newEnv(t)
	e.apply(backgroundPolicy("", "operations: [CREATE]", echoRule))
	e.putValue("in-a", "1")
	e.putValue("out-in-a", "drifted", kyvernoLabels("trigger-uid: "+string(e.storedConfigMap("in-a").UID)))
	e.startWebhook()
	e.awaitOutputs("in-a=1")
	e.dropValue("out-in-a")
	e.awaitOutputs("in-a=1")
}

func TestAPatchThatAppendsIsAppliedOnceDespiteCrashes(t *testing.T) {
	const rule = `mutate:
        mutateExistingOnPolicyUpdate: true
        targets: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "out-{{ request.object.metadata.name }}"}]
        patchStrategicMerge: {data: {v: "{{ target.data.v }}+"}}`
	e := newEnv(t)
	for _, name := range []string{"in-a", "in-b"} {
		e.putValue(name, "1")
		e.putValue("out-"+name, "")
	}
	w := e.startWebhook()
	e.awaitHistory()
	e.applyPolicy(backgroundPolicy("", "", rule))
	e.awaitOutputs("in-a=+", "in-b=+")

	// The next leader repeats a request whose success was not recorded, and resumes the backfill.
	lift := e.refuse("UPDATE", sluicev1.GroupName, "updaterequests")
	e.putValue("in-a", "2")
	e.awaitOutputs("in-a=++", "in-b=+")
	w.Kill()
	lift()
	e.must(w.Start(e.ctx))
	e.awaitTriggers(1, sluicev1.Completed, "")
	e.awaitOutputs("in-a=++", "in-b=+")

	// The backfill of an edit that no leader saw is not lost either.
	e.unseen(w, func() { e.apply(backgroundPolicy("", "", strings.Replace(rule, "}}+", "}}!", 1))) })
	e.awaitOutputs("in-a=++!", "in-b=+!")
}

func TestACopyGoesWhenItsSourceIsNoLongerSelected(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	library := e.namespace(nil)
	for _, name := range []string{"out-kept", "out-dropped"} {
		e.apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s, labels: {share: "yes"}}, data: {v: s}}`, name, library))
	}
	e.applyPolicy(backgroundPolicy("", "", `generate: {synchronize: true, namespace: $NS,
        cloneList: {namespace: `+library+`, kinds: [v1/ConfigMap], selector: {matchLabels: {share: "yes"}}}}`))
	e.putValue("in-a", "1")
	e.awaitOutputs("dropped=s", "kept=s")
	_, err := e.Client.CoreV1().ConfigMaps(library).Patch(e.ctx, "out-dropped", types.MergePatchType, []byte(`{"metadata": {"labels": {"share": "no"}}}`), metav1.PatchOptions{})
	e.must(err)
	e.awaitOutputs("kept=s")
}
