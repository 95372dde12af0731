package webhookconfig

import (
	"context"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	registrationclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
)

// The names of the configurations.
const (
	ResourceValidating = "sluice-resource-validating"
	PolicyValidating   = "sluice-policy-validating"
	// ResourceMutating sorts right after Kyverno's. The API server calls mutating
	// webhooks in the order of these names, and policies rely on running after
	// Istio's injector and before Linkerd's and Vault's.
	ResourceMutating = "kyverno-resource-mutating-webhook-cfg-sluice"
	// prefixedMutating is the name that is used instead under another prefix, and by older releases.
	prefixedMutating = "sluice-resource-mutating"
)

// BreakGlass is the annotation that, with any value, keeps a configuration empty.
// It is on the configuration itself, so that one write can set it and remove the
// webhooks, and no leader can come between the two.
const BreakGlass = "sluice.dev/break-glass"

// configuration is a webhook configuration of either kind.
type configuration interface {
	name() string
	// informer returns an informer that watches only this configuration.
	informer() cache.SharedIndexInformer
	// sync reads the configuration from the API server, and passes its webhooks to
	// plan. It writes the result, unless that is stored already.
	sync(ctx context.Context, shared sharedFields, plan func(stored []webhook) []webhook) (syncResult, error)
	// dryRun asks whether the cluster would accept what sync would write.
	dryRun(ctx context.Context, shared sharedFields, plan func(stored []webhook) []webhook) error
}

// syncResult is what a sync found and did. It is valid even if the sync failed.
type syncResult struct {
	// read is false if nothing is known of the stored configuration.
	read, wrote bool
	// suspended says that the configuration has the BreakGlass annotation.
	suspended bool
	// hasWebhooks says that it held any when it was read.
	hasWebhooks bool
	// revision is zero if it does not exist.
	revision revision
	// replaced is the revision that it had before, if it was written.
	replaced revision
}

// revision changes whenever the webhooks of a configuration do.
type revision struct {
	uid        types.UID
	generation int64
}

func revisionOf(o metav1.Object) revision { return revision{o.GetUID(), o.GetGeneration()} }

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

func (c typedConfiguration[T, List]) sync(ctx context.Context, shared sharedFields, plan func(stored []webhook) []webhook) (syncResult, error) {
	return c.write(ctx, shared, plan, nil)
}

func (c typedConfiguration[T, List]) dryRun(ctx context.Context, shared sharedFields, plan func(stored []webhook) []webhook) error {
	_, err := c.write(ctx, shared, plan, []string{metav1.DryRunAll})
	return err
}

func (c typedConfiguration[T, List]) write(ctx context.Context, shared sharedFields, plan func(stored []webhook) []webhook, dryRun []string) (syncResult, error) {
	stored, err := c.client.Get(ctx, c.name(), metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		stored = c.blank
	} else if err != nil {
		return syncResult{}, err
	}
	found := syncResult{read: true, hasWebhooks: len(c.webhooks(stored)) > 0, revision: revisionOf(stored)}
	wanted := stored.DeepCopyObject().(T)
	var webhooks []webhook
	_, found.suspended = stored.GetAnnotations()[BreakGlass]
	if !found.suspended {
		webhooks = plan(c.webhooks(stored))
	}
	shared.addSecret(wanted, c.webhooks(stored), webhooks)
	c.setWebhooks(wanted, webhooks)
	shared.owner.setOwner(wanted)
	shared.metadata.set(wanted)
	switch {
	case missing && shared.owner.missing != nil:
		err = shared.owner.missing
	case missing:
		stored, err = c.client.Create(ctx, wanted, metav1.CreateOptions{DryRun: dryRun})
	case dryRun == nil && equality.Semantic.DeepEqual(stored, wanted):
		return found, nil
	default:
		stored, err = c.client.Update(ctx, wanted, metav1.UpdateOptions{DryRun: dryRun})
	}
	if err == nil {
		found.replaced = found.revision
		found.revision = revisionOf(stored)
		found.wrote = true
	}
	return found, err
}
