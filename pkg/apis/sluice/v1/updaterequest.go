package v1

import (
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// UpdateRequest is background work that admission accepted for one policy.
//
// It has no status subresource, so that one write can both finish it and label
// it for removal.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=updaterequests,scope=Namespaced,shortName=ur,categories=sluice
// +kubebuilder:printcolumn:name="POLICY",type=string,JSONPath=".spec.policy.name"
// +kubebuilder:printcolumn:name="TYPE",type=string,JSONPath=".spec.type"
// +kubebuilder:printcolumn:name="FIRST KIND",type=string,JSONPath=".spec.triggers[0].kind"
// +kubebuilder:printcolumn:name="FIRST TRIGGER",type=string,JSONPath=".spec.triggers[0].name"
// +kubebuilder:printcolumn:name="STATE",type=string,JSONPath=".status.state"
// +kubebuilder:printcolumn:name="DONE",type=string,JSONPath=".status.done"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="MESSAGE",type=string,JSONPath=".status.message"
// +kubebuilder:printcolumn:name="POLICY NAMESPACE",type=string,JSONPath=".spec.policy.namespace",priority=1
type UpdateRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the work. It is read once, so an edit has no effect.
	Spec UpdateRequestSpec `json:"spec"`
	// Status says how far the work has come.
	Status UpdateRequestStatus `json:"status,omitzero,omitempty"`
}

// UpdateRequestList is a list of UpdateRequest objects.
//
// +kubebuilder:object:root=true
type UpdateRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []UpdateRequest `json:"items"`
}

// RequestType says which rules of a policy a request is for.
//
// +kubebuilder:validation:Enum=generate;mutate
type RequestType string

// The request types.
const (
	Generate RequestType = "generate"
	Mutate   RequestType = "mutate"
)

// UpdateRequestSpec is a batch of triggers that arrived together.
type UpdateRequestSpec struct {
	Policy PolicyReference `json:"policy"`
	// PolicyGeneration is the generation that admission saw. No older one carries out the work.
	PolicyGeneration int64       `json:"policyGeneration,omitempty"`
	Type             RequestType `json:"type"`
	// Triggers are independent of each other.
	// +kubebuilder:validation:MinItems=1
	Triggers []Trigger `json:"triggers"`
}

// Trigger is one admitted request. The write that it asked for may never have happened.
type Trigger struct {
	ObjectReference `json:",inline"`

	Operation  admissionv1.Operation `json:"operation"`
	AdmittedAt metav1.MicroTime      `json:"admittedAt"`
	// OldResourceVersion is the version that an UPDATE or DELETE would replace.
	OldResourceVersion string `json:"oldResourceVersion,omitempty"`
	// Change names fields that an UPDATE changes, with a digest of their old values.
	Change string `json:"change,omitempty"`
	// Unstored marks a request that leaves nothing to confirm it by, such as an exec.
	Unstored bool `json:"unstored,omitempty"`
	// OwnWrite is the resource that was written, if Sluice itself made the request.
	OwnWrite string `json:"ownWrite,omitempty"`
	// Cause is set in the record of a failed pass that had no request, such as a backfill or a repair. It then has no operation.
	Cause string `json:"cause,omitempty"`
	// Rules are those that the request fired.
	Rules []string `json:"rules,omitempty"`
	// Retract lists the synchronizing rules that the trigger no longer fires.
	Retract []string        `json:"retract,omitempty"`
	Request RetainedRequest `json:"request,omitzero,omitempty"`
}

// State is how far some work has come.
type State string

// The states. Failed work is tried again, so only Completed and Skipped are final.
const (
	Pending   State = "Pending"
	Completed State = "Completed"
	Failed    State = "Failed"
	Skipped   State = "Skipped"
)

// Final reports whether nothing more will be done.
func (s State) Final() bool { return s == Completed || s == Skipped }

// UpdateRequestStatus sums up the triggers.
type UpdateRequestStatus struct {
	// State is the first of Failed, Pending, Completed and Skipped that any trigger is in.
	State State `json:"state,omitempty"`
	// Message is that of the first trigger in that state.
	Message string `json:"message,omitempty"`
	// Done counts the triggers that are Completed or Skipped, as in 3/4.
	Done string `json:"done,omitempty"`
	// Triggers are in the order of spec.triggers. One that is missing is Pending.
	Triggers []TriggerStatus `json:"triggers,omitempty"`
}

// TriggerStatus is the state of one trigger's work.
type TriggerStatus struct {
	// State is Pending, Completed, Failed or Skipped.
	State   State  `json:"state"`
	Message string `json:"message,omitempty"`
	// Attempts counts the times that the work was started.
	Attempts int32 `json:"attempts,omitempty"`
	// StoppedAtGeneration marks work that was stopped as a loop. A later generation of the policy resumes it.
	StoppedAtGeneration int64 `json:"stoppedAtGeneration,omitempty"`
	// GeneratedResources is cut short if it is long. The Inventory has them all.
	GeneratedResources []ObjectReference `json:"generatedResources,omitempty"`
	// Progress is what a retry must not repeat.
	Progress []RuleProgress `json:"progress,omitempty"`
}

// RuleProgress is what one rule has achieved for a trigger whose work is unfinished.
type RuleProgress struct {
	Rule string `json:"rule"`
	Done bool   `json:"done,omitempty"`
	// Patched holds the targets that succeeded, each as UID or UID/subresource.
	Patched []string `json:"patched,omitempty"`
}
