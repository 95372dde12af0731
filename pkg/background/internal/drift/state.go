package drift

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/pkg/engine"
)

// watchState is what is known of a scope.
type watchState struct {
	scope      scope
	dependants map[types.NamespacedName][]*dependant

	// listed says that objects is complete as of version.
	listed  bool
	version string
	objects map[types.NamespacedName]object
	// changed is when a source was last seen to change, or a hint said so.
	changed time.Time

	// tried says that the watch has been started, or has failed to.
	tried bool
	// failed says that it has broken off at least once, and excluded that there is no room for it.
	failed, excluded bool
	// denied says that the API server refuses to watch resource.
	denied   bool
	resource engine.APIResource
}

type object struct {
	fingerprint fingerprint
	// edits are the versions that are neither known as Sluice's own, nor dealt with.
	edits []string
}

// observe takes in an object's new state. Direct says that it comes from an event, not from a list.
func (x *index) observe(v *watchState, name types.NamespacedName, next fingerprint, direct bool) {
	o, existed := v.objects[name]
	edited := !existed || o.fingerprint.editedBy(next, direct)
	// To a rule that copies a generated object, Sluice's own write is news.
	if v.scope.generated && x.claim(dependency{v.scope, name}, next.version) {
		edited = false
	}
	if o.fingerprint = next; edited && v.scope.generated {
		if len(o.edits) == maxVersions {
			o.edits = []string{""} // too many to be Sluice's own
		}
		o.edits = append(o.edits, next.version)
	}
	v.objects[name], v.version = o, next.version
	if edited && v.listed {
		x.alert(v, v.scope.interest(name))
	}
}

// remove takes in that an object was deleted, or has lost the labels that the watch selects.
func (x *index) remove(v *watchState, name types.NamespacedName, version string) {
	delete(v.objects, name)
	if v.version = version; !v.listed {
		return
	}
	x.alert(v, v.scope.interest(name))
	for _, d := range v.dependants[v.scope.interest(name)] {
		x.delayForDeletion(d)
	}
}

// replace takes in a list. Before the first one, anything may have happened.
func (x *index) replace(v *watchState, objects map[types.NamespacedName]fingerprint, version string) {
	if x.starting && !v.listed {
		v.objects = make(map[types.NamespacedName]object, len(objects))
		for name, next := range objects {
			v.objects[name] = object{fingerprint: next}
		}
		v.listed, v.version = true, version
		return
	}
	for name := range v.objects {
		if _, ok := objects[name]; !ok {
			x.remove(v, name, version)
		}
	}
	for name, next := range objects {
		x.observe(v, name, next, false)
	}
	first := !v.listed
	v.listed, v.version = true, version
	for interest := range v.dependants {
		// An object that came and went between two lists is in neither.
		if _, awaited := x.writes[dependency{v.scope, interest}]; first || awaited {
			x.alert(v, interest)
		}
	}
}

// ready reports whether no watch is on the way to its first list.
func (x *index) ready() bool {
	for _, v := range x.watches {
		if !v.listed && !v.failed && !v.excluded {
			return false
		}
	}
	return true
}

func (x *index) alert(v *watchState, interest types.NamespacedName) {
	if !v.scope.generated {
		v.changed = x.now()
	}
	for _, d := range v.dependants[interest] {
		if v.scope.generated {
			x.markMaybeDrifted(d, dependency{v.scope, interest})
		} else {
			x.markDrifted(d)
		}
	}
}

// access takes in whether a watch may be watched. If not, hints take over, and a
// repair covers the time until they do.
func (x *index) access(v *watchState, denied bool) {
	if v.tried && v.denied == denied {
		return
	}
	v.tried, v.denied = true, denied
	x.reshaped()
	if denied {
		v.changed = x.now().Add(x.options.Delay)
		for _, dependants := range v.dependants {
			for _, d := range dependants {
				x.repairTwice(d)
			}
		}
	}
}

// hint takes in that admission saw a request to change an object.
func (x *index) hint(ref engine.Ref) {
	for _, v := range x.watches {
		if !v.denied || !v.scope.mayHold(ref) {
			continue
		}
		v.changed = x.now().Add(x.options.Delay) // the write is still to come
		for _, d := range v.dependants[v.scope.interest(types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name})] {
			x.repairTwice(d)
			x.delayForDeletion(d)
		}
	}
}
