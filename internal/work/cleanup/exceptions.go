package cleanup

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/kinds"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
)

// checkExceptions returns an error if a stored exception names a policy and is not in
// force. Somebody meant to keep objects, and there is no telling which.
func (s Selector) checkExceptions(ctx context.Context, policy engine.Key) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, kind := range kinds.Exceptions() {
		for stored, err := range cluster.Objects(ctx, s.Exceptions.Resource(kind.Resource), cluster.PageSize) {
			switch {
			case apierrors.IsNotFound(err): // The CRD is not installed.
			case err != nil:
				return fmt.Errorf("nothing is deleted, because %s cannot be listed: %w", kind.Resource.GroupResource(), err)
			case namesPolicy(stored, policy) && !hasExpired(stored, time.Now()) && !inForce(s.Policies(), stored):
				return fmt.Errorf("nothing is deleted, because the PolicyException %s names this policy and is not in force: "+
					"it does not compile, or --exception-namespace leaves it out", cache.MetaObjectToName(stored))
			}
		}
	}
	return nil
}

// namesPolicy reads only the references of an exception, since the rest may not compile.
func namesPolicy(exception *unstructured.Unstructured, policy engine.Key) bool {
	anyEntry := func(field string, holds func(map[string]any) bool) bool {
		written, _, _ := unstructured.NestedFieldNoCopy(exception.Object, "spec", field)
		entries, _ := written.([]any)
		return slices.ContainsFunc(entries, func(entry any) bool {
			fields, _ := entry.(map[string]any)
			return holds(fields)
		})
	}
	if anyEntry("policyRefs", func(ref map[string]any) bool { return ref["kind"] == policy.Kind && ref["name"] == policy.Name }) {
		return true
	}
	name := cache.NewObjectName(policy.Namespace, policy.Name).String()
	return kinds.Of(policy.Kind).Family == kyvernov2.CleanupPolicyKind &&
		anyEntry("exceptions", func(entry map[string]any) bool { return entry["policyName"] == name })
}

// hasExpired reports whether an exception would spare nothing even if it were in force.
func hasExpired(exception *unstructured.Unstructured, now time.Time) bool {
	written, _, _ := unstructured.NestedString(exception.Object, "spec", "expiresAt")
	expires, err := time.Parse(time.RFC3339, written)
	return err == nil && !now.Before(expires)
}

func inForce(set *engine.Set, stored *unstructured.Unstructured) bool {
	return slices.ContainsFunc(set.Exceptions(), func(e *engine.Exception) bool {
		return e.Key.Namespace == stored.GetNamespace() && e.Key.Name == stored.GetName() &&
			schema.FromAPIVersionAndKind(e.APIVersion, e.Key.Kind).Group == stored.GroupVersionKind().Group
	})
}
