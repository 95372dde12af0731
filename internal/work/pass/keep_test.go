package pass

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/work/inventory"
)

// These tests are about objects that must stay, though their rule no longer renders them.

// inBothLanguages runs a test with a rule of a ClusterPolicy, and with a GeneratingPolicy.
// The rule synchronizes, and has no trigger yet. The key is that of the trigger "t".
func inBothLanguages(t *testing.T, test func(w *world, id ruleID, key inventory.Key)) {
	for _, id := range []ruleID{allRules[0], allRules[2]} {
		t.Run(id.policy.Kind, func(t *testing.T) {
			w := newWorld(t)
			w.putRule(id, modelRule{prefix: "a-", synchronize: true})
			test(w, id, keyOf(id.policy, "t"))
		})
	}
}

// Each of these edits holds pairs of old and new text, for both languages.
var (
	backfilling = []string{
		"generate: {", "generate: {generateExisting: true, ",
		"evaluation: {", "evaluation: {generateExisting: {enabled: true}, ",
	}
	onlyV1 = []string{
		"kinds: [ConfigMap]", "kinds: [v1/ConfigMap]",
		"matchConstraints: {", "matchConstraints: {matchPolicy: Exact, ",
	}
	onlyV2 = []string{
		"kinds: [ConfigMap]", "kinds: [v2/ConfigMap]",
		"matchConstraints: {", "matchConstraints: {matchPolicy: Exact, ", "apiVersions: [v1]", "apiVersions: [v2]",
	}
)

// edit installs the model's form of a rule's policy, with some text replaced.
func (w *world) edit(id ruleID, edits ...[]string) {
	w.installManifest(id.policy, strings.NewReplacer(slices.Concat(edits...)...).Replace(w.manifest(id.policy)))
}

func (w *world) wantObjects(names ...string) {
	w.t.Helper()
	if got := w.cluster.names(); !slices.Equal(got, names) {
		w.fail("got the objects %v, want %v", got, names)
	}
}

func TestObjectsStayIfTheirTriggerIsReadInAnotherVersion(t *testing.T) {
	backfill := func(w *world, id ruleID, key inventory.Key) {
		w.edit(id, backfilling, onlyV1)
		w.putTrigger("t", "x", true)
		w.requests, w.cause = nil, Periodic|Backfill
		w.must(w.work(key, true))
		w.wantObjects("a-x")
	}
	for name, change := range map[string]func(*world, ruleID, inventory.Key){
		"the rule's version is no longer served": func(w *world, _ ruleID, _ inventory.Key) {
			w.triggers["t"].SetAPIVersion("v2")
		},
		"another rule has recorded the new version": func(w *world, _ ruleID, key inventory.Key) {
			w.triggers["t"].SetAPIVersion("v2")
			w.cluster.inventories[key.ObjectName()].Spec.Trigger.APIVersion = "v2"
		},
		"the rule moves on to the new version": func(w *world, id ruleID, _ inventory.Key) {
			w.edit(id, backfilling, onlyV2)
		},
		"the recorded request does not fit the new version": func(w *world, _ ruleID, key inventory.Key) {
			w.putTrigger("t", "x", true)
			w.must(w.work(key, false))
			w.triggers["t"].SetAPIVersion("v2")
			w.triggers["t"].SetLabels(nil) // as a conversion moves a field that the rule selects by
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBothLanguages(t, func(w *world, id ruleID, key inventory.Key) {
				backfill(w, id, key)
				change(w, id, key)
				w.settle()
				w.wantObjects("a-x")

				delete(w.triggers, "t")
				w.dropStaleClaims()
				w.settle()
				w.wantObjects()
			})
		})
	}
}

// restore stores an object again an hour later, and then gives it back its managedFields.
func (w *world) restore(backup *unstructured.Unstructured) {
	w.cluster.version += 3600
	delete(w.cluster.objects, backup.GetName())
	w.cluster.store(backup, "restorer")
	w.cluster.objects[backup.GetName()].SetManagedFields(backup.GetManagedFields())
}

func TestARestoredObjectIsNotTakenForOneThatSluiceMade(t *testing.T) {
	for name, prunedFirst := range map[string]bool{"after it was pruned": true, "along with its inventory": false} {
		t.Run(name, func(t *testing.T) {
			inBothLanguages(t, func(w *world, _ ruleID, key inventory.Key) {
				w.putTrigger("t", "x", true)
				w.must(w.work(key, false))
				backup := w.cluster.objects["a-x"].DeepCopy()
				w.deleteTrigger("t")
				if prunedFirst {
					w.settle()
					w.wantObjects()
				}

				w.restore(backup)
				w.requests = nil
				w.restart()
				w.settle()
				w.wantObjects("a-x")
			})
		})
	}
}

func TestAReplacedPolicyHasNoSayInLaterEdits(t *testing.T) {
	inBothLanguages(t, func(w *world, id ruleID, key inventory.Key) {
		w.putTrigger("t", "x", true)
		w.must(w.work(key, false))
		w.removeRule(id)
		w.putRule(id, modelRule{prefix: "a-"})
		w.settle()
		if MentionsRemoved(w.programs[id.policy], &w.cluster.inventories[key.ObjectName()].Spec) {
			w.t.Error("the inventory still speaks of the replaced policy")
		}

		w.putRule(id, modelRule{prefix: "b-"})
		w.settle()
		w.wantObjects("a-x")
	})
}

func TestAReplacedPolicyKeepsItsSayUntilItsObjectsAreGone(t *testing.T) {
	id := allRules[0]
	w, key := worldWithOneObject(t, id), keyOf(id.policy, "t")
	w.removeRule(id)
	w.putRule(id, modelRule{prefix: "b-"})
	w.must(w.work(key, true)) // The removal is still pending.
	w.wantObjects("a-x")

	w.settle()
	w.wantObjects()
}

// outlivingTriggers makes rules whose objects are not known to go with their trigger.
var outlivingTriggers = []string{
	"kinds: [ConfigMap]", "kinds: [ConfigMap], operations: [CREATE, UPDATE]",
	"operations: [CREATE, UPDATE]", "operations: [CREATE, UPDATE, DELETE]",
}

func TestATriggerDoesNotDeleteWhatWasKeptFromAnEarlierOneOfItsName(t *testing.T) {
	for name, then := range map[string]struct {
		change func(*world, ruleID)
		want   []string
	}{
		"it is created":      {func(*world, ruleID) {}, []string{"a-x", "a-y"}},
		"it is updated":      {func(w *world, _ ruleID) { w.putTrigger("t", "z", true) }, []string{"a-x", "a-z"}},
		"it leaves the rule": {func(w *world, _ ruleID) { w.putTrigger("t", "y", false) }, []string{"a-x"}},
		"the rule is edited": {func(w *world, id ruleID) {
			w.edit(id, outlivingTriggers, []string{"from: rule", "from: edit", `"from": "rule"`, `"from": "edit"`})
		}, []string{"a-x", "a-y"}},
		"the rule is removed": {func(w *world, id ruleID) { w.removeRule(id) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			inBothLanguages(t, func(w *world, id ruleID, key inventory.Key) {
				w.edit(id, outlivingTriggers)
				w.putTrigger("t", "x", true)
				w.must(w.work(key, false))
				delete(w.triggers, "t")
				w.settle()
				w.wantObjects("a-x")

				w.putTrigger("t", "y", true)
				w.must(w.work(key, false))
				then.change(w, id)
				w.settle()
				w.wantObjects(then.want...)
			})
		})
	}
}
