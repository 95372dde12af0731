package manifest

import (
	"slices"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// These are what the API server's admission plugins add to every Pod.
var (
	tokenVolume = value.MustParse(`{"defaultMode": 420, "sources": [
		{"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
		{"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
		{"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}]}}]}`)
	tokenMount  = value.MustParse(`{"readOnly": true, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}`)
	nodeOutages = []string{"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}
)

// withoutAdmitted returns a Pod without the token, the tolerations and the node that
// Kubernetes has given it. Other volumes, mounts and tolerations have to be signed.
func withoutAdmitted(pod, signed value.Value) value.Value {
	spec, signedSpec := pod.At("spec"), signed.At("spec")
	spec = withoutItems(spec, "tolerations", func(toleration value.Value) bool {
		isSigned := slices.ContainsFunc(signedSpec.At("tolerations").Items(), func(v value.Value) bool { return value.Equal(v, toleration) })
		return !isSigned && slices.Contains(nodeOutages, toleration.At("key").Str()) && !toleration.At("tolerationSeconds").IsNull()
	})
	// Only a Pod that has been stored has conditions, and the scheduler has chosen its node.
	if len(pod.At("status", "conditions").Items()) > 0 && signedSpec.At("nodeName").IsNull() {
		spec = spec.Without("nodeName")
	}
	if signedSpec.At("automountServiceAccountToken").String() != "false" {
		spec = withoutToken(spec)
	}
	return pod.With("spec", spec)
}

func withoutToken(spec value.Value) value.Value {
	var mount value.Value
	spec = withoutItems(spec, "volumes", func(volume value.Value) bool {
		isToken := strings.HasPrefix(volume.At("name").Str(), "kube-api-access-") && value.Equal(volume.At("projected"), tokenVolume)
		if isToken {
			mount = tokenMount.With("name", volume.At("name"))
		}
		return isToken
	})
	for _, list := range []string{"initContainers", "containers"} {
		containers := slices.Clone(spec.At(list).Items())
		for i := range containers {
			containers[i] = withoutItems(containers[i], "volumeMounts", func(v value.Value) bool { return value.Equal(v, mount) })
		}
		if len(containers) > 0 {
			spec = spec.With(list, value.Array(containers...))
		}
	}
	return spec
}

// withoutItems drops items from one of an object's lists, and the list too if none is left.
func withoutItems(object value.Value, key string, drop func(value.Value) bool) value.Value {
	items := object.At(key).Items()
	kept := slices.DeleteFunc(slices.Clone(items), drop)
	switch len(kept) {
	case len(items):
		return object
	case 0:
		return object.Without(key)
	}
	return object.With(key, value.Array(kept...))
}
