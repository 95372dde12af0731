package pass

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

var seeds = flag.Int("seeds", 60, "how many random histories to try")

// rareSeeds give histories that few others do: an inventory that is never written
// before its rule goes, and a shared object that is made again and then handed over.
var rareSeeds = []int{1097, 1409, 1867}

// There are few names, so that triggers, rules and users keep meeting.
var (
	triggerNames = []string{"t1", "t2", "t3"}
	targets      = []string{"x", "y"}
	prefixes     = []string{"a-", "a-", "b-"}
	objectNames  = []string{"a-x", "a-y", "b-x", "b-y", "mine"}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// history makes random things happen to a world.
type history struct {
	*world
	random *rand.Rand
	// strict leaves out what lets objects stay by design: rules that do not prune,
	// edits that make a classic rule mean other objects, and writes that nobody saw.
	strict bool
	// faulty lets calls fail, and the controller crash.
	faulty bool
}

func TestRandomHistoriesDeleteExactlyWhatShouldGo(t *testing.T) {
	all := slices.Clone(rareSeeds)
	for seed := range *seeds {
		all = append(all, seed)
	}
	for _, seed := range all {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			h := history{newWorld(t), rand.New(rand.NewPCG(uint64(seed), 0)), seed%3 != 0, seed%3 != 1}
			for _, id := range allRules {
				h.changeRule(id)
			}
			for range 60 {
				h.next()
			}
			h.settle()
			if !h.faulty {
				h.checkNothingIsLeft()
			}
			h.tearDown()
			if h.strict {
				h.checkNothingIsLeft()
				if left := h.keys(); len(left) > 0 {
					h.fail("the inventories of %v are left", left)
				}
			}
		})
	}
}

func (h history) next() {
	r := h.random
	switch n := r.IntN(100); {
	case n < 22:
		h.perhapsUnseen(func() { h.putTrigger(pick(r, triggerNames), pick(r, targets), r.IntN(5) > 0) })
	case n < 30:
		h.perhapsUnseen(func() { h.deleteTrigger(pick(r, triggerNames)) })
	case n < 36:
		h.changeRule(pick(r, allRules))
	case n < 39:
		h.removeRule(pick(r, allRules))
	case n < 42:
		h.replacePolicy(pick(r, bothPolicies))
	case n < 44:
		h.log("grace periods end")
		h.inGrace.Clear()
	case n < 46:
		h.userCreates(pick(r, objectNames), nil)
	case n < 50:
		h.userCreates(pick(r, objectNames), h.cluster.objects[pick(r, objectNames)])
	case n < 52:
		h.userDeletes(pick(r, objectNames))
	case n < 55:
		h.settle()
	case n < 60:
		h.withFaults(func() error { return h.adopt(pick(r, objectNames)) })
	default:
		if keys := h.keys(); len(keys) > 0 {
			h.withFaults(func() error { return h.work(pick(r, keys), r.IntN(3) == 0) })
		}
	}
}

// perhapsUnseen makes a write, and now and then loses its requests.
func (h history) perhapsUnseen(write func()) {
	before := len(h.requests)
	write()
	if !h.strict && h.random.IntN(6) == 0 {
		h.log("    nobody saw that")
		h.requests = h.requests[:before]
	}
}

func (h history) changeRule(id ruleID) {
	r := h.random
	rule := modelRule{prefix: pick(r, prefixes), synchronize: h.strict || r.IntN(3) > 0, orphan: !h.strict && r.IntN(3) == 0}
	before, exists := h.rules[id]
	_, wasRemoved := h.removed[id]
	switch {
	case h.strict && exists && id.policy == classicPolicy:
		rule.prefix = before.prefix
	case h.strict && !exists && wasRemoved:
		h.settle() // the rule has not seen what triggers did meanwhile
	}
	h.putRule(id, rule)
}

// withFaults runs a pass in which some calls may fail, or in the middle of which the controller dies.
func (h history) withFaults(pass func() error) {
	if !h.faulty {
		h.must(pass())
		return
	}
	r := h.random
	crashes, callsLeft := r.IntN(5) == 0, r.IntN(6)
	h.cluster.fault = func(name string) fault {
		f := noFault
		callsLeft--
		if crashes && callsLeft < 0 {
			f = lostCall
		} else if r.IntN(8) == 0 {
			f = pick(r, []fault{refusal, lostCall, lostReply})
		}
		if f != noFault {
			h.faulted.Insert(name)
		}
		return f
	}
	_ = pass() // what failed is tried again later
	h.cluster.fault = never
	if crashes {
		h.restart()
	}
}

// tearDown deletes all triggers or all policies.
func (h history) tearDown() {
	if h.random.IntN(2) == 0 {
		for _, name := range triggerNames {
			h.deleteTrigger(name)
		}
	} else {
		for _, id := range allRules {
			h.removeRule(id)
		}
	}
	h.settle()
}
