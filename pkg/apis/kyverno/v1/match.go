package v1

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MatchResources is a match or exclude block: any, all, or the fields of a
// single filter.
type MatchResources struct {
	// Any holds when one of its filters does.
	Any []ResourceFilter `json:"any,omitempty"`
	// All holds when each of its filters does.
	All []ResourceFilter `json:"all,omitempty"`

	UserInfo `json:",inline"`

	// Resources is the older form of a single filter under any.
	Resources ResourceDescription `json:"resources,omitempty"`
}

// ResourceFilter holds when each field that it sets does.
type ResourceFilter struct {
	UserInfo `json:",inline"`

	// Resources describes the object and the operation.
	Resources ResourceDescription `json:"resources,omitempty"`
}

// UserInfo describes who makes a request.
type UserInfo struct {
	// Roles are Roles bound to the requester, each written namespace:name.
	Roles []string `json:"roles,omitempty"`
	// ClusterRoles are ClusterRoles bound to the requester.
	ClusterRoles []string `json:"clusterRoles,omitempty"`
	// Subjects are users, groups and service accounts.
	Subjects []rbacv1.Subject `json:"subjects,omitempty"`
}

// ResourceDescription describes objects. Its texts take * and ? as wildcards.
type ResourceDescription struct {
	// Kinds are written [[group/]version/]kind[/subresource].
	Kinds []string `json:"kinds,omitempty"`
	// Name is the older form of names.
	Name string `json:"name,omitempty"`
	// Names are object names.
	Names []string `json:"names,omitempty"`
	// Namespaces are namespace names.
	Namespaces []string `json:"namespaces,omitempty"`
	// Annotations must all be on the object.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Selector tests the object's labels.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// NamespaceSelector tests the labels of the object's namespace.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Operations are the kinds of request.
	Operations []AdmissionOperation `json:"operations,omitempty"`
}

// AdmissionOperation is the operation of an admission request.
//
// +kubebuilder:validation:Enum=CREATE;CONNECT;UPDATE;DELETE
type AdmissionOperation string

// The values of AdmissionOperation.
const (
	Create  AdmissionOperation = "CREATE"
	Update  AdmissionOperation = "UPDATE"
	Delete  AdmissionOperation = "DELETE"
	Connect AdmissionOperation = "CONNECT"
)
