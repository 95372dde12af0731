package policycache

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/pkg/engine"
)

// Entry is a stored policy, compiled or not.
type Entry struct {
	Key        engine.Key
	UID        types.UID
	Generation int64
	Resource   schema.GroupVersionResource
	// ResourceVersion is one at which the policy was as it is here. It does not
	// follow writes of status.
	ResourceVersion string
	// Edited is when the spec was last written, to the second and by the API server's clock.
	Edited time.Time
	// Err says why the policy does not compile, if it does not. Program is then
	// what was salvaged of it. It is nil if background work must not rely on that,
	// and stays the same pointer until the policy is compiled again.
	Program *engine.Program
	Err     error

	// admissionOnly is a salvaged program that background work must not see.
	admissionOnly *engine.Program
}

// Enforced returns the program that judges requests, or nil if there is none.
func (e Entry) Enforced() *engine.Program { return cmp.Or(e.Program, e.admissionOnly) }

// Snapshot is all policies and exceptions at one moment. It is immutable.
type Snapshot struct {
	entries []Entry
	byKey   map[engine.Key]int
	all     *engine.Set
	// enforced is all, and the programs that only judge requests.
	enforced []*engine.Program
	routes   map[string]*engine.Set
	// convertedPaths maps the path of each route to that of its converted twin.
	convertedPaths map[string]string

	// definitions holds the UID of each kind's CRD, while that is in service.
	definitions map[string]types.UID
	// removedWithCRD are the policies that went, or may have gone, with their CRD.
	removedWithCRD map[engine.Key]bool
}

// NewSnapshot indexes entries, and takes over the slice.
func NewSnapshot(entries ...Entry) *Snapshot {
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Key.Namespace, b.Key.Namespace), cmp.Compare(a.Key.Name, b.Key.Name), cmp.Compare(a.Key.Kind, b.Key.Kind))
	})
	s := &Snapshot{entries: entries, byKey: make(map[engine.Key]int, len(entries)), routes: map[string]*engine.Set{}, convertedPaths: map[string]string{}}
	var all, admissionOnly []*engine.Program
	for i, entry := range entries {
		s.byKey[entry.Key] = i
		if entry.Program != nil {
			all = append(all, entry.Program)
		} else if entry.admissionOnly != nil {
			admissionOnly = append(admissionOnly, entry.admissionOnly)
		}
	}
	s.all = engine.NewSet(all...)
	s.enforced = s.all.Programs()
	if len(admissionOnly) > 0 {
		s.enforced = engine.NewSet(slices.Concat(all, admissionOnly)...).Programs()
	}
	for route, programs := range members(entries) {
		set := engine.NewSet(programs...)
		if route.Mutating {
			set = set.Among(s.enforced)
		}
		path := route.Path()
		route.Converted = true
		s.convertedPaths[path] = route.Path()
		s.setRoute(path, set)
	}
	return s
}

// setRoute serves a set at a path, and at the path of its converted twin.
func (s *Snapshot) setRoute(path string, set *engine.Set) {
	s.routes[path] = set
	s.routes[s.convertedPaths[path]] = set.ForConverted()
}

// setExceptions gives every set the exceptions, before the snapshot is published.
func (s *Snapshot) setExceptions(exceptions []*engine.Exception) {
	s.all = s.all.WithExceptions(exceptions...)
	for path := range s.convertedPaths {
		s.setRoute(path, s.routes[path].WithExceptions(s.all.Exceptions()...))
	}
}

// members returns the policies of each route. The shared routes are always there.
func members(entries []Entry) map[Route][]*engine.Program {
	byRoute := map[Route][]*engine.Program{}
	for _, route := range sharedRoutes() {
		byRoute[route] = nil
	}
	for _, entry := range entries {
		program := entry.Enforced()
		if program == nil || !program.Admission {
			continue
		}
		for _, rule := range program.Rules {
			for _, mutating := range []bool{false, true} {
				if !HasRoute(rule, mutating) {
					continue
				}
				route := RouteOf(rule, mutating)
				if list := byRoute[route]; len(list) == 0 || list[len(list)-1] != program {
					byRoute[route] = append(list, program)
				}
			}
		}
	}
	return byRoute
}

// All returns the Program of every entry that has one.
func (s *Snapshot) All() *engine.Set { return s.all }

// Enforced returns every program that needs a webhook, in the order of evaluation.
// The slice is read-only.
func (s *Snapshot) Enforced() []*engine.Program { return s.enforced }

// Entries returns every policy, by namespace and name. The slice is read-only.
func (s *Snapshot) Entries() []Entry { return s.entries }

// Entry returns one policy.
func (s *Snapshot) Entry(key engine.Key) (Entry, bool) {
	i, ok := s.byKey[key]
	if !ok {
		return Entry{}, false
	}
	return s.entries[i], true
}

// Route returns the policies of the webhook at path, or nil if there is none.
// The shared paths always exist. A group's may be called for a moment after its
// policy has gone, or before this replica has loaded it.
func (s *Snapshot) Route(path string) *engine.Set { return s.routes[path] }

// Deleted reports whether a policy is known to have been deleted itself. It
// is false for one that failed to compile, for one that went with its CRD, and
// for all before the cache has synced.
func (s *Snapshot) Deleted(key engine.Key) bool {
	_, exists := s.byKey[key]
	return !exists && s.definitions[key.Kind] != "" && !s.removedWithCRD[key]
}

// Definition returns the UID of a kind's CRD, or "" if that is missing or being
// removed. Whoever stores it can tell that the CRD was replaced while no
// process was watching, which Deleted cannot.
func (s *Snapshot) Definition(kind string) types.UID { return s.definitions[kind] }
