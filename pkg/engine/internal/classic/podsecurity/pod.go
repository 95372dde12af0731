package podsecurity

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Pod is what the checks read of a Pod, or of a controller's template.
type Pod struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     corev1.PodSpec    `json:"spec"`

	// template is the path of the Pod within its object.
	template []string
	volumes  []value.Value
}

// fieldMask selects members of an object, or of each object in a list. A nil mask
// selects all of them.
type fieldMask map[string]fieldMask

// checkedFields are the only fields that are decoded, because most of a Pod is
// commands, environment variables and managed fields, which no check reads.
// hostUsers is left out on purpose, so that it cannot relax a check.
var checkedFields = func() fieldMask {
	container := fieldMask{
		"name": nil, "image": nil, "securityContext": nil, "ports": {"hostPort": nil},
		"livenessProbe": nil, "readinessProbe": nil, "startupProbe": nil, "lifecycle": nil,
	}
	return fieldMask{
		"metadata": {"annotations": nil},
		"spec": {
			"hostNetwork": nil, "hostPID": nil, "hostIPC": nil, "os": nil, "securityContext": nil, "volumes": nil,
			"initContainers": container, "containers": container, "ephemeralContainers": container,
		},
	}
}()

func (s fieldMask) pick(v value.Value) value.Value {
	switch {
	case s != nil && v.Kind() == value.KindArray:
		items := make([]value.Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = s.pick(item)
		}
		return value.Array(items...)
	case s != nil && v.Kind() == value.KindObject:
		var members []value.Member
		for _, m := range v.Members() {
			if inner, picked := s[m.Key]; picked {
				members = append(members, value.Member{Key: m.Key, Value: inner.pick(m.Value)})
			}
		}
		return value.Object(members...)
	default:
		return v
	}
}

// PodOf reads a Pod, or the template of a built-in controller.
func PodOf(object value.Value) (*Pod, error) {
	pod := new(Pod)
	switch kind := object.At("kind").Str(); kind {
	case "Pod":
	case "DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet":
		pod.template = []string{"spec", "template"}
	case "CronJob":
		pod.template = []string{"spec", "jobTemplate", "spec", "template"}
	default:
		return nil, fmt.Errorf("podSecurity applies to Pods and their controllers, not to kind %q", kind)
	}
	template := object.At(pod.template...)
	pod.volumes = template.At("spec", "volumes").Items()
	if err := json.Unmarshal(checkedFields.pick(template).AppendJSON(nil), pod); err != nil {
		return nil, fmt.Errorf("failed to read the Pod: %w", err)
	}
	return pod, nil
}

// locate returns the path that messages give for a field of the Pod, which in a
// controller lies below the template.
func (p *Pod) locate(field string) string {
	if strings.HasPrefix(field, "metadata") {
		return "spec.template." + field // for every kind, as Kyverno words it
	}
	if len(p.template) == 0 {
		return field
	}
	return strings.Join(p.template, ".") + "." + field
}
