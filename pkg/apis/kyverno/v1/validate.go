package v1

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Validation checks an object, in exactly one way.
type Validation struct {
	// FailureAction says whether a violation denies the request.
	// +kubebuilder:validation:Enum=Audit;Enforce
	FailureAction ValidationFailureAction `json:"failureAction,omitempty"`
	// FailureActionOverrides set the action by namespace. The first that matches wins.
	FailureActionOverrides []ValidationFailureActionOverride `json:"failureActionOverrides,omitempty"`
	// AllowExistingViolations admits an update of an object that already broke the rule.
	// +kubebuilder:default=true
	AllowExistingViolations *bool `json:"allowExistingViolations,omitempty"`
	// Message explains a violation.
	Message string `json:"message,omitempty"`
	// Manifests checks the object's signature.
	Manifests *Manifests `json:"manifests,omitempty"`
	// ForEach checks each element of some lists.
	ForEach []ForEachValidation `json:"foreach,omitempty"`
	// Pattern is a shape that the object must have.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Pattern *apiextensionsv1.JSON `json:"pattern,omitempty"`
	// AnyPattern is a list of shapes, of which the object must have one.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	AnyPattern *apiextensionsv1.JSON `json:"anyPattern,omitempty"`
	// Deny fails the rule when its conditions hold.
	Deny *Deny `json:"deny,omitempty"`
	// PodSecurity applies the Pod Security Standards.
	PodSecurity *PodSecurity `json:"podSecurity,omitempty"`
	// CEL checks the object as a ValidatingAdmissionPolicy does.
	CEL *CEL `json:"cel,omitempty"`
	// Assert is obsolete, and has no effect.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Assert *apiextensionsv1.JSON `json:"assert,omitempty"`
}

// Deny fails a rule when its conditions hold, or always if it has none.
type Deny struct {
	// Conditions are {any, all}, or a list meaning all.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Conditions *apiextensionsv1.JSON `json:"conditions,omitempty"`
}

// ForEachValidation checks each element of a list, in exactly one way.
type ForEachValidation struct {
	// List is a JMESPath expression that gives the elements.
	List string `json:"list,omitempty"`
	// ElementScope says whether patterns apply to the element. By default they do if it is
	// a map.
	ElementScope *bool `json:"elementScope,omitempty"`
	// Context declares variables for each element.
	Context []ContextEntry `json:"context,omitempty"`
	// Preconditions must hold, or the element is passed over.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Preconditions *apiextensionsv1.JSON `json:"preconditions,omitempty"`
	// Pattern is a shape that the element must have.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Pattern *apiextensionsv1.JSON `json:"pattern,omitempty"`
	// AnyPattern is a list of shapes, of which the element must have one.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	AnyPattern *apiextensionsv1.JSON `json:"anyPattern,omitempty"`
	// Deny fails the rule when its conditions hold.
	Deny *Deny `json:"deny,omitempty"`
	// ForEach is a nested list of loops like this one.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	ForEach *apiextensionsv1.JSON `json:"foreach,omitempty"`
}

// PodSecurity applies a level of the Pod Security Standards.
type PodSecurity struct {
	// Level is the standard to meet.
	// +kubebuilder:validation:Enum=privileged;baseline;restricted
	Level string `json:"level,omitempty"`
	// Version is latest (the default), or a Kubernetes release such as v1.32.
	// +kubebuilder:validation:Pattern=`^(latest|v1\.[0-9]+)$`
	Version string `json:"version,omitempty"`
	// Exclude lists the findings to overlook.
	Exclude []PodSecurityStandard `json:"exclude,omitempty"`
}

// PodSecurityStandard picks findings of one Pod Security control.
type PodSecurityStandard struct {
	// ControlName is the control's name in the Pod Security Standards.
	// +kubebuilder:validation:Enum=HostProcess;"Host Namespaces";"Privileged Containers";Capabilities;"HostPath Volumes";"Host Ports";AppArmor;SELinux;"/proc Mount Type";Seccomp;Sysctls;"Volume Types";"Privilege Escalation";"Running as Non-root";"Running as Non-root user"
	ControlName string `json:"controlName"`
	// Images pick containers. Without them, the Pod's own fields are meant.
	Images []string `json:"images,omitempty"`
	// RestrictedField picks the findings on one field.
	RestrictedField string `json:"restrictedField,omitempty"`
	// Values are those that restrictedField may have.
	Values []string `json:"values,omitempty"`
}

// CEL checks an object as a ValidatingAdmissionPolicy does.
type CEL struct {
	// Generate asks for a ValidatingAdmissionPolicy to be made from the rule.
	// +kubebuilder:default=false
	Generate *bool `json:"generate,omitempty"`
	// Expressions must all be true.
	Expressions []admissionregistrationv1.Validation `json:"expressions,omitempty"`
	// ParamKind is the kind of the parameter objects.
	ParamKind *admissionregistrationv1.ParamKind `json:"paramKind,omitempty"`
	// ParamRef picks the parameter objects.
	ParamRef *admissionregistrationv1.ParamRef `json:"paramRef,omitempty"`
	// AuditAnnotations are for the request's audit event.
	AuditAnnotations []admissionregistrationv1.AuditAnnotation `json:"auditAnnotations,omitempty"`
	// Variables are named expressions for the others to use.
	Variables []admissionregistrationv1.Variable `json:"variables,omitempty"`
}
