package check

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/cluster/handover"
)

const (
	releaseAnnotation = "meta.helm.sh/release-name"
	chartLabel        = "helm.sh/chart"
)

// release is an installation of Kyverno. Without Deployments, it has the chart's default names.
type release struct {
	namespace   string
	deployments map[handover.Role]*appsv1.Deployment
}

func releaseOf(found *handover.Installation, namespace string) *release {
	r := &release{namespace: cmp.Or(namespace, "kyverno"), deployments: map[handover.Role]*appsv1.Deployment{}}
	for _, controller := range found.Controllers {
		r.namespace, r.deployments[controller.Role] = controller.Namespace, controller.Deployment
	}
	return r
}

// pod returns the Pod template of a controller, which is empty if there is no such controller.
func (r *release) pod(controller handover.Role) *corev1.PodSpec {
	if deployment := r.deployments[controller]; deployment != nil {
		return &deployment.Spec.Template.Spec
	}
	return &corev1.PodSpec{}
}

// container returns the container that runs Kyverno or Sluice, among any that a user has added.
func container(pod *corev1.PodSpec) corev1.Container {
	for _, c := range pod.Containers {
		if c.Name == "kyverno" || c.Name == "controller" || c.Name == "webhook" {
			return c
		}
	}
	if len(pod.Containers) == 0 {
		return corev1.Container{}
	}
	return pod.Containers[0]
}

func (r *release) account(controller handover.Role) types.NamespacedName {
	name := cmp.Or(r.pod(controller).ServiceAccountName, "kyverno-"+string(controller)+"-controller")
	return types.NamespacedName{Namespace: r.namespace, Name: name}
}

func (r *release) configMap() types.NamespacedName {
	name := "kyverno"
	for _, variable := range container(r.pod(handover.Admission)).Env {
		if variable.Name == "INIT_CONFIG" {
			name = cmp.Or(variable.Value, name)
		}
	}
	return types.NamespacedName{Namespace: r.namespace, Name: name}
}

// chartRole matches the names of the chart's roles and bindings, for a Kyverno that Helm did not install.
var chartRole = regexp.MustCompile(`^[^:]*kyverno[^:]*:((admission|background|reports|cleanup)-controller(:core|:additional|:view)?|rbac:.+)$`)

// owns reports whether an object goes when Kyverno is removed. The labels that select a role
// for aggregation do not tell, since users put them on their own roles.
func (r *release) owns(object *metav1.ObjectMeta) bool {
	for _, deployment := range r.deployments {
		if name := deployment.Annotations[releaseAnnotation]; name != "" {
			return object.Annotations[releaseAnnotation] == name
		}
		if chart := deployment.Labels[chartLabel]; chart != "" && object.Labels[chartLabel] == chart {
			return true
		}
	}
	return chartRole.MatchString(object.Name)
}

// isAdded reports whether somebody has added to the chart's rights to give a controller a grant.
//
// The names of roles do not tell, since values can change them, and can put rules in any role. The
// chart's own roles are those that let a controller use Kyverno's kinds. Even in those, the chart
// lets the background controller write only Events and the kinds that Sluice may write by default.
func (r *release) isAdded(controller handover.Role, granted grant) bool {
	if isMachinery(granted.group) {
		return false
	}
	writes := slices.Contains([]string{"create", "update", "patch", "delete"}, granted.verb) &&
		granted.resource != "events" && !strings.HasSuffix(granted.resource, "reviews")
	forKyverno := slices.ContainsFunc(granted.role.Rules, func(rule rbacv1.PolicyRule) bool {
		return slices.ContainsFunc(rule.APIGroups, func(group string) bool { return strings.HasSuffix(group, "kyverno.io") })
	})
	return !r.owns(&granted.role.ObjectMeta) || !forKyverno || controller == handover.Background && writes
}

// flags are a program's arguments. Each name has its values in their order.
type flags map[string][]string

// parseFlags reads the forms --name=value, --name value and --name, with one dash or two.
func parseFlags(c corev1.Container) flags {
	parsed := flags{}
	args := slices.Concat(c.Command, c.Args)
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !hasValue {
			value = "true"
			if i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
				value = args[i+1]
			}
		}
		parsed[name] = append(parsed[name], value)
	}
	return parsed
}

// get returns the value that counts, which is the last.
func (f flags) get(name string) string {
	if values := f[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (f flags) isTrue(name string) bool {
	value, _ := strconv.ParseBool(f.get(name))
	return value
}

// flags returns those of all controllers. Where they differ, the admission controller's count.
func (r *release) flags() flags {
	all := flags{}
	for _, controller := range []handover.Role{handover.Cleanup, handover.Background, handover.Reports, handover.Admission} {
		maps.Copy(all, parseFlags(container(r.pod(controller))))
	}
	return all
}
