package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/pkg/engine"
)

// Definitions is the resource of CustomResourceDefinitions.
var Definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

var apiServices = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}

const (
	// Discovery lags behind a change of CRDs, and nothing says when it has caught up.
	// So it is read after firstRefresh, and again after ever longer waits.
	firstRefresh  = 100 * time.Millisecond
	refreshFactor = 3
	// failedRefresh caps the wait while the API server does not answer.
	failedRefresh = 2 * time.Second
	// Lookups of unknown kinds cause missBurst reads, and then one a second.
	missBurst = 5
	// fetchTimeout is client-go's default for discovery.
	fetchTimeout = 32 * time.Second
)

// fetchFunc reads what the cluster serves, and which APIs did not answer.
type fetchFunc func(context.Context) ([]Resource, []schema.GroupVersion, error)

func fetchFrom(config *rest.Config, httpClient *http.Client) fetchFunc {
	return func(ctx context.Context) ([]Resource, []schema.GroupVersion, error) {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		transport := contextTransport{ctx, cmp.Or(httpClient.Transport, http.DefaultTransport)}
		client, err := discovery.NewDiscoveryClientForConfigAndClient(config, &http.Client{Transport: transport})
		if err != nil {
			return nil, nil, err
		}
		groups, lists, err := client.ServerGroupsAndResources()
		failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
		if err != nil && (!partial || ctx.Err() != nil) {
			return nil, nil, fmt.Errorf("discover the cluster's kinds: %w", err)
		}
		return flatten(groups, lists), slices.Collect(maps.Keys(failed)), nil
	}
}

// contextTransport gives a context to the discovery client, which takes none.
type contextTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t contextTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.next.RoundTrip(request.WithContext(t.ctx))
}

// discoverer keeps a Catalog current.
type discoverer struct {
	fetch    fetchFunc
	interval time.Duration

	catalog atomic.Pointer[Catalog]
	changes notify.Hub
	// readLock is held while reading. It is a channel, so that a caller can stop waiting.
	readLock chan struct{}
	// started counts reads, and succeeded is the number of the last good one.
	started   atomic.Int64
	succeeded int64
	misses    *rate.Limiter
	// stale is set from a change of CRDs until the next read starts.
	stale       atomic.Bool
	invalidated chan struct{}
}

func newDiscoverer(fetch fetchFunc, interval time.Duration) *discoverer {
	return &discoverer{
		fetch:       fetch,
		interval:    interval,
		readLock:    make(chan struct{}, 1),
		misses:      rate.NewLimiter(1, missBurst),
		invalidated: make(chan struct{}, 1),
	}
}

// Subscribe returns a channel that signals when the catalog has changed.
func (d *discoverer) Subscribe() <-chan struct{} { return d.changes.Subscribe() }

// Catalog returns what the cluster serves, as last read.
func (d *discoverer) Catalog(ctx context.Context) (*Catalog, error) {
	if catalog := d.catalog.Load(); catalog != nil {
		return catalog, nil
	}
	return d.refresh(ctx)
}

// Resolve returns the resources and subresources that a selector names. For a
// kind that the cluster lacks it returns none, and no error.
func (d *discoverer) Resolve(ctx context.Context, selector engine.KindSelector) (found []Resource, err error) {
	_, err = d.search(ctx, func(c *Catalog) bool {
		found = c.Resolve(selector)
		return len(found) > 0
	})
	return found, err
}

// ResourceFor resolves a kind. An API version that is empty or has wildcards, such as
// * or apps/*, stands for the preferred one that fits. For a kind that the cluster
// lacks, meta.IsNoMatchError holds.
func (d *discoverer) ResourceFor(ctx context.Context, apiVersion, kind string) (engine.APIResource, error) {
	api, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return engine.APIResource{}, err
	}
	found, ok, err := d.find(ctx, api, func(c *Catalog) []engine.APIResource { return c.byKind[kind] })
	if err == nil && !ok {
		err = &meta.NoKindMatchError{GroupKind: api.WithKind(kind).GroupKind(), SearchedVersions: []string{cmp.Or(api.Version, "*")}}
	}
	return found, err
}

// KindFor resolves a resource, in the manner of ResourceFor.
func (d *discoverer) KindFor(ctx context.Context, resource schema.GroupVersionResource) (engine.APIResource, error) {
	found, ok, err := d.find(ctx, resource.GroupVersion(), func(c *Catalog) []engine.APIResource { return c.byName[resource.Resource] })
	if err == nil && !ok {
		err = &meta.NoResourceMatchError{PartialResource: resource}
	}
	return found, err
}

// find returns the first of the candidates that api serves.
func (d *discoverer) find(ctx context.Context, api schema.GroupVersion, candidates func(*Catalog) []engine.APIResource) (found engine.APIResource, ok bool, err error) {
	catalog, err := d.search(ctx, func(c *Catalog) bool {
		for _, r := range candidates(c) {
			if namesAPI(api, r.Kind.GroupVersion()) {
				found, ok = r, true
				break
			}
		}
		return ok
	})
	if err == nil && !ok && catalog.Unavailable(api) {
		err = fmt.Errorf("the API %s is unavailable", api)
	}
	return found, ok, err
}

// namesAPI reports whether an API version, as a policy writes it, stands for a served one.
func namesAPI(written, served schema.GroupVersion) bool {
	version := cmp.Or(written.Version, "*")
	anyAPI := written.Group == "" && version == "*"
	return anyAPI || glob.Match(written.Group, served.Group) && glob.Match(version, served.Version)
}

// search calls try with the catalog. If that finds nothing, it reads a newer catalog
// and tries again, as far as the limit on such reads allows. It returns the last
// catalog that it tried.
func (d *discoverer) search(ctx context.Context, try func(*Catalog) bool) (*Catalog, error) {
	catalog := d.catalog.Load()
	if catalog != nil && (try(catalog) || !d.stale.Load() && !d.misses.Allow()) {
		return catalog, nil
	}
	catalog, err := d.refresh(ctx)
	if err == nil {
		try(catalog)
	}
	return catalog, err
}

// refresh returns a catalog whose reading began after the call did. Callers
// that wait together share one read.
func (d *discoverer) refresh(ctx context.Context) (*Catalog, error) {
	before := d.started.Load()
	select {
	case d.readLock <- struct{}{}:
		defer func() { <-d.readLock }()
	case <-ctx.Done():
		return nil, fmt.Errorf("discover the cluster's kinds: %w", ctx.Err())
	}
	previous := d.catalog.Load()
	if d.succeeded > before {
		return previous, nil
	}
	number := d.started.Add(1)
	d.stale.Store(false)
	resources, unavailable, err := d.fetch(ctx)
	if err != nil {
		return nil, err
	}
	d.succeeded = number
	next := previous.successor(resources, unavailable)
	if next.equal(previous) {
		return previous, nil
	}
	if len(unavailable) > 0 {
		logr.FromContextOrDiscard(ctx).Info("Some APIs are unavailable, and keep their last known kinds", "apis", fmt.Sprint(unavailable))
	}
	d.catalog.Store(next)
	d.changes.Notify()
	return next, nil
}

func (d *discoverer) invalidate() {
	d.stale.Store(true)
	notify.Send(d.invalidated)
}

// follow refreshes the catalog until ctx ends.
func (d *discoverer) follow(ctx context.Context) {
	for wait := firstRefresh; ctx.Err() == nil; {
		wait = min(wait*refreshFactor, d.interval)
		if _, err := d.refresh(ctx); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Discovery failed")
			wait = min(wait, failedRefresh)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		case <-d.invalidated:
			wait = firstRefresh
			notify.Pause(ctx, wait)
		}
	}
}
