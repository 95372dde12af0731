package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/cluster"
)

const (
	// WebhookSelector selects Kyverno's webhook configurations, and never Sluice's.
	WebhookSelector = "webhook.kyverno.io/managed-by=kyverno"
	// MutatingConfiguration holds the webhooks through which Kyverno patches requests.
	MutatingConfiguration = "kyverno-resource-mutating-webhook-cfg"

	validatingConfiguration = "kyverno-resource-validating-webhook-cfg"

	managedByLabel = "app.kubernetes.io/managed-by"
	partOfLabel    = "app.kubernetes.io/part-of"
)

// cleanupConfigurations belong to the cleanup controller, which leaves them behind when
// it stops. All others are the admission controller's.
var cleanupConfigurations = []string{"kyverno-cleanup-validating-webhook-cfg", "kyverno-ttl-validating-webhook-cfg"}

// Role is one of Kyverno's four controllers.
type Role string

// The roles. All but Admission are workers, and may be absent.
const (
	Admission  Role = "admission"
	Background Role = "background"
	Reports    Role = "reports"
	Cleanup    Role = "cleanup"
)

// Controller is one of Kyverno's Deployments.
type Controller struct {
	Role      Role   `json:"role"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Replicas is how many the Deployment asks for.
	Replicas int32 `json:"replicas"`
	// Deployment is nil in a Controller that was read from the State.
	Deployment *appsv1.Deployment `json:"-"`
}

// Installation is what a cluster has of Kyverno. CRDs do not count, since Sluice uses them too.
type Installation struct {
	// Controllers are in the order of their namespaces and names.
	Controllers []Controller
	// Validating and Mutating are the names of its webhook configurations.
	Validating, Mutating []string
	// URLs has an entry for each configuration that has webhooks. It is the first one's address, or "" for a Service.
	URLs map[string]string
}

// Find returns what the cluster has of Kyverno, which may be nothing.
func Find(ctx context.Context, client kubernetes.Interface) (*Installation, error) {
	found := &Installation{URLs: map[string]string{}}
	options := metav1.ListOptions{LabelSelector: partOfLabel, Limit: cluster.PageSize}
	for page, err := range cluster.Pages(ctx, client.AppsV1().Deployments("").List, options) {
		if err != nil {
			return nil, fmt.Errorf("look for Kyverno's Deployments: %w", err)
		}
		for _, deployment := range page.Items {
			if role, ok := roleOf(&deployment); ok {
				found.Controllers = append(found.Controllers, Controller{
					Role: role, Namespace: deployment.Namespace, Name: deployment.Name,
					Replicas: ptr.Deref(deployment.Spec.Replicas, 1), Deployment: &deployment,
				})
			}
		}
	}

	options = metav1.ListOptions{LabelSelector: WebhookSelector}
	validating, err := client.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("look for Kyverno's validating webhooks: %w", err)
	}
	for i := range validating.Items {
		configuration := &validating.Items[i]
		found.Validating = append(found.Validating, configuration.Name)
		if len(configuration.Webhooks) > 0 {
			found.URLs[configuration.Name] = ptr.Deref(configuration.Webhooks[0].ClientConfig.URL, "")
		}
	}
	mutating, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("look for Kyverno's mutating webhooks: %w", err)
	}
	for i := range mutating.Items {
		configuration := &mutating.Items[i]
		found.Mutating = append(found.Mutating, configuration.Name)
		if len(configuration.Webhooks) > 0 {
			found.URLs[configuration.Name] = ptr.Deref(configuration.Webhooks[0].ClientConfig.URL, "")
		}
	}
	return found, nil
}

// roleOf recognizes a Deployment of Kyverno's chart. A release may replace "kyverno"
// in the names, and then the image tells it from other projects' controllers.
func roleOf(deployment *appsv1.Deployment) (Role, bool) {
	hasKyvernoImage := slices.ContainsFunc(deployment.Spec.Template.Spec.Containers, func(c corev1.Container) bool {
		return strings.Contains(c.Image, "kyverno")
	})
	for _, role := range []Role{Admission, Background, Reports, Cleanup} {
		prefix, ok := strings.CutSuffix(deployment.Name, "-"+string(role)+"-controller")
		if ok && (strings.Contains(prefix, "kyverno") || hasKyvernoImage) {
			return role, true
		}
	}
	return "", false
}

// Exists reports whether there is any trace of Kyverno, running or not.
func (i *Installation) Exists() bool {
	return len(i.Controllers) > 0 || i.HasWebhooks()
}

// HasWebhooks reports whether any of Kyverno's webhook configurations is there.
func (i *Installation) HasWebhooks() bool {
	return len(i.Validating)+len(i.Mutating) > 0
}

// Running reports whether Kyverno has webhook configurations, or a controller that is not scaled to 0.
func (i *Installation) Running() bool {
	return i.HasWebhooks() || slices.ContainsFunc(i.Controllers, func(c Controller) bool { return c.Replicas > 0 })
}

// Judges reports whether the API server sends requests to an admission controller that is meant to run.
func (i *Installation) Judges() bool {
	admission := i.Only(Admission)
	registered := slices.Contains(admission.Validating, validatingConfiguration) || slices.Contains(admission.Mutating, MutatingConfiguration)
	return registered && (len(admission.Controllers) == 0 || slices.ContainsFunc(admission.Controllers, func(c Controller) bool { return c.Replicas > 0 }))
}

// InCharge reports whether Kyverno shows that it needs no help: it has webhooks for resources, an
// available admission controller behind them, and no background controller that is scaled to 0.
func (i *Installation) InCharge() bool {
	_, validates := i.URLs[validatingConfiguration]
	_, mutates := i.URLs[MutatingConfiguration]
	answers := slices.ContainsFunc(i.Controllers, func(c Controller) bool {
		return c.Role == Admission && c.Replicas > 0 && c.Deployment.Status.AvailableReplicas > 0
	})
	idle := slices.ContainsFunc(i.Controllers, func(c Controller) bool { return c.Role == Background && c.Replicas == 0 })
	return (validates || mutates) && answers && !idle
}

// Only returns the part of the installation that has a role.
func (i *Installation) Only(role Role) *Installation {
	ofOthers := func(name string) bool {
		if slices.Contains(cleanupConfigurations, name) {
			return role != Cleanup
		}
		return role != Admission
	}
	return &Installation{
		Controllers: slices.DeleteFunc(slices.Clone(i.Controllers), func(c Controller) bool { return c.Role != role }),
		Validating:  slices.DeleteFunc(slices.Clone(i.Validating), ofOthers),
		Mutating:    slices.DeleteFunc(slices.Clone(i.Mutating), ofOthers),
		URLs:        i.URLs,
	}
}

// DeleteWebhooks deletes the webhook configurations. It goes on after one that cannot be deleted.
func (i *Installation) DeleteWebhooks(ctx context.Context, client kubernetes.Interface) error {
	var failures []error
	remove := func(names []string, del func(context.Context, string, metav1.DeleteOptions) error) {
		for _, name := range names {
			if err := del(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
				failures = append(failures, fmt.Errorf("delete the webhook configuration %s: %w", name, err))
			}
		}
	}
	remove(i.Mutating, client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete)
	remove(i.Validating, client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete)
	return errors.Join(failures...)
}

// RunningPod returns the name of a Pod of the controller that is running, or "". The Deployment's
// status would not tell: it does not count Pods that are terminating.
func (c Controller) RunningPod(ctx context.Context, client kubernetes.Interface) (string, error) {
	options := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(c.Deployment.Spec.Selector)}
	pods, err := client.CoreV1().Pods(c.Namespace).List(ctx, options)
	if err != nil {
		return "", fmt.Errorf("list the Pods of %s/%s: %w", c.Namespace, c.Name, err)
	}
	for i := range pods.Items {
		if pods.Items[i].Status.Phase == corev1.PodRunning {
			return pods.Items[i].Name, nil
		}
	}
	return "", nil
}
