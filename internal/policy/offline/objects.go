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

// objects are prepared objects, in the order of loading.
type objects []*unstructured.Unstructured

func holds(object *unstructured.Unstructured, resource engine.APIResource, namespace string) bool {
	return object.GetKind() == resource.Kind.Kind && object.GroupVersionKind().Group == resource.Kind.Group &&
		(!resource.Namespaced || namespace == "" || object.GetNamespace() == namespace)
}

func (all objects) get(ctx context.Context, kinds engine.Cluster, ref engine.Ref) (*unstructured.Unstructured, error) {
	resource, err := kinds.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	if err != nil {
		return nil, err
	}
	// The status subresource is the object itself. Others take an API server to compute.
	if ref.Subresource != "" && ref.Subresource != "status" {
		return nil, fmt.Errorf("the subresource %s of %s cannot be read without a cluster", ref.Subresource, ref)
	}
	for _, object := range all {
		if object.GetName() == ref.Name && holds(object, resource, ref.Namespace) {
			return object, nil
		}
	}
	return nil, apierrors.NewNotFound(resource.Resource.GroupResource(), ref.Name)
}

func (all objects) list(ctx context.Context, kinds engine.Cluster, ref engine.Ref, selector labels.Selector) (found []unstructured.Unstructured, _ error) {
	resource, err := kinds.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	if err != nil {
		return nil, err
	}
	seen := map[[2]string]bool{}
	for _, object := range all {
		if !holds(object, resource, ref.Namespace) {
			continue
		}
		key := [2]string{object.GetNamespace(), object.GetName()}
		if !seen[key] && (selector == nil || selector.Matches(labels.Set(object.GetLabels()))) {
			found = append(found, *object)
		}
		seen[key] = true
	}
	return found, nil
}

// withOnlyObjects is a cluster in which sources and targets are found among some objects only.
type withOnlyObjects struct {
	engine.Cluster
	objects objects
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
	objects objects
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
	all := slices.Clone(w.objects)
	for i := range own {
		all = append(all, &own[i])
	}
	return all.list(ctx, w, ref, selector)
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
