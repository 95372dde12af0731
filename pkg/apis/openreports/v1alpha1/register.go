package v1alpha1

import "k8s.io/apimachinery/pkg/runtime/schema"

// The group and kinds of this package.
const (
	GroupName         = "openreports.io"
	ReportKind        = "Report"
	ClusterReportKind = "ClusterReport"
)

// The version and resources under which the kinds are served.
var (
	SchemeGroupVersion    = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}
	ReportResource        = SchemeGroupVersion.WithResource("reports")
	ClusterReportResource = SchemeGroupVersion.WithResource("clusterreports")
)
