package readiness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/policycache"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// firstRecheck is short, because a role is often applied together with its
	// policy. The wait for a missing right doubles from there.
	firstRecheck = time.Second
	// rightsTimeout bounds the access reviews of one reconcile, which delay all other policies.
	rightsTimeout = 5 * time.Second
)

// Cluster knows its kinds, and what Sluice may do with them.
type Cluster interface {
	Catalog(ctx context.Context) (*cluster.Catalog, error)
	May(ctx context.Context, what authorizationv1.ResourceAttributes) (authorizationv1.SubjectAccessReviewStatus, error)
}

// rights finds out whether Sluice may read what policies match. It caches each
// access review, so that policies share them.
type rights struct {
	cluster  Cluster
	interval time.Duration
	// current holds the rights that this reconcile has used, and previous those of the last one.
	current, previous map[authorizationv1.ResourceAttributes]cachedRight
}

// cachedRight is the result of one access review.
type cachedRight struct {
	authorizationv1.SubjectAccessReviewStatus
	err error
	// refusals counts how often in a row the right was not granted.
	refusals int
	expires  time.Time
}

// begin starts a reconcile. The rights that it does not use are forgotten.
func (r *rights) begin() {
	r.previous, r.current = r.current, map[authorizationv1.ResourceAttributes]cachedRight{}
}

// conditionOf returns RBACPermissionsGranted, unless that cannot be told now.
func (r *rights) conditionOf(ctx context.Context, entry policycache.Entry, now time.Time) (c metav1.Condition, known bool) {
	if entry.Err != nil {
		return c, false
	}
	c = metav1.Condition{
		Type: policiesv1.ConditionRBACPermissionsGranted, Status: metav1.ConditionTrue, Reason: kyvernov1.ReasonSucceeded,
		Message: "Policy is ready for reporting.", ObservedGeneration: entry.Generation,
	}
	if !entry.Program.Background && !generates(entry.Key) {
		c.Message = "Background scanning disabled; reporting permissions not required."
		return c, true
	}
	var missing []string
	for _, resource := range r.matched(ctx, entry.Program) {
		for _, verb := range [...]string{"get", "list", "watch"} {
			what := authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Resource}
			a := r.check(ctx, what, now)
			if !a.Allowed && a.err == nil {
				// A namespaced policy needs the right only in its own namespace.
				what.Namespace = entry.Key.Namespace
				a = r.check(ctx, what, now)
			}
			if a.err != nil {
				return c, false
			}
			if !a.Allowed {
				missing = append(missing, fmt.Sprintf("%s %s: %s", verb, resource, a.Reason))
			}
		}
	}
	if len(missing) > 0 {
		c.Status, c.Reason = metav1.ConditionFalse, kyvernov1.ReasonFailed
		c.Message = "Policy is not ready for reporting, missing permissions: " + strings.Join(missing, "; ") + "."
	}
	return c, true
}

// matched returns the resources that a policy names. A subresource stands for its parent.
func (r *rights) matched(ctx context.Context, program *engine.Program) []schema.GroupVersionResource {
	var all []schema.GroupVersionResource
	add := func(resource schema.GroupVersionResource) {
		if !slices.ContainsFunc(all, func(other schema.GroupVersionResource) bool { return other.GroupResource() == resource.GroupResource() }) {
			all = append(all, resource)
		}
	}
	for _, rule := range program.Rules {
		for _, s := range rule.Subscriptions {
			if s.Group != "*" || s.Resource == "*" {
				add(schema.GroupVersionResource{Group: s.Group, Version: s.Version, Resource: s.Resource})
			} else if catalog, err := r.cluster.Catalog(ctx); err == nil { // registration has read one already
				for _, served := range catalog.Resolve(s.KindSelector) {
					add(served.Resource)
				}
			}
		}
	}
	return all
}

// check returns a right from the cache, or asks the API server if it has expired.
func (r *rights) check(ctx context.Context, what authorizationv1.ResourceAttributes, now time.Time) cachedRight {
	a, asked := r.current[what]
	if asked {
		return a
	}
	a = r.previous[what]
	if !now.Before(a.expires) {
		ttl := backoff.Exponential{Initial: firstRecheck, Max: r.interval}.Delay(a.refusals)
		a.SubjectAccessReviewStatus, a.err = r.cluster.May(ctx, what)
		switch {
		case a.err != nil:
			ttl, a.refusals = firstRecheck, 1
			if ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(a.err, "Cannot check a right", "verb", what.Verb, "resource", what.Resource)
			}
		case a.Allowed:
			ttl, a.refusals = r.interval, 0
		default:
			a.refusals++
		}
		a.expires = now.Add(ttl)
	}
	r.current[what] = a
	return a
}
