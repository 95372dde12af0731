package pass

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// upToDate has one synchronizing rule, whose inventory is as it should be.
func upToDate() (*Situation, *engine.Rule) {
	rule := &engine.Rule{Name: "r", Type: engine.Generate, Synchronize: true, FollowsTrigger: true, Identity: "i", Digest: "d"}
	rule.Program = &engine.Program{UID: "policy", Rules: []*engine.Rule{rule}}
	stored := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "in", "uid": "trigger"},
	}}
	return &Situation{
		Cause:   Periodic,
		Stored:  StoredTrigger{Object: stored},
		Program: rule.Program,
		Removed: func(string) RemovedRule { return RemovedRule{Reason: fate.RuleRemoved} },
		Inventory: &inventory.Inventory{Spec: sluicev1.InventorySpec{
			Policy:  sluicev1.PolicyReference{UID: "policy"},
			Trigger: apply.ReferenceTo(stored),
			Rules:   []sluicev1.InventoryRule{{Name: "r", Synchronize: true, Digest: "d"}},
			Objects: []inventory.Entry{{Rule: "r", RuleIdentity: "i", TriggerUID: "trigger"}},
		}},
	}, rule
}

func TestResyncSteps(t *testing.T) {
	type outline struct {
		action Action
		// reason is that for the recorded object, if the step does not render it.
		reason fate.Reason
		// An edited step has its policy read live before it runs.
		edited bool
	}
	gone := StoredTrigger{Gone: true}
	for name, test := range map[string]struct {
		change func(*Situation, *engine.Rule)
		want   outline
	}{
		"nothing changed":     {func(*Situation, *engine.Rule) {}, outline{Apply, fate.NotRendered, false}},
		"data edited":         {func(_ *Situation, r *engine.Rule) { r.Digest = "new" }, outline{Apply, fate.RuleEdited, true}},
		"identity edited":     {func(_ *Situation, r *engine.Rule) { r.Identity = "new" }, outline{Review, fate.Unchanged, true}},
		"synchronize off":     {func(_ *Situation, r *engine.Rule) { r.Synchronize = false }, outline{Review, fate.Unchanged, true}},
		"user not recorded":   {func(_ *Situation, r *engine.Rule) { r.NeedsRequester = true }, outline{Review, fate.Unchanged, false}},
		"digest not recorded": {func(s *Situation, _ *engine.Rule) { s.Inventory.Spec.Rules[0].Digest = "" }, outline{Apply, fate.NotRendered, true}},
		"rule renamed":        {func(_ *Situation, r *engine.Rule) { r.Name = "new" }, outline{Review, fate.RuleRemoved, true}},
		"policy deleted":      {func(s *Situation, _ *engine.Rule) { s.Program = nil }, outline{Review, fate.RuleRemoved, true}},
		"policy replaced":     {func(s *Situation, _ *engine.Rule) { s.Program.UID = "new" }, outline{Apply, fate.NotRendered, true}},
		"policy replaced by one that means other objects": {
			func(s *Situation, r *engine.Rule) { s.Program.UID, r.Identity = "new", "new" }, outline{Review, fate.RuleRemoved, true},
		},
		"trigger gone": {func(s *Situation, _ *engine.Rule) { s.Stored = gone }, outline{Review, fate.TriggerGone, false}},
		"trigger gone, and the rule selects operations": {
			func(s *Situation, r *engine.Rule) { s.Stored, r.FollowsTrigger = gone, false }, outline{Review, fate.TriggerMissing, false},
		},
		"generated for a deletion": {
			func(s *Situation, _ *engine.Rule) { s.Inventory.Spec.Rules[0].Detached = true }, outline{Review, fate.TriggerMissing, false},
		},
		"data edited, and trigger converted": {
			func(s *Situation, r *engine.Rule) {
				s.Stored.Object.SetAPIVersion("v2")
				r.Digest = "new"
			}, outline{Apply, fate.NotRendered, true},
		},
		"trigger not served": {func(s *Situation, _ *engine.Rule) { s.Stored = StoredTrigger{} }, outline{Review, fate.Unchanged, false}},
		"trigger terminating": {
			func(s *Situation, _ *engine.Rule) { s.Stored.Object.SetDeletionTimestamp(new(metav1.Now())) }, outline{Review, fate.Unchanged, false},
		},
		"namesake": {func(s *Situation, _ *engine.Rule) { s.Stored.Object.SetUID("new") }, outline{Apply, fate.TriggerGone, false}},
		"exempt namesake": {func(s *Situation, _ *engine.Rule) {
			s.Stored.Object.SetUID("new")
			s.Exempt = true
		}, outline{Review, fate.TriggerGone, false}},
	} {
		t.Run(name, func(t *testing.T) {
			s, rule := upToDate()
			test.change(s, rule)
			steps, err := ResyncSteps(*s)
			var got []outline
			for _, step := range steps {
				got = append(got, outline{step.Action, factsOf(step, s.Inventory.Spec.Objects[0], step.Reason).Reason, step.Edited})
			}
			if err != nil || !slices.Equal(got, []outline{test.want}) {
				t.Errorf("got %+v and %v, want %+v", got, err, test.want)
			}
		})
	}
}

func TestOnlyTheFirstBackfillAppends(t *testing.T) {
	s, rule := upToDate()
	s.Inventory = &inventory.Inventory{}
	rule.Type, rule.Backfill = engine.MutateExisting, true
	appends := func(cause Cause) bool {
		s.Cause = cause
		steps, err := ResyncSteps(*s)
		if err != nil || len(steps) != 1 {
			t.Fatalf("got %d steps and %v, want one", len(steps), err)
		}
		return steps[0].PatchID != ""
	}
	if appends(Backfill|Periodic) || !appends(Backfill|FirstBackfill) {
		t.Error("a periodic backfill appends, or the first one does not")
	}
	s.Inventory.Spec.Patches = append(s.Inventory.Spec.Patches, patchRecord(rule, "trigger"))
	if appends(Backfill | FirstBackfill) {
		t.Error("a resumed backfill appends for a trigger that it has reached before")
	}
	rule.Program.Generation++
	if !appends(Backfill | FirstBackfill) {
		t.Error("the backfill of an edited policy does not append")
	}
}

func TestAResyncFollowsAnUnseenUpdate(t *testing.T) {
	const (
		active = `{resources: {kinds: [ConfigMap], operations: [%s], selector: {matchLabels: {active: "yes"}}}}`
		later  = `, {resources: {kinds: [ConfigMap], operations: [UPDATE]}}`
	)
	for name, c := range map[string]struct {
		filters string
		kept    bool
	}{
		"it leaves a rule for both writes": {fmt.Sprintf(active, "CREATE, UPDATE"), false},
		"the rule is not sent updates":     {fmt.Sprintf(active, "CREATE"), true},
		"it moves to a filter for updates": {fmt.Sprintf(active, "CREATE, UPDATE") + later, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.cluster.deleting = func(*unstructured.Unstructured) {}
			policy := &unstructured.Unstructured{}
			w.must(yaml.Unmarshal([]byte(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p, uid: p}, spec: {rules: [{name: r,
				match: {any: [`+c.filters+`]}, generate: {synchronize: true, apiVersion: v1, kind: ConfigMap, namespace: out, name: made,
				data: {data: {for: "{{ request.object.metadata.name }}"}}}}]}}`), policy))
			program, err := w.runner.Engine.Compile(policy)
			w.must(err)
			w.programs[program.Key] = program
			w.putTrigger("a", "b", true)
			w.must(w.work(keyOf(program.Key, "a"), false))
			if w.cluster.objects["made"] == nil {
				w.fail("nothing was made")
			}

			w.triggers["a"].SetLabels(nil)
			w.must(w.work(keyOf(program.Key, "a"), true))
			if kept := w.cluster.objects["made"] != nil; kept != c.kept {
				w.fail("the object is kept: %t, want %t", kept, c.kept)
			}
		})
	}
}
