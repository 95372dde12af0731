package merge

import (
	"strings"
)

// schema says where in a value the keyed lists are. A nil schema has none.
//
// The table is that of Kubernetes 1.21, which Kyverno merges by. Keys from a
// later release would change what existing policies do.
type schema struct {
	fields fields // of a map, or of the entries of a list

	key, secondKey string // the fields that identify an entry
	secondDefault  string // what the API server puts in place of a missing secondKey
	set            bool   // the entries are strings, and identify themselves
}

type fields map[string]*schema

func (s *schema) field(name string) *schema {
	if s == nil {
		return nil
	}
	return s.fields[name]
}

func (s *schema) isKeyed() bool { return s != nil && (s.set || s.key != "") }

type objectType struct{ apiVersion, kind string }

var (
	schemas = builtinSchemas()
	// metadata is the same in every kind. Replacing its lists would drop the
	// finalizers and owners that other controllers rely on.
	metadata = &schema{fields: fields{"ownerReferences": {key: "uid"}, "finalizers": {set: true}}}
	anyKind  = &schema{fields: fields{"metadata": metadata}}
)

func schemaOf(apiVersion, kind string) *schema {
	if known := schemas[objectType{apiVersion, kind}]; known != nil {
		return known
	}
	return anyKind
}

func builtinSchemas() map[objectType]*schema {
	var (
		with = func(f fields) *schema { return &schema{fields: f} }
		by   = func(key string) *schema { return &schema{key: key} }

		stringSet  = &schema{set: true}
		conditions = by("type")
		status     = with(fields{"conditions": conditions})

		env, mounts, devices = by("name"), by("mountPath"), by("devicePath")

		containers = &schema{key: "name", fields: fields{
			"env": env, "volumeMounts": mounts, "volumeDevices": devices,
			"ports": {key: "containerPort", secondKey: "protocol", secondDefault: "TCP"},
		}}
		podSpec = with(fields{
			"containers":                containers,
			"initContainers":            containers,
			"ephemeralContainers":       {key: "name", fields: fields{"env": env, "volumeMounts": mounts, "volumeDevices": devices}},
			"volumes":                   {key: "name", fields: fields{"ephemeral": with(fields{"volumeClaimTemplate": with(fields{"metadata": metadata})})}},
			"imagePullSecrets":          by("name"),
			"hostAliases":               by("ip"),
			"topologySpreadConstraints": {key: "topologyKey", secondKey: "whenUnsatisfiable"},
		})
		podTemplate  = with(fields{"metadata": metadata, "spec": podSpec})
		workloadSpec = with(fields{"template": podTemplate})
		jobTemplate  = with(fields{"metadata": metadata, "spec": workloadSpec})
	)

	all := map[objectType]*schema{}
	add := func(group, versions, kinds string, f fields) {
		f["metadata"] = metadata
		for version := range strings.FieldsSeq(versions) {
			for kind := range strings.FieldsSeq(kinds) {
				all[objectType{strings.TrimPrefix(group+"/"+version, "/"), kind}] = with(f)
			}
		}
	}

	add("", "v1", "Pod", fields{"spec": podSpec, "status": with(fields{"conditions": conditions, "podIPs": by("ip")})})
	add("", "v1", "PodTemplate", fields{"template": podTemplate})
	add("", "v1", "ReplicationController", fields{"spec": workloadSpec, "status": status})
	add("", "v1", "Service", fields{"spec": with(fields{"ports": {key: "port", secondKey: "protocol", secondDefault: "TCP"}}), "status": status})
	add("", "v1", "ServiceAccount", fields{"secrets": by("name")})
	add("", "v1", "Node", fields{
		"spec":   with(fields{"podCIDRs": stringSet}),
		"status": with(fields{"conditions": conditions, "addresses": by("type")}),
	})
	add("", "v1", "Namespace PersistentVolumeClaim", fields{"status": status})
	add("", "v1", "ComponentStatus", fields{"conditions": conditions})
	add("apps", "v1", "DaemonSet Deployment ReplicaSet StatefulSet", fields{"spec": workloadSpec, "status": status})
	add("batch", "v1", "Job", fields{"spec": workloadSpec, "status": status})
	add("batch", "v1 v1beta1", "CronJob", fields{"spec": with(fields{"jobTemplate": jobTemplate})})
	add("admissionregistration.k8s.io", "v1 v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", fields{"webhooks": by("name")})
	add("apiregistration.k8s.io", "v1 v1beta1", "APIService", fields{"status": status})
	add("policy", "v1 v1beta1", "PodDisruptionBudget", fields{"status": status})
	add("storage.k8s.io", "v1 v1beta1", "CSINode", fields{"spec": with(fields{"drivers": by("name")})})
	return all
}
