package v1

import "k8s.io/apimachinery/pkg/types"

// Labels of UpdateRequests and Inventories. A name that is no valid label value
// is shortened, and ends in a hash.
const (
	LabelPolicyKind      = "sluice.dev/policy-kind"
	LabelPolicyNamespace = "sluice.dev/policy-namespace"
	LabelPolicyName      = "sluice.dev/policy-name"

	// The trigger labels are on records that have a single trigger.
	LabelTriggerKind      = "sluice.dev/trigger-kind"
	LabelTriggerNamespace = "sluice.dev/trigger-namespace"
	LabelTriggerName      = "sluice.dev/trigger-name"

	// LabelRequestType holds an UpdateRequest's RequestType.
	LabelRequestType = "sluice.dev/request-type"
	// LabelFinishedAt holds the Unix time at which an UpdateRequest ran out of work.
	LabelFinishedAt = "sluice.dev/finished-at"

	// LabelPartOf names the Inventory that a part continues.
	LabelPartOf = "sluice.dev/part-of"
	// LabelRevision holds a part's revision.
	LabelRevision = "sluice.dev/revision"
)

// AnnotationPreexisting marks an object that a rule overwrote but did not make.
// Sluice never deletes it.
const AnnotationPreexisting = "sluice.dev/preexisting"

// AnnotationAppliedPatches lists, on a target, the latest patches that must not
// be applied twice, such as one that appends. It is written together with each.
const AnnotationAppliedPatches = "sluice.dev/applied-patches"

// PolicyReference identifies a policy of any kind.
type PolicyReference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Namespace is empty for a cluster-wide policy.
	Namespace string    `json:"namespace,omitempty"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid,omitempty"`
}

// ObjectReference identifies an object.
type ObjectReference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Subresource is set for a trigger that was a request on one.
	Subresource string    `json:"subresource,omitempty"`
	Namespace   string    `json:"namespace,omitempty"`
	Name        string    `json:"name,omitempty"`
	UID         types.UID `json:"uid,omitempty"`
}

// RetainedRequest is what rules read of an admission request, and cannot fetch again.
type RetainedRequest struct {
	// Fields is JSON. It is stored as text, so that the API server changes nothing in it.
	Fields string `json:"fields,omitempty"`
	// SecretKey locates the values that came from a Secret or are too large for Fields, in the Secret that has this record's name.
	SecretKey string `json:"secretKey,omitempty"`
}
