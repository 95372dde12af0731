package status

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// isReady gives the value of the ready field. A policy that deletes has the one condition
// Ready. For the others, RBACPermissionsGranted is set last, so it must be there.
// WebhookConfigured is absent from a policy that needs no webhook.
func isReady(conditions []metav1.Condition) bool {
	if meta.IsStatusConditionTrue(conditions, "Ready") {
		return true
	}
	return meta.IsStatusConditionTrue(conditions, policiesv1.ConditionRBACPermissionsGranted) &&
		!meta.IsStatusConditionFalse(conditions, policiesv1.ConditionWebhookConfigured)
}
