package v1

import "k8s.io/apimachinery/pkg/runtime/schema"

// The group and kinds of this package.
const (
	GroupName         = "kyverno.io"
	ClusterPolicyKind = "ClusterPolicy"
	PolicyKind        = "Policy"
)

// The version and resources under which the kinds are served.
var (
	SchemeGroupVersion    = schema.GroupVersion{Group: GroupName, Version: "v1"}
	ClusterPolicyResource = SchemeGroupVersion.WithResource("clusterpolicies")
	PolicyResource        = SchemeGroupVersion.WithResource("policies")
)
