// Package loops follows work that is fired by Sluice's own writes, to tell a
// chain of rules from a loop.
//
// Any replica may admit such a write, but only the leader makes it, and only the
// leader carries out the work that it fires. So the leader notes what each write
// is for just before it makes it, and nothing is added to users' objects. A new
// leader starts every count again.
package loops

import (
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// harmlessRounds is how often a rule may fire in one line of descent before that
// counts as a repeat. A rule whose targets are also its triggers fires once more
// for each of them, only to find that nothing is left to do.
const harmlessRounds = 3

// Link is work that a write of Sluice's own fired. Other work has a nil Link.
type Link struct {
	parent *Link
	rules  []string
	length int
	// repeats is the link's number among the repeats of its whole tree, or 0 if it
	// is none. A loop that branches would fill the cluster before it grew long.
	repeats int
	tree    *atomic.Int64
}

func newLink(parent *Link, rules []string) *Link {
	if parent == nil {
		return &Link{rules: rules, length: 1, tree: new(atomic.Int64)}
	}
	l := &Link{parent: parent, rules: rules, length: parent.length + 1, tree: parent.tree}
	rounds := 0
	for earlier := parent; earlier != nil; earlier = earlier.parent {
		if slices.ContainsFunc(earlier.rules, func(rule string) bool { return slices.Contains(rules, rule) }) {
			rounds++
		}
	}
	if rounds >= harmlessRounds {
		l.repeats = int(l.tree.Add(1))
	}
	return l
}

// Length counts the writes that led to the link, each fired by the one before.
func (l *Link) Length() int {
	if l == nil {
		return 0
	}
	return l.length
}

// Repeats counts how often rules had fired repeatedly, in all branches of the
// link's chain, when the link did. It is 0 if the link's rules did not.
func (l *Link) Repeats() int {
	if l == nil {
		return 0
	}
	return l.repeats
}

// Rules returns, sorted, the rules that led to the link, as policy/rule.
func (l *Link) Rules() []string {
	var rules []string
	for ; l != nil; l = l.parent {
		rules = append(rules, l.rules...)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

type object struct{ resource, namespace, name string }

// Tracker remembers the recent writes that were part of a chain. It is safe for concurrent use.
type Tracker struct {
	keep time.Duration

	// writes maps an object to the *Link of its last write.
	writes *cache.Expiring
}

// NewTracker returns a tracker that remembers a write for as long as keep.
func NewTracker(keep time.Duration) *Tracker {
	return &Tracker{keep: keep, writes: cache.NewExpiring()}
}

// Follow returns the link for work that has just been stored.
func (t *Tracker) Follow(policy sluicev1.PolicyReference, trigger *sluicev1.Trigger) *Link {
	if trigger.OwnWrite == "" {
		return nil
	}
	prefix := policy.Name + "/"
	if policy.Namespace != "" {
		prefix = policy.Namespace + "/" + prefix
	}
	var rules []string
	for _, rule := range slices.Concat(trigger.Rules, trigger.Retract) {
		rules = append(rules, prefix+rule)
	}
	written := object{trigger.OwnWrite, trigger.Namespace, trigger.Name}
	found, _ := t.writes.Get(written)
	parent, _ := found.(*Link)
	return newLink(parent, rules)
}

// Writing notes which link a write that is about to be sent belongs to. A nil link
// starts the object's chain anew. A write that is not noted, as in a repair,
// continues the chain of the object's last one.
func (t *Tracker) Writing(link *Link, resource schema.GroupResource, namespace, name string) {
	written := object{resource.String(), namespace, name}
	if link == nil {
		t.writes.Delete(written)
	} else {
		t.writes.Set(written, link, t.keep)
	}
}
