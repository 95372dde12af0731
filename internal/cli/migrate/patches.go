package migrate

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
)

// drainPatience bounds the wait for Kyverno's patches. Under load its queue may never be empty.
const drainPatience = 30 * time.Second

var kyvernoRequests = schema.GroupVersionResource{Group: "kyverno.io", Version: "v2", Resource: "updaterequests"}

// awaitPatches waits for a moment at which the background controller has no existing object to patch.
// If it is stopped between a patch and its record, nobody can tell whether the patch was applied.
func (m *mover) awaitPatches(ctx context.Context, workers []handover.Controller) error {
	i := slices.IndexFunc(workers, func(c handover.Controller) bool { return c.Role == handover.Background && isScaledUp(c) })
	if i < 0 {
		return nil
	}
	requests := m.client.Dynamic().Resource(kyvernoRequests).Namespace(workers[i].Namespace)
	start := time.Now()
	return m.await(ctx, func(ctx context.Context) error {
		if time.Since(start) > min(drainPatience, m.Timeout/2) {
			return nil
		}
		for request, err := range cluster.Objects(ctx, requests, cluster.PageSize) {
			if apierrors.IsNotFound(err) {
				break
			}
			if err != nil {
				return err
			}
			kind, _, _ := unstructured.NestedString(request.Object, "spec", "requestType")
			state, _, _ := unstructured.NestedString(request.Object, "status", "state")
			if (kind == "mutate" || kind == "cel-mutate") && state == "Pending" {
				return fmt.Errorf("the background controller has yet to patch existing objects, for the UpdateRequest %s", request.GetName())
			}
		}
		return nil
	})
}

// reportDoubtful tells the user of the patches that Sluice has not taken over.
func (m *mover) reportDoubtful(ctx context.Context) error {
	state, err := m.store.Get(ctx)
	if len(state.Doubtful) > 0 {
		fmt.Fprintf(m.Progress, "      Sluice did not carry out %s whose patch Kyverno may have applied already; sluice status lists what to check\n",
			output.Plural(len(state.Doubtful), "UpdateRequest"))
	}
	return err
}
