package workload

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

//go:embed pod.yaml
var podYAML []byte

// serial stands wherever one review differs from the next.
const serial = "serial00"

// Pod returns a Pod that meets the restricted standard. With two containers,
// its review is about 9 KiB.
func Pod(containers int) *corev1.Pod {
	pod := new(corev1.Pod)
	check(yaml.UnmarshalStrict(podYAML, pod))
	models := pod.Spec.Containers
	pod.Spec.Containers = nil
	for i := range containers {
		container := models[i%len(models)].DeepCopy()
		if i >= len(models) {
			container.Name += fmt.Sprint("-", i)
		}
		pod.Spec.Containers = append(pod.Spec.Containers, *container)
	}
	return pod
}

// PrivilegedPod returns a Pod whose last container breaks the standard.
func PrivilegedPod(containers int) *corev1.Pod {
	pod := Pod(containers)
	last := pod.Spec.Containers[containers-1].SecurityContext
	last.Privileged, last.AllowPrivilegeEscalation = new(true), new(true)
	return pod
}

// ConfigMap returns one with size bytes of data, in entries of 128 bytes.
func ConfigMap(size int) *corev1.ConfigMap {
	const entrySize = 128
	data := map[string]string{}
	for i := range size / entrySize {
		key := fmt.Sprintf("setting-%06d", i)
		data[key] = strings.Repeat("enabled: \"true\"\n", entrySize)[:entrySize-len(key)]
	}
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: "settings-" + serial, Namespace: metav1.NamespaceDefault},
		Data:       data,
	}
}

// Object is one of the core group.
type Object interface {
	metav1.Object
	runtime.Object
}

// Review is the AdmissionReview of an object's creation, cut at each serial.
type Review [][]byte

// NewReview encodes a review as the API server does, with managedFields for
// all of the object's fields.
func NewReview(object Object) Review {
	object = object.DeepCopyObject().(Object)
	object.SetManagedFields(managedFields(object))
	kind := metav1.GroupVersionKind(object.GetObjectKind().GroupVersionKind())
	resource := metav1.GroupVersionResource{Version: kind.Version, Resource: strings.ToLower(kind.Kind) + "s"}
	return bytes.Split(encode(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID:  uidPrefix + serial,
			Kind: kind, RequestKind: &kind, Resource: resource, RequestResource: &resource,
			Name: object.GetName(), Namespace: object.GetNamespace(), Operation: admissionv1.Create,
			UserInfo: authenticationv1.UserInfo{
				Username: "system:serviceaccount:delivery:deployer",
				Groups:   []string{"system:serviceaccounts", "system:serviceaccounts:delivery", "system:authenticated"},
			},
			Object:  runtime.RawExtension{Object: object},
			Options: runtime.RawExtension{Raw: []byte(`{"kind":"CreateOptions","apiVersion":"meta.k8s.io/v1"}`)},
			DryRun:  new(false),
		},
	}), []byte(serial))
}

const uidPrefix = "e41a9b07-2c6d-4d83-a5f1-0000"

// Numbered returns the nth review and its UID. No two have the same UID, name,
// labels or image tag, so remembering verdicts would gain nothing.
func (r Review) Numbered(n uint32) (body []byte, uid string) {
	number := fmt.Sprintf("%08x", n)
	return bytes.Join(r, []byte(number)), uidPrefix + number
}

func managedFields(object Object) []metav1.ManagedFieldsEntry {
	var fields map[string]any
	check(json.Unmarshal(encode(object), &fields))
	for _, unmanaged := range []string{"apiVersion", "kind", "status"} {
		delete(fields, unmanaged)
	}
	return []metav1.ManagedFieldsEntry{{
		Manager: "deployer", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1",
		Time: new(object.GetCreationTimestamp()), FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{Raw: encode(fieldSet(fields))},
	}}
}

// fieldSet lists the fields under v, in the FieldsV1 format. It takes every
// list of named entries to be keyed by name, which is near enough in size.
func fieldSet(v any) map[string]any {
	set := map[string]any{}
	switch v := v.(type) {
	case map[string]any:
		set["."] = struct{}{}
		for key, member := range v {
			set["f:"+key] = fieldSet(member)
		}
	case []any:
		for _, item := range v {
			if entry, ok := item.(map[string]any); ok && entry["name"] != nil {
				set[fmt.Sprintf(`k:{"name":%q}`, entry["name"])] = fieldSet(entry)
			}
		}
	}
	return set
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	check(err)
	return data
}

// check is for errors that only a mistake in this package can cause.
func check(err error) {
	if err != nil {
		panic(err)
	}
}
