package pathsecret

import (
	"context"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"sluice.dev/sluice/internal/server/fresh"
	"sluice.dev/sluice/internal/server/registered"
	"sluice.dev/sluice/pkg/admission"
)

const (
	// readGap bounds the API calls that unknown callers can cause. It is well below the
	// shortest timeout of a webhook, a second, since a review may wait this long.
	readGap = 500 * time.Millisecond
	// readTimeout bounds how long a caller with an unknown secret holds a connection.
	readTimeout = 10 * time.Second
)

// Source supplies the stored webhook configurations.
type Source interface {
	// Read reads them from the API server.
	Read(ctx context.Context) ([]registered.Configuration, error)
	// Follow reports them after every change, until ctx ends.
	Follow(ctx context.Context, report func([]registered.Configuration)) error
}

// Guard turns away the calls that lack a registered secret. Every replica runs one.
type Guard struct {
	source     Source
	live       *fresh.Reader
	callFailed func()

	// mu orders the writers of accepted.
	mu       sync.Mutex
	accepted atomic.Pointer[[]acceptedSecret]
}

// acceptedSecret is an accepted secret, or "" for plain paths.
type acceptedSecret struct {
	secret string
	// until is when the secret expires. It is zero while a configuration has the secret.
	until time.Time
}

func (e acceptedSecret) expired() bool { return !e.until.IsZero() && time.Now().After(e.until) }

// NewGuard returns a guard. It calls callFailed when the API server stops waiting
// for an answer, since the requester may then be shown the path.
func NewGuard(source Source, callFailed func()) *Guard {
	g := &Guard{source: source, callFailed: callFailed}
	g.live = fresh.NewReader(g.readLive, readGap)
	g.accepted.Store(&[]acceptedSecret{})
	return g
}

// Run follows the configurations until ctx ends.
func (g *Guard) Run(ctx context.Context) error { return g.source.Follow(ctx, g.replace) }

// replace accepts the secrets of the configurations, and lets all others expire.
func (g *Guard) replace(configurations []registered.Configuration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.store(acceptedSecretsOf(configurations), withExpiry(*g.accepted.Load()))
}

// readLive accepts for a while the secrets that the watch has yet to deliver.
func (g *Guard) readLive(ctx context.Context) error {
	configurations, err := g.source.Read(ctx)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.store(*g.accepted.Load(), withExpiry(acceptedSecretsOf(configurations)))
	return nil
}

// store accepts the entries of both lists. For a secret in both, the first decides.
func (g *Guard) store(first, second []acceptedSecret) {
	var accepted []acceptedSecret
	for _, e := range slices.Concat(first, second) {
		if !e.expired() && !slices.ContainsFunc(accepted, func(other acceptedSecret) bool { return other.secret == e.secret }) {
			accepted = append(accepted, e)
		}
	}
	g.accepted.Store(&accepted)
}

// acceptedSecretsOf puts the secrets that are in use first, where a call finds them soonest.
func acceptedSecretsOf(configurations []registered.Configuration) []acceptedSecret {
	var inUse, published, previous []acceptedSecret
	for _, configuration := range configurations {
		for _, client := range configuration.Clients {
			inUse = append(inUse, acceptedSecret{secret: secretOf(client)})
		}
		secrets := secretsOf(configuration)
		if secrets.Current != "" {
			published = append(published, acceptedSecret{secret: secrets.Current})
		}
		for _, secret := range secrets.Upcoming {
			published = append(published, acceptedSecret{secret: secret})
		}
		if !secrets.PreviousUntil.IsZero() {
			previous = append(previous, acceptedSecret{secrets.Previous, secrets.PreviousUntil})
		}
	}
	return slices.Concat(inUse, published, previous)
}

// withExpiry returns a copy in which every entry has an end.
func withExpiry(entries []acceptedSecret) []acceptedSecret {
	entries = slices.Clone(entries)
	for i := range entries {
		if entries[i].until.IsZero() {
			entries[i].until = time.Now().Add(grace)
		}
	}
	return entries
}

func (g *Guard) accepts(secret string) bool {
	for _, e := range *g.accepted.Load() {
		if subtle.ConstantTimeCompare([]byte(e.secret), []byte(secret)) == 1 {
			return !e.expired()
		}
	}
	return false
}

// Protect passes calls with an accepted secret on to next, with the secret cut
// from their path. The others get an HTTP error.
func (g *Guard) Protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		secret, path := cutSecret(r.URL.Path)
		if !g.accepts(secret) && !g.recheck(w, r, secret) {
			return
		}
		// The request is changed in place, to spare every review a copy of it.
		r.URL.Path, r.URL.RawPath, r.RequestURI = path, "", path
		next.ServeHTTP(w, r)
		if r.Context().Err() != nil {
			g.callFailed()
		}
	})
}

// recheck reports whether the live configurations have a secret that the API server
// saw before this replica did. If they do not, it answers the call.
func (g *Guard) recheck(w http.ResponseWriter, r *http.Request, secret string) bool {
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	err := g.live.Read(ctx)
	if g.accepts(secret) {
		return true
	}
	log := logr.FromContextOrDiscard(ctx).WithValues("from", r.RemoteAddr)
	if err != nil {
		log.Error(err, "Cannot read the webhook configurations to check a call's secret")
		admission.WriteError(w, http.StatusServiceUnavailable, "Sluice cannot read its webhook configurations, and so cannot tell whether this call is the API server's")
		return false
	}
	log.Info("Turned away a call whose path has no registered secret")
	admission.WriteError(w, http.StatusForbidden, "Sluice answers only at the paths in its webhook configurations")
	return false
}

// cutSecret splits a path after its secret, which is "" if it has none.
func cutSecret(path string) (secret, rest string) {
	if len(path) <= secretLength || !strings.HasPrefix(path, "/"+marker) {
		return "", path
	}
	return path[1 : 1+secretLength], path[1+secretLength:]
}
