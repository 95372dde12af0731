package apply

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

func TestStateOf(t *testing.T) {
	owner := Owner{Policy: engine.Key{Name: "p"}, Rule: "r", Trigger: engine.Ref{UID: "t"}}
	otherRule, otherTrigger := owner, owner
	otherRule.Rule, otherTrigger.Trigger.UID = "s", "u"
	for name, c := range map[string]struct {
		recorded               types.UID
		labels                 map[string]string
		overwritten, annotated bool
		want                   fate.Object
	}{
		"as it was made":                       {recorded: "live", labels: owner.mark(), want: fate.Own},
		"with its labels stripped":             {recorded: "live", want: fate.Own},
		"replaced, even by a copy":             {recorded: "old", labels: owner.mark(), want: fate.Replaced},
		"made by a create that got no answer":  {labels: owner.mark(), want: fate.Own},
		"made by another after such a create":  {want: fate.Replaced},
		"taken over by another rule":           {recorded: "live", labels: otherRule.mark(), want: fate.TakenOver},
		"labelled for another of its triggers": {recorded: "live", labels: otherTrigger.mark(), want: fate.Own},
		"overwritten, as the inventory says":   {recorded: "live", labels: owner.mark(), overwritten: true, want: fate.Overwritten},
		"overwritten, as only the object says": {recorded: "live", labels: owner.mark(), annotated: true, want: fate.Overwritten},
	} {
		entry := inventory.Entry{TriggerUID: "t", Preexisting: c.overwritten}
		entry.UID = c.recorded
		live := &unstructured.Unstructured{}
		live.SetUID("live")
		live.SetLabels(c.labels)
		if c.annotated {
			live.SetAnnotations(map[string]string{sluicev1.AnnotationPreexisting: "true"})
		}
		if got := owner.stateOf(entry, live); got != c.want {
			t.Errorf("%s: got state %d, want %d", name, got, c.want)
		}
	}
}

func TestOnlySluicesOwnWriteOfTheLabelsCounts(t *testing.T) {
	const (
		ownLabels      = `{"f:metadata": {"f:labels": {"f:generate.kyverno.io/policy-name": {}}}}`
		templateLabels = `{"f:spec": {"f:template": {"f:metadata": {"f:labels": {"f:generate.kyverno.io/policy-name": {}}}}}}`
	)
	for _, c := range []struct {
		manager, fields string
		want            bool
	}{
		{updateManager, ownLabels, true},
		{applyManager, ownLabels, true},
		{"kubectl-create", ownLabels, false},
		{updateManager, `{"f:data": {"f:patched": {}}}`, false},
		{updateManager, templateLabels, false},
	} {
		now := metav1.Now()
		object := &metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{
			{Manager: c.manager, Time: &now, FieldsV1: metav1.NewFieldsV1(c.fields)},
		}}
		if got := !labelsWrittenAt(object).IsZero(); got != c.want {
			t.Errorf("%s wrote %s: got %t", c.manager, c.fields, got)
		}
	}
}

func TestAWriteFromBeforeAnObjectCountsOnlyIfItMayHaveCreatedIt(t *testing.T) {
	written := metav1.Unix(1e9, 0)
	for createdAfter, want := range map[time.Duration]bool{-time.Hour: true, 0: true, 35 * time.Second: true, 36 * time.Second: false} {
		object := &metav1.ObjectMeta{
			CreationTimestamp: metav1.NewTime(written.Add(createdAfter)),
			ManagedFields: []metav1.ManagedFieldsEntry{{
				Manager: updateManager, Time: &written,
				FieldsV1: metav1.NewFieldsV1(`{"f:metadata": {"f:labels": {"f:generate.kyverno.io/policy-name": {}}}}`),
			}},
		}
		if got := WrittenSince(object, written.Time); got != want {
			t.Errorf("created %s after the write: got %t, want %t", createdAfter, got, want)
		}
	}
}

func TestAnyNameMakesValidAndDistinctLabels(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"plain", "two words", "two/words", "-", "größe", strings.Repeat("a", 64), strings.Repeat("a", 65)} {
		set := Owner{Policy: engine.Key{Name: name}, Rule: name}.labels(nil)
		if errs := validation.ValidateLabels(set, nil); len(errs) > 0 || seen[set[labelRuleName]] {
			t.Errorf("%q gives %q: %v", name, set[labelRuleName], errs)
		}
		seen[set[labelRuleName]] = true
	}
}

func TestPoliciesOfOneNameTellTheirObjectsApart(t *testing.T) {
	var owners []Owner
	for _, key := range []engine.Key{
		{Kind: "ClusterPolicy"}, {Kind: "Policy", Namespace: "shop"},
		{Kind: "GeneratingPolicy"}, {Kind: "NamespacedGeneratingPolicy", Namespace: "shop"},
	} {
		key.Name = "p"
		owners = append(owners, Owner{Policy: key, Rule: "generate", Trigger: engine.Ref{UID: "t"}})
	}
	for _, maker := range owners {
		object := &metav1.ObjectMeta{Labels: maker.labels(nil)}
		for _, owner := range owners {
			if got := owner.marks(object); got != (owner == maker) {
				t.Errorf("%s takes the object of %s for its own: %t", owner.Policy.Kind, maker.Policy.Kind, got)
			}
		}
		delete(object.Labels, labelPolicyNamespace) // as Kyverno leaves it for a GeneratingPolicy
		if got := maker.marks(object); got == maker.hasRuleLabels() {
			t.Errorf("%s takes an object without a policy-namespace for its own: %t", maker.Policy.Kind, got)
		}
	}
}

func TestAnObjectThatWasWrittenBeforeItsLabelsIsAdoptedAsOverwritten(t *testing.T) {
	const kyverno = "background-controller"
	write := func(manager string, second int64, fields string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, Time: new(metav1.Unix(second, 0)), FieldsV1: metav1.NewFieldsV1(fields)}
	}
	for name, c := range map[string]struct {
		labeller, other, subresource string
		// otherAt is compared with 5, when the labels were written.
		otherAt int64
		want    bool
	}{
		"a user made it":              {kyverno, "kubectl-create", "", 1, true},
		"in the same second":          {kyverno, "helm", "", 5, true},
		"Kubernetes made it":          {kyverno, "kube-controller-manager", "", 1, true},
		"the labels were applied":     {applyManager, "helm", "", 1, true},
		"a user edited it later":      {kyverno, "kubectl-edit", "", 6, false},
		"Kubernetes completed it":     {kyverno, "kube-controller-manager", "", 5, false},
		"only its status is older":    {kyverno, "operator", "status", 1, false},
		"Sluice would have annotated": {updateManager, "helm", "", 1, false},
	} {
		other := write(c.other, c.otherAt, `{"f:data": {}}`)
		other.Subresource = c.subresource
		object := &metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{
			other, write(c.labeller, 5, `{"f:metadata": {"f:labels": {"f:generate.kyverno.io/policy-name": {}}}}`),
		}}
		if got := Describe(sluicev1.ObjectReference{}, "r", object, time.Time{}).Entry.Preexisting; got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
