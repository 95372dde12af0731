package drift

import (
	"slices"
	"testing"

	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

func TestJoinerJoinsTheCurrentParts(t *testing.T) {
	var got []string
	j := joiner{long: map[inventory.Key]map[string]*sluicev1.Inventory{}, set: func(_ inventory.Key, spec *sluicev1.InventorySpec) {
		got = nil
		for _, entry := range spec.Objects {
			got = append(got, entry.Name)
		}
	}}
	head := func(revision string, parts int32, object string) *sluicev1.Inventory {
		inv := &sluicev1.Inventory{Spec: sluicev1.InventorySpec{
			Revision: revision, Parts: parts, Objects: []sluicev1.InventoryEntry{{ObjectReference: sluicev1.ObjectReference{Name: object}}},
		}}
		inv.Name = inventory.KeyOfObject(inv).ObjectName()
		return inv
	}
	part := func(revision, object string) *sluicev1.Inventory {
		inv := head("", 0, object)
		inv.Labels = map[string]string{sluicev1.LabelPartOf: inv.Name}
		inv.Name += "-" + revision + "-1"
		return inv
	}
	for i, step := range []struct {
		before, after *sluicev1.Inventory
		want          []string
	}{
		{nil, head("r1", 1, "a"), []string{"a"}},
		{nil, part("r1", "b"), []string{"a", "b"}},
		{nil, part("r2", "c"), []string{"a", "b"}},
		{head("r1", 1, "a"), head("r2", 1, "a"), []string{"a", "c"}},
		{part("r1", "b"), nil, []string{"a", "c"}},
		{head("r2", 1, "a"), head("", 0, "d"), []string{"d"}},
		{part("r2", "c"), nil, []string{"d"}},
		{head("", 0, "d"), nil, nil},
	} {
		if j.changed(step.before, step.after); !slices.Equal(got, step.want) {
			t.Fatalf("after step %d the objects are %q, want %q", i, got, step.want)
		}
	}
	if len(j.long) > 0 {
		t.Errorf("the joiner still holds %v", j.long)
	}
}
