package status

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// sumUp gives the value of ready. The condition about rights is set last, and the
// other is absent from a policy that judges no requests.
func sumUp(conditions []metav1.Condition) bool {
	return meta.IsStatusConditionTrue(conditions, policiesv1.ConditionRBACPermissionsGranted) &&
		!meta.IsStatusConditionFalse(conditions, policiesv1.ConditionWebhookConfigured)
}
