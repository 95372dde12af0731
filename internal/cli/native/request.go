package native

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/authentication/user"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

var (
	namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")
	secretKind    = corev1.SchemeGroupVersion.WithKind("Secret")

	operationOptions = map[admissionv1.Operation]runtime.Object{
		admissionv1.Create: &metav1.CreateOptions{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "CreateOptions"}},
		admissionv1.Update: &metav1.UpdateOptions{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "UpdateOptions"}},
		admissionv1.Delete: &metav1.DeleteOptions{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "DeleteOptions"}},
	}
)

// request is a request as the API server's admission code takes it. Mutations replace its VersionedObject.
type request struct {
	*admission.VersionedAttributes
	// unmutated is the object as the policy first saw it.
	unmutated runtime.Object
	cluster   engine.Cluster
	matcher   *matching.Matcher
	// namespace is nil for a cluster-wide object, a Namespace included.
	namespace *corev1.Namespace
}

func newRequest(ctx context.Context, cluster engine.Cluster, from offline.NativeRequest) (*request, error) {
	a := from.Attributes()
	kind := a.Kind
	if a.Subresource == "" {
		// The cluster knows the plural and the scope that a definition gives.
		served, err := cluster.ResourceFor(ctx, kind.GroupVersion().String(), kind.Kind)
		if err != nil {
			return nil, err
		}
		a = new(*a)
		a.Resource = served.Resource
		if !served.Namespaced {
			a.Namespace = ""
		}
	}
	object, oldObject := asAdmitted(from.Object(), a.Namespace), asAdmitted(from.OldObject(), a.Namespace)
	r := &request{cluster: cluster, unmutated: object}
	namespaces := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	r.matcher = matching.NewMatcher(corelisters.NewNamespaceLister(namespaces), nil)

	// selected is what namespace selectors see. The matcher needs no client, since it always finds it.
	selected := &corev1.Namespace{}
	switch {
	case kind == namespaceKind:
		selected.Name = a.Name
		if old, ok := oldObject.(*unstructured.Unstructured); ok {
			selected.Labels = old.GetLabels()
		}
	case a.Namespace != "":
		found, err := cluster.Namespace(ctx, a.Namespace)
		if err != nil {
			return nil, fmt.Errorf("read the namespace %s: %w", a.Namespace, err)
		}
		selected = found.DeepCopy()
		selected.Name = a.Namespace
		selected.Labels = withNameLabel(selected.Labels, a.Namespace)
		r.namespace = selected
	}
	if err := namespaces.Add(selected); err != nil {
		return nil, err
	}

	requester := from.User
	info := &user.DefaultInfo{Name: requester.Username, UID: requester.UID, Groups: requester.Groups, Extra: map[string][]string{}}
	for key, values := range requester.Extra {
		info.Extra[key] = values
	}
	r.VersionedAttributes = &admission.VersionedAttributes{
		Attributes: admission.NewAttributesRecord(asAdmitted(from.Selected, a.Namespace), oldObject, kind, selected.Name, a.Name, a.Resource, a.Subresource,
			admission.Operation(a.Operation), operationOptions[a.Operation], false, info),
		VersionedKind:      kind,
		VersionedObject:    object,
		VersionedOldObject: oldObject,
	}
	return r, nil
}

// asAdmitted copies an object as admission sees it: in the request's namespace and, if
// it is a Namespace, labelled with its name. It returns a nil interface for no object.
func asAdmitted(object *unstructured.Unstructured, namespace string) runtime.Object {
	if object == nil || len(object.Object) == 0 {
		return nil
	}
	object = object.DeepCopy()
	object.SetNamespace(namespace)
	if object.GroupVersionKind() == namespaceKind {
		object.SetLabels(withNameLabel(object.GetLabels(), object.GetName()))
	}
	return object
}

func withNameLabel(set map[string]string, name string) map[string]string {
	return labels.Merge(set, labels.Set{corev1.LabelMetadataName: name})
}
