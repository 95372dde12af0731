package fate

import (
	"strings"
	"testing"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// letter abbreviates a decision: K keeps, ? keeps until the object is read, P
// prunes, A abandons, U abandons and removes labels, and H hands the labels on.
func letter(d Decision) string {
	switch {
	case d.NeedsObject:
		return "?"
	case d.Fate == Keep:
		return "K"
	case d.Fate == Prune:
		return "P"
	}
	return [...]string{LeaveLabels: "A", RemoveLabels: "U", PassLabels: "H"}[d.Labels]
}

// row decides for each state of an object, in this order: unread, absent, own,
// overwritten, replaced, taken over, own and shared, overwritten and shared.
func row(f Facts) string {
	var letters []string
	for f.Object = Unread; f.Object <= TakenOver; f.Object++ {
		letters = append(letters, letter(Decide(f)))
	}
	f.Shared = true
	for _, f.Object = range []Object{Own, Overwritten} {
		letters = append(letters, letter(Decide(f)))
	}
	return strings.Join(letters, "")
}

const (
	kept       = "KKKKKKKK"
	left       = "AAAAAAAA"
	pruned     = "?PPUAAHH"
	unlabelled = "?PUUAAHH"
	listed     = "?PKKAAKK" // kept for as long as it exists
)

func TestEveryReasonWithEveryStateOfAnObject(t *testing.T) {
	columns := []struct {
		name   string
		change func(*Facts)
	}{
		{"synchronized", func(*Facts) {}},
		{"approved", func(f *Facts) { f.Approved = true }},
		{"not synchronized", func(f *Facts) { f.Synchronize = false }},
		{"orphan", func(f *Facts) { f.Orphan = true }},
		{"clone", func(f *Facts) { f.Entry.Source = &sluicev1.ObjectReference{} }},
		{"moved", func(f *Facts) { f.Moved = true }},
		{"being deleted", func(f *Facts) { f.Entry.State = sluicev1.EntryDeleting }},
		{"found by its labels", func(f *Facts) { f.Entry.Digest, f.Approved = "", true }},
	}
	table := map[Reason][8]string{
		Unchanged:        {kept, kept, kept, kept, kept, unlabelled, pruned, kept},
		RenderFailed:     {kept, kept, kept, kept, kept, kept, kept, kept},
		Excepted:         {kept, pruned, kept, kept, kept, unlabelled, pruned, kept},
		Unmatched:        {kept, pruned, kept, kept, kept, unlabelled, pruned, kept},
		NotRendered:      {kept, pruned, kept, kept, kept, unlabelled, pruned, left},
		TriggerMissing:   {listed, pruned, left, listed, listed, unlabelled, pruned, left},
		RemovalPending:   {kept, kept, kept, kept, kept, kept, kept, kept},
		RemovalUnknown:   {kept, pruned, left, left, left, unlabelled, kept, left},
		TriggerChanged:   {pruned, pruned, kept, pruned, pruned, unlabelled, pruned, left},
		TriggerLeft:      {pruned, pruned, kept, pruned, pruned, unlabelled, pruned, left},
		TriggerGone:      {pruned, pruned, left, pruned, pruned, unlabelled, pruned, left},
		SourceGone:       {pruned, pruned, kept, pruned, pruned, unlabelled, pruned, left},
		SourceDeselected: {pruned, pruned, kept, pruned, pruned, unlabelled, pruned, left},
		RuleEdited:       {pruned, pruned, kept, pruned, pruned, unlabelled, pruned, left},
		RuleRemoved:      {pruned, pruned, left, left, left, unlabelled, pruned, left},
		PolicyRemoved:    {pruned, pruned, left, left, left, unlabelled, pruned, left},
	}
	if len(table) != len(reasonTexts) {
		t.Fatalf("the table has %d reasons, and there are %d", len(table), len(reasonTexts))
	}
	for reason, want := range table {
		for i, column := range columns {
			f := synchronized(reason)
			column.change(&f)
			if got := row(f); got != want[i] {
				t.Errorf("%s, %s: got %s, want %s", reason, column.name, got, want[i])
			}
			if Decide(f).Why == "" {
				t.Errorf("%s, %s: no reason is given", reason, column.name)
			}
		}
	}
}

func synchronized(reason Reason) Facts {
	entry := sluicev1.InventoryEntry{State: sluicev1.EntryApplied, Digest: "digest"}
	entry.UID = "uid"
	return Facts{Reason: reason, Synchronize: true, Entry: entry}
}

func TestWhatAnEntrySays(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*sluicev1.InventoryEntry)
		want   string
	}{
		"a copy from a cloneList":      {func(e *sluicev1.InventoryEntry) { e.Source, e.Listed = &sluicev1.ObjectReference{}, true }, pruned},
		"adopted after a rendering":    {func(e *sluicev1.InventoryEntry) { e.Digest, e.Rendered = "", true }, pruned},
		"a create that got no answer":  {func(e *sluicev1.InventoryEntry) { e.Digest, e.UID = "", "" }, pruned},
		"labels are still to be taken": {func(e *sluicev1.InventoryEntry) { e.State = sluicev1.EntryAbandoning }, unlabelled},
	} {
		f := synchronized(PolicyRemoved)
		c.change(&f.Entry)
		if got := row(f); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
