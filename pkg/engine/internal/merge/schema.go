package merge

import (
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// schema says where in a value the keyed lists are. A nil schema has none.
//
// The table is that of Kubernetes 1.21, which Kyverno merges by. Keys from a
// later release would change what existing policies do.
type schema struct {
	fields fields // of a map, or of the entries of a list

	key, secondKey string // the fields that identify an entry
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

var schemas = builtinSchemas()

func schemaOf(object value.Value) *schema {
	return schemas[objectType{object.At("apiVersion").Str(), object.At("kind").Str()}]
}

func builtinSchemas() map[objectType]*schema {
	var (
		with = func(f fields) *schema { return &schema{fields: f} }
		by   = func(key string) *schema { return &schema{key: key} }

		stringSet  = &schema{set: true}
		conditions = by("type")
		status     = with(fields{"conditions": conditions})
		metadata   = with(fields{"ownerReferences": by("uid"), "finalizers": stringSet})

		env, mounts, devices = by("name"), by("mountPath"), by("devicePath")

		containers = &schema{key: "name", fields: fields{
			"env": env, "volumeMounts": mounts, "volumeDevices": devices,
			"ports": {key: "containerPort", secondKey: "protocol"},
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
	add("", "v1", "Service", fields{"spec": with(fields{"ports": {key: "port", secondKey: "protocol"}}), "status": status})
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

	// These have keyed lists in their metadata only.
	add("", "v1", "Binding ConfigMap Endpoints Event LimitRange PersistentVolume ResourceQuota Secret", fields{})
	add("apiextensions.k8s.io", "v1 v1beta1", "CustomResourceDefinition", fields{})
	add("apps", "v1", "ControllerRevision", fields{})
	add("autoscaling", "v1", "Scale", fields{})
	add("autoscaling", "v1 v2beta1 v2beta2", "HorizontalPodAutoscaler", fields{})
	add("certificates.k8s.io", "v1 v1beta1", "CertificateSigningRequest", fields{})
	add("coordination.k8s.io", "v1 v1beta1", "Lease", fields{})
	add("discovery.k8s.io", "v1 v1beta1", "EndpointSlice", fields{})
	add("events.k8s.io", "v1 v1beta1", "Event", fields{})
	add("extensions", "v1beta1", "Ingress", fields{})
	add("flowcontrol.apiserver.k8s.io", "v1beta1", "FlowSchema PriorityLevelConfiguration", fields{})
	add("networking.k8s.io", "v1", "NetworkPolicy", fields{})
	add("networking.k8s.io", "v1 v1beta1", "Ingress IngressClass", fields{})
	add("node.k8s.io", "v1 v1beta1", "RuntimeClass", fields{})
	add("policy", "v1beta1", "Eviction PodSecurityPolicy", fields{})
	add("rbac.authorization.k8s.io", "v1 v1beta1", "ClusterRole ClusterRoleBinding Role RoleBinding", fields{})
	add("scheduling.k8s.io", "v1 v1beta1", "PriorityClass", fields{})
	add("storage.k8s.io", "v1 v1beta1", "CSIDriver StorageClass VolumeAttachment", fields{})
	add("storage.k8s.io", "v1beta1", "CSIStorageCapacity", fields{})
	return all
}
