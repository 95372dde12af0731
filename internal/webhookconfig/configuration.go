package webhookconfig

import (
	"context"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	registrationclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
)

// The names of the configurations.
const (
	ResourceValidating = "sluice-resource-validating"
	ResourceMutating   = "sluice-resource-mutating"
	PolicyValidating   = "sluice-policy-validating"
)

// configuration is a webhook configuration of either kind.
type configuration interface {
	name() string
	// informer watches it alone.
	informer() cache.SharedIndexInformer
	// sync reads it live, and writes it unless it already holds what plan makes
	// of its webhooks. It reports whether it wrote.
	sync(ctx context.Context, plan func(stored []webhook) []webhook) (bool, error)
}

type object interface {
	metav1.Object
	runtime.Object
}

type objectClient[T object, List runtime.Object] interface {
	cluster.Source[List]
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

type typedConfiguration[T object, List runtime.Object] struct {
	client objectClient[T, List]
	// blank has only its name.
	blank       T
	webhooks    func(T) []webhook
	setWebhooks func(T, []webhook)
}

func newValidating(client registrationclient.AdmissionregistrationV1Interface, name string) configuration {
	type kind = registrationv1.ValidatingWebhookConfiguration
	return typedConfiguration[*kind, *registrationv1.ValidatingWebhookConfigurationList]{
		client: client.ValidatingWebhookConfigurations(),
		blank:  &kind{ObjectMeta: metav1.ObjectMeta{Name: name}},
		webhooks: func(c *kind) (webhooks []webhook) {
			for _, w := range c.Webhooks {
				// Planning reads no more of a stored webhook than this.
				webhooks = append(webhooks, webhook{Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules})
			}
			return webhooks
		},
		setWebhooks: func(c *kind, webhooks []webhook) {
			c.Webhooks = nil
			for _, w := range webhooks {
				c.Webhooks = append(c.Webhooks, asValidating(w))
			}
		},
	}
}

func newMutating(client registrationclient.AdmissionregistrationV1Interface, name string) configuration {
	type kind = registrationv1.MutatingWebhookConfiguration
	return typedConfiguration[*kind, *registrationv1.MutatingWebhookConfigurationList]{
		client:      client.MutatingWebhookConfigurations(),
		blank:       &kind{ObjectMeta: metav1.ObjectMeta{Name: name}},
		webhooks:    func(c *kind) []webhook { return c.Webhooks },
		setWebhooks: func(c *kind, webhooks []webhook) { c.Webhooks = webhooks },
	}
}

func asValidating(w webhook) registrationv1.ValidatingWebhook {
	return registrationv1.ValidatingWebhook{
		Name:                    w.Name,
		ClientConfig:            w.ClientConfig,
		Rules:                   w.Rules,
		FailurePolicy:           w.FailurePolicy,
		MatchPolicy:             w.MatchPolicy,
		NamespaceSelector:       w.NamespaceSelector,
		ObjectSelector:          w.ObjectSelector,
		SideEffects:             w.SideEffects,
		TimeoutSeconds:          w.TimeoutSeconds,
		AdmissionReviewVersions: w.AdmissionReviewVersions,
		MatchConditions:         w.MatchConditions,
	}
}

func (c typedConfiguration[T, List]) name() string { return c.blank.GetName() }

func (c typedConfiguration[T, List]) informer() cache.SharedIndexInformer {
	return cluster.NewInformer[List](c.client, c.blank, func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, c.name()).String()
	})
}

func (c typedConfiguration[T, List]) sync(ctx context.Context, plan func(stored []webhook) []webhook) (bool, error) {
	stored, err := c.client.Get(ctx, c.name(), metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		stored = c.blank
	} else if err != nil {
		return false, err
	}
	wanted := stored.DeepCopyObject().(T)
	c.setWebhooks(wanted, plan(c.webhooks(stored)))
	wanted.SetLabels(labels.Merge(wanted.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "sluice"}))
	// Without this AKS edits the selectors, and each side undoes the other for ever.
	wanted.SetAnnotations(labels.Merge(wanted.GetAnnotations(), labels.Set{"admissions.enforcer/disabled": "true"}))
	switch {
	case missing:
		_, err = c.client.Create(ctx, wanted, metav1.CreateOptions{})
	case equality.Semantic.DeepEqual(stored, wanted):
		return false, nil
	default:
		_, err = c.client.Update(ctx, wanted, metav1.UpdateOptions{})
	}
	return err == nil, err
}
