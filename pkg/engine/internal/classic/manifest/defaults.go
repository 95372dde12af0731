package manifest

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// This file says what Kubernetes does to an object between its file and admission.

// alwaysIgnored are the fields that Kubernetes and deployment tools keep for themselves.
var alwaysIgnored = []string{
	"status",
	"metadata.uid", "metadata.generation", "metadata.resourceVersion", "metadata.selfLink", "metadata.managedFields",
	"metadata.creationTimestamp", "metadata.deletionTimestamp", "metadata.deletionGracePeriodSeconds", "metadata.finalizers",
	"metadata.labels.app.kubernetes.io/instance",
	"metadata.annotations.namespace",
	"metadata.annotations.kubectl.kubernetes.io/last-applied-configuration",
	"metadata.annotations.deployment.kubernetes.io/revision",
	"metadata.annotations.deprecated.daemonset.template.generation",
	"metadata.annotations.control-plane.alpha.kubernetes.io/leader",
}

// fieldDefault is a field that may be filled in where the signed copy leaves it out.
type fieldDefault struct {
	// path is a glob.
	path string
	// values are JSON. If there are none, the API server picks the value, and any will do.
	values []string
}

func filled(path string, values ...string) fieldDefault { return fieldDefault{path, values} }

func (d fieldDefault) allows(path string, actual value.Value) bool {
	return glob.Match(d.path, path) && (d.values == nil || slices.Contains(d.values, actual.String()))
}

// podSpecDefaults are relative to a Pod spec, wherever that is.
var podSpecDefaults = []fieldDefault{
	filled("dnsPolicy", `"ClusterFirst"`),
	filled("restartPolicy", `"Always"`),
	filled("schedulerName", `"default-scheduler"`),
	filled("terminationGracePeriodSeconds", "30"),
	filled("securityContext", "{}"),
	filled("serviceAccount"), // the API server copies it from serviceAccountName
	filled("*.imagePullPolicy", `"Always"`, `"IfNotPresent"`),
	filled("*.terminationMessagePath", `"/dev/termination-log"`),
	filled("*.terminationMessagePolicy", `"File"`),
	filled("*.resources", "{}"),
	filled("*.ports.*.protocol", `"TCP"`),
	filled("*.fieldRef.apiVersion", `"v1"`),
	filled("*.httpGet.scheme", `"HTTP"`),
	filled("*Probe.timeoutSeconds", "1"),
	filled("*Probe.periodSeconds", "10"),
	filled("*Probe.successThreshold", "1"),
	filled("*Probe.failureThreshold", "3"),
	filled("volumes.*.defaultMode", "420"),
	filled("volumes.*.hostPath.type", `""`),
}

var policyDefaults = []fieldDefault{
	filled("spec.failurePolicy", `"Fail"`),
	filled("spec.validationFailureAction", `"Audit"`),
	filled("spec.admission", "true"),
	filled("spec.background", "true"),
	filled("spec.emitWarning", "false"),
	filled("spec.rules.*.skipBackgroundRequests", "true"),
	filled("spec.rules.*.validate.allowExistingViolations", "true"),
}

// kindDefaults is keyed by kind and group.
var kindDefaults = map[string][]fieldDefault{
	"Pod": {
		filled("spec.serviceAccountName", `"default"`),
		filled("spec.enableServiceLinks", "true"),
		// These two follow from priorityClassName.
		filled("spec.priority"),
		filled("spec.preemptionPolicy"),
	},
	"Deployment.apps": {
		filled("spec.replicas", "1"),
		filled("spec.progressDeadlineSeconds", "600"),
		filled("spec.revisionHistoryLimit", "10"),
		filled("spec.strategy.type", `"RollingUpdate"`),
		filled("spec.strategy.rollingUpdate.max*", `"25%"`),
	},
	"Service": {
		filled("spec.type", `"ClusterIP"`),
		filled("spec.sessionAffinity", `"None"`),
		filled("spec.ipFamilyPolicy", `"SingleStack"`),
		filled("spec.*ternalTrafficPolicy", `"Cluster"`),
		filled("spec.allocateLoadBalancerNodePorts", "true"),
		filled("spec.ports.*.protocol", `"TCP"`),
		filled("spec.ports.*.nodePort"),
		filled("spec.clusterIP"),
		filled("spec.clusterIPs"),
		filled("spec.ipFamilies"),
	},
	"Secret":    {filled("type", `"Opaque"`)},
	"Namespace": {filled("metadata.labels.kubernetes.io/metadata.name"), filled("spec.finalizers")},
	"CustomResourceDefinition.apiextensions.k8s.io": {filled("spec.conversion.strategy", `"None"`), filled("spec.names.listKind")},
	"ClusterPolicy.kyverno.io":                      policyDefaults,
	"Policy.kyverno.io":                             policyDefaults,
}

func defaultsOf(object value.Value) []fieldDefault {
	// A copy that was signed without a name has been found by its generateName.
	all := []fieldDefault{filled("metadata.namespace"), filled("metadata.name")}
	all = append(all, kindDefaults[kindOf(object).GroupKind().String()]...)
	if path := image.PodSpecPath(object); path != nil {
		for _, d := range podSpecDefaults {
			all = append(all, fieldDefault{strings.Join(path, ".") + "." + d.path, d.values})
		}
	}
	return all
}

var commonKinds = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, networkingv1.AddToScheme, rbacv1.AddToScheme)
	utilruntime.Must(groups.AddToScheme(scheme))
	return scheme
})

// asStored returns an object of a common kind as the API server spells it: without most
// zero values, and with "500m" for 0.5. Any other object is returned as it is.
func asStored(written value.Value) value.Value {
	typed, err := commonKinds().New(kindOf(written))
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(written.Map(), typed, true) != nil {
		return written
	}
	switch typed := typed.(type) {
	case *corev1.Secret:
		if typed.Data == nil {
			typed.Data = map[string][]byte{}
		}
		for key, text := range typed.StringData {
			typed.Data[key] = []byte(text)
		}
		typed.StringData = nil
	case *corev1.Service:
		for i, port := range typed.Spec.Ports {
			if port.TargetPort.String() == "0" {
				typed.Spec.Ports[i].TargetPort.IntVal = port.Port
			}
		}
	}
	text, err := json.Marshal(typed)
	if err != nil {
		return written
	}
	stored, err := value.Parse(string(text))
	if err != nil {
		return written
	}
	return stored
}
