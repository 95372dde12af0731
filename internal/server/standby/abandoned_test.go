package standby

import (
	"net/http/httptest"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"sluice.dev/sluice/internal/cluster/handover"
)

func TestWebhooksAreRemovedOnlyOnceTheirControllerIsGone(t *testing.T) {
	listening := httptest.NewServer(nil)
	defer listening.Close()
	for name, test := range map[string]struct {
		role     handover.Role
		replicas int32
		pod      corev1.PodPhase
		url      *string
		removed  bool
	}{
		"it was killed":               {role: handover.Admission, pod: corev1.PodFailed, removed: true},
		"it has only crashed":         {role: handover.Admission, replicas: 1, pod: corev1.PodFailed},
		"its Pod is still stopping":   {role: handover.Admission, pod: corev1.PodRunning},
		"it listens outside any Pod":  {role: handover.Admission, url: &listening.URL},
		"another controller has gone": {role: handover.Cleanup},
	} {
		labels := map[string]string{"app.kubernetes.io/part-of": "kyverno", "webhook.kyverno.io/managed-by": "kyverno"}
		meta := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name, Labels: labels} }
		client := fake.NewClientset(
			&appsv1.Deployment{
				ObjectMeta: meta("kyverno-" + string(test.role) + "-controller"),
				Spec:       appsv1.DeploymentSpec{Replicas: &test.replicas, Selector: &metav1.LabelSelector{MatchLabels: labels}},
			},
			&corev1.Pod{ObjectMeta: meta("kyverno"), Status: corev1.PodStatus{Phase: test.pod}},
			&registrationv1.MutatingWebhookConfiguration{
				ObjectMeta: meta(handover.MutatingConfiguration),
				Webhooks:   []registrationv1.MutatingWebhook{{ClientConfig: registrationv1.WebhookClientConfig{URL: test.url}}},
			})
		find := func() *handover.Installation {
			kyverno, err := handover.Find(t.Context(), client)
			if err != nil {
				t.Fatal(err)
			}
			return kyverno
		}
		p := &phaseRun{Dependencies: Dependencies{Follower: NewFollower(client, "sluice", nil)}}
		if err := p.removeAbandoned(t.Context(), find(), test.role); err != nil || find().HasWebhooks() == test.removed {
			t.Errorf("%s: got %v, want the webhooks removed: %t", name, err, test.removed)
		}
	}
}
