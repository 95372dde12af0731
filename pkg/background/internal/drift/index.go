package drift

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// maxVersions bounds the resource versions that are kept for one object.
	maxVersions = 8
	// maxDeletionDelays bounds how many delays a stream of deletions can put a repair off.
	maxDeletionDelays = 10
	// freeRounds is how often an edit may follow its own repair at once. After
	// that another controller is taken to be at work, and repairs slow down.
	freeRounds = 5
)

// index decides which keys need a repair, and when. It does no I/O, and is not
// safe for concurrent use.
type index struct {
	options Options
	now     func() time.Time
	// wake has due called for a key after a while. Of several calls, the earliest counts.
	wake func(inventory.Key, time.Duration)
	// reshaped is called when a watch comes or goes, or its access changes.
	reshaped func()

	// starting says that every inventory is about to be checked, which covers all that a first list may show.
	starting bool

	dependants map[inventory.Sum]*dependant
	watches    map[scope]*watchState
	// writes holds Sluice's own, until a watch shows them.
	writes map[dependency]ownWrites
	// passes holds the keys that were worked on lately.
	passes map[inventory.Sum]span
}

// dependant is a key whose inventory has dependencies.
type dependant struct {
	key inventory.Key
	// apiVersion and uid complete the trigger that key names.
	apiVersion string
	uid        types.UID
	links      []link

	// suspects are generated objects to look at, and stale says that a repair is due anyway.
	suspects sets.Set[dependency]
	stale    bool
	// noticed is when the first of these came up. Nothing is repaired before notBefore.
	noticed, notBefore time.Time
	// again, if set, is the time of a further repair.
	again time.Time
	// rounds counts the edits in a row that closely followed a repair.
	rounds   int
	repaired time.Time
}

// link is a dependency in a third of the memory.
type link struct {
	watch    *watchState
	interest types.NamespacedName
}

func (d *dependant) trigger() engine.Ref {
	trigger := d.key.Trigger()
	trigger.APIVersion, trigger.UID = d.apiVersion, d.uid
	return trigger
}

type ownWrites struct {
	versions []string
	last     time.Time
}

// span runs from the start of the first recent pass to the start of the last.
type span struct{ first, last time.Time }

func newIndex(options Options, now func() time.Time, wake func(inventory.Key, time.Duration), reshaped func()) *index {
	return &index{
		options: options, now: now, wake: wake, reshaped: reshaped,
		dependants: map[inventory.Sum]*dependant{}, watches: map[scope]*watchState{},
		writes: map[dependency]ownWrites{}, passes: map[inventory.Sum]span{},
	}
}

// set replaces a key's dependencies.
func (x *index) set(key inventory.Key, trigger engine.Ref, dependencies sets.Set[dependency]) {
	sum := key.Sum()
	d := x.dependants[sum]
	if d == nil {
		d = &dependant{key: key}
		x.dependants[sum] = d
	}
	before := sets.New[dependency]()
	for _, l := range d.links {
		before.Insert(dependency{l.watch.scope, l.interest})
	}
	// The key is replaced too, or its texts would keep an old inventory in memory.
	d.key, d.apiVersion, d.uid = key, trigger.APIVersion, trigger.UID
	for n := range dependencies.Difference(before) {
		x.join(d, n)
	}
	for n := range before.Difference(dependencies) {
		x.leave(d, n)
	}
	d.links = make([]link, 0, len(dependencies))
	for n := range dependencies {
		d.links = append(d.links, link{x.watches[n.scope], n.interest})
	}
	if len(dependencies) == 0 {
		delete(x.dependants, sum)
	}
}

// join also catches up on what happened between a pass and the arrival of its inventory.
func (x *index) join(d *dependant, n dependency) {
	v := x.watches[n.scope]
	if v == nil {
		v = &watchState{scope: n.scope, objects: map[types.NamespacedName]object{}, dependants: map[types.NamespacedName][]*dependant{}}
		x.watches[n.scope] = v
		x.reshaped()
	}
	v.dependants[n.interest] = append(v.dependants[n.interest], d)

	missed := !x.passes[d.key.Sum()].first.After(v.changed)
	switch {
	case v.denied && missed:
		x.repairTwice(d)
	case v.denied, !v.listed:
	case v.scope.generated:
		x.markMaybeDrifted(d, n)
	case missed:
		x.markDrifted(d)
	}
}

func (x *index) leave(d *dependant, n dependency) {
	d.suspects.Delete(n)
	v := x.watches[n.scope]
	v.dependants[n.interest] = slices.DeleteFunc(v.dependants[n.interest], func(other *dependant) bool { return other == d })
	if len(v.dependants[n.interest]) == 0 {
		delete(v.dependants, n.interest)
	}
	if len(v.dependants) == 0 {
		delete(x.watches, n.scope)
		x.reshaped()
	}
}

// begin notes the start of a pass, whose live reads cover all that was seen before.
func (x *index) begin(key inventory.Key) {
	sum := key.Sum()
	s := x.passes[sum]
	if s.last = x.now(); s.first.IsZero() {
		s.first = s.last
	}
	x.passes[sum] = s
}

// wrote notes a version of a generated object as Sluice's own. The watch may
// show it before or after.
func (x *index) wrote(n dependency, version string) {
	if v := x.watches[n.scope]; v != nil && v.listed && !later(version, v.version) {
		if o, ok := v.objects[n.interest]; ok {
			o.edits = slices.DeleteFunc(o.edits, func(edit string) bool { return edit == version })
			v.objects[n.interest] = o
		}
		return
	}
	versions := x.writes[n].versions
	x.writes[n] = ownWrites{append(versions[max(0, len(versions)-maxVersions+1):], version), x.now()}
}

// claim reports whether a version is Sluice's own, and forgets the writes up to it.
func (x *index) claim(n dependency, version string) bool {
	w := x.writes[n]
	at := slices.Index(w.versions, version)
	if w.versions = w.versions[at+1:]; len(w.versions) == 0 {
		delete(x.writes, n)
	} else {
		x.writes[n] = w
	}
	return at >= 0
}

// sweep forgets passes and writes whose inventories have long arrived. That can
// only cause a needless repair.
func (x *index) sweep() {
	horizon := x.now().Add(-x.options.Memory)
	maps.DeleteFunc(x.passes, func(_ inventory.Sum, s span) bool { return s.last.Before(horizon) })
	maps.DeleteFunc(x.writes, func(_ dependency, w ownWrites) bool { return w.last.Before(horizon) })
}

func (x *index) notice(d *dependant) {
	if d.noticed.IsZero() {
		d.noticed = x.now()
		x.wake(d.key, x.options.Delay)
	}
}

// markMaybeDrifted has an object looked at after the delay. By then Sluice's own write or
// deletion of it is known to be one.
func (x *index) markMaybeDrifted(d *dependant, n dependency) {
	if d.suspects == nil {
		d.suspects = sets.New[dependency]()
	}
	d.suspects.Insert(n)
	x.notice(d)
}

// markDrifted has a key repaired after the delay.
func (x *index) markDrifted(d *dependant) {
	d.stale = true
	x.notice(d)
}

// repairTwice is markDrifted for a write that may be stored late, or never. It has a second
// repair follow once that is decided.
func (x *index) repairTwice(d *dependant) {
	d.again = x.now().Add(x.options.WriteTimeout)
	x.markDrifted(d)
}

// delayForDeletion gives a deletion the whole delay, even if a repair was due sooner.
func (x *index) delayForDeletion(d *dependant) {
	until := x.now().Add(x.options.Delay)
	if until.After(d.notBefore) && until.Sub(d.noticed) <= maxDeletionDelays*x.options.Delay {
		d.notBefore = until
	}
}

// due reports whether a key is to be repaired now, and returns its trigger.
func (x *index) due(key inventory.Key) (engine.Ref, bool) {
	d, now := x.dependants[key.Sum()], x.now()
	if d == nil {
		return engine.Ref{}, false
	}
	if early := d.noticed.Add(x.options.Delay).Sub(now); early > 0 {
		x.wake(key, early)
		return engine.Ref{}, false
	}
	if !d.notBefore.After(now) && x.examine(d) {
		x.backOff(d)
	}
	if d.notBefore.After(now) {
		x.wake(key, d.notBefore.Sub(now))
		return engine.Ref{}, false
	}
	repair := d.stale
	d.stale, d.noticed = false, time.Time{}
	if d.again.After(now) {
		x.wake(key, d.again.Sub(now))
	} else if !d.again.IsZero() {
		repair, d.again = true, time.Time{}
	}
	if repair {
		d.repaired = now
	}
	return d.trigger(), repair
}

// examine reports whether any suspect has drifted, and outdates all who depend on it.
func (x *index) examine(d *dependant) (drifted bool) {
	for n := range d.suspects {
		v := x.watches[n.scope]
		o, exists := v.objects[n.interest]
		onItsWay := slices.ContainsFunc(x.writes[n].versions, func(version string) bool { return later(version, v.version) })
		if !v.listed || exists && len(o.edits) == 0 || !exists && onItsWay {
			continue
		}
		if drifted = true; exists {
			v.objects[n.interest] = object{fingerprint: o.fingerprint}
		}
		for _, other := range v.dependants[n.interest] {
			x.markDrifted(other)
		}
	}
	d.suspects = nil
	return drifted
}

// backOff slows down a contest with a controller that undoes each repair.
func (x *index) backOff(d *dependant) {
	if d.noticed.Sub(d.repaired) > max(2*x.options.Delay, x.options.Backoff.Initial) {
		d.rounds = 0
		return
	}
	if d.rounds++; d.rounds > freeRounds {
		d.notBefore = x.now().Add(x.options.Backoff.Delay(d.rounds - freeRounds))
	}
}
