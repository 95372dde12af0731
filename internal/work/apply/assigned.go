package apply

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	claimKind          = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	clusterRoleKind    = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
	ingressKind        = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	jobKind            = schema.GroupKind{Group: "batch", Kind: "Job"}
	podKind            = schema.GroupKind{Kind: "Pod"}
	secretKind         = schema.GroupKind{Kind: "Secret"}
	serviceKind        = schema.GroupKind{Kind: "Service"}
	serviceAccountKind = schema.GroupKind{Kind: "ServiceAccount"}
)

func kindOf(object *unstructured.Unstructured) schema.GroupKind {
	return object.GroupVersionKind().GroupKind()
}

// fieldAt returns nil for a field that is not there.
func fieldAt(object map[string]any, path ...string) any {
	field, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	return field
}

// aggregates reports whether an object is a ClusterRole whose rules are Kubernetes' to write.
func aggregates(object *unstructured.Unstructured) bool {
	return kindOf(object) == clusterRoleKind && object.Object["aggregationRule"] != nil
}

// assignedFields returns the paths of the fields whose value Kubernetes chooses
// for one object, and which no other object can share.
func assignedFields(object *unstructured.Unstructured) (paths [][]string) {
	switch kind := kindOf(object); {
	case kind == claimKind:
		return [][]string{{"spec", "volumeName"}}
	case kind == podKind:
		return [][]string{{"spec", "nodeName"}}
	case kind == serviceKind && fieldAt(object.Object, "spec", "clusterIP") != corev1.ClusterIPNone:
		return [][]string{{"spec", "clusterIP"}, {"spec", "clusterIPs"}, {"spec", "healthCheckNodePort"}}
	case kind == secretKind && object.Object["type"] == string(corev1.SecretTypeServiceAccountToken):
		return [][]string{
			{"data", corev1.ServiceAccountTokenKey}, {"data", corev1.ServiceAccountRootCAKey}, {"data", corev1.ServiceAccountNamespaceKey},
			{"metadata", "annotations", corev1.ServiceAccountUIDKey},
			{"metadata", "labels", "kubernetes.io/legacy-token-last-used"},
			{"metadata", "labels", "kubernetes.io/legacy-token-invalid-since"},
		}
	case kind == jobKind && fieldAt(object.Object, "spec", "manualSelector") != true:
		for _, label := range []string{batchv1.ControllerUidLabel, batchv1.JobNameLabel, "controller-uid", "job-name"} {
			paths = append(paths, []string{"metadata", "labels", label}, []string{"spec", "template", "metadata", "labels", label})
		}
		return append(paths, []string{"spec", "selector"})
	}
	return nil
}

// leaveToKubernetes removes from d.Object what is Kubernetes' to fill in: the
// rules of an aggregated role, an assigned field that is rendered empty, and in a
// copy all that was assigned to its source.
func leaveToKubernetes(d Desired) {
	object, source := d.Object, d.Entry.Source
	isCopy := source != nil && (source.Namespace != d.Entry.Namespace || source.Name != d.Entry.Name)
	if aggregates(object) {
		delete(object.Object, "rules")
	}
	for _, path := range assignedFields(object) {
		if field := fieldAt(object.Object, path...); field == "" || isCopy && field != nil {
			removeField(object.Object, path)
		}
	}
	if !isCopy {
		return
	}
	if metadata, ok := object.Object["metadata"].(map[string]any); ok {
		dropBookkeeping(metadata)
	}
	switch kindOf(object) {
	case serviceKind:
		ports, _ := fieldAt(object.Object, "spec", "ports").([]any)
		for _, item := range ports {
			port, _ := item.(map[string]any)
			delete(port, "nodePort")
		}
	case serviceAccountKind:
		dropTokens(object, source.Name)
	}
}

// dropTokens removes a ServiceAccount's references to the tokens that were made
// for the account of that name.
func dropTokens(object *unstructured.Unstructured, account string) {
	secrets, _ := object.Object["secrets"].([]any)
	secrets = slices.DeleteFunc(secrets, func(item any) bool {
		reference, _ := item.(map[string]any)
		name, _ := reference["name"].(string)
		return strings.HasPrefix(name, account+"-token-")
	})
	object.Object["secrets"] = secrets
	if len(secrets) == 0 {
		delete(object.Object, "secrets")
	}
}

// removeField removes a field, and the objects around it that this leaves empty.
func removeField(object map[string]any, path []string) {
	if len(path) == 1 {
		delete(object, path[0])
		return
	}
	inner, _ := object[path[0]].(map[string]any)
	if len(inner) == 0 {
		return
	}
	removeField(inner, path[1:])
	if len(inner) == 0 {
		delete(object, path[0])
	}
}
