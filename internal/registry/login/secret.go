package login

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/internal/registry/fetch"
	"sluice.dev/sluice/pkg/engine"
)

// maxCredentialBytes is several times the longest token of any cloud. A registry may
// hang up on a longer header, and whoever wrote the Secret could then feign an outage.
const maxCredentialBytes = 16 << 10

func isValid(secret engine.SecretName) bool {
	return len(validation.IsDNS1123Label(secret.Namespace)) == 0 && len(validation.IsDNS1123Subdomain(secret.Name)) == 0
}

// fromSecret returns a login that reads a pull Secret each time it is used.
func (k *Keyring) fromSecret(id engine.SecretName) fetch.Login {
	return func(ctx context.Context, repository name.Repository) (*authn.AuthConfig, error) {
		if k.cluster == nil || !isValid(id) {
			return nil, nil
		}
		secret, err := k.cluster.Secrets(id.Namespace).Get(ctx, id.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return nil, nil
		case apierrors.IsForbidden(err):
			return nil, fmt.Errorf("the pull Secret %s/%s was not read: grant Sluice the right to get secrets in the namespace %[1]s", id.Namespace, id.Name)
		case err != nil:
			return nil, fmt.Errorf("read the pull Secret %s/%s: %w", id.Namespace, id.Name, fetch.Unreachable(err))
		}
		credential, err := credentialIn(secret, repository)
		if err != nil {
			return nil, fmt.Errorf("the pull Secret %s/%s: %w", id.Namespace, id.Name, err)
		}
		return credential, nil
	}
}

// credentialIn returns the most specific entry of a pull Secret that covers a
// repository, or nil. Its errors quote nothing of the Secret.
func credentialIn(secret *corev1.Secret, repository name.Repository) (*authn.AuthConfig, error) {
	var config struct {
		Auths map[string]json.RawMessage `json:"auths"`
	}
	var err error
	if data, found := secret.Data[corev1.DockerConfigJsonKey]; found {
		err = json.Unmarshal(data, &config)
	} else {
		err = json.Unmarshal(secret.Data[corev1.DockerConfigKey], &config.Auths)
	}
	if err != nil {
		return nil, fmt.Errorf("it has no Docker configuration under %s", corev1.DockerConfigJsonKey)
	}
	// In reverse order, as in the kubelet, a longer path comes before a shorter one,
	// and a name before a wildcard.
	keys := slices.SortedFunc(maps.Keys(config.Auths), func(a, b string) int {
		return strings.Compare(withoutScheme(b)+" "+b, withoutScheme(a)+" "+a)
	})
	for _, key := range keys {
		if !covers(key, repository) {
			continue
		}
		var entry authn.AuthConfig
		if json.Unmarshal(config.Auths[key], &entry) != nil || len(entry.Username)+len(entry.Password) > maxCredentialBytes {
			return nil, errors.New("its entry for this registry is malformed")
		}
		// The kubelet reads no tokens either.
		return &authn.AuthConfig{Username: entry.Username, Password: entry.Password}, nil
	}
	return nil, nil
}

func withoutScheme(key string) string {
	return strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://")
}

// covers applies the kubelet's rules to a key of a Docker configuration: the ports are
// equal, each label of the host matches a glob, and the path is a prefix.
func covers(key string, repository name.Repository) bool {
	pattern, err := url.Parse("//" + withoutScheme(key))
	if err != nil {
		return false
	}
	if pattern.Host == "docker.io" {
		pattern.Host = name.DefaultRegistry
	}
	prefix := strings.TrimPrefix(pattern.Path, "/")
	if strings.HasPrefix(prefix, "v1/") || strings.HasPrefix(prefix, "v2/") {
		prefix = prefix[len("v1/"):]
	}
	registry := url.URL{Host: repository.RegistryStr()}
	sameHost := slices.EqualFunc(strings.Split(pattern.Hostname(), "."), strings.Split(registry.Hostname(), "."), func(glob, label string) bool {
		matched, _ := path.Match(glob, label) // A bad glob matches nothing.
		return matched
	})
	return sameHost && pattern.Port() == registry.Port() && strings.HasPrefix(repository.RepositoryStr(), prefix)
}
