package apply

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

func TestClaimOn(t *testing.T) {
	owner := Owner{Policy: engine.Key{Name: "p"}, Rule: "r", Trigger: engine.Ref{UID: "t"}}
	otherRule, otherTrigger := owner, owner
	otherRule.Rule, otherTrigger.Trigger.UID = "s", "u"
	for name, c := range map[string]struct {
		recorded            types.UID
		labels              map[string]string
		overwritten, marked bool
		want                claim
	}{
		"as it was made":                       {recorded: "live", labels: owner.mark(), want: owned},
		"with its labels stripped":             {recorded: "live", want: owned},
		"replaced, even by a copy":             {recorded: "old", labels: owner.mark(), want: foreign},
		"made by a create that got no answer":  {labels: owner.mark(), want: owned},
		"made by another after such a create":  {want: foreign},
		"taken over by another rule":           {recorded: "live", labels: otherRule.mark(), want: foreign},
		"taken over by another trigger":        {recorded: "live", labels: otherTrigger.mark(), want: foreign},
		"overwritten, as the inventory says":   {recorded: "live", labels: owner.mark(), overwritten: true, want: borrowed},
		"overwritten, as only the object says": {recorded: "live", labels: owner.mark(), marked: true, want: borrowed},
	} {
		entry := inventory.Entry{TriggerUID: "t", Preexisting: c.overwritten}
		entry.UID = c.recorded
		live := &metav1.ObjectMeta{UID: "live", Labels: c.labels}
		if c.marked {
			live.Annotations = map[string]string{sluicev1.AnnotationPreexisting: "true"}
		}
		if got := owner.claimOn(entry, live); got != c.want {
			t.Errorf("%s: got claim %d, want %d", name, got, c.want)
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
		if got := maker.marks(object); got != maker.Policy.CEL() {
			t.Errorf("%s takes an object without a policy-namespace for its own: %t", maker.Policy.Kind, got)
		}
	}
}
