package submission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// Cluster is what a Reviewer asks.
type Cluster interface {
	ResourceFor(ctx context.Context, apiVersion, kind string) (eval.APIResource, error)
	Schema(ctx context.Context, kind schema.GroupVersionKind) (*eval.Schema, error)
	Allowed(ctx context.Context, review authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error)
}

// Reviewer checks one policy, which compiles, against a cluster.
type Reviewer struct {
	*build.Builder
	Cluster Cluster
	// Username is who carries out background work. If empty, rights are not checked.
	Username string
	// Namespace is the policy's.
	Namespace string
	// RefuseIdleDeletion makes faults of what CheckDeletion finds. Otherwise they are warnings.
	RefuseIdleDeletion bool
	// Exempt is engine.Options.Exempt.
	Exempt func(kind schema.GroupVersionKind, namespace, name string) bool

	// grantLabel is the label of the ClusterRole that Grant suggests.
	grantLabel string
	answers    map[authorizationv1.ResourceAttributes]bool
	missing    []rbacv1.PolicyRule
	// failure is why the cluster could not be asked for a right.
	failure error
}

// Check records faults and warnings. An error means that the cluster did not answer.
func (r *Reviewer) Check(ctx context.Context, spec *kyvernov1.Spec) error {
	r.answers, r.grantLabel = map[authorizationv1.ResourceAttributes]bool{}, aggregateLabel
	for i := range spec.Rules {
		rule, path := &spec.Rules[i], rulePath(i)
		for _, f := range filtersOf(&rule.Match, path.Child("match")) {
			for j, kind := range f.Resources.Kinds {
				r.checkMatchedKind(ctx, spec, rule, kind, f.kindsPath().Index(j))
			}
		}
		r.checkSecrets(ctx, rule, path)
		r.warnOfUndefinedFields(ctx, rule, path)
		if rule.Generate != nil {
			for _, d := range downstreamsOf(rule.Generate, path.Child("generate")) {
				r.checkDownstream(ctx, d, rule.Generate.Synchronize, spec.UseServerSideApply)
			}
		}
		if rule.Mutate != nil {
			for j, target := range rule.Mutate.Targets {
				r.checkTarget(ctx, target.ResourceSpec, path.Child("mutate", "targets").Index(j))
			}
		}
	}
	return r.failure
}

// subresourceKinds are served only as subresources, so discovery resolves none of them.
var subresourceKinds = []string{
	"Scale", "Eviction", "TokenRequest", "PodAttachOptions", "PodExecOptions", "PodPortForwardOptions",
	"PodProxyOptions", "NodeProxyOptions", "ServiceProxyOptions",
}

func (r *Reviewer) checkMatchedKind(ctx context.Context, spec *kyvernov1.Spec, rule *kyvernov1.Rule, text string, path *field.Path) {
	kind := match.ParseKind(text)
	var resource eval.APIResource
	var err error
	if !glob.HasWildcard(kind.Kind) {
		resource, err = r.Cluster.ResourceFor(ctx, apiVersionOf(kind), kind.Kind)
	}
	onSubresource := kind.Subresource != "" || err != nil && slices.Contains(subresourceKinds, kind.Kind)
	switch {
	case onSubresource && rule.Validate != nil && inBackground(spec):
		r.Invalid(path, "background scan enabled with subresource %s. Set spec.background=false", text)
	case err != nil:
		r.Warn(fmt.Sprintf("the kind defined in the all match resource is invalid: unable to convert GVK to GVR for kinds %s, err: %v", text, err))
	case glob.HasWildcard(kind.Kind):
	case r.Namespace != "" && !resource.Namespaced:
		r.Add(field.Forbidden(path, fmt.Sprintf("Cluster wide resource '%s' not allowed in namespaced policy", text)))
	case !onSubresource && (rule.Generate != nil || rule.Mutate != nil && len(rule.Mutate.Targets) > 0):
		r.warnIfDenied(ctx, access{APIResource: resource, namespace: r.Namespace}, path, "to read triggers", "get", "list", "watch")
	}
}

// apiVersionOf returns as much of a selector's group and version as is certain.
func apiVersionOf(kind match.KindSelector) string {
	switch {
	case glob.HasWildcard(kind.Group):
		return ""
	case glob.HasWildcard(kind.Version):
		return kind.Group + "/"
	}
	return kind.Group + "/" + kind.Version
}

// resolve looks up a kind that a rule writes. It returns false for a kind that is
// known only when the rule runs. It also returns false, and records why, for one
// that the cluster lacks or that the policy may not write.
func (r *Reviewer) resolve(ctx context.Context, apiVersion, kind string, path *field.Path) (eval.APIResource, bool) {
	if !isLiteral(apiVersion + kind) {
		return eval.APIResource{}, false
	}
	resource, err := r.Cluster.ResourceFor(ctx, apiVersion, kind)
	switch {
	case meta.IsNoMatchError(err):
		r.Invalid(path, "%v", err)
	case err != nil:
		r.failure = cmp.Or(r.failure, fmt.Errorf("%s: cannot look up the kind %s: %w", path, kind, err))
	case r.Namespace != "" && !resource.Namespaced:
		r.Add(field.Forbidden(path, "a namespaced policy cannot write the cluster-wide kind "+kind))
	default:
		return resource, true
	}
	return resource, false
}

func isLiteral(text string) bool { return !hasVariable(text) && !glob.HasWildcard(text) }

func (r *Reviewer) checkDownstream(ctx context.Context, d downstream, synchronize, serverSide bool) {
	verbs := []string{"get", "create"}
	if synchronize {
		verbs = append(verbs, "update", "delete")
	}
	if serverSide {
		verbs = append(verbs, "patch")
	}
	write := func(resource eval.APIResource, name string) {
		r.require(ctx, access{APIResource: resource, namespace: d.Namespace, name: name}, d.path, "", verbs...)
		if synchronize {
			r.warnIfDenied(ctx, access{APIResource: resource}, d.path, "to notice every change to what it synchronizes", "list", "watch")
		}
	}
	if d.CloneList == nil {
		kind, _, _ := strings.Cut(d.Kind, "/")
		resource, ok := r.resolve(ctx, d.APIVersion, kind, d.path.Child("kind"))
		if !ok || !r.checkScope(resource, d.Namespace, "target", d.path) {
			return
		}
		write(resource, d.Name)
		if d.Clone != nil {
			r.require(ctx, access{APIResource: resource, namespace: d.Clone.Namespace, name: d.Clone.Name}, d.path.Child("clone"), "", "get")
		}
		return
	}
	path := d.path.Child("cloneList")
	scopes := map[bool]bool{}
	for i, text := range d.CloneList.Kinds {
		apiVersion, kind := generate.SplitKind(text)
		resource, ok := r.resolve(ctx, apiVersion, kind, path.Child("kinds").Index(i))
		if !ok {
			continue
		}
		scopes[resource.Namespaced] = true
		if len(scopes) > 1 {
			r.Invalid(path.Child("kinds"), "mixed scope of target resources is forbidden")
			return
		}
		if r.checkScope(resource, d.CloneList.Namespace, "source", path) && (!resource.Namespaced || r.checkScope(resource, d.Namespace, "target", d.path)) {
			write(resource, "")
			source := access{APIResource: resource, namespace: d.CloneList.Namespace}
			r.require(ctx, source, path, "", "get")
			r.warnIfDenied(ctx, source, path, "to find what it clones", "list")
		}
	}
}

// checkScope requires a namespace for a namespaced kind, and forbids one for a
// cluster-wide kind. It reports whether that is met.
func (r *Reviewer) checkScope(resource eval.APIResource, namespace, role string, path *field.Path) bool {
	switch path := path.Child("namespace"); {
	case resource.Namespaced && namespace == "":
		r.Add(field.Required(path, role+" namespace must be set for a namespaced resource"))
	case !resource.Namespaced && namespace != "":
		r.Add(field.Forbidden(path, role+" namespace must not be set for a cluster-wide resource"))
	default:
		return true
	}
	return false
}

func (r *Reviewer) checkTarget(ctx context.Context, target kyvernov1.ResourceSpec, path *field.Path) {
	if hasVariable(target.Kind) {
		return
	}
	kind := match.ParseKind(target.Kind)
	resource, ok := r.resolve(ctx, target.APIVersion, kind.Kind, path.Child("kind"))
	if !ok {
		return
	}
	to := access{APIResource: resource, subresource: kind.Subresource, namespace: cmp.Or(r.Namespace, target.Namespace), name: target.Name}
	r.require(ctx, to, path, fmt.Sprintf("auth check fails, additional privileges are required for the service account '%s': ", r.Username), "get", "update")
	if target.Name == "" || glob.HasWildcard(target.Name) {
		r.warnIfDenied(ctx, access{APIResource: resource, namespace: to.namespace}, path, "to find its targets", "list")
	}
}
