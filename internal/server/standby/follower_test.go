package standby

import (
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"sluice.dev/sluice/internal/cluster/handover"
)

const ownConfiguration = "sluice-resource-validating"

func kyvernoController(role handover.Role, replicas, available int32) runtime.Object {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "kyverno", Name: "kyverno-" + string(role) + "-controller", Labels: map[string]string{"app.kubernetes.io/part-of": "kyverno"},
		},
		Spec:   appsv1.DeploymentSpec{Replicas: &replicas},
		Status: appsv1.DeploymentStatus{AvailableReplicas: available},
	}
}

func kyvernoWebhooks(count int) runtime.Object {
	return &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "kyverno-resource-validating-webhook-cfg", Labels: map[string]string{"webhook.kyverno.io/managed-by": "kyverno"}},
		Webhooks:   make([]registrationv1.ValidatingWebhook, count),
	}
}

// ownWebhooks do not fail closed.
func ownWebhooks(count int) runtime.Object {
	return &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: ownConfiguration},
		Webhooks:   make([]registrationv1.ValidatingWebhook, count),
	}
}

// startFollower returns a follower that has made its first sync. A state with no phase is not stored.
func startFollower(t *testing.T, stored handover.State, objects ...runtime.Object) *Follower {
	t.Helper()
	f := NewFollower(fake.NewClientset(objects...), "sluice", []string{ownConfiguration})
	if stored.Phase != "" {
		if err := f.store.Create(t.Context(), stored); err != nil {
			t.Fatal(err)
		}
	}
	if err := f.sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestASluiceThatReturnsStandsByOnlyIfKyvernoHasTakenItsPlace(t *testing.T) {
	admission, background, webhooks := kyvernoController(handover.Admission, 1, 1), kyvernoController(handover.Background, 1, 1), kyvernoWebhooks(1)
	for name, test := range map[string]struct {
		objects  []runtime.Object
		standsBy bool
	}{
		"Sluice was uninstalled":            {[]runtime.Object{admission, background, webhooks}, true},
		"the glass was broken":              {[]runtime.Object{admission, background, webhooks, ownWebhooks(0)}, true},
		"Sluice still has webhooks":         {[]runtime.Object{admission, background, webhooks, ownWebhooks(1)}, false},
		"there is no Kyverno":               {nil, false},
		"only Kyverno's webhooks are left":  {[]runtime.Object{webhooks}, false},
		"Kyverno has no webhooks":           {[]runtime.Object{admission, background, kyvernoWebhooks(0)}, false},
		"Kyverno keeps crashing":            {[]runtime.Object{kyvernoController(handover.Admission, 1, 0), background, webhooks}, false},
		"Kyverno is being stopped":          {[]runtime.Object{kyvernoController(handover.Admission, 0, 1), background, webhooks}, false},
		"Kyverno's background work is idle": {[]runtime.Object{admission, kyvernoController(handover.Background, 0, 0), webhooks}, false},
	} {
		stored := handover.State{Phase: handover.Active, Acknowledged: true}
		stored.Begin(&handover.Installation{})
		got := startFollower(t, stored, test.objects...).State()
		// The leader forgets the checkpoint of catching up before it acknowledges StandingBy.
		if (got.Phase == handover.StandingBy) != test.standsBy || got.Began.IsZero() != test.standsBy || got.Acknowledged == test.standsBy {
			t.Errorf("%s: the state is %+v, want Sluice to stand by afresh: %t", name, got, test.standsBy)
		}
	}
}

func TestAFirstStartBesideAStoppedKyvernoCountsAsAMove(t *testing.T) {
	for name, test := range map[string]struct {
		objects []runtime.Object
		phase   handover.Phase
		moved   bool
	}{
		"there is no Kyverno": {nil, handover.Active, false},
		"it runs":             {[]runtime.Object{kyvernoController(handover.Background, 1, 1)}, handover.StandingBy, false},
		"it is scaled to 0":   {[]runtime.Object{kyvernoController(handover.Background, 0, 0)}, handover.Active, true},
	} {
		got := startFollower(t, handover.State{}, test.objects...).State()
		if got.Phase != test.phase || got.Began.IsZero() == test.moved {
			t.Errorf("%s: the state is %+v, want %s and a move: %t", name, got, test.phase, test.moved)
		}
		if len(got.Controllers) > 0 {
			t.Errorf("%s: the way back would restore the replicas of %+v", name, got.Controllers)
		}
	}
}
