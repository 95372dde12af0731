package status

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine"
)

// errBehind puts a write off until this replica knows the policy's rules, so
// that it does not bring a removed rule back.
var errBehind = errors.New("the policy has a generation that is not compiled yet")

// write makes one attempt to store an update. It succeeds if the policy is gone.
// With last, the process is stopping, and cannot wait for the policy to be compiled.
func (a *Aggregator) write(ctx context.Context, key engine.Key, uid types.UID, u update, last bool) error {
	entry, ok := a.lookup(key)
	if !ok || entry.UID != uid {
		return nil
	}
	l := kinds.Of(key.Kind).Status
	ctx, cancel := context.WithTimeout(ctx, a.options.Timeout)
	defer cancel()
	client := a.client.Resource(entry.Resource).Namespace(key.Namespace)
	stored, err := client.Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && stored.GetUID() != uid {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the policy: %w", err)
	}
	program := entry.Program
	if entry.Generation != stored.GetGeneration() {
		if !last {
			return errBehind
		}
		program = nil
	}
	status, err := merge(stored, l, program, u, time.Now())
	if err != nil {
		return fmt.Errorf("compute the status: %w", err)
	}
	if old, _ := stored.Object["status"].(map[string]any); equality.Semantic.DeepEqual(old, status) {
		return nil
	}
	stored.Object["status"] = status
	stored.SetManagedFields(nil) // the API server keeps those it has
	if _, err := client.UpdateStatus(ctx, stored, metav1.UpdateOptions{FieldManager: "sluice"}); err != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	return nil
}
