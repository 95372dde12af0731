package server

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/server/fresh"
	"sluice.dev/sluice/pkg/engine"
)

// Routes finds the policies of each webhook for the admission handler.
type Routes struct {
	snapshot func() *policycache.Snapshot
	client   metadata.Interface
	// checks shares checkCurrent among the reviews that need it at one time.
	checks *fresh.Reader
}

// NewRoutes returns the routes to the policies of the latest snapshot.
func NewRoutes(snapshot func() *policycache.Snapshot, client metadata.Interface) *Routes {
	r := &Routes{snapshot: snapshot, client: client}
	r.checks = fresh.NewReader(r.checkCurrent, 0)
	return r
}

// Route returns the policies of the webhook at path. An unknown path has two possible
// causes. Its policy may have been deleted a moment ago, and then the set is empty.
// Or this replica has yet to load the policy, which is an error.
func (r *Routes) Route(ctx context.Context, path string) (*engine.Set, error) {
	if set := r.snapshot().Route(path); set != nil {
		return set, nil
	}
	err := r.checks.Read(ctx)
	if set := r.snapshot().Route(path); set != nil {
		return set, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the policies of %.256q are unknown: %w", path, err)
	}
	return engine.NewSet(), nil
}

// CheckException implements admission.ExceptionChecker. A policy is often applied
// a moment before its exception, so a replica that is behind gives no warning.
func (r *Routes) CheckException(ctx context.Context, exception *engine.Exception) []engine.Warning {
	check := func() []engine.Warning {
		policies := map[engine.Key]*engine.Program{}
		for _, entry := range r.snapshot().Entries() {
			policies[entry.Key] = entry.Enforced()
		}
		return exception.Check(policies)
	}
	if len(check()) == 0 || r.checks.Read(ctx) != nil {
		return nil
	}
	return check()
}

// checkCurrent returns nil if every stored policy is loaded as it is now.
func (r *Routes) checkCurrent(ctx context.Context) error {
	for _, kind := range kinds.Policies() {
		list, err := r.client.Resource(kind.Resource).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return err
		}
		snapshot := r.snapshot()
		for i := range list.Items {
			stored := &list.Items[i]
			entry, _ := snapshot.Entry(engine.Key{Kind: kind.Name, Namespace: stored.Namespace, Name: stored.Name})
			if entry.UID != stored.UID || entry.Generation < stored.Generation {
				return fmt.Errorf("this replica has yet to load a change to a %s", kind.Name)
			}
		}
	}
	return nil
}
