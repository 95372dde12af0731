// Package registered reads an installation's stored webhook configurations.
// They tell every replica how the API server will call it.
package registered

import (
	"context"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	registrationclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
)

// Configuration is a webhook configuration of either kind. It is read-only.
type Configuration struct {
	Annotations map[string]string
	// Clients holds the client configuration of each webhook.
	Clients []registrationv1.WebhookClientConfig
}

// Source names the configurations. Each is read by itself, since Sluice's rights
// may be limited to these names.
type Source struct {
	Client               registrationclient.AdmissionregistrationV1Interface
	Validating, Mutating []string
}

// Read returns the configurations that exist, live.
func (s Source) Read(ctx context.Context) ([]Configuration, error) {
	var configurations []Configuration
	add := func(object any, err error) error {
		if err == nil {
			configurations = append(configurations, configurationOf(object))
		} else if !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	}
	for _, name := range s.Validating {
		if err := add(s.Client.ValidatingWebhookConfigurations().Get(ctx, name, metav1.GetOptions{})); err != nil {
			return nil, err
		}
	}
	for _, name := range s.Mutating {
		if err := add(s.Client.MutatingWebhookConfigurations().Get(ctx, name, metav1.GetOptions{})); err != nil {
			return nil, err
		}
	}
	return configurations, nil
}

// Follow reports the configurations that exist, once they are listed and after
// every change, until ctx ends.
func (s Source) Follow(ctx context.Context, report func([]Configuration)) error {
	informers := s.informers()
	changed := make(chan struct{}, 1)
	var synced []cache.InformerSynced
	for _, informer := range informers {
		if _, err := informer.AddEventHandler(cluster.OnChange(func() { notify.Send(changed) })); err != nil {
			return err
		}
		synced = append(synced, informer.HasSynced)
	}
	var group sync.WaitGroup
	defer group.Wait()
	for _, informer := range informers {
		group.Go(func() { informer.RunWithContext(ctx) })
	}
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		return nil
	}
	for ctx.Err() == nil {
		var configurations []Configuration
		for _, informer := range informers {
			for _, object := range informer.GetStore().List() {
				configurations = append(configurations, configurationOf(object))
			}
		}
		report(configurations)
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
	return nil
}

func (s Source) informers() []cache.SharedIndexInformer {
	named := func(name string) func(*metav1.ListOptions) {
		return func(o *metav1.ListOptions) {
			o.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
		}
	}
	var informers []cache.SharedIndexInformer
	for _, name := range s.Validating {
		informers = append(informers, cluster.NewInformer(s.Client.ValidatingWebhookConfigurations(), &registrationv1.ValidatingWebhookConfiguration{}, named(name)))
	}
	for _, name := range s.Mutating {
		informers = append(informers, cluster.NewInformer(s.Client.MutatingWebhookConfigurations(), &registrationv1.MutatingWebhookConfiguration{}, named(name)))
	}
	return informers
}

func configurationOf(object any) Configuration {
	var c Configuration
	switch stored := object.(type) {
	case *registrationv1.ValidatingWebhookConfiguration:
		c.Annotations = stored.Annotations
		for _, webhook := range stored.Webhooks {
			c.Clients = append(c.Clients, webhook.ClientConfig)
		}
	case *registrationv1.MutatingWebhookConfiguration:
		c.Annotations = stored.Annotations
		for _, webhook := range stored.Webhooks {
			c.Clients = append(c.Clients, webhook.ClientConfig)
		}
	}
	return c
}
