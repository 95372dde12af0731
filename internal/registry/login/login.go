// Package login finds the credentials for a registry: in pull Secrets, in the Docker
// configuration, and from the cloud that Sluice runs in. Each is offered only to the
// registry that it is for, and is not looked up until a registry asks for a login.
package login

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/authn/github"
	"github.com/google/go-containerregistry/pkg/name"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"sluice.dev/sluice/internal/registry/fetch"
	"sluice.dev/sluice/pkg/engine"
)

// Docker is the provider that reads the Docker configuration, and runs its helpers.
const Docker = "default"

// maxSecrets bounds the pull Secrets that are tried for one image. A Pod can list
// any number, and each costs a call.
const maxSecrets = 32

// Options say which credentials Sluice itself has been given.
type Options struct {
	// Cluster reads Secrets. Without it, none exists.
	Cluster corev1client.SecretsGetter
	// Namespace is Sluice's own.
	Namespace string
	// Secrets are pull Secrets, each as name or namespace/name.
	Secrets []string
	// Providers are the logins that every cluster-wide policy may use.
	Providers []string
	// SingleUser lets namespaced policies use Providers too. It is for the command line,
	// whose user chooses the policies, and whose logins stand in for their Secrets.
	SingleUser bool
}

// Keyring holds every source of credentials. It is safe for concurrent use.
type Keyring struct {
	cluster      corev1client.SecretsGetter
	namespace    string
	ownSecrets   []engine.SecretName
	ownProviders []string
	singleUser   bool
	providers    map[string]fetch.Login
}

// New returns a keyring, which reaches registries through transport. It makes no call.
func New(opts Options, transport http.RoundTripper) (*Keyring, error) {
	k := &Keyring{
		cluster:      opts.Cluster,
		namespace:    opts.Namespace,
		ownProviders: opts.Providers,
		singleUser:   opts.SingleUser,
		providers: map[string]fetch.Login{
			Docker:   fromKeychain("the Docker configuration", authn.DefaultKeychain),
			"github": fromKeychain("GitHub", github.Keychain),
			"amazon": newCloud("Amazon", amazonHosts, amazonToken).login,
			"google": newCloud("Google", googleHosts, googleToken).login,
			"azure":  newCloud("Azure", azureHosts, azure{transport, entraToken}.token).login,
		},
	}
	for _, provider := range opts.Providers {
		if k.providers[provider] == nil {
			return nil, fmt.Errorf("--registry-logins: %q is not one of %s", provider, strings.Join(slices.Sorted(maps.Keys(k.providers)), ", "))
		}
	}
	for _, text := range opts.Secrets {
		secret := engine.SecretName{Namespace: opts.Namespace, Name: text}
		if namespace, name, qualified := strings.Cut(text, "/"); qualified {
			secret = engine.SecretName{Namespace: namespace, Name: name}
		}
		if !isValid(secret) {
			return nil, fmt.Errorf("--registry-secrets: %q is not a Secret's name or namespace/name", text)
		}
		k.ownSecrets = append(k.ownSecrets, secret)
	}
	return k, nil
}

// For returns the logins that a policy may use, in the order in which to try them.
func (k *Keyring) For(access engine.RegistryAccess) []fetch.Login {
	var logins []fetch.Login
	for _, secret := range access.Secrets[:min(len(access.Secrets), maxSecrets)] {
		if !access.Tenant {
			secret.Namespace = cmp.Or(secret.Namespace, k.namespace)
		}
		logins = append(logins, k.fromSecret(secret))
	}
	if len(access.Secrets) > maxSecrets {
		logins = append(logins, failing(fmt.Errorf("only the first %d pull Secrets were tried", maxSecrets)))
	}
	var providers []string
	switch {
	case !access.Tenant:
		for _, secret := range k.ownSecrets {
			logins = append(logins, k.fromSecret(secret))
		}
		providers = slices.Concat(access.Providers, k.ownProviders)
	case k.singleUser:
		providers = k.ownProviders
	}
	for i, provider := range providers {
		if login := k.providers[provider]; login != nil && slices.Index(providers, provider) == i {
			logins = append(logins, login)
		}
	}
	return logins
}

func failing(err error) fetch.Login {
	return func(context.Context, name.Repository) (*authn.AuthConfig, error) { return nil, err }
}

func fromKeychain(title string, keychain authn.Keychain) fetch.Login {
	return func(ctx context.Context, repository name.Repository) (*authn.AuthConfig, error) {
		auth, err := authn.Resolve(ctx, keychain, repository)
		if err != nil {
			return nil, fmt.Errorf("%s gave no login: %w", title, err)
		}
		if auth == authn.Anonymous {
			return nil, nil
		}
		return authn.Authorization(ctx, auth)
	}
}
