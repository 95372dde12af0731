// Package finding converts the engine's results to those of a policy report.
package finding

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

const annotationPrefix = "policies.kyverno.io/"

// The properties that name what background rules wrote. See Refs.
const (
	GeneratedResources = "generated-resources"
	PatchedTarget      = "patched-target"
)

var severities = []wgpolicy.Severity{"critical", "high", "medium", "low", "info"}

func scored(policy *engine.Program) bool {
	return policy.Annotations[annotationPrefix+"scored"] != "false"
}

// Status is a result's status, except that violating an unscored policy warns.
func Status(result engine.Result) wgpolicy.Status {
	if result.Status == engine.Fail && !scored(result.Rule.Program) {
		return wgpolicy.Warn
	}
	return wgpolicy.Status(result.Status.String())
}

// New converts a result that the engine named source found at a given time.
// It shares no memory with the request, and its Properties are never nil.
func New(result engine.Result, source string, at time.Time) wgpolicy.Result {
	policy, status := result.Rule.Program, Status(result)
	properties := make(map[string]string, len(result.Properties)+1)
	for key, text := range result.Properties {
		properties[strings.Clone(key)] = strings.Clone(text)
	}
	properties["process"] = "admission review"
	if policy.Background {
		properties["process"] = "background scan"
	}
	if len(result.Exceptions) > 0 {
		names := make([]string, len(result.Exceptions))
		for i, exception := range result.Exceptions {
			names[i] = exception.Key.Name
		}
		properties["exceptions"] = strings.Join(names, ",")
	}
	converted := wgpolicy.Result{
		Source:     source,
		Policy:     policy.Key.String(),
		Rule:       result.ReportedRule(),
		Result:     status,
		Message:    cmp.Or(properties["message"], properties[string(status)+"Message"], strings.Clone(result.Message)),
		Scored:     scored(policy),
		Category:   policy.Annotations[annotationPrefix+"category"],
		Timestamp:  metav1.Timestamp{Seconds: at.Unix()},
		Properties: properties,
	}
	if severity := wgpolicy.Severity(policy.Annotations[annotationPrefix+"severity"]); slices.Contains(severities, severity) {
		converted.Severity = severity
	}
	return converted
}

// Objects is Refs for whole objects.
func Objects(objects ...*unstructured.Unstructured) string {
	refs := make([]engine.Ref, len(objects))
	for i, o := range objects {
		refs[i] = engine.Ref{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
	}
	return Refs(refs...)
}

// Refs names objects as the value of GeneratedResources or PatchedTarget.
func Refs(refs ...engine.Ref) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.GroupVersionKind().String() + " Name=" + ref.Name
		if ref.Namespace != "" {
			names[i] += " Namespace=" + ref.Namespace
		}
	}
	return strings.Join(names, "; ")
}
