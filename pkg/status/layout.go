package status

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// layout says where the policy kinds of one API group keep things in status.
type layout struct {
	// conditions is the path of the list of conditions.
	conditions []string
	// first is the condition that leads the list, if tools find one by its index.
	first string
	// ready is the path of the field that sums them up, if there is one.
	ready []string
	// derived are the fields that follow from the spec. One that a program does
	// not give is removed.
	derived []string
}

// layouts are by API group.
var layouts = map[string]layout{
	kyvernov1.GroupName: {
		conditions: []string{"conditions"},
		derived:    []string{"autogen", "rulecount", "validatingadmissionpolicy", "ready"},
	},
	policiesv1.GroupName: {
		conditions: []string{"conditionStatus", "conditions"},
		first:      policiesv1.ConditionWebhookConfigured,
		ready:      []string{"conditionStatus", "ready"},
		derived:    []string{"autogen", "generated"},
	},
}

// sumUp gives the value of ready. The condition about rights is set last, and the
// other is absent from a policy that judges no requests.
func sumUp(conditions []metav1.Condition) bool {
	return meta.IsStatusConditionTrue(conditions, policiesv1.ConditionRBACPermissionsGranted) &&
		!meta.IsStatusConditionFalse(conditions, policiesv1.ConditionWebhookConfigured)
}
