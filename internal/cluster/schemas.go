package cluster

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/pkg/engine"
)

// publishDelay is how long a missing schema is waited for after a change of
// CRDs. The API server looks for new ones every second.
const publishDelay = 5 * time.Second

// Schema returns how the fields of a kind merge, from the cluster's OpenAPI v3.
// It is read when it is first wanted, and checked for changes as discovery is.
func (c *Client) Schema(ctx context.Context, kind schema.GroupVersionKind) (*engine.Schema, error) {
	return c.schemas.get(ctx, kind)
}

// schemas caches the schema of each kind that has been asked for.
type schemas struct {
	server   *url.URL
	api      *http.Client
	interval time.Duration
	// changed is when CRDs last changed, if they have.
	changed atomic.Pointer[time.Time]
	// kinds holds a *schemaEntry for each schema.GroupVersionKind.
	kinds sync.Map
}

type schemaEntry struct {
	// readLock is held while reading.
	readLock chan struct{}
	last     atomic.Pointer[cachedSchema]
}

// cachedSchema is what the API server said at one time. Its schema is nil if
// it publishes none.
type cachedSchema struct {
	schema *engine.Schema
	etag   string
	at     time.Time
}

func (s *schemas) invalidate() { s.changed.Store(new(time.Now())) }

func (s *schemas) get(ctx context.Context, kind schema.GroupVersionKind) (*engine.Schema, error) {
	for {
		cached, err := s.current(ctx, kind)
		if err != nil {
			return nil, fmt.Errorf("read the OpenAPI schema of %s %s: %w", kind.GroupVersion(), kind.Kind, err)
		}
		if cached.schema != nil {
			return cached.schema, nil
		}
		if changed := s.changed.Load(); changed == nil || time.Since(*changed) > publishDelay || ctx.Err() != nil {
			return nil, fmt.Errorf("the cluster publishes no OpenAPI schema for %s %s", kind.GroupVersion(), kind.Kind)
		}
		notify.Pause(ctx, firstRefresh)
	}
}

// isFresh reports whether a cached schema can still be used. OpenAPI documents lag
// behind CRDs, and nothing says when they have caught up. So one that was read a
// second after a change of CRDs is trusted for a second, and so on up to the interval.
func (s *schemas) isFresh(cached *cachedSchema) bool {
	if cached == nil {
		return false
	}
	trusted := s.interval
	if changed := s.changed.Load(); changed != nil {
		trusted = min(trusted, cached.at.Sub(*changed))
	}
	return time.Since(cached.at) < trusted
}

func (s *schemas) slot(kind schema.GroupVersionKind) *schemaEntry {
	slot, found := s.kinds.Load(kind)
	if !found {
		// The strings may be part of a request's body.
		key := schema.GroupVersionKind{Group: strings.Clone(kind.Group), Version: strings.Clone(kind.Version), Kind: strings.Clone(kind.Kind)}
		slot, _ = s.kinds.LoadOrStore(key, &schemaEntry{readLock: make(chan struct{}, 1)})
	}
	return slot.(*schemaEntry)
}

// current returns a fresh schema. Callers that wait together share one read.
func (s *schemas) current(ctx context.Context, kind schema.GroupVersionKind) (*cachedSchema, error) {
	slot := s.slot(kind)
	if last := slot.last.Load(); s.isFresh(last) {
		return last, nil
	}
	select {
	case slot.readLock <- struct{}{}:
		defer func() { <-slot.readLock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	last := slot.last.Load()
	if s.isFresh(last) {
		return last, nil
	}
	next, err := s.read(ctx, kind, last)
	if err != nil {
		if last == nil || last.schema == nil {
			return nil, err
		}
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot check a schema, so the last known one stays", "kind", kind.String())
		next = *last
	}
	next.at = time.Now()
	slot.last.Store(&next)
	return &next, nil
}

func (s *schemas) read(ctx context.Context, kind schema.GroupVersionKind, last *cachedSchema) (cachedSchema, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.server.JoinPath(documentOf(kind)...).String(), http.NoBody)
	if err != nil {
		return cachedSchema{}, err
	}
	request.Header.Set("Accept", "application/json")
	if last != nil && last.etag != "" {
		request.Header.Set("If-None-Match", last.etag)
	}
	response, err := s.api.Do(request)
	if err != nil {
		return cachedSchema{}, withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		found, err := readSchema(response.Body, kind)
		return cachedSchema{schema: found, etag: response.Header.Get("Etag")}, err
	case status == http.StatusNotModified && last != nil:
		return *last, nil
	case status == http.StatusNotFound:
		return cachedSchema{}, nil
	default:
		return cachedSchema{}, fmt.Errorf("the API server answered %s", response.Status)
	}
}

// documentOf returns the path of the document that describes a kind. The kinds
// of subresources are described with their parents, and the core API has them all.
func documentOf(kind schema.GroupVersionKind) []string {
	switch kind.GroupKind().String() {
	case kind.Kind, "Scale.autoscaling", "Eviction.policy", "TokenRequest.authentication.k8s.io":
		return []string{"openapi/v3/api/v1"}
	default:
		return []string{"openapi/v3/apis", url.PathEscape(kind.Group), url.PathEscape(kind.Version)}
	}
}
