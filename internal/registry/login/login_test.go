package login

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"sluice.dev/sluice/pkg/engine"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func repositoryOf(t *testing.T, text string) name.Repository {
	t.Helper()
	repository, err := name.NewRepository(text)
	check(t, err)
	return repository
}

func configFor(host, username string) []byte {
	return []byte(`{"auths": {"` + host + `": {"username": "` + username + `", "password": "sesame"}}}`)
}

func pullSecret(namespace, secretName string, config []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: secretName},
		Data:       map[string][]byte{corev1.DockerConfigJsonKey: config},
	}
}

func TestWhoGetsWhichLogins(t *testing.T) {
	home := t.TempDir()
	check(t, os.WriteFile(filepath.Join(home, "config.json"), configFor("ghcr.io", "docker"), 0o600))
	t.Setenv("DOCKER_CONFIG", home)
	t.Setenv("GITHUB_ACTOR", "github")
	t.Setenv("GITHUB_TOKEN", "sesame")
	cluster := fake.NewClientset(
		pullSecret("sluice", "flag", configFor("ghcr.io", "flag")),
		pullSecret("sluice", "pull", configFor("ghcr.io", "sluice")),
		pullSecret("shop", "pull", configFor("ghcr.io", "shop")),
	).CoreV1()
	secrets := []engine.SecretName{{Name: "missing"}, {Namespace: "shop", Name: "pull"}, {Name: "pull"}}
	everything := engine.RegistryAccess{Secrets: secrets, Providers: []string{"github", Docker}}
	tenant := everything
	tenant.Tenant = true

	for title, c := range map[string]struct {
		access           engine.RegistryAccess
		singleUser       bool
		repository, want string
	}{
		"a policy that names none gets those of the flags": {engine.RegistryAccess{}, false, "ghcr.io/acme/app", "flag docker"},
		"a policy's own come first":                        {everything, false, "ghcr.io/acme/app", "shop sluice flag github docker"},
		"another registry gets none":                       {everything, false, "ghcr.io.example/acme/app", ""},
		"a tenant gets only its Secrets":                   {tenant, false, "ghcr.io/acme/app", "shop"},
		"a tenant on the command line gets the user's too": {tenant, true, "ghcr.io/acme/app", "shop docker"},
	} {
		t.Run(title, func(t *testing.T) {
			keyring, err := New(Options{Cluster: cluster, Namespace: "sluice", Secrets: []string{"flag"}, Providers: []string{Docker}, SingleUser: c.singleUser}, nil)
			check(t, err)
			var usernames []string
			for _, login := range keyring.For(c.access) {
				credential, err := login(t.Context(), repositoryOf(t, c.repository))
				check(t, err)
				if credential != nil {
					usernames = append(usernames, credential.Username)
				}
			}
			if got := strings.Join(usernames, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		key, repository string
		want            bool
	}{
		{"registry.example", "registry.example/app", true},
		{"https://registry.example/", "registry.example/app", true},
		{"https://index.docker.io/v1/", "redis", true},
		{"docker.io", "redis", true},
		{"*.registry.example", "eu.registry.example/app", true},
		{"registry.example/team", "registry.example/team/app", true},
		{"registry.example/team", "registry.example/other/app", false},
		{"*.registry.example", "a.b.registry.example/app", false},
		{"registry.example", "registry.example:5000/app", false},
		{"registry.example", "registry.example.org/app", false},
		{"registry.example", "other.example/registry.example/app", false},
		{"", "registry.example/app", false},
	} {
		if got := covers(c.key, repositoryOf(t, c.repository)); got != c.want {
			t.Errorf("%q covers %s: got %t", c.key, c.repository, got)
		}
	}
}

func TestCredentialIn(t *testing.T) {
	for title, c := range map[string]struct{ key, data, want string }{
		"the longest path wins": {corev1.DockerConfigJsonKey, `{"auths": {"r.example": {"username": "host"}, "https://r.example/team": {"username": "path"}, "*.example": {"username": "glob"}}}`, "path"},
		"auth is decoded":       {corev1.DockerConfigJsonKey, `{"auths": {"r.example": {"auth": "cm9ib3Q6c2VzYW1l"}}}`, "robot"},
		"the old format":        {corev1.DockerConfigKey, `{"r.example": {"username": "old"}}`, "old"},
		"a bad entry":           {corev1.DockerConfigJsonKey, `{"auths": {"r.example": {"auth": "sesame!"}}}`, "its entry for this registry is malformed"},
		"another kind":          {"password", "sesame", "it has no Docker configuration under .dockerconfigjson"},
	} {
		credential, err := credentialIn(&corev1.Secret{Data: map[string][]byte{c.key: []byte(c.data)}}, repositoryOf(t, "r.example/team/app"))
		var got string
		if err != nil {
			got = err.Error()
		} else if credential != nil {
			got = credential.Username
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", title, got, c.want)
		}
	}
}
