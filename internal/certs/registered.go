package certs

import (
	"bytes"
	"context"
	"slices"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	registrationclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/tools/cache"
	certutil "k8s.io/client-go/util/cert"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
)

// followRegistered reports the distinct CA bundles in the webhook configurations,
// once they are listed and after every change, until ctx ends.
func followRegistered(ctx context.Context, client registrationclient.AdmissionregistrationV1Interface, options Options, report func([]authorities)) error {
	// Each has its own watch, since Sluice's rights may be limited to these names.
	named := func(name string) func(*metav1.ListOptions) {
		return func(o *metav1.ListOptions) {
			o.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
		}
	}
	var informers []cache.SharedIndexInformer
	for _, name := range options.Validating {
		informers = append(informers, cluster.NewInformer(client.ValidatingWebhookConfigurations(), &registrationv1.ValidatingWebhookConfiguration{}, named(name)))
	}
	for _, name := range options.Mutating {
		informers = append(informers, cluster.NewInformer(client.MutatingWebhookConfigurations(), &registrationv1.MutatingWebhookConfiguration{}, named(name)))
	}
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
		report(bundlesIn(informers))
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
	return nil
}

// bundlesIn returns the distinct bundles, in a stable order.
func bundlesIn(informers []cache.SharedIndexInformer) []authorities {
	var encoded [][]byte
	for _, informer := range informers {
		for _, object := range informer.GetStore().List() {
			switch configuration := object.(type) {
			case *registrationv1.ValidatingWebhookConfiguration:
				for _, webhook := range configuration.Webhooks {
					encoded = append(encoded, webhook.ClientConfig.CABundle)
				}
			case *registrationv1.MutatingWebhookConfiguration:
				for _, webhook := range configuration.Webhooks {
					encoded = append(encoded, webhook.ClientConfig.CABundle)
				}
			}
		}
	}
	slices.SortFunc(encoded, bytes.Compare)
	var bundles []authorities
	for _, bundle := range slices.CompactFunc(encoded, bytes.Equal) {
		cas, _ := certutil.ParseCertsPEM(bundle) // an unreadable bundle trusts nothing
		bundles = append(bundles, cas)
	}
	return bundles
}
