package background

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"sluice.dev/sluice/internal/policy/policycache"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/history"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// onePolicy is a cluster that holds a policy with a UID, or none if that is empty.
type onePolicy struct {
	Cluster
	uid types.UID
}

func (c onePolicy) Get(_ context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	if c.uid == "" {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, ref.Name)
	}
	policy := &unstructured.Unstructured{}
	policy.SetUID(c.uid)
	return policy, nil
}

// noHistory is what a history starts from if no policy has ever generated.
type noHistory struct {
	corev1client.ConfigMapInterface
}

func (noHistory) Snapshot() *policycache.Snapshot { return policycache.NewSnapshot() }

func (noHistory) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.ConfigMap, error) {
	return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
}

func TestWorkWaitsForItsPolicyToComeBack(t *testing.T) {
	const grace = 10 * time.Second
	// A turn comes some time after the one before, and finds a policy with a UID, or none.
	type turn struct {
		after  time.Duration
		policy types.UID
		want   string
	}
	for name, c := range map[string]struct {
		operation admissionv1.Operation
		turns     []turn
	}{
		"it comes back":       {admissionv1.Create, []turn{{0, "", "waits"}, {grace - 1, "", "waits"}, {0, "new", "runs"}}},
		"it stays away":       {admissionv1.Create, []turn{{0, "", "waits"}, {grace, "", "the policy was deleted"}}},
		"it is deleted twice": {admissionv1.Update, []turn{{0, "", "waits"}, {0, "new", "runs"}, {grace, "", "waits"}}},
		"a deletion fired it": {admissionv1.Delete, []turn{{0, "new", "the policy was replaced"}}},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := history.New(history.Config{Policies: noHistory{}, ConfigMaps: noHistory{}, Grace: grace})
			go h.Run(t.Context())
			<-h.Loaded()
			item := &requests.Item{
				Spec:    &sluicev1.UpdateRequestSpec{Type: sluicev1.Mutate, Policy: sluicev1.PolicyReference{Name: "p", UID: "old"}},
				Trigger: &sluicev1.Trigger{Operation: c.operation},
			}
			r := &reconciler{options: &Options{RemovalGrace: grace}, history: h, now: time.Now()}
			for i, turn := range c.turns {
				r.now, r.cluster = r.now.Add(turn.after), onePolicy{uid: turn.policy}
				r.policy = policycache.Entry{UID: turn.policy}
				if turn.policy != "" {
					r.policy.Program = &engine.Program{}
				}
				result, got := newItemResult(item), "runs"
				if !r.checkPolicy(t.Context(), result) {
					got = result.message
				}
				if result.outcome == waiting {
					got = "waits"
				}
				if got != turn.want {
					t.Errorf("%s, turn %d: got %q, want %q", name, i, got, turn.want)
				}
			}
		})
	}
}
