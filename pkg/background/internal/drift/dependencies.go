package drift

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// scope is what one watch covers: all generated objects of a kind, one source,
// or the sources that a selector picks.
type scope struct {
	kind                      schema.GroupKind
	generated                 bool
	namespace, name, selector string
}

// mayHold reports whether an object could be in the scope, whatever its labels.
func (s scope) mayHold(ref engine.Ref) bool {
	return s.kind == ref.GroupVersionKind().GroupKind() &&
		(s.namespace == "" || s.namespace == ref.Namespace) && (s.name == "" || s.name == ref.Name)
}

// interest returns the name under which an object's dependants are found. A rule
// depends on all sources in a scope, even those that do not exist yet.
func (s scope) interest(object types.NamespacedName) types.NamespacedName {
	if s.generated {
		return object
	}
	return types.NamespacedName{}
}

// dependency is something that an inventory depends on.
type dependency struct {
	scope    scope
	interest types.NamespacedName
}

// dependenciesOf returns the objects and sources of an inventory's synchronizing rules,
// and the sources that its other rules still wait for.
func dependenciesOf(spec *sluicev1.InventorySpec) sets.Set[dependency] {
	dependencies, synchronizing := sets.New[dependency](), sets.New[string]()
	copied := sets.New[scope]()
	for _, entry := range spec.Objects {
		if entry.Source != nil {
			copied.Insert(sourceScope(*entry.Source, ""))
		}
	}
	for _, rule := range spec.Rules {
		if rule.Synchronize {
			synchronizing.Insert(rule.Name)
		}
		for _, source := range rule.Sources {
			if s := sourceScope(source.ObjectReference, source.Selector); rule.Synchronize || s.name != "" && !copied.Has(s) {
				dependencies.Insert(dependency{scope: s})
			}
		}
	}
	for _, entry := range spec.Objects {
		leaving := entry.State == sluicev1.EntryDeleting || entry.State == sluicev1.EntryAbandoning
		// With no UID, the work that makes the object is still being retried.
		if synchronizing.Has(entry.Rule) && !leaving && entry.UID != "" {
			dependencies.Insert(dependency{scope{kind: kindOf(entry.ObjectReference), generated: true}, types.NamespacedName{Namespace: entry.Namespace, Name: entry.Name}})
		}
	}
	return dependencies
}

func kindOf(ref sluicev1.ObjectReference) schema.GroupKind {
	return engine.Ref(ref).GroupVersionKind().GroupKind()
}

func sourceScope(ref sluicev1.ObjectReference, selector string) scope {
	return scope{kind: kindOf(ref), namespace: ref.Namespace, name: ref.Name, selector: selector}
}
