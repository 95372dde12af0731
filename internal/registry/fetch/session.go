package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// maxRedirects leaves room for a mirror in front of a registry that keeps its blobs elsewhere.
const maxRedirects = 5

// Login returns a credential for a repository, or nil if it has none for that one.
// Its error is reported only if the repository cannot be read in another way.
type Login func(ctx context.Context, repository name.Repository) (*authn.AuthConfig, error)

func anonymous(context.Context, name.Repository) (*authn.AuthConfig, error) {
	return &authn.AuthConfig{}, nil
}

// session sends requests with the first login that the registry accepts.
type session struct {
	repository name.Repository
	transport  http.RoundTripper

	mu        sync.Mutex
	challenge *transport.Challenge // how the registry wants to be logged in to; nil until it has been asked
	untried   []Login
	client    *http.Client // carries the current login
	problems  []error      // why logins gave no credential
	refusal   error        // the registry's answer to the last login
}

func newSession(repository name.Repository, opts Options) *session {
	next := cmp.Or(opts.Transport, http.DefaultTransport)
	return &session{
		repository: repository,
		transport:  transport.NewUserAgent(markingTransport{next}, "sluice"),
		untried:    opts.Logins,
	}
}

// get returns an answer with the status 200, whose body the caller closes.
func (s *session) get(ctx context.Context, path, accept string) (*http.Response, error) {
	var refused *http.Client
	var refusal error
	for {
		client, origin, err := s.login(ctx, refused, refusal)
		if err != nil {
			return nil, err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, origin+path, nil)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Accept", accept)
		response, err := client.Do(request)
		switch {
		case err != nil:
			err = withoutContent(err)
		case response.StatusCode == http.StatusOK:
			return response, nil
		default:
			_ = response.Body.Close()
			err = statusError(response.StatusCode)
		}
		if !isRefusal(err) {
			return nil, err
		}
		refused, refusal = client, err
	}
}

// login returns the client to use, and the registry's scheme and host. If the current
// client is the one that was refused, it moves on to the next login.
func (s *session) login(ctx context.Context, refused *http.Client, refusal error) (*http.Client, string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.challenge == nil {
		if err := s.ping(ctx); err != nil {
			return nil, "", err
		}
	}
	if s.client == refused {
		s.refusal = cmp.Or(refusal, s.refusal)
		client, err := s.nextClient(ctx)
		if err != nil {
			return nil, "", err
		}
		s.client = client
	}
	if s.challenge.Insecure {
		return s.client, "http://" + s.repository.RegistryStr(), nil
	}
	return s.client, "https://" + s.repository.RegistryStr(), nil
}

func (s *session) ping(ctx context.Context) error {
	challenge, err := transport.Ping(ctx, s.repository.Registry, s.transport)
	if err != nil {
		err = withoutContent(err)
		if errors.Is(err, ErrNotFound) {
			// This must not read as a manifest that is missing.
			return fmt.Errorf("%s is not a registry", s.repository.RegistryStr())
		}
		return err
	}
	s.challenge = challenge
	if challenge.Scheme == "" {
		// No Secret is read for a registry that has not asked for a login.
		s.untried = slices.Concat([]Login{anonymous}, s.untried)
	} else {
		s.untried = slices.Concat(s.untried, []Login{anonymous})
	}
	return nil
}

func (s *session) nextClient(ctx context.Context) (*http.Client, error) {
	for ; len(s.untried) > 0; s.untried = s.untried[1:] {
		credential, err := s.untried[0](ctx, s.repository)
		if err != nil {
			s.problems = append(s.problems, err)
			continue
		}
		if credential == nil {
			continue
		}
		authorized, err := s.authorize(ctx, *credential)
		if isRefusal(err) {
			s.refusal = err
			continue
		}
		if err != nil {
			return nil, err
		}
		s.untried = s.untried[1:]
		return &http.Client{Transport: authorized, CheckRedirect: CheckRedirect}, nil
	}
	err := s.refusal
	for _, problem := range s.problems {
		err = fmt.Errorf("%w; %w", err, problem)
	}
	return nil, err
}

// authorize returns a transport that sends a credential, or a token that was given
// for it, to the registry and to no other host.
func (s *session) authorize(ctx context.Context, credential authn.AuthConfig) (http.RoundTripper, error) {
	auth := authn.Anonymous
	if credential != (authn.AuthConfig{}) {
		auth = authn.FromConfig(credential)
	}
	token := credential.RegistryToken
	if token == "" && strings.EqualFold(s.challenge.Scheme, "bearer") {
		scopes := []string{s.repository.Scope(transport.PullScope)}
		given, err := transport.Exchange(ctx, s.repository.Registry, auth, s.transport, scopes, s.challenge)
		if err != nil {
			return nil, s.tokenError(err)
		}
		token = cmp.Or(given.AccessToken, given.Token)
	}
	return transport.FromToken(s.repository.Registry, auth, s.transport, s.challenge, &transport.Token{Token: token})
}

// tokenError reports why no token was given. The library's other errors quote the
// answer of a host that the registry chose, so they are not passed on.
func (s *session) tokenError(err error) error {
	realm := s.challenge.Parameters["realm"]
	if errors.As(err, new(*url.Error)) || errors.As(err, new(*transport.Error)) {
		if err = withoutContent(err); !errors.Is(err, ErrNotFound) {
			return fmt.Errorf("asking %.200q for a token: %w", realm, err)
		}
	}
	return fmt.Errorf("%.200q gave no token, or may not be asked for one", realm)
}

// CheckRedirect is an [http.Client]'s rule for redirects: few, and none from HTTPS to plain HTTP.
func CheckRedirect(request *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("more than %d redirects are %w", maxRedirects, ErrNotAllowed)
	}
	if via[0].URL.Scheme == "https" && request.URL.Scheme != "https" {
		return fmt.Errorf("a redirect from HTTPS to plain HTTP is %w", ErrNotAllowed)
	}
	return nil
}
