// Package cluster is the connection to the API server: its clients, what it
// serves, and the few objects that are worth caching.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/pkg/engine"
)

const (
	// The API server's Priority and Fairness does the limiting. These only stop
	// a runaway loop.
	defaultQPS   = 1000
	defaultBurst = 2000

	defaultDiscoveryInterval = time.Minute

	// defaultMaxListObjects is ten objects in each of ten thousand namespaces.
	defaultMaxListObjects = 100_000
)

// Options configure a Client. A zero field takes its default.
type Options struct {
	QPS               float32
	Burst             int
	DiscoveryInterval time.Duration
	MaxListObjects    int
	Calls             CallOptions
}

// AddFlags declares the options as flags, with their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.Float32Var(&o.QPS, "client-qps", defaultQPS, "Sustained requests per second to the API server, for each client.")
	flags.IntVar(&o.Burst, "client-burst", defaultBurst, "Number of requests to the API server that may exceed --client-qps in a burst.")
	flags.DurationVar(&o.DiscoveryInterval, "discovery-interval", defaultDiscoveryInterval, "Maximum time between reads of the kinds that the cluster serves. A change of CRDs or APIServices is seen at once.")
	flags.IntVar(&o.MaxListObjects, "max-list-objects", defaultMaxListObjects, "Maximum number of objects in one list that a rule reads, such as its targets, sources or params, or the result of resource.List.")
	o.Calls.addFlags(flags)
}

// Client reads a cluster for policies, and holds the clients for everything
// else. It works without Run, and then reads namespaces and bindings live.
type Client struct {
	*discoverer

	typed      kubernetes.Interface
	dynamic    dynamic.Interface
	metadata   metadata.Interface
	streams    rest.Interface
	namespaces cache.SharedIndexInformer
	bindings   *bindings
	caller     *caller
	schemas    *schemas
	globals    Globals
	maxListed  int
}

var _ engine.Cluster = (*Client)(nil)

// New returns a client. It makes no request.
func New(config *rest.Config, options Options) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = cmp.Or(options.QPS, defaultQPS)
	config.Burst = cmp.Or(options.Burst, defaultBurst)
	config.Wrap(LimitPages)
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("configure the API client: %w", err)
	}
	c := &Client{discoverer: newDiscoverer(fetchFrom(config, httpClient), cmp.Or(options.DiscoveryInterval, defaultDiscoveryInterval))}
	c.maxListed = cmp.Or(options.MaxListObjects, defaultMaxListObjects)
	if err := c.connect(config, httpClient); err != nil {
		return nil, fmt.Errorf("configure the API client: %w", err)
	}
	lookupClient, err := newLookupClient(config)
	if err != nil {
		return nil, err
	}
	if c.streams, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), lookupClient); err != nil {
		return nil, fmt.Errorf("configure the API client: %w", err)
	}
	if c.caller, err = newCaller(config, lookupClient, options.Calls); err != nil {
		return nil, err
	}
	c.schemas = &schemas{server: c.caller.server, api: c.caller.api, interval: c.interval}
	c.namespaces = NewInformer(c.typed.CoreV1().Namespaces(), &corev1.Namespace{}, nil)
	c.bindings = newBindings(c.typed.RbacV1())
	return c, nil
}

func (c *Client) connect(config *rest.Config, httpClient *http.Client) (err error) {
	if c.typed, err = kubernetes.NewForConfigAndClient(config, httpClient); err != nil {
		return err
	}
	if c.dynamic, err = newDynamicClient(config, httpClient); err != nil {
		return err
	}
	c.metadata, err = metadata.NewForConfigAndClient(config, httpClient)
	return err
}

// Run keeps the caches current until ctx ends.
func (c *Client) Run(ctx context.Context) error {
	var group sync.WaitGroup
	// An APIService changes when its API becomes available, or ceases to be.
	for _, resource := range []schema.GroupVersionResource{Definitions, apiServices} {
		informer := c.NameInformer(resource, func() { c.invalidate(); c.schemas.invalidate() })
		group.Go(func() { informer.RunWithContext(ctx) })
	}
	group.Go(func() { c.namespaces.RunWithContext(ctx) })
	group.Go(func() { c.bindings.run(ctx) })
	c.follow(ctx)
	group.Wait()
	return nil
}

// NameInformer returns an informer that calls changed whenever an object of a resource
// changes, and keeps only the objects' names.
func (c *Client) NameInformer(resource schema.GroupVersionResource, changed func()) cache.SharedIndexInformer {
	informer := NewTransformingInformer(ListWatch(c.metadata.Resource(resource), nil), &metav1.PartialObjectMetadata{}, nameOnly)
	_, _ = informer.AddEventHandler(OnChange(changed)) // fails only once stopped
	return informer
}

// nameOnly drops all metadata that is not needed to notice a change, since
// annotations can hold a whole CRD.
func nameOnly(object any) (any, error) {
	if m, ok := object.(*metav1.PartialObjectMetadata); ok {
		m.ObjectMeta = metav1.ObjectMeta{Name: m.Name, ResourceVersion: m.ResourceVersion}
	}
	return object, nil
}

// Typed returns the client for built-in kinds.
func (c *Client) Typed() kubernetes.Interface { return c.typed }

// Dynamic returns the client for any kind.
func (c *Client) Dynamic() dynamic.Interface { return c.dynamic }

// Metadata returns the client for the metadata of any kind.
func (c *Client) Metadata() metadata.Interface { return c.metadata }

// Get reads an object, or its subresource, live.
func (c *Client) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	resource, err := c.resourceOfObject(ctx, ref)
	if err != nil {
		return nil, err
	}
	var subresources []string
	if ref.Subresource != "" {
		subresources = []string{ref.Subresource}
	}
	return c.objects(resource, ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{}, subresources...)
}

// resourceOfObject resolves the kind of one object.
func (c *Client) resourceOfObject(ctx context.Context, ref engine.Ref) (engine.APIResource, error) {
	resource, err := c.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	// The API server would answer 404, which says that the object is gone.
	if err == nil && resource.Namespaced && ref.Namespace == "" {
		return resource, fmt.Errorf("%s needs a namespace", ref)
	}
	return resource, err
}

// List reads the objects of ref's kind in ref's namespace, or in all, live.
// A nil selector selects everything.
func (c *Client) List(ctx context.Context, ref engine.Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	resource, err := c.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	if err != nil {
		return nil, err
	}
	options, selects := listOptions(selector)
	if !selects {
		return nil, nil
	}
	var items []unstructured.Unstructured
	for page, err := range Pages(ctx, c.objects(resource, ref.Namespace).List, options) {
		if err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		if err := c.checkLength(resource, len(items)); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// listOptions returns the options of a rule's list, or false if the selector selects nothing.
func listOptions(selector labels.Selector) (metav1.ListOptions, bool) {
	if selector == nil {
		return metav1.ListOptions{Limit: LargePageSize}, true
	}
	// A selector that selects nothing prints as "", which would select everything.
	_, selects := selector.Requirements()
	return metav1.ListOptions{Limit: LargePageSize, LabelSelector: selector.String()}, selects
}

// checkLength refuses a list of too many objects.
func (c *Client) checkLength(resource engine.APIResource, objects int) error {
	if objects > c.maxListed {
		return fmt.Errorf("%w: the list of %s is longer than --max-list-objects (%d)", engine.ErrRefused, resource.Resource.Resource, c.maxListed)
	}
	return nil
}

func (c *Client) objects(resource engine.APIResource, namespace string) dynamic.ResourceInterface {
	if !resource.Namespaced {
		namespace = ""
	}
	return c.dynamic.Resource(resource.Resource).Namespace(namespace)
}

// HasNamespace reports whether the cache holds a namespace. It makes no request.
func (c *Client) HasNamespace(name string) bool {
	_, found, _ := c.namespaces.GetStore().GetByKey(name)
	return found
}

// OnRelabel calls relabelled, which must not block, whenever the labels of a
// cached namespace have changed, until stop is called.
func (c *Client) OnRelabel(relabelled func(namespace string)) (stop func(), err error) {
	handle, err := c.namespaces.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		if namespace := after.(*corev1.Namespace); !maps.Equal(before.(*corev1.Namespace).Labels, namespace.Labels) {
			relabelled(namespace.Name)
		}
	}})
	return func() { _ = c.namespaces.RemoveEventHandler(handle) }, err // fails only for another informer's handle
}

// Namespace returns a namespace without its managedFields. It is shared, and
// read-only. One that the cache lacks may be new, so it is read live.
func (c *Client) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	if cached, found, _ := c.namespaces.GetStore().GetByKey(name); found {
		return cached.(*corev1.Namespace), nil
	}
	namespace, err := c.typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	namespace.ManagedFields = nil
	return namespace, nil
}
