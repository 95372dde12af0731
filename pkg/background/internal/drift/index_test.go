package drift

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

var (
	secrets    = schema.GroupKind{Kind: "Secret"}
	copyName   = types.NamespacedName{Namespace: "shop", Name: "copy"}
	sourceName = types.NamespacedName{Namespace: "base", Name: "original"}
	copyNeed   = dependency{scope{kind: secrets, generated: true}, copyName}
	sourceNeed = dependency{scope: scope{kind: secrets, namespace: "base", name: "original"}}
)

// play runs a script on an index with a delay of 1 s, and returns the repairs as KEY@TIME.
//
//	pass KEY, need KEY WHAT, drop KEY    a pass starts; its inventory arrives; it goes
//	wrote VERSION                        Sluice's write of the copy is answered
//	list WHAT VERSION [ITS_VERSION]      a list, without or with the object
//	see WHAT VERSION, gone WHAT VERSION  events
//	deny WHAT, allow WHAT, hint WHAT     the fallback
//	starting BOOL                        a new leader awaits its watches, or has done so
//	wait DURATION
func play(t *testing.T, script string) string {
	t.Helper()
	const tick = 50 * time.Millisecond
	start := time.Unix(1000, 0)
	now := start
	timers := map[inventory.Key]time.Time{}
	x := newIndex(Options{Delay: time.Second, Backoff: backoff.Exponential{Initial: time.Second, Max: time.Minute}, WriteTimeout: 30 * time.Second},
		func() time.Time { return now },
		func(key inventory.Key, after time.Duration) {
			if at, set := timers[key]; !set || now.Add(after).Before(at) {
				timers[key] = now.Add(after)
			}
		}, func() {})
	var repairs []string
	for command := range strings.SplitSeq(script+"; wait 2m", ";") {
		words := strings.Fields(command)
		key, n, name := inventory.Key{Name: words[1]}, copyNeed, copyName
		if strings.Contains(command, "source") {
			n, name = sourceNeed, sourceName
		}
		v := x.watches[n.scope]
		switch words[0] {
		case "starting":
			x.starting = words[1] == "true"
		case "pass":
			x.begin(key)
		case "need":
			x.set(key, engine.Ref{}, sets.New(n))
		case "drop":
			x.set(key, engine.Ref{}, nil)
		case "wrote":
			x.wrote(n, words[1])
		case "list":
			objects := map[types.NamespacedName]fingerprint{}
			if len(words) > 3 {
				objects[name] = fingerprint{version: words[3]}
			}
			x.replace(v, objects, words[2])
		case "see":
			x.observe(v, name, fingerprint{version: words[2]}, true)
		case "gone":
			x.remove(v, name, words[2])
		case "deny", "allow":
			x.access(v, words[0] == "deny")
		case "hint":
			x.hint(engine.Ref{APIVersion: "v1", Kind: "Secret", Namespace: name.Namespace, Name: name.Name})
		case "wait":
			duration, err := time.ParseDuration(words[1])
			if err != nil {
				t.Fatal(err)
			}
			for end := now.Add(duration); now.Before(end); {
				now = now.Add(tick)
				for _, key := range []inventory.Key{{Name: "a"}, {Name: "b"}} {
					if at, set := timers[key]; set && !at.After(now) {
						delete(timers, key)
						if _, due := x.due(key); due {
							repairs = append(repairs, fmt.Sprint(key.Name, "@", now.Sub(start)))
						}
					}
				}
			}
		default:
			t.Fatalf("unknown command %q", command)
		}
	}
	for _, d := range x.dependants {
		x.set(d.key, engine.Ref{}, nil)
	}
	if x.sweep(); len(x.watches)+len(x.dependants)+len(x.writes)+len(x.passes) > 0 {
		t.Errorf("with no inventories, the index still holds %+v", x)
	}
	return strings.Join(repairs, " ")
}

func TestRepairs(t *testing.T) {
	const (
		made    = "wrote 1; need a copy; list copy 1 1; wait 10s; "
		watched = "need a source; list source 1 1; wait 10s; " // which repairs a at 1s
	)
	contest := made
	for version := 2; version <= 8; version++ {
		contest += "see copy " + strconv.Itoa(version) + "; wait 1s; "
	}
	for name, c := range map[string]struct{ script, want string }{
		"an own create, listed later":            {made + "wait 1s", ""},
		"an own create, shown before its answer": {"need a copy; list copy 1 1; wrote 1", ""},
		"an own create, shown long after":        {"wrote 5; need a copy; list copy 4; wait 5s; see copy 5", ""},
		"an own update, answered first":          {made + "wrote 2; see copy 2", ""},
		"an own update, shown first":             {made + "see copy 2; wrote 2", ""},
		"an own delete, which ends the need":     {made + "gone copy 2; drop a", ""},
		"an edit":                                {made + "see copy 2", "a@11s"},
		"edits within the delay":                 {made + "see copy 2; wait 500ms; see copy 3", "a@11s"},
		"an edit, then an own patch":             {made + "see copy 2; wrote 3; see copy 3", "a@11s"},
		"a delete":                               {made + "gone copy 2", "a@11s"},
		"a delete puts an earlier repair off":    {made + "see copy 2; wait 500ms; gone copy 3", "a@11.5s"},
		"a delete that a pass has made good":     {made + "gone copy 2; wrote 3; see copy 3", ""},
		"an edit before the watch started":       {"wrote 1; need a copy; list copy 2 2", "a@1s"},
		"a delete before the watch started":      {"wrote 1; need a copy; list copy 2", "a@1s"},
		"an edit before the inventory arrived":   {made + "wrote 2; see copy 2; see copy 3; need b copy", "a@11s b@11s"},
		"the work of an earlier leader":          {"need a copy; list copy 1 1", "a@1s"},
		"a list that a new leader awaits":        {"starting true; need a copy; list copy 1 1; starting false", ""},
		"a source that a new leader awaits":      {"starting true; need a source; list source 1 1; starting false", ""},
		"an edit after an awaited list":          {"starting true; need a copy; list copy 1 1; see copy 2", "a@1s"},
		"a list that came too late":              {"starting true; need a copy; starting false; list copy 1 1", "a@1s"},
		"a new list with nothing new":            {made + "list copy 9 1", ""},
		"an edit between two lists":              {made + "list copy 9 2", "a@11s"},
		"a delete between two lists":             {made + "list copy 9", "a@11s"},
		"made and deleted between two lists":     {"wrote 5; need a copy; list copy 4; wait 5s; list copy 9", "a@6s"},
		"two keys share an object":               {made + "wrote 2; see copy 2; need b copy", ""},
		"a contest slows down":                   {contest + "wait 1s", "a@11s a@12s a@13s a@14s a@15s a@16s a@19s"},
		"a source changes":                       {watched + "see source 2", "a@1s a@11s"},
		"a source is deleted and made again":     {watched + "gone source 2; wait 500ms; see source 3", "a@1s a@11s"},
		"a source appears":                       {"need a source; list source 1; wait 10s; see source 2", "a@1s a@11s"},
		"a pass began after the source changed":  {watched + "pass b; need b source", "a@1s"},
		"a source changed before the inventory":  {watched + "pass b; wait 1s; see source 2; wait 1s; pass b; need b source", "a@1s a@12s b@13s"},
		"a hint where there is a watch":          {made + "hint copy", ""},
		"a refused watch":                        {"need a copy; deny copy; deny copy", "a@1s a@30s"},
		"a hint":                                 {"need a copy; deny copy; wait 40s; hint copy", "a@1s a@30s a@41s a@1m10s"},
		"a hint about another object":            {"need a copy; deny copy; wait 40s; hint source", "a@1s a@30s"},
		"a hint before the inventory arrived":    {"need a source; deny source; wait 40s; pass b; hint source; need b source; drop a", "a@1s a@30s b@41s b@1m10s"},
		"a pass long after the last hint":        {"need a source; deny source; wait 40s; pass b; need b source", "a@1s a@30s"},
		"a hint after the right has been given":  {"need a copy; deny copy; wait 40s; allow copy; hint copy", "a@1s a@30s"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := play(t, c.script); got != c.want {
				t.Errorf("repairs are %q, want %q", got, c.want)
			}
		})
	}
}

func TestNeeds(t *testing.T) {
	original := sluicev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Namespace: "base", Name: "original"}
	for name, c := range map[string]struct {
		synchronize bool
		state       sluicev1.EntryState
		uid         types.UID
		want        sets.Set[dependency]
	}{
		"applied":                   {true, sluicev1.EntryApplied, "1", sets.New(copyNeed, sourceNeed)},
		"failed":                    {true, sluicev1.EntryFailed, "1", sets.New(copyNeed, sourceNeed)},
		"not known to exist":        {true, sluicev1.EntryUnknown, "", sets.New(sourceNeed)},
		"being deleted":             {true, sluicev1.EntryDeleting, "1", sets.New(sourceNeed)},
		"being abandoned":           {true, sluicev1.EntryAbandoning, "1", sets.New(sourceNeed)},
		"copied once":               {false, sluicev1.EntryApplied, "1", sets.New[dependency]()},
		"waiting to be copied once": {false, "", "", sets.New(sourceNeed)},
	} {
		spec := &sluicev1.InventorySpec{Rules: []sluicev1.InventoryRule{{
			Name: "rule", Synchronize: c.synchronize, Sources: []sluicev1.InventorySource{{ObjectReference: original}},
		}}}
		if c.state != "" {
			spec.Objects = []sluicev1.InventoryEntry{{
				ObjectReference: sluicev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: "copy", UID: c.uid},
				Rule:            "rule", State: c.state, Source: &original,
			}}
		}
		if diff := cmp.Diff(c.want, dependenciesOf(spec)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestStatusIsNoEdit(t *testing.T) {
	// written has its body and its status last written in these seconds, or never at 0.
	written := func(version string, body, status int64) fingerprint {
		object := &metav1.ObjectMeta{ResourceVersion: version}
		for subresource, at := range map[string]int64{"": body, "status": status} {
			if at > 0 {
				object.ManagedFields = append(object.ManagedFields, metav1.ManagedFieldsEntry{Subresource: subresource, Time: new(metav1.Unix(at, 0))})
			}
		}
		return fingerprintOf(object)
	}
	for name, c := range map[string]struct {
		before, after  fingerprint
		direct, edited bool
	}{
		"the same version":                     {written("1", 1, 0), written("1", 1, 0), false, false},
		"an edit":                              {written("1", 1, 2), written("2", 3, 2), true, true},
		"an edit in the same second":           {written("1", 1, 1), written("2", 1, 1), true, true},
		"no record of writes":                  {written("1", 0, 0), written("2", 0, 0), true, true},
		"the first status":                     {written("1", 1, 0), written("2", 1, 1), true, false},
		"a status that may hide an edit":       {written("1", 1, 0), written("3", 1, 2), false, true},
		"a second status in one later second":  {written("1", 1, 2), written("2", 1, 2), true, false},
		"several later statuses between lists": {written("1", 1, 2), written("9", 1, 5), false, false},
	} {
		if got := c.before.editedBy(c.after, c.direct); got != c.edited {
			t.Errorf("%s: edited is %t, want %t", name, got, c.edited)
		}
	}
}
