package pass

import (
	"context"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// Summary implements Listed.
func (c *memoryCluster) Summary(_ context.Context, entry inventory.Entry) (apply.Summary, bool) {
	stored := c.objects[entry.Name]
	if stored == nil {
		return apply.Summary{}, false
	}
	return apply.Summarize(stored.Unstructured), true
}

// unchanged reports whether a check would spare a key's resync.
func (w *world) unchanged(key inventory.Key) bool {
	inv := &inventory.Inventory{}
	if stored := w.cluster.inventories[key.ObjectName()]; stored != nil {
		inv.Spec = stored.Spec
	}
	checker := Checker{Engine: w.runner.Engine, Cluster: w.cluster, Objects: w.cluster, Holders: w.runner.Holders, Key: w.runner.Key}
	before := w.cluster.version
	_, unchanged := checker.Check(w.t.Context(), Options{Key: key, Set: w.set()}, w.situation(key, inv))
	if w.cluster.version != before {
		w.fail("a check wrote")
	}
	return unchanged
}

func TestACheckSparesOnlyAResyncWithNothingToWrite(t *testing.T) {
	edit := func(change func(*unstructured.Unstructured)) func(*world, ruleID) {
		return func(w *world, _ ruleID) {
			object := w.cluster.objects["a-x"].DeepCopy()
			change(object)
			w.cluster.store(object, "user")
		}
	}
	editEntry := func(change func(*inventory.Entry)) func(*world, ruleID) {
		return func(w *world, id ruleID) {
			change(&w.cluster.inventories[keyOf(id.policy, "t").ObjectName()].Spec.Objects[0])
		}
	}
	for name, test := range map[string]struct {
		change func(*world, ruleID)
		// synchronized and unsynchronized say whether the resync of such a rule is spared.
		synchronized, unsynchronized bool
	}{
		"nothing":                 {func(*world, ruleID) {}, true, true},
		"the object's status":     {edit(func(o *unstructured.Unstructured) { o.Object["status"] = "busy" }), true, true},
		"the object's data":       {edit(func(o *unstructured.Unstructured) { o.Object["data"] = map[string]any{"a": "b"} }), false, true},
		"the object's labels":     {edit(func(o *unstructured.Unstructured) { o.SetLabels(nil) }), false, true},
		"the object is deleted":   {func(w *world, _ ruleID) { w.userDeletes("a-x") }, false, true},
		"the object is replaced":  {func(w *world, _ ruleID) { w.userCreates("a-x", w.cluster.objects["a-x"]) }, false, true},
		"an unread trigger field": {func(w *world, _ ruleID) { w.triggers["t"].SetAnnotations(map[string]string{"a": "b"}) }, true, true},
		"what the trigger says":   {func(w *world, _ ruleID) { w.putTrigger("t", "y", true) }, false, true},
		"the trigger is deleted":  {func(w *world, _ ruleID) { w.deleteTrigger("t") }, false, false},
		"the trigger is replaced": {func(w *world, _ ruleID) { w.deleteTrigger("t"); w.putTrigger("t", "x", true) }, false, false},
		"the rule is edited":      {func(w *world, id ruleID) { w.putRule(id, modelRule{prefix: "b-", synchronize: true}) }, false, false},
		"the rule is removed":     {func(w *world, id ruleID) { w.removeRule(id) }, false, false},
		"the policy is replaced":  {func(w *world, id ruleID) { w.replacePolicy(id.policy) }, false, false},
		"the key is lost":         {func(w *world, _ ruleID) { w.runner.Key = records.NewHashKey() }, false, true},
		"no fingerprint":          {editEntry(func(e *inventory.Entry) { e.Fingerprint = "" }), false, true},
		"the last write failed":   {editEntry(func(e *inventory.Entry) { e.State = sluicev1.EntryFailed }), false, true},
	} {
		for _, id := range []ruleID{allRules[0], allRules[2]} {
			for synchronize, want := range map[bool]bool{true: test.synchronized, false: test.unsynchronized} {
				w, key := newWorld(t), keyOf(id.policy, "t")
				w.putRule(id, modelRule{prefix: "a-", synchronize: synchronize})
				w.putTrigger("t", "x", true)
				w.must(w.work(key, false))
				test.change(w, id)
				if got := w.unchanged(key); got != want {
					t.Errorf("%s, %s, synchronize %t: spared is %t, want %t", name, id.policy.Kind, synchronize, got, want)
				}
			}
		}
	}
}

func TestWhatAnEntryRecordsOfASecretDependsOnTheKey(t *testing.T) {
	recorded := func(key string) inventory.Entry {
		w := newWorld(t)
		object := configMap("out", "a", map[string]any{"password": "guessable"})
		applier := apply.Applier{Cluster: w.cluster, RedactValues: true, Key: records.HashKey(key)}
		change := applier.Apply(t.Context(), apply.Desired{
			Owner:     apply.Owner{Policy: classicPolicy, Rule: "r"},
			Object:    object,
			Entry:     inventory.Entry{ObjectReference: apply.ReferenceTo(object)},
			Overwrite: apply.OverwriteAny,
		})
		w.must(change.Err)
		return change.Entry
	}
	one, again, other := recorded("one"), recorded("one"), recorded("other")
	if one != again || one.Digest == other.Digest || one.Fingerprint == other.Fingerprint {
		t.Errorf("got %+v and %+v with one key, and %+v with another", one, again, other)
	}
}
