package check

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/cluster/handover"
)

// values are those of Sluice's chart that an installation of Kyverno decides.
type values struct {
	Config struct {
		ExceptionNamespace string   `json:"exceptionNamespace,omitempty"`
		HTTPAllowedHosts   []string `json:"httpAllowedHosts,omitempty"`
		ReportAPI          string   `json:"reportAPI,omitempty"`
	} `json:"config,omitzero"`
	RBAC struct {
		ExtraRules   []rbacv1.PolicyRule `json:"extraRules,omitempty"`
		CleanupRules []rbacv1.PolicyRule `json:"cleanupRules,omitempty"`
	} `json:"rbac,omitzero"`
	ExtraArgs         []string            `json:"extraArgs,omitempty"`
	ExtraEnv          []corev1.EnvVar     `json:"extraEnv,omitempty"`
	Replicas          int32               `json:"replicas,omitempty"`
	HostNetwork       bool                `json:"hostNetwork,omitempty"`
	NodeSelector      map[string]string   `json:"nodeSelector,omitempty"`
	Tolerations       []corev1.Toleration `json:"tolerations,omitempty"`
	PriorityClassName string              `json:"priorityClassName,omitempty"`
}

// defaultReplicas is the chart's. Fewer would stop writes whenever the one restarts.
const defaultReplicas = 2

// Values returns the Helm values that equal the installation, for the report on a cluster.
func (r *Report) Values() ([]byte, error) {
	var v values
	rest := Settings{Flags: slices.Clone(r.Settings.Flags)}
	v.Config.ExceptionNamespace, _ = rest.take("exception-namespace")
	v.Config.ReportAPI, _ = rest.take("report-api")
	hosts, _ := rest.take("http-allowed-hosts")
	v.Config.HTTPAllowedHosts = commaList(hosts)
	for _, flag := range rest.Flags {
		// The kubelet would expand $(NAME), and turns $$ back into $.
		v.ExtraArgs = append(v.ExtraArgs, strings.ReplaceAll(flag, "$", "$$"))
	}

	for _, right := range r.chartRights {
		switch {
		case right.Namespace != "": // The chart grants only cluster-wide.
		case right.Cleanup:
			v.RBAC.CleanupRules = append(v.RBAC.CleanupRules, right.Rule)
		default:
			v.RBAC.ExtraRules = append(v.RBAC.ExtraRules, right.Rule)
		}
	}

	pod := r.kyverno.pod(handover.Admission)
	v.HostNetwork, v.NodeSelector, v.Tolerations, v.PriorityClassName = pod.HostNetwork, pod.NodeSelector, pod.Tolerations, pod.PriorityClassName
	for _, variable := range container(pod).Env {
		if variable.ValueFrom == nil && strings.HasSuffix(strings.ToUpper(variable.Name), "_PROXY") {
			v.ExtraEnv = append(v.ExtraEnv, variable)
		}
	}
	if deployment := r.kyverno.deployments[handover.Admission]; deployment != nil && ptr.Deref(deployment.Spec.Replicas, 1) > defaultReplicas {
		v.Replicas = *deployment.Spec.Replicas
	}
	return yaml.Marshal(v)
}

// notePod names what Kyverno's Pod has that the values cannot carry over.
func (s *Settings) notePod(pod *corev1.PodSpec) {
	if pod.HostNetwork {
		s.note("hostNetwork", "on a node that also runs Kyverno, Sluice needs other containerPorts than 9443 and 8000")
	}
	if slices.ContainsFunc(container(pod).VolumeMounts, func(m corev1.VolumeMount) bool { return strings.HasPrefix(m.MountPath, "/etc/ssl/") }) {
		s.note("caCertificates", "Kyverno trusts CAs of your own; give them to Sluice in the chart value caCertificates")
	}
}
