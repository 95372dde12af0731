package v1alpha2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Status is what a rule made of a resource.
// +kubebuilder:validation:Enum=pass;fail;warn;error;skip
type Status string

// The statuses. Warn is the violation of a policy that is not scored.
const (
	Pass  Status = "pass"
	Fail  Status = "fail"
	Warn  Status = "warn"
	Error Status = "error"
	Skip  Status = "skip"
)

// Severity says how much a violation matters.
// +kubebuilder:validation:Enum=critical;high;medium;low;info
type Severity string

// Result is the outcome of one rule for a resource.
type Result struct {
	// Source names the engine that evaluated the rule.
	Source string `json:"source,omitempty"`
	// Policy is the policy's name, or namespace/name.
	Policy string `json:"policy"`
	Rule   string `json:"rule,omitempty"`
	// Resources are what the result is about, in a report that has no scope.
	Resources []corev1.ObjectReference `json:"resources,omitempty"`
	// ResourceSelector stands for Resources in other tools' reports.
	ResourceSelector *metav1.LabelSelector `json:"resourceSelector,omitempty"`
	Result           Status                `json:"result,omitempty"`
	Message          string                `json:"message,omitempty"`
	// Scored says whether a violation counts as a failure.
	// +optional
	Scored   bool     `json:"scored"`
	Category string   `json:"category,omitempty"`
	Severity Severity `json:"severity,omitempty"`
	// Timestamp is when the result was found.
	// +optional
	Timestamp  metav1.Timestamp  `json:"timestamp"`
	Properties map[string]string `json:"properties,omitempty"`
}

// Summary counts results by status.
type Summary struct {
	// +optional
	Pass int `json:"pass"`
	// +optional
	Fail int `json:"fail"`
	// +optional
	Warn int `json:"warn"`
	// +optional
	Error int `json:"error"`
	// +optional
	Skip int `json:"skip"`
}

// Add counts one result.
func (s *Summary) Add(status Status) {
	switch status {
	case Pass:
		s.Pass++
	case Fail:
		s.Fail++
	case Warn:
		s.Warn++
	case Error:
		s.Error++
	case Skip:
		s.Skip++
	}
}
