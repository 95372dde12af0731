package why

import (
	admissionv1 "k8s.io/api/admission/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage/names"

	"sluice.dev/sluice/pkg/engine"
)

// podSuffixes hold, for each kind of Pod controller, a glob for what it adds to its name to name a Pod.
var podSuffixes = map[string]string{
	"Deployment.apps":       "-*-" + generatedSuffix,
	"CronJob.batch":         "-*-" + generatedSuffix,
	"DaemonSet.apps":        "-" + generatedSuffix,
	"ReplicaSet.apps":       "-" + generatedSuffix,
	"ReplicationController": "-" + generatedSuffix,
	"Job.batch":             "-*" + generatedSuffix,
	"StatefulSet.apps":      "-*",
}

// longestInfix is a Deployment's hash, or a CronJob's time, with a dash on each side.
const longestInfix = 12

// podTemplateOf returns the template of a Pod controller, or nil.
func podTemplateOf(u *unstructured.Unstructured) jsonMap {
	switch kind := u.GroupVersionKind().GroupKind().String(); {
	case kind == "CronJob.batch":
		return mapAt(u.Object, "spec", "jobTemplate", "spec", "template")
	case podSuffixes[kind] != "":
		return mapAt(u.Object, "spec", "template")
	default:
		return nil
	}
}

// children returns what a Pod controller would create. Those are judged too, so an
// exception for the controller alone would admit it and leave it without Pods.
func (s Subject) children() (children []Subject) {
	template := podTemplateOf(s.object)
	if template == nil || s.operation == admissionv1.Delete {
		return nil
	}
	kind, name := s.resource.Kind.GroupKind().String(), s.ref().Name
	if kind == "CronJob.batch" {
		job := engine.APIResource{Kind: batchv1.SchemeGroupVersion.WithKind("Job"), Resource: batchv1.SchemeGroupVersion.WithResource("jobs")}
		children = append(children, s.child(job, mapAt(s.object.Object, "spec", "jobTemplate"), name+"-????????"))
	}
	pattern := name + podSuffixes[kind]
	if len(name)+longestInfix > names.MaxGeneratedNameLength {
		// The API server cuts a long generateName short.
		pattern = name[:min(len(name), names.MaxGeneratedNameLength)] + "*"
	}
	pod := engine.APIResource{Kind: corev1.SchemeGroupVersion.WithKind("Pod"), Resource: corev1.SchemeGroupVersion.WithResource("pods")}
	return append(children, s.child(pod, template, pattern))
}

func (s Subject) child(resource engine.APIResource, template jsonMap, namePattern string) Subject {
	child := Subject{resource: resource, operation: admissionv1.Create, object: &unstructured.Unstructured{Object: runtime.DeepCopyJSON(template)}}
	child.object.SetGroupVersionKind(resource.Kind)
	child.object.SetNamespace(s.object.GetNamespace())
	child.nameAfter(namePattern)
	setBuiltInDefaults(child.object)
	return child
}
