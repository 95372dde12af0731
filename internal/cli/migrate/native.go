package migrate

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine"
)

// nativeKinds are in the order of their deletion. A policy does nothing without its
// binding, and a mutating one must stop before Sluice patches in its place.
var nativeKinds = []string{"MutatingAdmissionPolicyBinding", "ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicy", "ValidatingAdmissionPolicy"}

// nativeSources are the kinds of policy that Kyverno generates native ones from.
var nativeSources = []struct {
	kind, prefix string
	// generated is the field that is true while Kyverno leaves the policy to the native one.
	generated []string
}{
	{"ClusterPolicy", "cpol-", []string{"status", "validatingadmissionpolicy", "generated"}},
	{"ValidatingPolicy", "vpol-", []string{"status", "generated"}},
	{"MutatingPolicy", "mpol-", []string{"status", "generated"}},
}

// nativeObject is a native admission policy that Kyverno generated, or its binding.
type nativeObject struct {
	resource schema.GroupVersionResource
	*unstructured.Unstructured
}

func (m *mover) findNative(ctx context.Context) ([]nativeObject, error) {
	catalog, err := m.client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var found []nativeObject
	for _, kind := range nativeKinds {
		served := catalog.Resolve(engine.KindSelector{Group: "admissionregistration.k8s.io", Version: "*", Kind: kind})
		if len(served) == 0 {
			continue
		}
		resource := served[0].Resource
		list, err := m.client.Dynamic().Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: handover.NativeSelector})
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", resource.Resource, err)
		}
		for i := range list.Items {
			found = append(found, nativeObject{resource, &list.Items[i]})
		}
	}
	return found, nil
}

func nativeTitle(native []nativeObject) string {
	return "Delete the native admission policies and bindings that Kyverno generated (" + output.Plural(len(native), "object") + ")"
}

func (m *mover) removeNative(ctx context.Context) error {
	native, err := m.findNative(ctx)
	if err != nil {
		return err
	}
	for _, object := range native {
		err := m.client.Dynamic().Resource(object.resource).Delete(ctx, object.GetName(), metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete the %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// nativeRestored holds when each policy that Kyverno leaves to a native one has that again.
func (m *mover) nativeRestored(ctx context.Context) error {
	native, err := m.findNative(ctx)
	if err != nil {
		return err
	}
	for _, source := range nativeSources {
		for policy, err := range cluster.Objects(ctx, m.client.Dynamic().Resource(kinds.Of(source.kind).Resource), cluster.PageSize) {
			if apierrors.IsNotFound(err) {
				break
			}
			if err != nil {
				return err
			}
			generated, _, _ := unstructured.NestedBool(policy.Object, source.generated...)
			binding := source.prefix + policy.GetName() + "-binding"
			if generated && !slices.ContainsFunc(native, func(o nativeObject) bool { return o.GetName() == binding }) {
				return fmt.Errorf("the admission controller has not generated %s again", binding)
			}
		}
	}
	return nil
}
