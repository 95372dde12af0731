// Package records reads, writes and labels Sluice's own stored objects:
// UpdateRequests, Inventories, and the Secrets that they own.
package records

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// Client is bound to Sluice's namespace.
type Client struct {
	Requests    *gentype.ClientWithList[*sluicev1.UpdateRequest, *sluicev1.UpdateRequestList]
	Inventories *gentype.ClientWithList[*sluicev1.Inventory, *sluicev1.InventoryList]
	Secrets     corev1client.SecretInterface
	ConfigMaps  corev1client.ConfigMapInterface
}

// NewClient returns a client for the records in namespace.
func NewClient(config *rest.Config, namespace string) (*Client, error) {
	config = rest.CopyConfig(config)
	if config.QPS == 0 {
		// Admission waits for these calls, so client-go's default of 5 a second
		// would throttle the cluster's writes. The workers bound how many are in flight.
		config.QPS = -1
	}
	config.Wrap(cluster.LimitPages)
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making a client for Secrets: %w", err)
	}
	scheme := runtime.NewScheme()
	if err := sluicev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion = "/apis", &sluicev1.SchemeGroupVersion
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("making a client for %s: %w", sluicev1.GroupName, err)
	}
	parameters := runtime.NewParameterCodec(scheme)
	return &Client{
		Requests: gentype.NewClientWithList(sluicev1.UpdateRequestResource.Resource, client, parameters, namespace,
			zero[sluicev1.UpdateRequest], zero[sluicev1.UpdateRequestList]),
		Inventories: gentype.NewClientWithList(sluicev1.InventoryResource.Resource, client, parameters, namespace,
			zero[sluicev1.Inventory], zero[sluicev1.InventoryList]),
		Secrets:    core.Secrets(namespace),
		ConfigMaps: core.ConfigMaps(namespace),
	}, nil
}

func zero[T any]() *T { return new(T) }

// WatchUnfinished returns a controller that shows handler the UpdateRequests
// with work left. One that finishes is shown as deleted.
func (c *Client) WatchUnfinished(handler cache.ResourceEventHandler, transform cache.TransformFunc) cache.Controller {
	const unfinished = "!" + sluicev1.LabelFinishedAt
	_, controller := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cluster.ListWatch(c.Requests, func(options *metav1.ListOptions) { options.LabelSelector = unfinished }),
		ObjectType:    &sluicev1.UpdateRequest{},
		Handler:       handler,
		Transform:     transform,
	})
	return controller
}
