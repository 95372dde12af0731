package podsecurity

import (
	"fmt"
	"iter"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/policy"
)

// finding is one field that fails a check.
type finding struct {
	// field is in a Pod's terms, with real indexes.
	field string
	// container is nil for the Pod's own fields.
	container *corev1.Container
	values    []string
	// problem follows the field in a message.
	problem string
	// secondary keeps the finding out of messages while its check has others.
	secondary bool
}

// search collects the findings of one failed check.
type search struct {
	*Pod
	run      policy.CheckPodFn
	findings []finding
}

// owner is what a field belongs to: the Pod's spec or metadata, or one of its
// containers.
type owner struct {
	path      string
	container *corev1.Container
}

var podLevel = owner{path: "spec"}

func (s *search) add(at owner, field, problem string, values ...string) {
	s.findings = append(s.findings, finding{field: at.path + "." + field, container: at.container, values: values, problem: problem})
}

const forbiddenValues = " is forbidden, forbidden values found: "

func (s *search) forbid(at owner, field, value string) {
	s.add(at, field, forbiddenValues+value, value)
}

func (s *search) forbidList(at owner, field string, values []string) {
	s.add(at, field, forbiddenValues+"["+strings.Join(values, " ")+"]", values...)
}

func (s *search) require(at owner, field string) { s.add(at, field, ": Required value") }

// allows runs the check on a Pod that sets just one field. That way the lists of
// allowed values, which change with the version, need not be repeated here.
func (s *search) allows(spec corev1.PodSpec) bool {
	return s.run(&metav1.ObjectMeta{}, &spec).Allowed
}

func (s *search) allowsContext(sc corev1.SecurityContext) bool {
	return s.allows(corev1.PodSpec{Containers: []corev1.Container{{SecurityContext: &sc}}})
}

// podContext is the Pod's security context, or an empty one.
func (p *Pod) podContext() *corev1.PodSecurityContext {
	if p.Spec.SecurityContext == nil {
		return &corev1.PodSecurityContext{}
	}
	return p.Spec.SecurityContext
}

// containers yields the init, regular and ephemeral containers, each with its
// security context or an empty one.
func (p *Pod) containers() iter.Seq2[owner, *corev1.SecurityContext] {
	return func(yield func(owner, *corev1.SecurityContext) bool) {
		more := true
		visit := func(list string, i int, c *corev1.Container) {
			sc := c.SecurityContext
			if sc == nil {
				sc = &corev1.SecurityContext{}
			}
			more = more && yield(owner{fmt.Sprintf("spec.%s[%d]", list, i), c}, sc)
		}
		for i := range p.Spec.InitContainers {
			visit("initContainers", i, &p.Spec.InitContainers[i])
		}
		for i := range p.Spec.Containers {
			visit("containers", i, &p.Spec.Containers[i])
		}
		for i := range p.Spec.EphemeralContainers {
			visit("ephemeralContainers", i, (*corev1.Container)(&p.Spec.EphemeralContainers[i].EphemeralContainerCommon))
		}
	}
}

// contexts yields the Pod's security context, reduced to the fields that
// containers also have, and then the security context of each container.
func (p *Pod) contexts() iter.Seq2[owner, *corev1.SecurityContext] {
	return func(yield func(owner, *corev1.SecurityContext) bool) {
		sc := p.podContext()
		if yield(podLevel, &corev1.SecurityContext{
			AppArmorProfile: sc.AppArmorProfile,
			RunAsNonRoot:    sc.RunAsNonRoot,
			RunAsUser:       sc.RunAsUser,
			SELinuxOptions:  sc.SELinuxOptions,
			SeccompProfile:  sc.SeccompProfile,
			WindowsOptions:  sc.WindowsOptions,
		}) {
			p.containers()(yield)
		}
	}
}
