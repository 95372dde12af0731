// Package trustroot gets Sigstore's trusted roots from TUF repositories, and keeps them in memory.
package trustroot

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/tuf"

	"sluice.dev/sluice/internal/registry/fetch"
)

const (
	// refreshInterval is how long a key that was revoked may still be trusted.
	refreshInterval = time.Hour
	// checkInterval is how often Run looks for roots to refresh, and so how soon it retries.
	checkInterval = time.Minute
	// updateTimeout leaves time to follow dozens of rotations of a repository's root keys.
	updateTimeout = 30 * time.Second
	// retryDelay is how long a failure is the answer, so that requests do not queue at a mirror that is down.
	retryDelay = 5 * time.Second
	// idleLimit is how long a root that nothing asks for is kept and refreshed.
	idleLimit = 7 * 24 * time.Hour
	// maxSources bounds the repositories that are remembered, since any policy can name one.
	maxSources = 32
)

// Source is a TUF repository.
type Source struct {
	// Mirror is its address, and Root is the text of its first root.json.
	Mirror, Root string
}

// or fills the empty fields of a source from another.
func (s Source) or(other Source) Source {
	return Source{Mirror: cmp.Or(s.Mirror, other.Mirror), Root: cmp.Or(s.Root, other.Root)}
}

// Store holds the trusted roots that have been asked for. It is safe for concurrent use.
type Store struct {
	http         *http.Client
	installation Source

	mu      sync.Mutex
	entries map[Source]*entry
}

// entry is what is known of one source.
type entry struct {
	source   Source
	lastUsed time.Time // guarded by the Store's mutex
	current  atomic.Pointer[version]

	// updating is a lock that a caller can stop waiting for. It guards the fields after it.
	updating chan struct{}
	failure  error
	failedAt time.Time
}

// NewStore returns a store that has contacted nothing. The empty fields of the
// installation's source are those of the public Sigstore.
func NewStore(client *http.Client, installation Source) *Store {
	public := Source{Mirror: tuf.DefaultMirror, Root: string(tuf.DefaultRoot())}
	return &Store{http: client, installation: installation.or(public), entries: map[Source]*entry{}}
}

// Get returns the trusted root of a source, whose empty fields are the installation's.
// It asks the repository only if it holds no root, or one that has expired.
func (s *Store) Get(ctx context.Context, source Source) (*root.TrustedRoot, error) {
	e := s.entry(source.or(s.installation))
	if current := e.current.Load(); current.isValid() {
		return current.trusted, nil
	}
	if err := s.update(ctx, e); err != nil {
		return nil, err
	}
	return e.current.Load().trusted, nil
}

func (s *Store) entry(source Source) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[source]
	if e == nil {
		if len(s.entries) == maxSources {
			s.evictOne()
		}
		e = &entry{source: source, updating: make(chan struct{}, 1)}
		s.entries[source] = e
	}
	e.lastUsed = time.Now()
	return e
}

// evictOne forgets the source that was used least recently, but never the installation's.
func (s *Store) evictOne() {
	var oldest *entry
	for source, e := range s.entries {
		if source != s.installation && (oldest == nil || e.lastUsed.Before(oldest.lastUsed)) {
			oldest = e
		}
	}
	delete(s.entries, oldest.source)
}

// update asks the repository, unless another caller has just done so. A failure keeps the current root.
func (s *Store) update(ctx context.Context, e *entry) error {
	select {
	case e.updating <- struct{}{}:
		defer func() { <-e.updating }()
	case <-ctx.Done():
		return fetch.Unreachable(ctx.Err())
	}
	current := e.current.Load()
	if !current.needsRefresh() {
		return nil
	}
	if e.failure != nil && time.Since(e.failedAt) < retryDelay {
		return e.failure
	}

	bounded, cancel := context.WithTimeout(ctx, updateTimeout)
	defer cancel()
	next, err := download(bounded, s.http, e.source, current)
	if err != nil {
		// A caller that has given up says nothing about the repository.
		if ctx.Err() == nil {
			e.failure, e.failedAt = err, time.Now()
		}
		return err
	}
	e.failure = nil
	e.current.Store(next)
	return nil
}

// Run refreshes the roots that the store holds, until the context ends.
func (s *Store) Run(ctx context.Context) {
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.refresh(ctx)
		}
	}
}

func (s *Store) refresh(ctx context.Context) {
	s.mu.Lock()
	maps.DeleteFunc(s.entries, func(_ Source, e *entry) bool { return time.Since(e.lastUsed) > idleLimit })
	entries := slices.Collect(maps.Values(s.entries))
	s.mu.Unlock()

	var updates sync.WaitGroup
	for _, e := range entries {
		current := e.current.Load()
		if current == nil || !current.needsRefresh() {
			continue
		}
		updates.Go(func() {
			if err := s.update(ctx, e); err != nil && ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Cannot refresh a trusted root", "expires", current.expires)
			}
		})
	}
	updates.Wait()
}
