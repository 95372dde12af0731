package offline

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/pkg/engine"
)

// Objects are prepared objects, in the order of loading. Of two with one identity,
// the first is read. The zero value is empty, and so is nil.
type Objects struct {
	// Both maps have each object under its own namespace, and under anyNamespace.
	byName map[identity]source
	// byKind has keys without a name.
	byKind map[identity][]source
}

// source returns the same object at each call.
type source func() (*unstructured.Unstructured, error)

// anyNamespace is the name of no namespace.
const anyNamespace = "\x00any"

// NewObjects indexes objects.
func NewObjects(objects ...*unstructured.Unstructured) *Objects {
	all := new(Objects)
	for _, object := range objects {
		all.add(identityOf(object), always(object))
	}
	return all
}

func always(object *unstructured.Unstructured) source {
	return func() (*unstructured.Unstructured, error) { return object, nil }
}

func (all *Objects) add(id identity, object source) {
	if all.has(id) {
		return
	}
	if all.byName == nil {
		all.byName, all.byKind = map[identity]source{}, map[identity][]source{}
	}
	for _, namespace := range []string{id.namespace, anyNamespace} {
		id.namespace = namespace
		if !all.has(id) {
			all.byName[id] = object
		}
		kind := identity{group: id.group, kind: id.kind, namespace: namespace}
		all.byKind[kind] = append(all.byKind[kind], object)
	}
}

func (all *Objects) has(id identity) bool { return all != nil && all.byName[id] != nil }

// keyFor returns the key of the objects of ref's kind in ref's namespace, or in all.
func keyFor(resource engine.APIResource, ref engine.Ref) identity {
	key := identity{group: resource.Kind.Group, kind: resource.Kind.Kind, namespace: ref.Namespace}
	if !resource.Namespaced || ref.Namespace == "" {
		key.namespace = anyNamespace
	}
	return key
}

func (all *Objects) get(ctx context.Context, kinds engine.Cluster, ref engine.Ref) (*unstructured.Unstructured, error) {
	resource, err := kinds.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	if err != nil {
		return nil, err
	}
	// The status subresource is the object itself. Others take an API server to compute.
	if ref.Subresource != "" && ref.Subresource != "status" {
		return nil, fmt.Errorf("the subresource %s of %s cannot be read without a cluster", ref.Subresource, ref)
	}
	key := keyFor(resource, ref)
	key.name = ref.Name
	if !all.has(key) {
		return nil, apierrors.NewNotFound(resource.Resource.GroupResource(), ref.Name)
	}
	return all.byName[key]()
}

func (all *Objects) list(ctx context.Context, kinds engine.Cluster, ref engine.Ref, selector labels.Selector) (found []unstructured.Unstructured, _ error) {
	resource, err := kinds.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	if err != nil || all == nil {
		return nil, err
	}
	for _, load := range all.byKind[keyFor(resource, ref)] {
		object, err := load()
		if err != nil {
			return nil, err
		}
		if selector == nil || selector.Matches(labels.Set(object.GetLabels())) {
			found = append(found, *object)
		}
	}
	return found, nil
}

// withOnlyObjects is a cluster in which sources and targets are found among some objects only.
type withOnlyObjects struct {
	engine.Cluster
	objects *Objects
}

func (w withOnlyObjects) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	return w.objects.get(ctx, w, ref)
}

func (w withOnlyObjects) List(ctx context.Context, ref engine.Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	return w.objects.list(ctx, w, ref, selector)
}

// withExtraObjects is a cluster with more objects, which hide its own of the same identity.
type withExtraObjects struct {
	engine.Cluster
	objects *Objects
}

func (w withExtraObjects) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	if object, err := w.objects.get(ctx, w, ref); err == nil {
		return object, nil
	}
	return w.Cluster.Get(ctx, ref)
}

func (w withExtraObjects) List(ctx context.Context, ref engine.Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	own, err := w.Cluster.List(ctx, ref, selector)
	if err != nil {
		return nil, err
	}
	own = slices.DeleteFunc(slices.Clone(own), func(object unstructured.Unstructured) bool { return w.objects.has(identityOf(&object)) })
	extra, err := w.objects.list(ctx, w, ref, selector)
	return append(extra, own...), err
}

// Identities is a set of objects, whatever their versions.
type Identities map[identity]bool

type identity struct{ group, kind, namespace, name string }

func identityOf(object *unstructured.Unstructured) identity {
	return identity{object.GroupVersionKind().Group, object.GetKind(), object.GetNamespace(), object.GetName()}
}

// Add reports whether the object is new to the set.
func (s Identities) Add(object *unstructured.Unstructured) (added bool) {
	added = !s.has(object)
	s[identityOf(object)] = true
	return added
}

func (s Identities) has(object *unstructured.Unstructured) bool { return s[identityOf(object)] }

// withNamespaces is a cluster whose namespaces are first looked up in values.
// One that is nowhere has only a name.
type withNamespaces struct {
	engine.Cluster
	values *Values
}

func (w withNamespaces) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	if namespace := w.values.namespace(name); namespace != nil {
		return namespace, nil
	}
	namespace, err := w.Cluster.Namespace(ctx, name)
	if apierrors.IsNotFound(err) {
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil
	}
	return namespace, err
}
