package check

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/work/cleanup"
	"sluice.dev/sluice/pkg/engine"
)

// preferred returns each resource that a selector names once, in its preferred version, which holds the objects of all.
func preferred(catalog *cluster.Catalog, selector engine.KindSelector) []cluster.Resource {
	seen := sets.New[schema.GroupKind]()
	return slices.DeleteFunc(catalog.Resolve(selector), func(served cluster.Resource) bool {
		repeated := seen.Has(served.Kind.GroupKind())
		seen.Insert(served.Kind.GroupKind())
		return repeated
	})
}

// NativePolicies names the admission policies that Kyverno has generated, each by its kind and name.
func NativePolicies(ctx context.Context, client *cluster.Client) ([]string, error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, served := range preferred(catalog, engine.KindSelector{Group: "admissionregistration.k8s.io", Version: "*", Kind: "*AdmissionPolicy"}) {
		list, err := client.Metadata().Resource(served.Resource).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=kyverno"})
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", served.Resource.GroupResource(), err)
		}
		for i := range list.Items {
			// A policy's generate rule gives its objects the same label, and those stay Sluice's to keep.
			if !isGeneratedByRule(list.Items[i].Labels) {
				found = append(found, served.Kind.Kind+" "+list.Items[i].Name)
			}
		}
	}
	return found, nil
}

func isGeneratedByRule(labels map[string]string) bool {
	return labels["generate.kyverno.io/policy-name"] != ""
}

// Expiring returns those of the wanted resources that have an object with the TTL
// label. It passes over the resources that the user may not list.
func Expiring(ctx context.Context, client *cluster.Client, wanted func(schema.GroupResource) bool) ([]schema.GroupResource, error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var found []schema.GroupResource
	for _, served := range preferred(catalog, engine.KindSelector{Group: "*", Version: "*", Kind: "*"}) {
		resource := served.Resource.GroupResource()
		if !wanted(resource) || catalog.Unavailable(served.Resource.GroupVersion()) {
			continue
		}
		// The API server answers version 0 from its cache, where selecting by label is cheap.
		list, err := client.Metadata().Resource(served.Resource).List(ctx, metav1.ListOptions{LabelSelector: cleanup.TTLLabel, ResourceVersion: "0"})
		switch {
		case apierrors.IsForbidden(err), apierrors.IsNotFound(err), apierrors.IsMethodNotSupported(err):
		case err != nil:
			return nil, fmt.Errorf("list %s: %w", resource, err)
		// Some resources, such as componentstatuses, ignore the selector.
		case slices.ContainsFunc(list.Items, func(o metav1.PartialObjectMetadata) bool { return metav1.HasLabel(o.ObjectMeta, cleanup.TTLLabel) }):
			found = append(found, resource)
		}
	}
	return found, nil
}

// Unenforced describes the stored objects of Kyverno's kinds that Sluice does not support. It
// leaves out the policies of kinds that Sluice knows, since their status says that they are not Ready.
func Unenforced(ctx context.Context, client *cluster.Client) (found []string, _ error) {
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	for _, served := range preferred(catalog, kyvernoKinds) {
		apiVersion, kind := served.Kind.ToAPIVersionAndKind()
		if _, known := kinds.Policy(served.Kind.GroupKind()); known || !enforced(load.Classify(apiVersion, kind)) {
			continue
		}
		for object, err := range cluster.Objects(ctx, client.Dynamic().Resource(served.Resource), cluster.PageSize) {
			if err != nil {
				return found, fmt.Errorf("list %s: %w", served.Resource.GroupResource(), err)
			}
			if _, err := compile(object); err != nil {
				found = append(found, titleOf(object)+": "+err.Error())
			}
		}
	}
	return found, nil
}
