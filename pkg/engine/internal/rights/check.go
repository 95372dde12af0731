package rights

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// maxAccessReviews bounds the load that one submission puts on the authorizers.
// Binding the built-in role admin, the costliest ordinary need, takes about 600.
const maxAccessReviews = 2000

// Cluster is what Check asks.
type Cluster interface {
	// ResourcesFor returns all that a selector names, which may be none.
	ResourcesFor(ctx context.Context, selector match.KindSelector) ([]eval.APIResource, error)
	Get(ctx context.Context, ref eval.Ref) (*unstructured.Unstructured, error)
	Allowed(ctx context.Context, review authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error)
}

// right is a verb on a resource, as a SubjectAccessReview asks about it.
type right = authorizationv1.ResourceAttributes

type checker struct {
	cluster   Cluster
	author    authenticationv1.UserInfo
	namespace string
	needs     []Need

	answers map[right]bool
	faults  field.ErrorList
	// failure is the first error in asking the cluster. Once it is set, no more
	// access reviews are sent.
	failure error
}

// Check returns a field error for each need of a policy that its author has no
// right for. An error means that the cluster could not be asked.
func Check(ctx context.Context, cluster Cluster, author authenticationv1.UserInfo, namespace string, needs []Need) (field.ErrorList, error) {
	c := &checker{cluster: cluster, author: author, namespace: namespace, needs: needs, answers: map[right]bool{}}
	for i := 0; i < len(needs) && c.failure == nil; i++ {
		need := needs[i]
		// An author who may do everything in the namespace takes one access review,
		// however large the policy is.
		if len(need.Verbs) > 0 && !c.allowed(ctx, everythingIn(cmp.Or(need.Namespace, namespace))) {
			c.check(ctx, need)
		}
	}
	return c.faults, c.failure
}

func everythingIn(namespace string) right {
	return right{Verb: wildcard, Group: wildcard, Resource: wildcard, Namespace: namespace}
}

func (c *checker) check(ctx context.Context, need Need) {
	if need.Entry != "" {
		need.Kind = c.kindOfEntry(ctx, need.Entry)
	}
	resources, advice := c.resolve(ctx, need)
	for _, resource := range resources {
		wanted := right{Group: resource.Group, Resource: resource.Resource, Name: need.Name, Namespace: cmp.Or(need.Namespace, c.namespace)}
		if resource.Resource != wildcard { // which covers all subresources
			wanted.Subresource = need.Kind.Subresource
		}
		var missing []string
		for _, verb := range need.Verbs {
			asked := wanted
			asked.Verb = verb
			if verb == "create" && asked.Subresource == "" {
				asked.Name = "" // a create is authorized before its name is read
			}
			if !c.allowed(ctx, asked) {
				missing = append(missing, verb)
			}
		}
		switch {
		case len(missing) > 0:
			wanted.Verb = strings.Join(missing, ", ")
			c.refuse(need, wanted, advice)
		case need.Matches && mayBePolicy(resource):
			c.refuse(need, everythingIn(c.namespace), "it matches policies, so it could refuse its own deletion")
		case need.Writes:
			c.checkEscalation(ctx, need, resource)
		}
	}
}

// kindOfEntry selects the resource that a GlobalContextEntry holds, or any if that cannot be told.
func (c *checker) kindOfEntry(ctx context.Context, name string) match.KindSelector {
	entry := c.get(ctx, eval.Ref{APIVersion: kyvernov2.GlobalContextEntries.GroupVersion().String(), Kind: "GlobalContextEntry", Name: name})
	held, _, _ := unstructured.NestedStringMap(entry, "spec", "kubernetesResource")
	if held["resource"] == "" {
		return Anything
	}
	return match.KindSelector{Group: held["group"], Resource: held["resource"]}
}

// get returns nil for an object that is missing, or that Sluice may not read.
func (c *checker) get(ctx context.Context, ref eval.Ref) map[string]any {
	object, err := c.cluster.Get(ctx, ref)
	if err == nil {
		return object.Object
	}
	if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) && !meta.IsNoMatchError(err) {
		c.failure = cmp.Or(c.failure, fmt.Errorf("cannot read %s: %w", ref, err))
	}
	return nil
}

// resolve returns the resources that a need may concern. If they are more than
// the policy is likely to mean, advice says how to narrow them.
func (c *checker) resolve(ctx context.Context, need Need) (resources []schema.GroupResource, advice string) {
	kind, group := need.Kind, need.Kind.Group
	if glob.HasWildcard(group) {
		group = wildcard
	}
	if glob.HasWildcard(kind.Kind + kind.Resource + kind.Subresource) {
		advice = "the policy leaves open which kind it means, so spell the kind out, without wildcards or variables"
		if need.Entry != "" {
			advice = "create the entry first, with a kubernetesResource"
		}
		return []schema.GroupResource{{Group: group, Resource: wildcard}}, advice
	}
	kind.Version, kind.Subresource = wildcard, ""
	served := c.served(ctx, kind)
	if len(served) == 0 {
		if need.Listed && c.isBuiltIn(ctx, group) {
			return nil, ""
		}
		return []schema.GroupResource{{Group: group, Resource: cmp.Or(kind.Resource, wildcard)}},
			"the cluster does not serve " + kind.Kind + kind.Resource + ", so check its spelling, or install its CRD first"
	}
	for _, r := range served {
		// A namespaced policy cannot reach cluster-wide objects when it runs, except
		// its own Namespace, so it needs no rights on them.
		resource := r.Resource.GroupResource()
		if (r.Namespaced || resource == schema.GroupResource{Resource: "namespaces"}) && !slices.Contains(resources, resource) {
			resources = append(resources, resource)
		}
	}
	if len(resources) > 1 {
		advice = "several API groups serve " + kind.Kind + kind.Resource + ", so name the group if it means another"
	}
	return resources, advice
}

// isBuiltIn reports whether an API group is one of Kubernetes' own, to which no
// third party will add a resource later.
func (c *checker) isBuiltIn(ctx context.Context, group string) bool {
	if strings.HasSuffix(group, ".k8s.io") {
		return len(c.served(ctx, match.KindSelector{Group: group, Version: wildcard, Resource: wildcard})) > 0
	}
	return group != wildcard && !strings.Contains(group, ".") // the group of a CRD has a dot
}

func (c *checker) served(ctx context.Context, kind match.KindSelector) []eval.APIResource {
	served, err := c.cluster.ResourcesFor(ctx, kind)
	if err != nil {
		c.failure = cmp.Or(c.failure, fmt.Errorf("cannot look up %s: %w", kind.Kind+kind.Resource, err))
	}
	return served
}

func (c *checker) allowed(ctx context.Context, wanted right) bool {
	if allowed, asked := c.answers[wanted]; asked || c.failure != nil {
		return allowed
	}
	if len(c.answers) == maxAccessReviews {
		c.failure = fmt.Errorf("checking the author's rights takes more than %d access reviews; split the policy", maxAccessReviews)
		return false
	}
	review := authorizationv1.SubjectAccessReviewSpec{
		User: c.author.Username, UID: c.author.UID, Groups: c.author.Groups,
		Extra: map[string]authorizationv1.ExtraValue{}, ResourceAttributes: &wanted,
	}
	for key, values := range c.author.Extra {
		review.Extra[key] = authorizationv1.ExtraValue(values)
	}
	status, err := c.cluster.Allowed(ctx, review)
	if err != nil {
		c.failure = fmt.Errorf("cannot check the author's right to %s: %w", describe(wanted), err)
		return false
	}
	c.answers[wanted] = status.Allowed
	return status.Allowed
}

func (c *checker) refuse(need Need, missing right, advice string) {
	detail := fmt.Sprintf("the policy's author may not %s, which the policy needs %s", describe(missing), need.Purpose)
	if advice != "" {
		detail += "; " + advice
	}
	c.faults = append(c.faults, field.Forbidden(need.Field, detail))
}

// describe returns a right as text, as in `update resourcequotas "quota" in
// namespace shop`.
func describe(r right) string {
	if r == everythingIn(r.Namespace) {
		return "do everything in namespace " + r.Namespace
	}
	what := path.Join(schema.GroupResource{Group: r.Group, Resource: r.Resource}.String(), r.Subresource)
	switch {
	case r.Resource == wildcard && r.Group == wildcard:
		what = "all resources"
	case r.Resource == wildcard:
		what = fmt.Sprintf("all resources of the API group %q", r.Group)
	case r.Name != "":
		what += fmt.Sprintf(" %q", r.Name)
	}
	return r.Verb + " " + what + " in namespace " + r.Namespace
}
