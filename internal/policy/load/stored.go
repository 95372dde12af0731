package load

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine"
)

// KeyOf returns the key of a policy or an exception.
func KeyOf(object *unstructured.Unstructured) engine.Key {
	return engine.Key{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// StoredPolicies reads every policy of a cluster once, and compiles each as the webhook
// does. The program is nil for a policy of which nothing can be enforced.
func (l Loader) StoredPolicies(ctx context.Context, client dynamic.Interface) (map[engine.Key]*engine.Program, error) {
	policies := map[engine.Key]*engine.Program{}
	for _, kind := range kinds.Policies() {
		for object, err := range cluster.Objects(ctx, client.Resource(kind.Resource), cluster.PageSize) {
			if apierrors.IsNotFound(err) {
				break
			}
			if err != nil {
				return nil, fmt.Errorf("list %s: %w", kind.Resource.GroupResource(), err)
			}
			// The policy's own status reports its faults.
			policies[KeyOf(object)], _ = l.StoredPolicy(object)
		}
	}
	return policies, nil
}
