package v1alpha2

import "k8s.io/apimachinery/pkg/runtime/schema"

// The group and kinds of this package.
const (
	GroupName               = "wgpolicyk8s.io"
	PolicyReportKind        = "PolicyReport"
	ClusterPolicyReportKind = "ClusterPolicyReport"
)

// The version and resources under which the kinds are served.
var (
	SchemeGroupVersion          = schema.GroupVersion{Group: GroupName, Version: "v1alpha2"}
	PolicyReportResource        = SchemeGroupVersion.WithResource("policyreports")
	ClusterPolicyReportResource = SchemeGroupVersion.WithResource("clusterpolicyreports")
)
