// Package filter decides which resources and requesters are exempt from all policies.
package filter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine"
)

// ownGroup holds Sluice's own kinds.
const ownGroup = "sluice.dev"

// defaultResources are the control plane's namespaces, and kinds that only the
// control plane writes or that change nothing in a cluster. Each kind has its
// group, so that a custom kind of the same name is not exempt with it.
const defaultResources = "[*/*,kube-system,*] [*/*,kube-public,*] [*/*,kube-node-lease,*] " +
	"[/v1/Event,*,*] [events.k8s.io/*/Event,*,*] [authentication.k8s.io/*/TokenReview,*,*] " +
	"[authorization.k8s.io/*/SubjectAccessReview,*,*] [authorization.k8s.io/*/SelfSubjectAccessReview,*,*] " +
	"[/v1/Binding,*,*] [/v1/Pod/binding,*,*] [reports.kyverno.io/*/EphemeralReport,*,*] [reports.kyverno.io/*/ClusterEphemeralReport,*,*] " +
	"[/v1/Node/*,*,*] [apiregistration.k8s.io/*/APIService/*,*,*] [apps/*/ReplicaSet/status,*,*]"

// Options say what is exempt, besides Sluice's own kinds and namespace.
type Options struct {
	// Resources is a list of filters, each written as [kind,namespace,name].
	Resources string
	// ExtraResources adds to Resources, so that its default need not be repeated.
	ExtraResources string
	// DeploymentReplicaSets exempts what the control plane does to the ReplicaSets of Deployments.
	DeploymentReplicaSets bool
	// These hold globs. A requester that matches one with a leading ! is never
	// excluded, by any of the four.
	Usernames, Groups, Roles, ClusterRoles []string
}

// AddFlags binds the options to flags, and sets their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Resources, "resource-filters", defaultResources,
		"Resources exempt from all policies, each as [kind,namespace,name] with * and ? wildcards.")
	flags.StringVar(&o.ExtraResources, "extra-resource-filters", "",
		"Filters that add to --resource-filters, and so keep its default.")
	flags.BoolVar(&o.DeploymentReplicaSets, "exclude-deployment-replicasets", true,
		"Exempt what the control plane does to the ReplicaSets of Deployments, which were judged as Deployments.")
	flags.StringSliceVar(&o.Usernames, "exclude-usernames", nil,
		"Users whose requests are exempt from all policies. In any --exclude flag, a match on !NAME cancels every exclusion.")
	flags.StringSliceVar(&o.Groups, "exclude-groups", []string{"system:nodes"},
		"Groups whose requests are exempt from all policies.")
	flags.StringSliceVar(&o.Roles, "exclude-roles", nil,
		"Roles, as namespace:name, whose holders' requests are exempt from all policies.")
	flags.StringSliceVar(&o.ClusterRoles, "exclude-cluster-roles", nil,
		"ClusterRoles whose holders' requests are exempt from all policies.")
}

// Cluster is the part of [engine.Cluster] that filters need.
type Cluster interface {
	KindFor(ctx context.Context, resource schema.GroupVersionResource) (engine.APIResource, error)
	Roles(ctx context.Context, user authenticationv1.UserInfo, namespace string) (roles, clusterRoles []string, err error)
}

// Filter is immutable, and safe for concurrent use.
type Filter struct {
	cluster               Cluster
	resources             resources
	excluded, included    requesters
	deploymentReplicaSets bool
}

// New returns the filter of a Sluice that is installed in namespace.
func New(cluster Cluster, namespace string, options Options) (*Filter, error) {
	resources, err := parseResources("[" + ownGroup + "/*/*/*,*,*] [*/*," + namespace + ",*] " + options.Resources)
	if err != nil {
		return nil, fmt.Errorf("--resource-filters: %w", err)
	}
	extra, err := parseResources(options.ExtraResources)
	if err != nil {
		return nil, fmt.Errorf("--extra-resource-filters: %w", err)
	}
	for kind, filters := range extra {
		resources[kind] = append(resources[kind], filters...)
	}
	f := &Filter{cluster: cluster, resources: resources, deploymentReplicaSets: options.DeploymentReplicaSets}
	f.excluded.usernames, f.included.usernames = splitInclusions(options.Usernames)
	f.excluded.groups, f.included.groups = splitInclusions(options.Groups)
	f.excluded.roles, f.included.roles = splitInclusions(options.Roles)
	f.excluded.clusterRoles, f.included.clusterRoles = splitInclusions(options.ClusterRoles)
	return f, nil
}

// ExemptsObject reports whether a stored object is filtered out.
func (f *Filter) ExemptsObject(kind schema.GroupVersionKind, namespace, name string) bool {
	return f.resources.match(kind, "", namespace, name)
}

// ExemptsKind reports whether one filter covers every object of a kind.
func (f *Filter) ExemptsKind(kind schema.GroupVersionKind) bool {
	return slices.ContainsFunc(slices.Concat(f.resources[kind.Kind], f.resources[""]), func(r resource) bool {
		return r.namespace == "*" && r.name == "*" && r.kind.Matches(kind, "")
	})
}

// ExemptsHeartbeats reports whether the nodes' Leases are filtered out, whatever their names.
func (f *Filter) ExemptsHeartbeats() bool {
	return f.ExemptsObject(coordinationv1.SchemeGroupVersion.WithKind("Lease"), corev1.NamespaceNodeLease, "*")
}

// Exempts reports whether a request's resource is filtered out, or its
// requester excluded. An error is a failed lookup.
func (f *Filter) Exempts(ctx context.Context, request *engine.Request) (bool, error) {
	a := request.Attributes()
	kind, name := a.Kind, a.Name
	if name == "" {
		name = request.Ref().Name // a request that was built without a name has it in the object
	}
	if a.Subresource != "" {
		parent, err := f.cluster.KindFor(ctx, a.Resource)
		if err != nil {
			return false, fmt.Errorf("finding the kind of %s: %w", a.Resource.GroupResource(), err)
		}
		kind = parent.Kind
	}
	if f.resources.match(kind, a.Subresource, a.Namespace, name) ||
		countsAsObject(kind, a.Subresource) && f.resources.match(kind, "", a.Namespace, name) ||
		f.deploymentReplicaSets && managesDeployment(request) {
		return true, nil
	}
	excluded, err := f.excluded.match(ctx, f.cluster, a)
	if !excluded {
		return false, err
	}
	included, err := f.included.match(ctx, f.cluster, a)
	return !included && err == nil, err
}

// countsAsObject reports whether rules for a kind also judge a subresource, which
// a filter for the kind must then exempt as well.
func countsAsObject(kind schema.GroupVersionKind, subresource string) bool {
	switch subresource {
	case "scale":
		return true
	case "ephemeralcontainers", "resize", "eviction":
		return kind.Kind == "Pod" && kind.Group == ""
	default:
		return false
	}
}

// requesters are globs for who made a request.
type requesters struct {
	usernames, groups, roles, clusterRoles []string
}

func splitInclusions(entries []string) (excluded, included []string) {
	for _, entry := range entries {
		pattern, include := strings.CutPrefix(strings.TrimSpace(entry), "!")
		switch pattern = strings.TrimSpace(pattern); {
		case pattern == "":
		case include:
			included = append(included, pattern)
		default:
			excluded = append(excluded, pattern)
		}
	}
	return excluded, included
}

// match looks roles up only if the answer depends on them.
func (r *requesters) match(ctx context.Context, cluster Cluster, a *engine.Attributes) (bool, error) {
	if glob.MatchAny(r.usernames, a.User.Username) || matchOne(r.groups, a.User.Groups) {
		return true, nil
	}
	if len(r.roles)+len(r.clusterRoles) == 0 {
		return false, nil
	}
	roles, clusterRoles, err := cluster.Roles(ctx, a.User, a.Namespace)
	if err != nil {
		return false, fmt.Errorf("finding the roles of %s: %w", a.User.Username, err)
	}
	return matchOne(r.roles, roles) || matchOne(r.clusterRoles, clusterRoles), nil
}

func matchOne(patterns, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return glob.MatchAny(patterns, name) })
}
