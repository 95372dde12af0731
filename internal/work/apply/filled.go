package apply

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// What Kubernetes fills in, where a rule renders nothing, is no drift. Removing it
// would be refused, or be undone without end. An object's managedFields tell it
// from a user's edit and from what the rule used to render.

// kubernetesManagers are the field managers of Kubernetes' own components. In k3s
// they share one program, and so its name.
var kubernetesManagers = []string{
	"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet",
	"cloud-controller-manager", "clusterrole-aggregation-controller", "k3s",
}

// completedKinds are those that the API server's admission plugins and allocators
// complete when an object is created or bound. Such fields have no manager.
var completedKinds = []schema.GroupKind{claimKind, ingressKind, jobKind, podKind, serviceKind}

// byKubernetes also counts any autoscaler, which is known by its use of the scale subresource.
func byKubernetes(entry metav1.ManagedFieldsEntry) bool {
	return slices.Contains(kubernetesManagers, entry.Manager) || entry.Subresource == "scale" && !strings.HasPrefix(entry.Manager, "kubectl")
}

// touchedByKubernetes reports whether Kubernetes manages any of an object's fields. It
// reads only each entry's manager and subresource, which costs far less than writersOf.
func touchedByKubernetes(object *unstructured.Unstructured) bool {
	entries, _ := fieldAt(object.Object, "metadata", "managedFields").([]any)
	return slices.ContainsFunc(entries, func(entry any) bool {
		fields, _ := entry.(map[string]any)
		manager, _ := fields["manager"].(string)
		subresource, _ := fields["subresource"].(string)
		return byKubernetes(metav1.ManagedFieldsEntry{Manager: manager, Subresource: subresource})
	})
}

// writers says who wrote the fields below one place in an object.
type writers struct {
	// others are Sluice and users alike.
	kubernetes, others *fieldpath.Set
	// keepUnmanaged takes a field without a manager to be the API server's.
	keepUnmanaged bool
}

// writersOf reports false for an object whose managedFields are gone or unreadable.
func writersOf(object *unstructured.Unstructured) (writers, bool) {
	w := writers{fieldpath.NewSet(), fieldpath.NewSet(), slices.Contains(completedKinds, kindOf(object))}
	entries := object.GetManagedFields()
	for _, entry := range entries {
		fields := fieldpath.NewSet()
		if entry.FieldsV1 == nil || fields.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
			return writers{}, false
		}
		if byKubernetes(entry) {
			w.kubernetes = w.kubernetes.Union(fields)
		} else {
			w.others = w.others.Union(fields)
		}
	}
	return w, len(entries) > 0
}

func (w writers) below(element fieldpath.PathElement) writers {
	return writers{w.kubernetes.WithPrefix(element), w.others.WithPrefix(element), w.keepUnmanaged}
}

// byOthers reports whether Sluice or a user wrote a field, or a part of it.
func (w writers) byOthers(element fieldpath.PathElement) bool {
	if !w.others.WithPrefix(element).Empty() {
		return true
	}
	// Whoever adds a container also manages its empty resources, which a LimitRange then fills.
	isResources := element.FieldName != nil && *element.FieldName == "resources"
	return w.others.Members.Has(element) && !isResources
}

// filledIn reports whether Kubernetes wrote a field as a whole.
func (w writers) filledIn(element fieldpath.PathElement) bool {
	if w.kubernetes.Members.Has(element) {
		return w.others.WithPrefix(element).Empty()
	}
	return w.keepUnmanaged && !w.byOthers(element)
}

// keepFilledIn carries what Kubernetes filled in over to the object that is to replace live.
func keepFilledIn(object, live *unstructured.Unstructured) {
	fields := content(live.DeepCopy())
	if kindOf(live) == clusterRoleKind {
		// Aggregated rules must go with their aggregationRule, since nothing else would remove them.
		if rules, found := fields["rules"]; found && aggregates(object) {
			object.Object["rules"] = rules
		}
		delete(fields, "rules")
	}
	if w, known := writersOf(live); known {
		w.completeMap(object.Object, fields)
		return
	}
	for _, path := range assignedFields(live) {
		if field := fieldAt(fields, path...); field != nil && fieldAt(object.Object, path...) == nil {
			_ = unstructured.SetNestedField(object.Object, field, path...) // the API server refuses a malformed parent
		}
	}
}

func (w writers) completeMap(rendered, live map[string]any) {
	for name, field := range live {
		if completed := w.complete(fieldpath.PathElement{FieldName: &name}, rendered[name], field); completed != nil {
			rendered[name] = completed
		}
	}
}

// complete returns a rendered field, which may be nil, with what Kubernetes added to it in live.
func (w writers) complete(element fieldpath.PathElement, rendered, live any) any {
	if rendered == nil && w.filledIn(element) {
		return live
	}
	below := w.below(element)
	// The parts of an atomic field have no manager of their own, and nor do the
	// defaults within a struct that is no longer wanted.
	_, isList := live.([]any)
	if w.byOthers(element) && (below.others.Empty() || rendered == nil && !isList) {
		below.keepUnmanaged = false
	}
	switch live := live.(type) {
	case map[string]any:
		fields, isMap := rendered.(map[string]any)
		if rendered == nil {
			fields, isMap = map[string]any{}, true
		}
		if isMap {
			below.completeMap(fields, live)
		}
		if len(fields) > 0 {
			return fields
		}
	case []any:
		if items, ok := rendered.([]any); ok || rendered == nil {
			if items = below.completeList(items, live); len(items) > 0 {
				return items
			}
		}
	}
	return rendered
}

func (w writers) completeList(rendered, live []any) []any {
	var sample fieldpath.PathElement
	note := func(element fieldpath.PathElement) { sample = element }
	for _, set := range []*fieldpath.Set{w.kubernetes, w.others} {
		set.Members.Iterate(note)
		set.Children.Iterate(note)
	}
	if sample.Key == nil && sample.Value == nil {
		return rendered // the list is atomic
	}
	for position, item := range live {
		element := identify(item, sample)
		i := slices.IndexFunc(rendered, func(other any) bool { return identify(other, sample).Equals(element) })
		switch {
		case i >= 0:
			rendered[i] = w.complete(element, rendered[i], item)
		case w.filledIn(element):
			rendered = slices.Insert(rendered, min(position, len(rendered)), item)
		}
	}
	return rendered
}

// identify names a list's item in the way that managedFields name the sample:
// by the same keys, or by its value.
func identify(item any, sample fieldpath.PathElement) fieldpath.PathElement {
	if sample.Key == nil {
		whole := value.NewValueInterface(item)
		return fieldpath.PathElement{Value: &whole}
	}
	fields, _ := item.(map[string]any)
	var key value.FieldList
	for _, field := range *sample.Key {
		part := fields[field.Name]
		if part == nil && field.Name == "protocol" {
			part = "TCP" // ports are told apart after this default is applied
		}
		key = append(key, value.Field{Name: field.Name, Value: value.NewValueInterface(part)})
	}
	return fieldpath.PathElement{Key: &key}
}

// withoutFilledIn returns a stored object without the fields that Kubernetes'
// controllers wrote and that are not rendered, so that they can change unnoticed.
// It leaves the items of lists, whose change costs one write that changes nothing.
func withoutFilledIn(stored, rendered *unstructured.Unstructured) *unstructured.Unstructured {
	if !touchedByKubernetes(stored) {
		return stored
	}
	w, known := writersOf(stored)
	if !known {
		return stored
	}
	stored = stored.DeepCopy()
	w.kubernetes.Leaves().Iterate(func(path fieldpath.Path) {
		var names []string
		for _, element := range path {
			if element.FieldName == nil {
				return
			}
			names = append(names, *element.FieldName)
		}
		// What looks like a leaf may be a map that has since come to hold only a user's keys.
		_, isMap := fieldAt(stored.Object, names...).(map[string]any)
		if !isMap && fieldAt(rendered.Object, names...) == nil {
			removeField(stored.Object, names)
		}
	})
	return stored
}
