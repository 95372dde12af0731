package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

// policyOf is a ClusterPolicy whose name ends in suffix.
func policyOf(suffix string, rules ...string) string {
	return "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: $NS" + suffix + "}\n" +
		"spec: {background: false, rules: [" + strings.Join(rules, ", ") + "]}"
}

// makerRule makes out-NAME-TRIGGER for each ConfigMap named in-*. Filter and
// settings are further fields of its match and of its generate.
func makerRule(name, filter, settings string) string {
	return fmt.Sprintf(`{name: %[1]s, match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: ["in-*"]%[2]s}]},
  generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "out-%[1]s-{{ request.object.metadata.name }}", %[3]s}}`,
		name, filter, settings)
}

// anyWrite is the filter of a makerRule that adds nothing.
const anyWrite = "}"

func synced(value string) string { return "synchronize: true, data: {data: {v: '" + value + "'}}" }

func (e *env) dropPolicy(suffix string) {
	e.t.Helper()
	e.must(e.resource("kyverno.io/v1", "ClusterPolicy", "").Delete(e.ctx, e.ns+suffix, metav1.DeleteOptions{}))
}

// unseen stops the webhook, makes changes that it cannot see, and starts it again.
func (e *env) unseen(w *localcluster.Webhook, change func(), flags ...string) {
	e.t.Helper()
	e.must(w.Stop())
	e.must(e.Unregister(e.ctx))
	e.eventually(func() error { // until the API server has noticed
		_, err := e.Client.CoreV1().ConfigMaps(e.ns).Patch(e.ctx, "in-a", "application/merge-patch+json",
			[]byte(`{"data": {"probe": "x"}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	change()
	e.must(w.Start(e.ctx, flags...))
}

func TestBackfillReachesExistingTriggers(t *testing.T) {
	e := newEnv(t)
	for _, name := range []string{"in-a", "in-b", "in-c", "in-exempt", "other"} {
		e.putValue(name, "1")
	}
	e.startWebhook("--background-sweep-backlog=1", "--resource-filters=[ConfigMap,*,in-exempt]")
	e.applyPolicy(policyOf("", makerRule("x", anyWrite, "generateExisting: true, "+synced("1")), makerRule("later", anyWrite, synced("1"))))
	e.awaitOutputs("x-in-a=1", "x-in-b=1", "x-in-c=1")
	e.awaitInventory("x-in-a=Applied", "x-in-b=Applied", "x-in-c=Applied")
	var requests sluicev1.UpdateRequestList
	if text := e.listRecords(sluicev1.UpdateRequestKind, &requests); len(requests.Items) > 0 {
		t.Errorf("a backfill stored requests: %s", text)
	}

	// A failure is one record for each trigger, however often it is tried.
	lift := e.refuse("UPDATE", "", "configmaps")
	e.applyPolicy(policyOf("", makerRule("x", anyWrite, "generateExisting: true, "+synced("2"))))
	e.awaitTriggers(3, sluicev1.Failed, "refused by the test")
	lift()
	e.awaitOutputs("x-in-a=2", "x-in-b=2", "x-in-c=2")
	e.awaitTriggers(3, sluicev1.Completed, "")
}

func TestPolicyEditsAndRemoval(t *testing.T) {
	e := newEnv(t)
	e.putValue("source", "s", `labels: {copy: "yes"}`)
	e.startWebhook(shortGrace)
	each := func(list string) string {
		return `{name: each, match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: ["in-*"]}}]},
  generate: {synchronize: true, foreach: [{list: "split('` + list + `', ',')", apiVersion: v1, kind: ConfigMap,
    namespace: $NS, name: "out-each-{{ element }}", data: {data: {v: e}}}]}}`
	}
	clone := makerRule("clone", anyWrite, "synchronize: true, clone: {namespace: $NS, name: source}")
	moved := makerRule("moved", anyWrite, synced("1"))
	e.applyPolicy(policyOf("", clone, each("p,q"), moved,
		makerRule("data", anyWrite, synced("1")), makerRule("gone", anyWrite, synced("1")), makerRule("orphan", anyWrite, synced("1")),
		makerRule("loose", anyWrite, synced("1")), makerRule("up", anyWrite, "data: {data: {v: '1'}}")))
	e.putValue("in-a", "1")
	e.awaitOutputs("clone-in-a=s", "data-in-a=1", "each-p=e", "each-q=e", "gone-in-a=1", "loose-in-a=1", "moved-in-a=1", "orphan-in-a=1", "up-in-a=1")

	e.applyPolicy(policyOf("", clone, each("p"), strings.Replace(moved, "out-moved", "out-elsewhere", 1),
		makerRule("data", anyWrite, synced("2")), makerRule("orphan", anyWrite, "orphanDownstreamOnPolicyDelete: true, "+synced("1")),
		makerRule("loose", anyWrite, "data: {data: {v: '2'}}"), makerRule("up", anyWrite, synced("2"))))
	e.awaitInventory("clone-in-a=Applied", "data-in-a=Applied", "each-p=Applied", "loose-in-a=Applied", "orphan-in-a=Applied", "up-in-a=Applied")
	e.awaitOutputs("clone-in-a=s", "data-in-a=2", "each-p=e", "loose-in-a=1", "moved-in-a=1", "orphan-in-a=1", "up-in-a=2")

	e.dropPolicy("")
	e.awaitInventory()
	e.awaitOutputs("clone-in-a=s", "loose-in-a=1", "moved-in-a=1", "orphan-in-a=1")
	for name, want := range map[string]string{"out-moved-in-a": "", "out-orphan-in-a": e.ns} {
		if got := e.storedConfigMap(name).Labels["generate.kyverno.io/policy-name"]; got != want {
			t.Errorf("%s is labelled with the policy %q, want %q", name, got, want)
		}
	}
}

func TestRemovalsWhileDownAreCleanedUp(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.applyPolicy(policyOf("-doomed", makerRule("doomed", anyWrite, synced("1"))))
	e.applyPolicy(policyOf("", makerRule("follows", anyWrite, synced("1")), makerRule("outlives", ", operations: [CREATE]}", synced("1"))))
	e.putValue("in-a", "1")
	e.putValue("in-b", "1")
	e.awaitTriggers(4, sluicev1.Completed, "")

	e.unseen(w, func() {
		e.dropPolicy("-doomed")
		e.dropValue("in-b")
	})
	e.awaitInventory("follows-in-a=Applied", "outlives-in-a=Applied", "outlives-in-b=Applied")
	e.awaitOutputs("follows-in-a=1", "outlives-in-a=1", "outlives-in-b=1")
}

func TestPolicyThatGoesWithItsCRDPrunesNothing(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.applyPolicy(strings.NewReplacer("ClusterPolicy", "Policy", "{name: $NS}", "{name: $NS, namespace: $NS}", " namespaces: [$NS],", "").
		Replace(policyOf("", makerRule("kept", anyWrite, synced("1")))))
	e.applyPolicy(policyOf("-doomed", makerRule("doomed", anyWrite, synced("1"))))
	e.putValue("in-a", "1")
	e.awaitTriggers(2, sluicev1.Completed, "")

	_, err := e.Kubectl(e.ctx, "delete", "crd", "policies.kyverno.io")
	e.must(err)
	e.eventually(func() error {
		if !strings.Contains(w.LogTail(), "the policy went with its CRD, so its 1 generated objects are kept") {
			return fmt.Errorf("nothing is reported:\n%s", w.LogTail())
		}
		return nil
	})
	// To a new process, the policy is merely absent from a kind that is served.
	e.unseen(w, func() {
		e.must(e.Install(e.ctx, "../../deploy", "--server-side"))
		e.dropPolicy("-doomed")
	})
	e.awaitInventory("kept-in-a=Applied")
	e.awaitOutputs("kept-in-a=1")
}

func TestPeriodicPassChangesNothingThatIsRight(t *testing.T) {
	e := newEnv(t)
	e.startWebhook("--background-interval=200ms")
	e.applyPolicy(policyOf("",
		makerRule("created", ", operations: [CREATE]}", synced("{{ request.operation }}")),
		makerRule("user", "}, subjects: [{kind: Group, name: 'system:authenticated'}]", synced("{{ length(request.userInfo.username) > `0` }}!"))))
	e.putValue("out-journal", "start")
	e.putValue("seed", "1")
	onSeed := `match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: [seed]}}]}`
	e.applyPolicy(policyOf("-existing",
		`{name: canary, `+onSeed+`, generate: {generateExisting: true, apiVersion: v1, kind: ConfigMap, namespace: $NS, name: out-canary, data: {data: {v: c}}}}`,
		`{name: journal, `+onSeed+`, mutate: {mutateExistingOnPolicyUpdate: true,
  targets: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: out-journal}], patchStrategicMerge: {data: {v: "{{ target.data.v }}+"}}}}`))
	e.putValue("in-a", "1")
	want := []string{"canary=c", "created-in-a=CREATE", "journal=start+", "user-in-a=true!"}
	e.awaitOutputs(want...)
	e.awaitTriggers(1, sluicev1.Completed, "")

	versions := func() map[string]string {
		found := map[string]string{}
		for _, name := range []string{"out-created-in-a", "out-journal", "out-user-in-a"} {
			found[name] = e.storedConfigMap(name).ResourceVersion
		}
		var list sluicev1.InventoryList
		e.listRecords(sluicev1.InventoryKind, &list)
		for _, inventory := range list.Items {
			if inventory.Spec.Trigger.Name == "in-a" {
				found["inventory"] = inventory.ResourceVersion
			}
		}
		return found
	}
	before := versions()
	for range 3 { // nothing but a periodic pass brings the canary back
		e.dropValue("out-canary")
		e.awaitOutputs(want...)
	}
	if diff := cmp.Diff(before, versions()); diff != "" {
		t.Errorf("periodic passes wrote (-before +after):\n%s", diff)
	}
}
