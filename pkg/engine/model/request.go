package model

import (
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Attributes describe a request. Their strings share memory with its body, so
// clone the ones that you keep.
type Attributes struct {
	UID string
	// Kind is the kind of the object sent: Scale, for deployments/scale.
	Kind        schema.GroupVersionKind
	Resource    schema.GroupVersionResource
	Subresource string
	Name        string
	Namespace   string
	// Operation is empty for a background pass, which has no request.
	Operation admissionv1.Operation
	DryRun    bool
	// User has no UID and no extra, and is empty where nobody asked.
	User authenticationv1.UserInfo
}
