package status

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/policy/kinds"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
)

const conditionFailing = "BackgroundFailing"

// Key identifies a policy.
type Key struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (k Key) compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name), cmp.Compare(k.Kind, other.Kind))
}

// Policy is the status of one policy.
type Policy struct {
	Key
	// Ready is Unknown until Sluice has judged the stored generation.
	Ready metav1.ConditionStatus `json:"ready"`
	// Message says why the policy is not ready.
	Message string `json:"message,omitempty"`
	// BackgroundFailure is the message of its BackgroundFailing condition.
	BackgroundFailure string `json:"backgroundFailure,omitempty"`
	kyvernov1.Counts
	// Cleanup is set for a policy that deletes on a schedule.
	Cleanup *Cleanup `json:"cleanup,omitempty"`

	failingSince metav1.Time
}

// Rule is the counts of one rule.
type Rule struct {
	Policy Key `json:"policy"`
	// Name is empty for a policy that keeps no counts by rule.
	Name string `json:"rule,omitempty"`
	kyvernov1.Counts
}

// storedPolicy is what is read of a policy of any kind.
type storedPolicy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Schedule string `json:"schedule"`
	} `json:"spec"`
	Status struct {
		kyvernov2.ScheduleStatus `json:",inline"`
		kyvernov1.Counts         `json:",inline"`
		RuleStatus               []kyvernov1.RuleStatus `json:"ruleStatus"`
		Conditions               []metav1.Condition     `json:"conditions"`
		// ConditionStatus is where the kinds of policies.kyverno.io keep conditions.
		ConditionStatus struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"conditionStatus"`
	} `json:"status"`
}

func (o *Overview) addPolicy(kind string, stored *storedPolicy) {
	status := stored.Status
	policy := Policy{Key: Key{Kind: kind, Namespace: stored.Namespace, Name: stored.Name}, Counts: status.Counts}
	conditions := slices.Concat(status.Conditions, status.ConditionStatus.Conditions)
	if failing := meta.FindStatusCondition(conditions, conditionFailing); failing != nil && failing.Status == metav1.ConditionTrue {
		policy.BackgroundFailure, policy.failingSince = failing.Message, failing.LastTransitionTime
	}
	meta.RemoveStatusCondition(&conditions, conditionFailing)
	policy.Ready, policy.Message = readiness(conditions, stored.Generation)
	if kinds.Of(kind).Deletes {
		policy.Cleanup = &Cleanup{Schedule: stored.Spec.Schedule, ScheduleStatus: status.ScheduleStatus}
	}
	o.Policies = append(o.Policies, policy)

	// A policy of policies.kyverno.io has no named rules, so the policy stands for its one rule.
	if len(status.RuleStatus) == 0 && len(status.ConditionStatus.Conditions) > 0 {
		status.RuleStatus = []kyvernov1.RuleStatus{{Counts: status.Counts}}
	}
	for _, rule := range status.RuleStatus {
		if rule.ViolationCount > 0 {
			o.ViolatedRules = append(o.ViolatedRules, Rule{Policy: policy.Key, Name: rule.Name, Counts: rule.Counts})
		}
	}
}

// readiness goes by the Ready condition. A kind that has none is ready when all
// of its conditions hold.
func readiness(conditions []metav1.Condition, generation int64) (metav1.ConditionStatus, string) {
	if ready := meta.FindStatusCondition(conditions, kyvernov1.ConditionReady); ready != nil {
		conditions = []metav1.Condition{*ready}
	}
	judged := len(conditions) > 0
	for _, condition := range conditions {
		if condition.ObservedGeneration < generation {
			judged = false
		} else if condition.Status != metav1.ConditionTrue {
			return condition.Status, condition.Message
		}
	}
	if !judged {
		return metav1.ConditionUnknown, fmt.Sprintf("Sluice has not judged generation %d yet", generation)
	}
	return metav1.ConditionTrue, ""
}
