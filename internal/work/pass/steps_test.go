package pass

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// settled has one synchronizing rule, whose inventory is up to date.
func settled() (*Situation, *engine.Rule) {
	rule := &engine.Rule{Name: "r", Type: engine.Generate, Synchronize: true, Identity: "i", Digest: "d"}
	stored := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "in", "uid": "trigger"},
	}}
	return &Situation{
		Cause: Periodic, Stored: stored, Program: &engine.Program{UID: "policy", Rules: []*engine.Rule{rule}},
		Inventory: &inventory.Inventory{Spec: sluicev1.InventorySpec{
			Policy: sluicev1.PolicyReference{UID: "policy"}, Trigger: apply.ReferenceTo(stored),
			Rules:   []sluicev1.InventoryRule{{Name: "r", Synchronize: true, Digest: "d"}},
			Objects: []inventory.Entry{{Rule: "r", RuleIdentity: "i", TriggerUID: "trigger"}},
		}},
	}, rule
}

func TestSteps(t *testing.T) {
	// A step that is edited has its policy read live before it runs.
	type outline struct {
		action        action
		prune, edited bool
	}
	for name, test := range map[string]struct {
		change func(*Situation, *engine.Rule)
		want   []outline
	}{
		"nothing changed":     {func(*Situation, *engine.Rule) {}, []outline{{action: render}}},
		"data edited":         {func(_ *Situation, r *engine.Rule) { r.Digest = "new" }, []outline{{render, true, true}}},
		"identity edited":     {func(_ *Situation, r *engine.Rule) { r.Identity = "new" }, []outline{{hold, false, true}}},
		"synchronize off":     {func(_ *Situation, r *engine.Rule) { r.Synchronize = false }, []outline{{hold, false, true}}},
		"user not recorded":   {func(_ *Situation, r *engine.Rule) { r.NeedsRequester = true }, []outline{{action: hold}}},
		"digest not recorded": {func(s *Situation, _ *engine.Rule) { s.Inventory.Spec.Rules[0].Digest = "" }, []outline{{render, false, true}}},
		"rule renamed":        {func(_ *Situation, r *engine.Rule) { r.Name = "new" }, []outline{{remove, false, true}}},
		"policy deleted":      {func(s *Situation, _ *engine.Rule) { s.Program = nil }, []outline{{remove, false, true}}},
		"policy replaced":     {func(s *Situation, _ *engine.Rule) { s.Program.UID = "new" }, []outline{{render, false, true}}},
		"trigger gone":        {func(s *Situation, _ *engine.Rule) { s.Stored, s.Gone = nil, true }, []outline{{action: depart}}},
		"trigger not served":  {func(s *Situation, _ *engine.Rule) { s.Stored = nil }, []outline{{action: hold}}},
		"gone in a repair":    {func(s *Situation, _ *engine.Rule) { s.Cause, s.Stored, s.Gone = Repair, nil, true }, []outline{{action: hold}}},
		"trigger terminating": {func(s *Situation, _ *engine.Rule) {
			now := metav1.Now()
			s.Stored.SetDeletionTimestamp(&now)
		}, []outline{{action: hold}}},
		"namesake backfilled": {func(s *Situation, r *engine.Rule) {
			s.Stored.SetUID("new")
			s.Cause, r.Backfill = Periodic|Backfill, true
		}, []outline{{action: depart}, {action: render}}},
	} {
		t.Run(name, func(t *testing.T) {
			s, rule := settled()
			test.change(s, rule)
			steps, err := Steps(*s)
			var got []outline
			for _, step := range steps {
				got = append(got, outline{step.unrequested.action, step.Prune, step.Edited})
			}
			if err != nil || !slices.Equal(got, test.want) {
				t.Errorf("got %+v and %v, want %+v", got, err, test.want)
			}
		})
	}
}
