// Package registry answers the engine's questions about images. It decides where a
// request may go and with which credentials, shares fetches, and caches answers. The
// packages cosign and notary check the signatures.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"sluice.dev/sluice/internal/registry/cosign"
	"sluice.dev/sluice/internal/registry/fetch"
	"sluice.dev/sluice/internal/registry/login"
	"sluice.dev/sluice/internal/registry/notary"
	"sluice.dev/sluice/pkg/engine"
)

// Client implements [engine.Images]. It makes no request until it is asked something.
type Client struct {
	guard         *guard
	keyring       *login.Keyring
	allowInsecure bool
	cosign        *cosign.Verifier
	notary        *notary.Verifier

	cache   *cache
	flights flights
	large   largeFetches
}

var _ engine.Images = (*Client)(nil)

// New returns a client. The caller must call either Run or Close.
func New(opts Options) (*Client, error) {
	if opts.Listed == nil {
		opts.Listed = func(*url.URL) bool { return false }
	}
	tufRoot, err := opts.readTUFRoot()
	if err != nil {
		return nil, err
	}
	guard := newGuard(opts.Listed)
	keyring, err := login.New(opts.Login, guard)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: guard, CheckRedirect: fetch.CheckRedirect, Timeout: fetchTimeout}
	return &Client{
		guard:         guard,
		keyring:       keyring,
		allowInsecure: opts.AllowInsecure,
		cosign:        cosign.New(cosign.Options{HTTP: client, TUFMirror: opts.TUFMirror, TUFRoot: tufRoot}),
		notary:        notary.New(client),
		cache:         newCache(opts.CacheTTL, opts.CacheBytes),
		flights:       flights{current: map[question]*flight{}},
	}, nil
}

// Run keeps the trusted roots that are in use fresh until ctx ends, and then closes the client.
func (c *Client) Run(ctx context.Context) error {
	defer c.Close()
	c.cosign.Run(ctx)
	return nil
}

// Close ends the fetches that are under way, and waits for them.
func (c *Client) Close() {
	c.flights.close()
	c.guard.closeIdleConnections()
}

// opener opens a repository with the credentials of one question.
type opener func(repository string) (*fetch.Repository, error)

// answerFunc works out the answer to one question.
type answerFunc func(context.Context, opener) (*answer, error)

// ask fetches the answer to a question, or joins a fetch of it, and caches the answer.
func (c *Client) ask(ctx context.Context, q question, access engine.RegistryAccess, get answerFunc) (*answer, error) {
	return c.flights.do(ctx, q, func(ctx context.Context) (*answer, error) {
		found, err := c.fetch(ctx, q.repository, access, get)
		// A tag can move, so its digest is never kept. An outage does not disprove an earlier answer.
		if q.kind != askDigest && !errors.Is(err, engine.ErrUnreachable) {
			c.cache.replace(q, found)
		}
		return found, err
	})
}

func (c *Client) fetch(ctx context.Context, repository string, access engine.RegistryAccess, get answerFunc) (found *answer, err error) {
	defer recoverAs(&err)
	host, _, _ := strings.Cut(repository, "/")
	var isLarge bool
	defer func() {
		if isLarge {
			c.large.release(host)
		}
	}()
	opts := fetch.Options{
		Transport:     c.guard,
		Logins:        c.keyring.For(access),
		AllowInsecure: access.AllowInsecure || c.allowInsecure,
		AwaitMemory: sync.OnceValue(func() error {
			err := c.large.acquire(ctx, host)
			isLarge = err == nil
			return err
		}),
	}
	found, err = get(ctx, func(repository string) (*fetch.Repository, error) { return fetch.Open(repository, opts) })
	if err != nil && ctx.Err() != nil {
		return nil, fetch.Unreachable(err)
	}
	return found, err
}

// recoverAs turns a panic into an error, when it is deferred. Libraries parse what a
// registry serves, and bad content must fail the image and not the process.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the content could not be read: %v", cause)
	}
}
