package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Mutation patches the request's object or, with targets, stored objects.
type Mutation struct {
	// MutateExistingOnPolicyUpdate also patches the targets when the policy is created or
	// changed.
	MutateExistingOnPolicyUpdate *bool `json:"mutateExistingOnPolicyUpdate,omitempty"`
	// Targets are stored objects to patch, after the request, instead of its object.
	Targets []TargetResourceSpec `json:"targets,omitempty"`
	// PatchStrategicMerge is merged into the object.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	PatchStrategicMerge *apiextensionsv1.JSON `json:"patchStrategicMerge,omitempty"`
	// PatchesJSON6902 is a JSON Patch, written as YAML or JSON.
	PatchesJSON6902 string `json:"patchesJson6902,omitempty"`
	// ForEach patches once for each element of some lists.
	ForEach []ForEachMutation `json:"foreach,omitempty"`
}

// TargetResourceSpec picks stored objects to patch.
type TargetResourceSpec struct {
	ResourceSpec `json:",inline"`

	// Selector picks targets by label.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Context declares variables for each target.
	Context []ContextEntry `json:"context,omitempty"`
	// Preconditions must hold, or the target is skipped.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Preconditions *apiextensionsv1.JSON `json:"preconditions,omitempty"`
}

// ForEachMutation patches the object once for each element of a list.
type ForEachMutation struct {
	// List is a JMESPath expression that gives the elements.
	List string `json:"list,omitempty"`
	// Order is the direction in which the list is walked.
	Order ForEachOrder `json:"order,omitempty"`
	// Context declares variables for each element.
	Context []ContextEntry `json:"context,omitempty"`
	// Preconditions must hold, or the element is passed over.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Preconditions *apiextensionsv1.JSON `json:"preconditions,omitempty"`
	// PatchStrategicMerge is merged into the whole object.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	PatchStrategicMerge *apiextensionsv1.JSON `json:"patchStrategicMerge,omitempty"`
	// PatchesJSON6902 is a JSON Patch for the whole object.
	PatchesJSON6902 string `json:"patchesJson6902,omitempty"`
	// ForEach is a nested list of loops like this one.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	ForEach *apiextensionsv1.JSON `json:"foreach,omitempty"`
}

// ForEachOrder is the direction in which a list is walked.
//
// +kubebuilder:validation:Enum=Ascending;Descending
type ForEachOrder string

// The values of ForEachOrder.
const (
	Ascending  ForEachOrder = "Ascending"
	Descending ForEachOrder = "Descending"
)
