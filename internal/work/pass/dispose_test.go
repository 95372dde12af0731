package pass

import (
	"testing"

	"sluice.dev/sluice/internal/work/apply"
)

// worldWithOneObject returns a world in which a synchronizing rule has generated "a-x" for the trigger "t".
func worldWithOneObject(t *testing.T, id ruleID) *world {
	t.Helper()
	w := newWorld(t)
	w.putRule(id, modelRule{prefix: "a-", synchronize: true})
	w.putTrigger("t", "x", true)
	w.must(w.work(keyOf(id.policy, "t"), false))
	return w
}

func TestADeletionThatTimesOutIsTriedAgain(t *testing.T) {
	for _, id := range []ruleID{allRules[0], allRules[2]} {
		w, key := worldWithOneObject(t, id), keyOf(id.policy, "t")

		w.deleteTrigger("t")
		w.cluster.fault = func(name string) fault {
			if name == "a-x" {
				return lostCall
			}
			return noFault
		}
		if err := w.work(key, false); err == nil || w.cluster.inventories[key.ObjectName()] == nil {
			t.Fatalf("%s: the pass ended with %v, and must fail and keep its inventory", id.policy.Kind, err)
		}

		w.cluster.fault = never
		w.must(w.work(key, false))
		if left := w.cluster.names(); len(left) > 0 {
			t.Errorf("%s: %v is left", id.policy.Kind, left)
		}
	}
}

func TestAnObjectThatIsFoundJustBeforeItsRuleIsRemovedGoesWithTheRule(t *testing.T) {
	for _, id := range []ruleID{allRules[0], allRules[2]} {
		w, key := worldWithOneObject(t, id), keyOf(id.policy, "t")
		clear(w.cluster.inventories) // as if the leader had crashed before it wrote any
		w.restart()

		stored := w.cluster.objects["a-x"]
		found := apply.Describe(apply.ReferenceTo(stored.Unstructured), id.name, stored, w.since[id])
		w.removeRule(id)
		w.must(w.work(key, true, found))
		w.settle()
		if left := w.cluster.names(); len(left) > 0 {
			t.Errorf("%s: %v is left", id.policy.Kind, left)
		}
	}
}
