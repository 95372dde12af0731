package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Generation creates objects when its rule matches a trigger.
type Generation struct {
	GeneratePattern `json:",inline"`

	// GenerateExisting also runs the rule for triggers that are older than the policy.
	GenerateExisting *bool `json:"generateExisting,omitempty"`
	// Synchronize keeps generated objects in step with their trigger, source and rule.
	Synchronize bool `json:"synchronize,omitempty"`
	// OrphanDownstreamOnPolicyDelete keeps generated objects when the rule is removed.
	OrphanDownstreamOnPolicyDelete bool `json:"orphanDownstreamOnPolicyDelete,omitempty"`
	// ForEach generates once for each element of some lists.
	ForEach []ForEachGeneration `json:"foreach,omitempty"`
}

// GeneratePattern says what to generate, from one of data, clone and cloneList.
type GeneratePattern struct {
	ResourceSpec `json:",inline"`

	// Data is the body of the generated object.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Data *apiextensionsv1.JSON `json:"data,omitempty"`
	// Clone names an object to copy.
	Clone *CloneFrom `json:"clone,omitempty"`
	// CloneList picks several objects to copy.
	CloneList *CloneList `json:"cloneList,omitempty"`
}

// ResourceSpec identifies an object.
type ResourceSpec struct {
	// APIVersion is the object's group and version.
	APIVersion string `json:"apiVersion,omitempty"`
	// Kind is the object's kind.
	Kind string `json:"kind,omitempty"`
	// Namespace is the object's namespace.
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name.
	Name string `json:"name,omitempty"`
	// UID is the object's UID.
	UID types.UID `json:"uid,omitempty"`
}

// CloneFrom names an object of the generated kind.
type CloneFrom struct {
	// Namespace is the source's namespace.
	Namespace string `json:"namespace,omitempty"`
	// Name is the source's name.
	Name string `json:"name,omitempty"`
}

// CloneList picks objects to copy under their own names.
type CloneList struct {
	// Namespace is where the sources are.
	Namespace string `json:"namespace,omitempty"`
	// Kinds are written [group/]version/kind.
	Kinds []string `json:"kinds,omitempty"`
	// Selector picks sources by label.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// ForEachGeneration generates once for each element of a list.
type ForEachGeneration struct {
	GeneratePattern `json:",inline"`

	// List is a JMESPath expression that gives the elements.
	List string `json:"list,omitempty"`
	// Context declares variables for each element.
	Context []ContextEntry `json:"context,omitempty"`
	// Preconditions must hold, or the element is passed over.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Preconditions *apiextensionsv1.JSON `json:"preconditions,omitempty"`
}
