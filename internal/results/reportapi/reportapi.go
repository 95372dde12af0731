// Package reportapi is the table of the APIs in which a cluster can hold reports.
// The reports of all of them decode into a [wgpolicy.PolicyReport].
package reportapi

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	openreports "sluice.dev/sluice/pkg/apis/openreports/v1alpha1"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

// Reports that are labelled with either name are Sluice's to update, so that it takes over Kyverno's.
const (
	ManagedByLabel = "app.kubernetes.io/managed-by"
	Sluice         = "sluice"
	Kyverno        = "kyverno"
)

// Kind is a kind of report.
type Kind struct {
	Name     string
	Resource schema.GroupVersionResource
}

// API is a group with its two kinds of report.
type API struct {
	Group                   string
	Namespaced, ClusterWide Kind
	// Manifests is the kustomization that has the API's CRDs.
	Manifests string
}

var apis = []API{
	{
		Group:       wgpolicy.GroupName,
		Namespaced:  Kind{wgpolicy.PolicyReportKind, wgpolicy.PolicyReportResource},
		ClusterWide: Kind{wgpolicy.ClusterPolicyReportKind, wgpolicy.ClusterPolicyReportResource},
		Manifests:   "deploy/crds",
	},
	{
		Group:       openreports.GroupName,
		Namespaced:  Kind{openreports.ReportKind, openreports.ReportResource},
		ClusterWide: Kind{openreports.ClusterReportKind, openreports.ClusterReportResource},
		Manifests:   "deploy/openreports",
	},
}

// All returns every API.
func All() []API { return slices.Clone(apis) }

// Groups returns the group of every API.
func Groups() (groups []string) {
	for _, api := range apis {
		groups = append(groups, api.Group)
	}
	return groups
}

// Of returns the API of a group, and whether there is one.
func Of(group string) (API, bool) {
	for _, api := range apis {
		if api.Group == group {
			return api, true
		}
	}
	return API{}, false
}

// Kinds returns both kinds.
func (a API) Kinds() []Kind { return []Kind{a.Namespaced, a.ClusterWide} }

// KindIn returns the kind that reports on the objects of a namespace, or on cluster-scoped ones for "".
func (a API) KindIn(namespace string) Kind {
	if namespace == "" {
		return a.ClusterWide
	}
	return a.Namespaced
}
