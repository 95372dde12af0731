package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"

	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/engine/model"
)

const (
	// defaultCallTimeout is a webhook's default. A request's own deadline comes first.
	defaultCallTimeout = 10 * time.Second
	// A reply is of use only if a rule may load it.
	defaultMaxReplyBytes = engine.DefaultMaxRuleBytes
	maxRedirects         = 5
	// maxBundles is how many CA bundles keep their connections open.
	maxBundles = 32
	// idleTimeout is that of net/http's default transport.
	idleTimeout = 90 * time.Second
)

// CallOptions bound the HTTP requests of policies. A zero field takes its default.
type CallOptions struct {
	// AllowedHosts are the only services that may be called.
	AllowedHosts  []string
	Timeout       time.Duration
	MaxReplyBytes int64
}

func (o *CallOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.AllowedHosts, "http-allowed-hosts", nil, "Services that policies may call, each as host, host:port or *.domain. A registry needs listing only if it is on plain HTTP, loopback or a link-local address.")
	flags.DurationVar(&o.Timeout, "call-timeout", defaultCallTimeout, "Maximum time for one call by a policy or a GlobalContextEntry, to the API server or to a service.")
	flags.Int64Var(&o.MaxReplyBytes, "call-max-reply-bytes", defaultMaxReplyBytes, "Maximum size of the reply to a call by a policy or a GlobalContextEntry.")
}

// caller makes the HTTP requests of policies.
type caller struct {
	server   *url.URL
	api      *http.Client
	allowed  Allowlist
	timeout  time.Duration
	maxBytes int64
	// services holds an *http.Client for each CA bundle.
	services *lru.Cache
}

func newCaller(config *rest.Config, api *http.Client, options CallOptions) (*caller, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("configure the API client: %w", err)
	}
	allowed, err := ParseAllowlist(options.AllowedHosts)
	if err != nil {
		return nil, err
	}
	if options.Timeout < 0 || options.MaxReplyBytes < 0 {
		return nil, errors.New("--call-timeout and --call-max-reply-bytes must be positive")
	}
	timeout := cmp.Or(options.Timeout, defaultCallTimeout)
	return &caller{
		server: server,
		// Redirects are not followed, since the transport would send Sluice's token along.
		api:      &http.Client{Transport: retryAfterTransport{api.Transport, timeout}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		allowed:  allowed,
		timeout:  timeout,
		maxBytes: cmp.Or(options.MaxReplyBytes, defaultMaxReplyBytes),
		services: lru.NewWithEvictionFunc(maxBundles, func(_ lru.Key, client any) { client.(*http.Client).CloseIdleConnections() }),
	}, nil
}

func (c *caller) call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	route := c.toService
	if call.URL == "" {
		route = c.toServer
	}
	client, target, headers, err := route(call)
	if err != nil {
		return engine.Reply{}, err
	}
	ctx, timeout := startTimeout(ctx, c.timeout)
	defer timeout.stop()
	request, err := http.NewRequestWithContext(ctx, call.Method, target.String(), bytes.NewReader(call.Body))
	if err != nil {
		return engine.Reply{}, withoutURL(err)
	}
	for key, text := range headers {
		request.Header.Set(key, text)
	}
	response, err := client.Do(request)
	if err != nil {
		return engine.Reply{}, whyCanceled(ctx, withoutURL(err))
	}
	defer func() { _ = response.Body.Close() }()
	limited := io.LimitReader(response.Body, c.maxBytes+1)
	if call.Reserve != nil {
		// A wait for memory is not the server's fault, and must not bring in the call's default.
		limited = model.Reserving(limited, func(bytes int) error {
			timeout.pause()
			defer timeout.resume()
			return call.Reserve(bytes)
		})
	}
	body, err := io.ReadAll(limited)
	if err != nil {
		return engine.Reply{}, fmt.Errorf("read the reply: %w", whyCanceled(ctx, err))
	}
	// This is ErrRefused, so that the call's default does not apply. Otherwise anyone
	// who can make a list grow could force that default.
	if int64(len(body)) > c.maxBytes {
		return engine.Reply{}, fmt.Errorf("%w: the reply is larger than --call-max-reply-bytes (%d)", engine.ErrRefused, c.maxBytes)
	}
	return engine.Reply{StatusCode: response.StatusCode, Body: body}, nil
}

var jsonHeaders = map[string]string{"Accept": "application/json", "Content-Type": "application/json"}

func (c *caller) toServer(call engine.Call) (*http.Client, *url.URL, map[string]string, error) {
	written, err := url.Parse(call.Path)
	if err != nil || call.Path == "" || written.Scheme != "" || written.Host != "" {
		return nil, nil, nil, fmt.Errorf("%w: not a path on the API server", engine.ErrRefused)
	}
	// People write selectors with spaces, which need escaping. A parameter that
	// does not parse must not be dropped, since that would widen a selection.
	query, err := url.ParseQuery(written.RawQuery)
	if err != nil {
		return nil, nil, nil, fmt.Errorf("%w: the query is malformed", engine.ErrRefused)
	}
	if err := forceDryRun(call, query); err != nil {
		return nil, nil, nil, err
	}
	target := *c.server
	target.Path, target.RawPath = path.Join("/", target.Path, path.Clean("/"+written.Path)), ""
	target.RawQuery = query.Encode()
	return c.api, &target, jsonHeaders, nil
}

func (c *caller) toService(call engine.Call) (*http.Client, *url.URL, map[string]string, error) {
	target, err := url.Parse(call.URL)
	if err != nil {
		return nil, nil, nil, fmt.Errorf("%w: the URL is malformed", engine.ErrRefused)
	}
	if err := c.allowed.check(target); err != nil {
		return nil, nil, nil, err
	}
	client, err := c.serviceClient(call.CABundle)
	return client, target, call.Headers, err
}

func (c *caller) serviceClient(bundle string) (*http.Client, error) {
	if client, found := c.services.Get(bundle); found {
		return client.(*http.Client), nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if bundle != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(bundle)) {
			return nil, fmt.Errorf("%w: caBundle holds no PEM certificate", engine.ErrRefused)
		}
	}
	client := &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true, IdleConnTimeout: idleTimeout, HTTP2: lookupHTTP2},
		CheckRedirect: c.checkRedirect,
	}
	c.services.Add(bundle, client)
	return client, nil
}

func (c *caller) checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	switch {
	case len(via) > maxRedirects:
		return fmt.Errorf("more than %d redirects", maxRedirects)
	case first.Scheme == "https" && next.URL.Scheme != "https":
		return fmt.Errorf("%w: a redirect away from https", engine.ErrRefused)
	case !strings.EqualFold(first.Host, next.URL.Host):
		// Any header may be a credential for the first host.
		next.Header = http.Header{"Content-Type": next.Header["Content-Type"]}
	}
	return c.allowed.check(next.URL)
}

// withoutURL drops the URL that net/http puts in errors, as it may hold a credential.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
