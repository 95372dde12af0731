package history

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/pkg/engine"
)

const grace = 10 * time.Second

var key = engine.Key{Kind: "ClusterPolicy", Name: "p"}

type noPolicies struct{}

func (noPolicies) Snapshot() *policycache.Snapshot { return policycache.NewSnapshot() }

func started(t *testing.T, from *History) *History {
	h := New(Config{Policies: noPolicies{}, Grace: grace, Changed: func(engine.Key) {}})
	d := document{Policies: []*policy{{Key: key}}}
	if from != nil {
		data, err := encode(document{Policies: []*policy{from.policies[key]}})
		if err == nil {
			d, err = decode(data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	h.start(d, true)
	return h
}

// play runs a script, a second a command, and returns the history and the policy as it is then.
//
//	create FORM, edit FORM  FORM is that of the rule r: sync, orphan, loose, none or broken
//	delete, wait, restart   the policy goes; a grace period passes; another replica leads
//	skip                    the policy is edited unseen
//	gap COMMAND             the result of a command shows only in a list
func play(t *testing.T, script string) (*History, policycache.Entry) {
	h := started(t, nil)
	var current policycache.Entry
	for i, command := range strings.Split(script, "; ") {
		time.Sleep(time.Second)
		command, afterGap := strings.CutPrefix(command, "gap ")
		verb, form, _ := strings.Cut(command, " ")
		switch verb {
		case "create":
			current = policycache.Entry{UID: types.UID(rune('a' + i))}
			fallthrough
		case "edit":
			current.Generation++
			current.Program = programOf(form)
			next := version{uid: current.UID, generation: current.Generation, program: current.Program, written: time.Now()}
			h.policies[key].update(next, afterGap, time.Now())
		case "skip":
			current.Generation++
		case "delete":
			current = policycache.Entry{}
			h.observeDeletion(key, afterGap)
		case "wait":
			time.Sleep(grace)
		case "restart":
			h = started(t, h)
		}
	}
	return h, current
}

func programOf(form string) *engine.Program {
	switch form {
	case "broken":
		return nil
	case "none":
		return &engine.Program{}
	}
	return &engine.Program{Rules: []*engine.Rule{{Name: "r", Type: engine.Generate, Synchronize: form != "loose", Orphan: form == "orphan"}}}
}

func TestWhatARemovedRuleLastSaid(t *testing.T) {
	for script, want := range map[string]struct {
		reason fate.Reason
		prunes bool
	}{
		"create sync; delete":                           {reason: fate.RemovalPending},
		"create sync; delete; wait":                     {fate.PolicyRemoved, true},
		"create sync; delete; wait; restart":            {reason: fate.RemovalPending},
		"create sync; delete; restart; wait":            {fate.PolicyRemoved, true},
		"create sync; edit orphan; delete; wait":        {reason: fate.PolicyRemoved},
		"create sync; edit loose; delete; wait":         {reason: fate.PolicyRemoved},
		"create orphan; edit sync; delete; wait":        {fate.PolicyRemoved, true},
		"create sync; edit broken; delete; wait":        {reason: fate.RemovalUnknown},
		"create sync; gap delete; wait":                 {reason: fate.RemovalUnknown},
		"create sync; edit none":                        {fate.RuleRemoved, true},
		"create sync; edit orphan; edit none":           {reason: fate.RuleRemoved},
		"create sync; edit none; skip":                  {reason: fate.RemovalPending},
		"create sync; gap edit none":                    {fate.RuleRemoved, true},
		"create sync; skip; gap edit none":              {reason: fate.RemovalUnknown},
		"create sync; delete; create none":              {fate.RuleRemoved, true},
		"create sync; gap create none":                  {reason: fate.RemovalUnknown},
		"create sync; delete; gap create none":          {fate.RuleRemoved, true},
		"create sync; skip; gap edit sync; edit none":   {fate.RuleRemoved, true},
		"create sync; delete; create orphan; edit none": {reason: fate.RuleRemoved},
	} {
		synctest.Test(t, func(t *testing.T) { // on a fake clock
			h, current := play(t, script)
			got := h.Removed(key, current, "r")
			prunes := got.Rule != nil && got.Rule.Synchronize && !got.Rule.Orphan
			if got.Reason != want.reason || prunes != want.prunes {
				t.Errorf("%s: got %q and pruning %t, want %q and %t", script, got.Reason, prunes, want.reason, want.prunes)
			}
		})
	}
}

func TestSinceWhenARuleHasMeantItsObjects(t *testing.T) {
	// The wanted figure is the command, from 1, that began the time.
	for script, want := range map[string]int{
		"create sync; edit sync":                 1,
		"create sync; delete; create sync":       1,
		"create loose; edit sync":                2,
		"create orphan; delete; create sync":     3,
		"create sync; edit none; edit sync":      3,
		"create sync; skip; gap edit sync":       3,
		"create sync; edit sync; delete; wait":   1,
		"create sync; edit orphan; delete; wait": 0,
		"create sync; delete":                    0,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			h, current := play(t, script)
			got := 0
			for _, search := range h.Searches(key, current, "") {
				got = int(search.Since.Sub(start) / time.Second)
			}
			if got != want {
				t.Errorf("%s: got %d, want %d", script, got, want)
			}
		})
	}
}
