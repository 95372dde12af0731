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
	// askTimeout bounds how long all the questions of a pass can hold other policies up.
	askTimeout = 5 * time.Second
)

// Cluster knows its kinds, and what Sluice may do with them.
type Cluster interface {
	Catalog(ctx context.Context) (*cluster.Catalog, error)
	May(ctx context.Context, what authorizationv1.ResourceAttributes) (authorizationv1.SubjectAccessReviewStatus, error)
}

// rights finds out whether Sluice may read what policies match. They share its answers.
type rights struct {
	cluster  Cluster
	interval time.Duration
	// answers are those that this pass has used, and earlier those of the last.
	answers, earlier map[authorizationv1.ResourceAttributes]answer
}

type answer struct {
	authorizationv1.SubjectAccessReviewStatus
	err     error
	kept    time.Duration
	expires time.Time
}

// begin starts a pass, which forgets the answers that it does not use.
func (r *rights) begin() {
	r.earlier, r.answers = r.answers, map[authorizationv1.ResourceAttributes]answer{}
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
			a := r.ask(ctx, what, now)
			if what.Namespace = entry.Key.Namespace; !a.Allowed && a.err == nil {
				a = r.ask(ctx, what, now)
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

func (r *rights) ask(ctx context.Context, what authorizationv1.ResourceAttributes, now time.Time) answer {
	a, asked := r.answers[what]
	if asked {
		return a
	}
	if a = r.earlier[what]; !now.Before(a.expires) {
		a.kept = min(max(2*a.kept, firstRecheck), r.interval)
		switch a.SubjectAccessReviewStatus, a.err = r.cluster.May(ctx, what); {
		case a.err != nil:
			a.kept = firstRecheck
			if ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(a.err, "Cannot check a right", "verb", what.Verb, "resource", what.Resource)
			}
		case a.Allowed:
			a.kept = r.interval
		}
		a.expires = now.Add(a.kept)
	}
	r.answers[what] = a
	return a
}
