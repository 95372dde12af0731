package certs

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	registrationclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/tools/cache"
	certutil "k8s.io/client-go/util/cert"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
)

const managedByLabel = "app.kubernetes.io/managed-by"

// followRegistered reports the distinct CA bundles of the webhooks that call this
// installation, once they are listed and after every change, until ctx ends.
func followRegistered(ctx context.Context, client registrationclient.AdmissionregistrationV1Interface, options Options, report func([]authorities)) error {
	ours := func(o *metav1.ListOptions) { o.LabelSelector = managedByLabel + "=sluice" }
	validating := cluster.NewInformer(client.ValidatingWebhookConfigurations(), &registrationv1.ValidatingWebhookConfiguration{}, ours)
	mutating := cluster.NewInformer(client.MutatingWebhookConfigurations(), &registrationv1.MutatingWebhookConfiguration{}, ours)
	changed := make(chan struct{}, 1)
	informers := []cache.SharedIndexInformer{validating, mutating}
	for _, informer := range informers {
		if _, err := informer.AddEventHandler(cluster.OnChange(func() { notify.Send(changed) })); err != nil {
			return err
		}
	}
	var group sync.WaitGroup
	defer group.Wait()
	for _, informer := range informers {
		group.Go(func() { informer.RunWithContext(ctx) })
	}
	if !cache.WaitForCacheSync(ctx.Done(), validating.HasSynced, mutating.HasSynced) {
		return nil
	}
	for ctx.Err() == nil {
		var clients []registrationv1.WebhookClientConfig
		for _, object := range validating.GetStore().List() {
			for _, webhook := range object.(*registrationv1.ValidatingWebhookConfiguration).Webhooks {
				clients = append(clients, webhook.ClientConfig)
			}
		}
		for _, object := range mutating.GetStore().List() {
			for _, webhook := range object.(*registrationv1.MutatingWebhookConfiguration).Webhooks {
				clients = append(clients, webhook.ClientConfig)
			}
		}
		report(options.bundlesOf(clients))
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
	return nil
}

// bundlesOf returns the distinct bundles of the clients that call this installation, in a stable order.
func (o *Options) bundlesOf(clients []registrationv1.WebhookClientConfig) []authorities {
	var encoded [][]byte
	for _, c := range clients {
		if c.Service != nil && o.WebhookURL == "" && c.Service.Namespace == o.Namespace && c.Service.Name == o.Service ||
			c.URL != nil && o.WebhookURL != "" && strings.HasPrefix(*c.URL, strings.TrimSuffix(o.WebhookURL, "/")+"/") {
			encoded = append(encoded, c.CABundle)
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
