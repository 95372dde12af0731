package standby

import (
	"context"
	"fmt"
	"testing"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/pkg/engine"
)

type namespaceFilter string

func (f namespaceFilter) Exempts(_ context.Context, request *engine.Request) (bool, error) {
	return request.Attributes().Namespace == string(f), nil
}

func TestKyvernosNamespaceIsExemptOnlyWhileItStopsOrStarts(t *testing.T) {
	const review = `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "1", "operation": "CREATE", "namespace": %[1]q, "name": "a",
		"kind": {"version": "v1", "kind": "Pod"}, "resource": {"version": "v1", "resource": "pods"},
		"object": {"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": %[1]q, "name": "a"}}}}`
	for _, test := range []struct {
		phase     handover.Phase
		namespace string
		want      bool
	}{
		{handover.HandingOver, "policy", true},
		{handover.HandingBack, "policy", true},
		{handover.TakingOver, "policy", false},
		{handover.Active, "policy", false},
		{handover.HandingBack, "kyverno", false},
		{handover.HandingBack, "kube-system", true},
	} {
		request, err := engine.New(nil, engine.Options{}).DecodeReview(fmt.Sprintf(review, test.namespace))
		if err != nil {
			t.Fatal(err)
		}
		filter := Filter{Follower: &Follower{}, Next: namespaceFilter("kube-system")}
		filter.Follower.state.Store(&handover.State{Phase: test.phase, Controllers: []handover.Controller{{Role: handover.Admission, Namespace: "policy"}}})
		if got, err := filter.Exempts(t.Context(), request); got != test.want || err != nil {
			t.Errorf("%s in %s: got %t and %v, want %t", test.namespace, test.phase, got, err, test.want)
		}
	}
}
