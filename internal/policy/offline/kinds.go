package offline

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/strict"
	"sluice.dev/sluice/pkg/engine"
)

// builtInAPIs lists the kinds that need no definition, by whether they are namespaced.
// The kinds of policy and exception need none either.
var builtInAPIs = []struct{ apiVersion, namespaced, clusterWide string }{
	{"v1", "Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount",
		"ComponentStatus Namespace Node PersistentVolume"},
	{"apps/v1", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", ""},
	{"batch/v1", "CronJob Job", ""},
	{"autoscaling/v2", "HorizontalPodAutoscaler", ""},
	{"admissionregistration.k8s.io/v1", "", "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration " +
		"ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration"},
	{"apiextensions.k8s.io/v1", "", "CustomResourceDefinition"},
	{"apiregistration.k8s.io/v1", "", "APIService"},
	{"authentication.k8s.io/v1", "", "SelfSubjectReview TokenReview"},
	{"authorization.k8s.io/v1", "LocalSubjectAccessReview", "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview"},
	{"certificates.k8s.io/v1", "", "CertificateSigningRequest"},
	{"certificates.k8s.io/v1beta1", "PodCertificateRequest", "ClusterTrustBundle"},
	{"coordination.k8s.io/v1", "Lease", ""},
	{"discovery.k8s.io/v1", "EndpointSlice", ""},
	{"events.k8s.io/v1", "Event", ""},
	{"flowcontrol.apiserver.k8s.io/v1", "", "FlowSchema PriorityLevelConfiguration"},
	{"networking.k8s.io/v1", "Ingress NetworkPolicy", "IngressClass IPAddress ServiceCIDR"},
	{"node.k8s.io/v1", "", "RuntimeClass"},
	{"policy/v1", "PodDisruptionBudget", ""},
	{"policy/v1beta1", "", "PodSecurityPolicy"},
	{"rbac.authorization.k8s.io/v1", "Role RoleBinding", "ClusterRole ClusterRoleBinding"},
	{"resource.k8s.io/v1", "ResourceClaim ResourceClaimTemplate", "DeviceClass ResourceSlice"},
	{"scheduling.k8s.io/v1", "", "PriorityClass"},
	{"storage.k8s.io/v1", "CSIStorageCapacity", "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass"},
	{"kyverno.io/v2", "", "GlobalContextEntry"},
	{"openreports.io/v1alpha1", "Report", "ClusterReport"},
	{"wgpolicyk8s.io/v1alpha2", "PolicyReport", "ClusterPolicyReport"},
}

var builtInKinds = sync.OnceValue(func() (known []engine.APIResource) {
	for _, api := range builtInAPIs {
		for i, names := range []string{api.namespaced, api.clusterWide} {
			for name := range strings.FieldsSeq(names) {
				kind := guessResource(schema.FromAPIVersionAndKind(api.apiVersion, name))
				kind.Namespaced = i == 0
				known = append(known, kind)
			}
		}
	}
	for _, kind := range slices.Concat(kinds.Policies(), kinds.Exceptions()) {
		known = append(known, engine.APIResource{Kind: kind.Resource.GroupVersion().WithKind(kind.Name), Resource: kind.Resource, Namespaced: kind.Namespaced})
	}
	return known
})

// IntendedKind returns the built-in kind of the same group that kind seems to
// misspell, or "" if there is none.
func IntendedKind(kind schema.GroupKind) string {
	// A greater difference in length marks another kind, such as NodeProxyOptions.
	const maxLengthDifference = 2
	var names []string
	for _, known := range builtInKinds() {
		switch name := known.Kind.Kind; {
		case known.Kind.GroupKind() == kind:
			return ""
		case known.Kind.Group == kind.Group && max(len(name)-len(kind.Kind), len(kind.Kind)-len(name)) <= maxLengthDifference:
			names = append(names, name)
		}
	}
	return strict.Nearest(kind.Kind, names)
}

// guessResource describes a kind that has no definition: namespaced, with an English plural.
func guessResource(kind schema.GroupVersionKind) engine.APIResource {
	plural := strings.ToLower(kind.Kind)
	endsIn := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(plural, suffix) })
	}
	switch {
	case endsIn("endpoints"):
	case endsIn("s", "x", "ch", "sh"):
		plural += "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy"):
		plural = strings.TrimSuffix(plural, "y") + "ies"
	default:
		plural += "s"
	}
	return engine.APIResource{Kind: kind, Resource: kind.GroupVersion().WithResource(plural), Namespaced: true}
}

// Define learns the kinds of the CustomResourceDefinitions among objects. Call
// it before objects of those kinds are prepared.
func (c *Cluster) Define(objects ...*unstructured.Unstructured) {
	for _, object := range objects {
		if object.GroupVersionKind().GroupKind() != (schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}) {
			continue
		}
		text := func(path ...string) string {
			found, _, _ := unstructured.NestedString(object.Object, path...)
			return found
		}
		api := schema.GroupVersion{Group: text("spec", "group"), Version: "v1"}
		if versions, _, _ := unstructured.NestedSlice(object.Object, "spec", "versions"); len(versions) > 0 {
			first, _ := versions[0].(map[string]any)
			api.Version, _ = first["name"].(string)
		}
		kind := guessResource(api.WithKind(text("spec", "names", "kind")))
		kind.Resource.Resource = cmp.Or(text("spec", "names", "plural"), kind.Resource.Resource)
		kind.Namespaced = text("spec", "scope") != "Cluster"
		c.kinds = slices.DeleteFunc(c.kinds, func(known engine.APIResource) bool { return known.Kind.GroupKind() == kind.Kind.GroupKind() })
		c.kinds = append(c.kinds, kind)
		c.storeOpenAPISchemas(kind.Kind.GroupKind(), object)
	}
}

// find returns the first known kind of api that is wanted. Every version of a
// kind counts as served. An api may have wildcards, and an empty one or * is any.
func (c *Cluster) find(api schema.GroupVersion, wanted func(engine.APIResource) bool) (engine.APIResource, bool) {
	anyAPI := api.Empty() || api.String() == "*"
	if glob.HasWildcard(api.Version) {
		api.Version = ""
	}
	for _, kind := range c.kinds {
		if wanted(kind) && (anyAPI || glob.Match(api.Group, kind.Kind.Group)) {
			version := cmp.Or(api.Version, kind.Kind.Version)
			kind.Kind.Version, kind.Resource.Version = version, version
			return kind, true
		}
	}
	return engine.APIResource{}, false
}

func (c *Cluster) describe(kind schema.GroupVersionKind) (_ engine.APIResource, known bool) {
	if found, known := c.find(kind.GroupVersion(), func(r engine.APIResource) bool { return r.Kind.Kind == kind.Kind }); known {
		return found, true
	}
	return guessResource(kind), false
}

// ResourceFor resolves a kind. One without a definition counts as namespaced.
func (c *Cluster) ResourceFor(_ context.Context, apiVersion, kind string) (engine.APIResource, error) {
	api, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return engine.APIResource{}, err
	}
	found, known := c.describe(api.WithKind(kind))
	if !known && (api.Empty() || glob.HasWildcard(apiVersion)) {
		return engine.APIResource{}, &meta.NoKindMatchError{GroupKind: schema.GroupKind{Kind: kind}}
	}
	return found, nil
}

// KindFor resolves a resource that is built in, defined, or that of a loaded object.
func (c *Cluster) KindFor(_ context.Context, resource schema.GroupVersionResource) (engine.APIResource, error) {
	found, known := c.find(resource.GroupVersion(), func(r engine.APIResource) bool { return r.Resource.Resource == resource.Resource })
	if !known {
		return found, &meta.NoResourceMatchError{PartialResource: resource}
	}
	return found, nil
}
