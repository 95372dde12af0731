package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/pkg/engine"
)

// ownerLister returns the objects of a kind. It returns none if they cannot be read.
type ownerLister func(group, kind string) []unstructured.Unstructured

// gitOpsBlockers names the tools that would start Kyverno again.
func (m *mover) gitOpsBlockers(ctx context.Context) []string {
	// An owner that cannot be read is not known to be paused, so it blocks.
	list := func(group, kind string) []unstructured.Unstructured {
		catalog, err := m.client.Catalog(ctx)
		if err != nil {
			return nil
		}
		served := catalog.Resolve(engine.KindSelector{Group: group, Version: "*", Kind: kind})
		if len(served) == 0 {
			return nil
		}
		objects, _ := m.client.List(ctx, engine.Ref{APIVersion: served[0].Kind.GroupVersion().String(), Kind: kind}, nil)
		return objects
	}
	var blockers []string
	for _, c := range m.kyverno.Controllers {
		blockers = slices.Concat(blockers, fluxBlockers(c.Deployment, list), argoBlockers(c.Deployment, list))
	}
	slices.Sort(blockers)
	return slices.Compact(blockers)
}

// fluxBlockers goes by the labels with which Flux marks what it applied.
func fluxBlockers(deployment *appsv1.Deployment, list ownerLister) (blockers []string) {
	for _, owner := range []struct{ group, kind string }{{"helm.toolkit.fluxcd.io", "HelmRelease"}, {"kustomize.toolkit.fluxcd.io", "Kustomization"}} {
		name := deployment.Labels[owner.group+"/name"]
		namespace := cmp.Or(deployment.Labels[owner.group+"/namespace"], deployment.Namespace)
		if name == "" {
			continue
		}
		objects := list(owner.group, owner.kind)
		i := slices.IndexFunc(objects, func(o unstructured.Unstructured) bool { return o.GetNamespace() == namespace && o.GetName() == name })
		blocker := fmt.Sprintf("Flux would start Kyverno again, for the %s %s/%s; run: flux suspend %s -n %s %s",
			owner.kind, namespace, name, strings.ToLower(owner.kind), namespace, name)
		if i < 0 {
			blockers = append(blockers, blocker+"; if that is gone, remove the label "+owner.group+"/name from Kyverno's Deployments")
		} else if suspended, _, _ := unstructured.NestedBool(objects[i].Object, "spec", "suspend"); !suspended {
			blockers = append(blockers, blocker)
		}
	}
	return blockers
}

// application is what is read of an Application of Argo CD.
type application struct {
	Spec struct {
		SyncPolicy struct {
			Automated *struct {
				Enabled *bool `json:"enabled"`
			} `json:"automated"`
		} `json:"syncPolicy"`
	} `json:"spec"`
	Status struct {
		Resources []applicationResource `json:"resources"`
	} `json:"status"`
}

type applicationResource struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// argoBlockers looks for an Application that the Deployment names, or that lists the
// Deployment. Even without selfHeal, an automated one syncs at the next commit.
func argoBlockers(deployment *appsv1.Deployment, list ownerLister) (blockers []string) {
	const trackingAnnotation, trackingLabel = "argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"
	tracked, _, _ := strings.Cut(cmp.Or(deployment.Annotations[trackingAnnotation], deployment.Labels[trackingLabel]), ":")
	found := false
	for _, object := range list("argoproj.io", "Application") {
		var app application
		if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &app) != nil {
			continue
		}
		namespace, name := object.GetNamespace(), object.GetName()
		lists := slices.Contains(app.Status.Resources, applicationResource{Kind: "Deployment", Namespace: deployment.Namespace, Name: deployment.Name})
		if !lists && tracked != name && tracked != namespace+"_"+name {
			continue
		}
		found = true
		if automated := app.Spec.SyncPolicy.Automated; automated != nil && (automated.Enabled == nil || *automated.Enabled) {
			blockers = append(blockers, fmt.Sprintf("Argo CD would start Kyverno again, for the Application %[1]s/%[2]s; "+
				"turn its automated sync off where it is defined, or run: argocd app set %[1]s/%[2]s --sync-policy none", namespace, name))
		}
	}
	if tracked != "" && !found {
		blockers = append(blockers, fmt.Sprintf("Argo CD manages Kyverno through the Application %s, which cannot be read here; "+
			"turn its automated sync off, and then remove %s and %s from Kyverno's Deployments", tracked, trackingAnnotation, trackingLabel))
	}
	return blockers
}
