package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"sluice.dev/sluice/pkg/engine"
)

// These repeat a read whose connection broke. They are client-go's own values.
const (
	reconnectInterval = time.Second
	maxReconnects     = 10
)

var _ engine.Streamer = (*Client)(nil)

// StreamObject is like Get, but hands the body of the reply to read.
func (c *Client) StreamObject(ctx context.Context, ref engine.Ref, read func(io.Reader) error) error {
	resource, err := c.resourceOfObject(ctx, ref)
	if err != nil {
		return err
	}
	request := c.request(resource, ref.Namespace).Name(ref.Name)
	if ref.Subresource != "" {
		request = request.SubResource(ref.Subresource)
	}
	return stream(ctx, request, read)
}

// StreamList is like List, but hands the body of each page to read.
func (c *Client) StreamList(ctx context.Context, ref engine.Ref, selector labels.Selector, size engine.PageSize, read func(io.Reader) (engine.Page, error)) error {
	resource, err := c.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	if err != nil {
		return err
	}
	options, selects := listOptions(selector)
	if !selects {
		return nil
	}
	options.Limit = size.Objects
	listed := 0
	list := func(ctx context.Context, options metav1.ListOptions) (*metav1.ListMeta, error) {
		var page engine.Page
		request := c.request(resource, ref.Namespace).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
		err := stream(ctx, request, func(body io.Reader) (err error) {
			page, err = read(body)
			return err
		})
		listed += page.Items
		return &metav1.ListMeta{Continue: page.Continue}, err
	}
	if size.Bytes > 0 {
		list = withinBytes(list, size.Bytes)
	}
	for _, err := range pages(ctx, list, options) {
		if err != nil {
			return err
		}
		if err := c.checkLength(resource, listed); err != nil {
			return err
		}
	}
	return nil
}

// request starts a GET of a resource in a namespace, or in all.
func (c *Client) request(resource engine.APIResource, namespace string) *rest.Request {
	api := resource.Resource.GroupVersion()
	prefix := "/apis"
	if api.Group == "" {
		prefix = "/api"
	}
	return c.streams.Get().
		SetHeader("Accept", "application/json").
		AbsPath(prefix, api.Group, api.Version).
		NamespaceIfScoped(namespace, resource.Namespaced && namespace != "").
		Resource(resource.Resource.Resource)
}

func stream(ctx context.Context, request *rest.Request, read func(io.Reader) error) error {
	body, err := open(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	return read(body)
}

// open sends a request, and again if its connection breaks before the reply begins, as it does
// when an API server restarts. client-go does that for every GET but a streamed one.
func open(ctx context.Context, request *rest.Request) (io.ReadCloser, error) {
	attempts := backoff.WithMaxRetries(backoff.NewConstantBackOff(reconnectInterval), maxReconnects)
	return backoff.RetryWithData(func() (io.ReadCloser, error) {
		body, err := request.Stream(ctx)
		if err == nil || utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) {
			return body, err
		}
		return nil, backoff.Permanent(err)
	}, backoff.WithContext(attempts, ctx))
}

// lookupHTTP2 limits what is buffered of a reply whose lookup waits for memory. Go's
// default is 4 MiB for each reply, and this is the default of the protocol.
var lookupHTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10}

// newLookupClient returns a client of the API server that has connections of its own,
// with the settings of lookupHTTP2.
func newLookupClient(config *rest.Config) (*http.Client, error) {
	config = rest.CopyConfig(config)
	// client-go shares one transport among all configurations that name no proxy.
	if config.Proxy == nil {
		config.Proxy = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	config.WrapTransport = transport.Wrappers(limitBuffers, config.WrapTransport)
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("configure the API client: %w", err)
	}
	return client, nil
}

// limitBuffers applies lookupHTTP2 to the transport that client-go has made.
func limitBuffers(made http.RoundTripper) http.RoundTripper {
	switch t := made.(type) {
	case *http.Transport:
		t.HTTP2 = lookupHTTP2
	case utilnet.RoundTripperWrapper:
		limitBuffers(t.WrappedRoundTripper())
	}
	return made
}
