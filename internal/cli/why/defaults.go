package why

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// This file turns a manifest into the object that a webhook would be sent. The API
// server's own defaults are in no library, so these are the ones that policies commonly read.

type jsonMap = map[string]any

// setBuiltInDefaults sets the defaults of Pods, their controllers, Services, Secrets and Namespaces.
func setBuiltInDefaults(u *unstructured.Unstructured) {
	spec := mapAt(u.Object, "spec")
	switch u.GroupVersionKind().GroupKind().String() {
	case "Pod":
		setPodDefaults(spec)
		setMissing(spec, jsonMap{"serviceAccountName": "default", "enableServiceLinks": true})
		for _, container := range containersOf(spec) {
			if resources := mapAt(container, "resources"); resources["limits"] != nil {
				setMissing(resources, jsonMap{"requests": jsonMap{}})
				setMissing(mapAt(resources, "requests"), mapAt(resources, "limits"))
			}
		}
	case "Deployment.apps", "StatefulSet.apps", "ReplicaSet.apps", "ReplicationController":
		setMissing(spec, jsonMap{"replicas": int64(1)})
	case "Service":
		setMissing(spec, jsonMap{"type": "ClusterIP", "sessionAffinity": "None"})
		for _, port := range mapsAt(spec, "ports") {
			setMissing(port, jsonMap{"protocol": "TCP", "targetPort": port["port"]})
		}
	case "Secret":
		setMissing(u.Object, jsonMap{"type": "Opaque"})
		for key, value := range mapAt(u.Object, "stringData") {
			text, _ := value.(string)
			setKey(u.Object, "data", key, base64.StdEncoding.EncodeToString([]byte(text)))
		}
		delete(u.Object, "stringData")
	case "Namespace":
		setKey(mapAt(u.Object, "metadata"), "labels", corev1.LabelMetadataName, u.GetName())
	}
	if template := podTemplateOf(u); template != nil {
		setPodDefaults(mapAt(template, "spec"))
	}
}

func setPodDefaults(spec jsonMap) {
	setMissing(spec, jsonMap{
		"restartPolicy": "Always", "dnsPolicy": "ClusterFirst", "schedulerName": corev1.DefaultSchedulerName,
		"terminationGracePeriodSeconds": int64(corev1.DefaultTerminationGracePeriodSeconds), "securityContext": jsonMap{},
	})
	for _, container := range containersOf(spec) {
		image, _ := container["image"].(string)
		name, _, pinned := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
		pullPolicy := "IfNotPresent"
		if strings.HasSuffix(name, ":latest") || !pinned && !strings.Contains(name, ":") {
			pullPolicy = "Always"
		}
		setMissing(container, jsonMap{
			"imagePullPolicy": pullPolicy, "resources": jsonMap{},
			"terminationMessagePath": corev1.TerminationMessagePathDefault, "terminationMessagePolicy": "File",
		})
		for _, port := range mapsAt(container, "ports") {
			setMissing(port, jsonMap{"protocol": "TCP"})
		}
	}
}

// appliedTo returns a stored object as kubectl apply would leave it. It keeps the fields
// that others have set, and drops those that only the last applied manifest had.
func appliedTo(stored *unstructured.Unstructured, manifest jsonMap) jsonMap {
	var last jsonMap
	_ = json.Unmarshal([]byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last) // there may be none
	return merge(stored.DeepCopy().Object, last, manifest)
}

func merge(stored, last, manifest jsonMap) jsonMap {
	maps.DeleteFunc(stored, func(key string, _ any) bool { return last[key] != nil && manifest[key] == nil })
	for key, value := range manifest {
		if inner := mapAt(manifest, key); inner != nil && mapAt(stored, key) != nil {
			value = merge(mapAt(stored, key), mapAt(last, key), inner)
		}
		stored[key] = value
		if value == nil {
			delete(stored, key)
		}
	}
	return stored
}

func containersOf(spec jsonMap) []jsonMap {
	return slices.Concat(mapsAt(spec, "initContainers"), mapsAt(spec, "containers"))
}

// mapAt returns the map at a path, or nil.
func mapAt(in jsonMap, path ...string) jsonMap {
	for _, key := range path {
		in, _ = in[key].(jsonMap)
	}
	return in
}

// mapsAt returns the maps in a list.
func mapsAt(in jsonMap, key string) (found []jsonMap) {
	list, _ := in[key].([]any)
	for _, element := range list {
		if element, ok := element.(jsonMap); ok {
			found = append(found, element)
		}
	}
	return found
}

func setMissing(in, defaults jsonMap) {
	for key, value := range defaults {
		if in != nil && in[key] == nil {
			in[key] = runtime.DeepCopyJSONValue(value)
		}
	}
}

// setKey sets a key of the map in a field, which it makes if need be.
func setKey(in jsonMap, field, key, value string) {
	setMissing(in, jsonMap{field: jsonMap{}})
	if inner := mapAt(in, field); inner != nil {
		inner[key] = value
	}
}
