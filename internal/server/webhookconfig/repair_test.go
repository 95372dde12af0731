package webhookconfig

import (
	"slices"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/pkg/engine"
)

func TestRepairWebhooks(t *testing.T) {
	s, err := Options{MaxBytes: defaultMaxBytes, Namespace: "sluice", Timeout: 10 * time.Second}.check()
	if err != nil {
		t.Fatal(err)
	}
	secrets := engine.APIResource{Resource: corev1.SchemeGroupVersion.WithResource("secrets")}
	pods := engine.APIResource{Resource: corev1.SchemeGroupVersion.WithResource("pods")}
	var stored []webhook
	for _, p := range s.repairWebhooks([]engine.APIResource{secrets, pods}, true, nil) {
		stored = append(stored, p.webhook)
		if *p.FailurePolicy != registrationv1.Ignore || len(p.ObjectSelector.MatchExpressions) == 0 ||
			len(p.Rules) != 1 || !slices.Equal(p.Rules[0].Resources, []string{"secrets"}) {
			t.Errorf("want a fail-open webhook for labelled Secrets alone, got %v", &p.webhook)
		}
	}
	if len(stored) != 2 {
		t.Fatalf("got %d webhooks, want 2", len(stored))
	}
	if got := s.repairWebhooks(nil, false, stored); len(got) != 2 {
		t.Errorf("a new leader keeps %d webhooks, want 2", len(got))
	}
	if got := s.repairWebhooks(nil, true, stored); len(got) != 0 {
		t.Errorf("%d webhooks stay when everything is watched", len(got))
	}
}
