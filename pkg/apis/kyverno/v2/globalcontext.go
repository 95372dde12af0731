package v2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// GlobalContextEntries is the resource of GlobalContextEntry objects.
var GlobalContextEntries = SchemeGroupVersion.WithResource("globalcontextentries")

// GlobalContextEntry is data that every replica keeps in memory for policies to read.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:path=globalcontextentries,scope=Cluster,shortName=gctxentry,categories=kyverno
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].status`
// +kubebuilder:printcolumn:name="REFRESH INTERVAL",type=string,JSONPath=".spec.apiCall.refreshInterval"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="MESSAGE",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].message`
type GlobalContextEntry struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says where the data comes from.
	Spec GlobalContextEntrySpec `json:"spec"`
	// Status says whether the data is loaded.
	Status GlobalContextEntryStatus `json:"status,omitzero,omitempty"`
}

// GlobalContextEntryList is a list of GlobalContextEntry objects.
//
// +kubebuilder:object:root=true
type GlobalContextEntryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GlobalContextEntry `json:"items"`
}

// GlobalContextEntrySpec has exactly one source.
//
// +kubebuilder:validation:XValidation:rule="has(self.kubernetesResource) != has(self.apiCall)",message="exactly one of kubernetesResource and apiCall is required"
type GlobalContextEntrySpec struct {
	// KubernetesResource gives an array of objects, which a watch keeps current.
	KubernetesResource *KubernetesResource `json:"kubernetesResource,omitempty"`
	// APICall gives the reply to a call, which is repeated at an interval.
	APICall *ExternalAPICall `json:"apiCall,omitempty"`
	// Projections are computed when the data changes, rather than for each request.
	// +listType=map
	// +listMapKey=name
	Projections []GlobalContextEntryProjection `json:"projections,omitempty"`
}

// KubernetesResource selects the objects of one resource.
type KubernetesResource struct {
	// Group is empty for the core group.
	Group string `json:"group,omitempty"`
	// Version is the API version within the group.
	// +kubebuilder:validation:MinLength=1
	Version string `json:"version"`
	// Resource is the plural name, such as deployments.
	// +kubebuilder:validation:Pattern=`^[a-z0-9][-a-z0-9.]*$`
	Resource string `json:"resource"`
	// Namespace is empty for all namespaces, and for a cluster-wide resource.
	Namespace string `json:"namespace,omitempty"`
}

// ExternalAPICall is an HTTP request that is repeated. Its text has no variables.
//
// +kubebuilder:validation:XValidation:rule="(has(self.urlPath) && size(self.urlPath) > 0) != has(self.service)",message="exactly one of urlPath and service is required"
// +kubebuilder:validation:XValidation:rule="!has(self.data) || size(self.data) == 0 || self.method == 'POST'",message="data needs the method POST"
type ExternalAPICall struct {
	// URLPath is a path on the API server, with an optional query.
	URLPath string `json:"urlPath,omitempty"`
	// Method is the HTTP method.
	// +kubebuilder:validation:Enum=GET;POST
	// +kubebuilder:default=GET
	Method string `json:"method,omitempty"`
	// Data is sent as one JSON object.
	Data []kyvernov1.RequestData `json:"data,omitempty"`
	// Service is called instead of the API server.
	Service *kyvernov1.ServiceCall `json:"service,omitempty"`
	// RefreshInterval is the time between calls.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a positive duration, such as 10m"
	RefreshInterval *metav1.Duration `json:"refreshInterval,omitempty"`
	// RetryLimit is how many retries may fail before the last reply is no longer used.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	RetryLimit int `json:"retryLimit,omitempty"`
}

// GlobalContextEntryProjection is a named part of an entry's data.
type GlobalContextEntryProjection struct {
	// Name follows the entry's name and a dot in a globalReference.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// JMESPath is evaluated against the entry's data.
	// +kubebuilder:validation:MinLength=1
	JMESPath string `json:"jmesPath"`
}

// GlobalContextEntryStatus is what the leading replica sees.
type GlobalContextEntryStatus struct {
	// Ready repeats the condition of that name.
	Ready bool `json:"ready,omitempty"`
	// Conditions hold Ready, which says why if the data is not loaded.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// LastRefreshTime is when the entry last became ready. Later refreshes write nothing.
	LastRefreshTime *metav1.Time `json:"lastRefreshTime,omitempty"`
}
