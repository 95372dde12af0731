package podsecurity

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/policy"
	"k8s.io/utils/ptr"
)

// fieldLevel says whether a control's fields are on the Pod, on its containers or
// on both.
type fieldLevel uint8

const (
	podAndContainers fieldLevel = iota
	podOnly
	containersOnly
)

// control describes a check for exclusions: the name that they give it, where its
// fields are, and how to find the fields that fail it.
type control struct {
	name  string
	level fieldLevel
	find  func(*search)
}

// controls maps the library's checks to their controls. A check that is not listed
// cannot be excluded.
var controls = map[policy.CheckID]control{
	"allowPrivilegeEscalation":  {"Privilege Escalation", containersOnly, privilegeEscalation},
	"appArmorProfile":           {"AppArmor", podAndContainers, appArmor},
	"capabilities_baseline":     {"Capabilities", containersOnly, baselineCapabilities},
	"capabilities_restricted":   {"Capabilities", containersOnly, restrictedCapabilities},
	"hostNamespaces":            {"Host Namespaces", podOnly, hostNamespaces},
	"hostPathVolumes":           {"HostPath Volumes", podOnly, hostPathVolumes},
	"hostPorts":                 {"Host Ports", containersOnly, hostPorts},
	"privileged":                {"Privileged Containers", containersOnly, privileged},
	"procMount":                 {"/proc Mount Type", containersOnly, procMount},
	"restrictedVolumes":         {"Volume Types", podOnly, volumeTypes},
	"runAsNonRoot":              {"Running as Non-root", podAndContainers, runAsNonRoot},
	"runAsUser":                 {"Running as Non-root user", podAndContainers, runAsUser},
	"seLinuxOptions":            {"SELinux", podAndContainers, seLinux},
	"seccompProfile_baseline":   {"Seccomp", podAndContainers, baselineSeccomp},
	"seccompProfile_restricted": {"Seccomp", podAndContainers, restrictedSeccomp},
	"sysctls":                   {"Sysctls", podOnly, sysctls},
	"windowsHostProcess":        {"HostProcess", podAndContainers, hostProcess},
}

func privilegeEscalation(s *search) {
	const field = "securityContext.allowPrivilegeEscalation"
	for at, sc := range s.containers() {
		switch {
		case at.container.SecurityContext == nil:
			s.require(at, field)
		case sc.AllowPrivilegeEscalation == nil:
			s.forbid(at, field, "nil")
		case *sc.AllowPrivilegeEscalation:
			s.forbid(at, field, "true")
		}
	}
}

func appArmor(s *search) {
	for at, sc := range s.contexts() {
		if !s.allowsContext(corev1.SecurityContext{AppArmorProfile: sc.AppArmorProfile}) {
			s.forbid(at, "securityContext.appArmorProfile.type", string(sc.AppArmorProfile.Type))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Metadata.Annotations)) {
		profile := s.Metadata.Annotations[key]
		if !s.run(&metav1.ObjectMeta{Annotations: map[string]string{key: profile}}, &corev1.PodSpec{}).Allowed {
			s.forbid(owner{path: "metadata"}, "annotations["+key+"]", profile)
		}
	}
}

func baselineCapabilities(s *search) {
	for at, sc := range s.containers() {
		addedCapabilities(s, at, sc)
	}
}

func restrictedCapabilities(s *search) {
	const field = "securityContext.capabilities.drop"
	for at, sc := range s.containers() {
		var dropped []string
		for _, name := range ptr.Deref(sc.Capabilities, corev1.Capabilities{}).Drop {
			dropped = append(dropped, string(name))
		}
		if len(dropped) == 0 {
			s.require(at, field)
		} else if !slices.Contains(dropped, "ALL") {
			slices.Sort(dropped)
			s.forbidList(at, field, dropped)
		}
		addedCapabilities(s, at, sc)
	}
}

func addedCapabilities(s *search, at owner, sc *corev1.SecurityContext) {
	var offending []string
	for _, name := range ptr.Deref(sc.Capabilities, corev1.Capabilities{}).Add {
		alone := corev1.Capabilities{Add: []corev1.Capability{name}, Drop: []corev1.Capability{"ALL"}}
		if !s.allowsContext(corev1.SecurityContext{Capabilities: &alone}) {
			offending = append(offending, string(name))
		}
	}
	if len(offending) > 0 {
		slices.Sort(offending)
		s.forbidList(at, "securityContext.capabilities.add", slices.Compact(offending))
	}
}

func hostNamespaces(s *search) {
	if s.Spec.HostNetwork {
		s.forbid(podLevel, "hostNetwork", "true")
	}
	if s.Spec.HostPID {
		s.forbid(podLevel, "hostPID", "true")
	}
	if s.Spec.HostIPC {
		s.forbid(podLevel, "hostIPC", "true")
	}
}

func hostPathVolumes(s *search) {
	for i := range s.Spec.Volumes {
		if source := s.Spec.Volumes[i].HostPath; source != nil {
			s.forbid(podLevel, fmt.Sprintf("volumes[%d].hostPath", i), source.Path)
		}
	}
}

func hostPorts(s *search) {
	for at := range s.containers() {
		for i, port := range at.container.Ports {
			if port.HostPort != 0 {
				s.forbid(at, fmt.Sprintf("ports[%d].hostPort", i), strconv.Itoa(int(port.HostPort)))
			}
		}
	}
}

func privileged(s *search) {
	for at, sc := range s.containers() {
		if ptr.Deref(sc.Privileged, false) {
			s.forbid(at, "securityContext.privileged", "true")
		}
	}
}

func procMount(s *search) {
	for at, sc := range s.containers() {
		if mount := ptr.Deref(sc.ProcMount, corev1.DefaultProcMount); mount != corev1.DefaultProcMount {
			s.forbid(at, "securityContext.procMount", string(mount))
		}
	}
}

func volumeTypes(s *search) {
	for i, volume := range s.volumes {
		if s.allows(corev1.PodSpec{Volumes: s.Spec.Volumes[i : i+1]}) {
			continue
		}
		source := "unknown"
		for _, m := range volume.Members() {
			if m.Key != "name" && !m.Value.IsNull() {
				source = m.Key
			}
		}
		s.add(podLevel, fmt.Sprintf("volumes[%d].%s", i, source), ": Forbidden")
	}
}

func mayRunAsRoot(sc *corev1.PodSecurityContext) bool { return !ptr.Deref(sc.RunAsNonRoot, false) }

func runAsNonRoot(s *search) {
	const field = "securityContext.runAsNonRoot"
	for at, sc := range s.contexts() {
		switch {
		case !ptr.Deref(sc.RunAsNonRoot, true):
			s.forbid(at, field, "false")
		case sc.RunAsNonRoot == nil && at != podLevel && mayRunAsRoot(s.podContext()):
			s.require(at, field)
		}
	}
}

func runAsUser(s *search) {
	for at, sc := range s.contexts() {
		if sc.RunAsUser != nil && *sc.RunAsUser == 0 {
			s.forbid(at, "securityContext.runAsUser", "0")
		}
	}
}

func seLinux(s *search) {
	const field = "securityContext.seLinuxOptions."
	for at, sc := range s.contexts() {
		options := ptr.Deref(sc.SELinuxOptions, corev1.SELinuxOptions{})
		if !s.allowsContext(corev1.SecurityContext{SELinuxOptions: &corev1.SELinuxOptions{Type: options.Type}}) {
			s.forbid(at, field+"type", options.Type)
		}
		if options.User != "" {
			s.forbid(at, field+"user", options.User)
		}
		if options.Role != "" {
			s.forbid(at, field+"role", options.Role)
		}
	}
}

const seccompField = "securityContext.seccompProfile.type"

func baselineSeccomp(s *search) {
	for at, sc := range s.contexts() {
		if sc.SeccompProfile != nil && !s.allowsContext(corev1.SecurityContext{SeccompProfile: sc.SeccompProfile}) {
			s.forbid(at, seccompField, string(sc.SeccompProfile.Type))
		}
	}
}

func restrictedSeccomp(s *search) {
	baselineSeccomp(s)
	if s.podContext().SeccompProfile != nil {
		return
	}
	for at, sc := range s.containers() {
		if sc.SeccompProfile == nil {
			s.require(at, seccompField)
			// Kubernetes reports a missing profile only if no profile is forbidden.
			// It is recorded here either way, or excluding the forbidden profile
			// would also let the missing one through.
			s.findings[len(s.findings)-1].secondary = true
		}
	}
}

func sysctls(s *search) {
	all := s.podContext().Sysctls
	for i, sysctl := range all {
		if !s.allows(corev1.PodSpec{SecurityContext: &corev1.PodSecurityContext{Sysctls: all[i : i+1]}}) {
			s.forbid(podLevel, fmt.Sprintf("securityContext.sysctls[%d].name", i), sysctl.Name)
		}
	}
}

func hostProcess(s *search) {
	for at, sc := range s.contexts() {
		if sc.WindowsOptions != nil && ptr.Deref(sc.WindowsOptions.HostProcess, false) {
			s.forbid(at, "securityContext.windowsOptions.hostProcess", "true")
		}
	}
}
