package inventory

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

func entry(name, digest string) Entry {
	return Entry{
		ObjectReference: sluicev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: name},
		Rule:            "r", State: sluicev1.EntryApplied, Digest: digest,
	}
}

// table gives an entry's state and digest after each outcome, for an object that
// was in the inventory and for one that was not. Empty means left out.
var table = map[Outcome]struct{ present, absent string }{
	Created:       {"Applied new", "Applied new"},
	Updated:       {"Applied new", "Applied new"},
	Unchanged:     {"Applied new", "Applied new"},
	Unknown:       {"Unknown new", "Unknown new"},
	ApplyFailed:   {"Failed old", ""},
	ApplySkipped:  {"Failed old", ""},
	DeleteFailed:  {"Deleting new", "Deleting new"},
	AbandonFailed: {"Abandoning new", "Abandoning new"},
	Deleted:       {"", ""},
	Abandoned:     {"", ""},
}

func TestNext(t *testing.T) {
	for outcome, want := range table {
		for _, c := range []struct {
			before []Entry
			want   string
		}{{[]Entry{entry("a", "old")}, want.present}, {nil, want.absent}} {
			got := ""
			for _, e := range Next(c.before, []Change{{entry("a", "new"), outcome}}) {
				got += string(e.State) + " " + e.Digest
			}
			if got != c.want {
				t.Errorf("%s with %d entries before: got %q, want %q", outcome, len(c.before), got, c.want)
			}
		}
	}
}

func TestAnotherVersionIsTheSameObject(t *testing.T) {
	before, after := entry("a", ""), entry("a", "")
	before.APIVersion, after.APIVersion = "example.com/v1beta1", "example.com/v1"
	if diff := cmp.Diff([]Entry{after}, Next([]Entry{before}, []Change{{after, Updated}})); diff != "" {
		t.Error(diff)
	}
}

// Whatever happens to writes, an object that exists and is not abandoned is
// listed, and one that was never written or is known to be gone is not.
func TestNothingIsLostOrInvented(t *testing.T) {
	var outcomes []Outcome
	for outcome := range table {
		outcomes = append(outcomes, outcome)
	}
	slices.Sort(outcomes)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var entries []Entry
		mayExist := map[string]bool{}
		for range 20 {
			var changes []Change
			for _, n := range random.Perm(12)[:random.IntN(8)] {
				name, outcome := fmt.Sprint(n), outcomes[random.IntN(len(outcomes))]
				switch outcome {
				case Created, Updated, Unchanged, Unknown:
					mayExist[name] = true
				case Deleted, Abandoned:
					delete(mayExist, name)
				case DeleteFailed, AbandonFailed:
					if !mayExist[name] {
						continue
					}
				}
				changes = append(changes, Change{entry(name, fmt.Sprint(random.Int())), outcome})
			}
			before := slices.Clone(entries)
			next := Next(entries, changes)
			if !slices.Equal(before, entries) {
				t.Fatalf("seed %d: the argument was modified", seed)
			}
			if len(next) != len(mayExist) || slices.ContainsFunc(next, func(e Entry) bool { return !mayExist[e.Name] }) {
				t.Fatalf("seed %d: listed %v, want %v", seed, next, mayExist)
			}
			slices.Reverse(changes)
			if !slices.Equal(next, Next(entries, changes)) || !slices.Equal(next, Next(next, changes)) {
				t.Fatalf("seed %d: the order or a repeat of the changes mattered", seed)
			}
			entries = next
		}
	}
}

func TestSplitBoundsEveryPart(t *testing.T) {
	for _, count := range []int{0, 1, 900, 1000, 5000} {
		var entries []Entry
		for i := range count {
			entries = append(entries, entry(fmt.Sprint(i), "0123456789abcdef0123456789abcdef"))
		}
		own, parts, revision := split(entries)
		all := append([][]Entry{own}, parts...)
		if !slices.Equal(slices.Concat(all...), entries) || (revision == "") != (len(parts) == 0) {
			t.Errorf("%d entries: %d parts with revision %q do not add up", count, len(parts), revision)
		}
		for _, part := range all {
			if encoded, err := json.Marshal(part); err != nil || len(encoded) > partBytes+len(part)+4 {
				t.Errorf("%d entries: a part has %d bytes (%v)", count, len(encoded), err)
			}
		}
		if len(parts) > 0 {
			entries[count-1].State = sluicev1.EntryUnknown
			if _, _, changed := split(entries); changed == revision {
				t.Errorf("%d entries: a changed part kept its revision", count)
			}
		}
	}
}

// A change of this name would orphan every stored inventory.
func TestObjectNameIsStable(t *testing.T) {
	key := Key{Policy: engine.Key{Kind: "ClusterPolicy", Name: "baseline"}, Kind: "Namespace", Name: "shop"}
	if got, want := key.ObjectName(), "namespace-33501a2e58af525f25e960a65c2e8c4e"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
