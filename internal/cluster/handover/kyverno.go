package handover

import (
	"context"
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

	managedByLabel = "app.kubernetes.io/managed-by"
	partOfLabel    = "app.kubernetes.io/part-of"
)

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
}

// Find returns what the cluster has of Kyverno, which may be nothing.
func Find(ctx context.Context, client kubernetes.Interface) (*Installation, error) {
	found := &Installation{}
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
		found.Validating = append(found.Validating, validating.Items[i].Name)
	}
	mutating, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("look for Kyverno's mutating webhooks: %w", err)
	}
	for i := range mutating.Items {
		found.Mutating = append(found.Mutating, mutating.Items[i].Name)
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

// KyvernoMutates reports whether the API server is now told to send requests to Kyverno for patching.
func KyvernoMutates(ctx context.Context, client kubernetes.Interface) (bool, error) {
	configuration, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, MutatingConfiguration, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("read the webhook configuration %s: %w", MutatingConfiguration, err)
	}
	return len(configuration.Webhooks) > 0, nil
}
