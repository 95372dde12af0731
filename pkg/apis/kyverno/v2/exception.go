package v2

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// PolicyExceptionKind is the kind of a PolicyException.
const PolicyExceptionKind = "PolicyException"

// PolicyExceptionResource is the resource under which exceptions are served.
var PolicyExceptionResource = SchemeGroupVersion.WithResource("policyexceptions")

// PolicyException exempts objects from rules. Its own namespace does not limit
// which objects.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=policyexceptions,scope=Namespaced,shortName=polex,categories=kyverno
// +kubebuilder:storageversion
type PolicyException struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec names the rules and the objects.
	Spec PolicyExceptionSpec `json:"spec"`
}

// PolicyExceptionList is a list of PolicyException objects.
//
// +kubebuilder:object:root=true
type PolicyExceptionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PolicyException `json:"items"`
}

// PolicyExceptionSpec says which objects are exempt from which rules.
type PolicyExceptionSpec struct {
	// Background makes the exception count in scans too. The default is true.
	Background *bool `json:"background,omitempty"`
	// Match picks the exempt objects, with any or all.
	Match ExceptionMatch `json:"match"`
	// Conditions must hold as well: {any, all}, over the rule's variables.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Conditions *apiextensionsv1.JSON `json:"conditions,omitempty"`
	// Exceptions are the rules that do not apply.
	Exceptions []Exception `json:"exceptions"`
	// PodSecurity limits the exception, for a podSecurity rule, to these findings.
	PodSecurity []kyvernov1.PodSecurityStandard `json:"podSecurity,omitempty"`
}

// ExceptionMatch picks objects. An empty one picks none.
type ExceptionMatch struct {
	// Any holds when one of its filters does.
	Any []kyvernov1.ResourceFilter `json:"any,omitempty"`
	// All holds when each of its filters does.
	All []kyvernov1.ResourceFilter `json:"all,omitempty"`
}

// Exception names rules of one policy.
type Exception struct {
	// PolicyName is the name of a ClusterPolicy, or namespace/name of a Policy.
	PolicyName string `json:"policyName"`
	// RuleNames take * and ? as wildcards. The copies of a rule for Pod
	// controllers go by their own names.
	RuleNames []string `json:"ruleNames"`
}
