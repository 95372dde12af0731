package registry

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/fake"

	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/fakeregistry"
)

var anyone engine.RegistryAccess

// newClient returns a client that may reach loopback, and has no login of its own.
func newClient(t *testing.T, changes ...func(*Options)) *Client {
	t.Helper()
	opts := Options{Listed: func(*url.URL) bool { return true }, CacheTTL: defaultCacheTTL, CacheBytes: defaultCacheBytes}
	for _, change := range changes {
		change(&opts)
	}
	client, err := New(opts)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestResolve(t *testing.T) {
	server, client := fakeregistry.Start(t, fakeregistry.Options{}), newClient(t)
	resolves := func(reference, want string) {
		t.Helper()
		if got, err := client.Resolve(t.Context(), anyone, server.Host+"/"+reference); got != want {
			t.Errorf("%s: got %q, %v, want %s", reference, got, err, want)
		}
	}
	first := server.Push(t, "app:v1")
	resolves("app:v1@"+first, first)
	if server.Requests() > 0 {
		t.Error("a digest needed a request")
	}
	resolves("app:v1", first)
	moved := server.Push(t, "app:v1")
	resolves("app:v1", moved)

	if _, err := client.Resolve(t.Context(), anyone, server.Host+"/app:v2"); err == nil || errors.Is(err, engine.ErrUnreachable) {
		t.Errorf("a missing tag gave %v, want a failure", err)
	}
	server.SetDown(true)
	if _, err := client.Resolve(t.Context(), anyone, server.Host+"/app:v1"); !errors.Is(err, engine.ErrUnreachable) {
		t.Errorf("a registry that is down gave %v, want an outage", err)
	}
}

func TestDescribeAnIndex(t *testing.T) {
	server, client := fakeregistry.Start(t, fakeregistry.Options{}), newClient(t)
	push := func(tag string, architectures ...string) string {
		var index v1.ImageIndex = empty.Index
		for _, architecture := range architectures {
			image, err := mutate.Config(empty.Image, v1.Config{User: "user-of-" + architecture})
			check(t, err)
			platform := &v1.Platform{OS: "linux", Architecture: architecture}
			index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
		}
		reference, err := name.NewTag(server.Host + "/team/app:" + tag)
		check(t, err)
		check(t, remote.WriteIndex(reference, index, server.Remote()...))
		digest, err := index.Digest()
		check(t, err)
		return digest.String()
	}
	digest := push("v1", "arm64", "amd64")
	got, err := client.Describe(t.Context(), anyone, server.Host+"/team/app:v1")
	check(t, err)
	if got.Registry != server.Host || got.Repository != "team/app" || got.Tag != "v1" || got.Digest != digest ||
		len(got.Index) == 0 || !strings.Contains(string(got.Config), "user-of-amd64") {
		t.Errorf("got %s", *got)
	}

	before := server.Requests()
	for suffix, tag := range map[string]string{"@" + digest: "", ":other@" + digest: "other"} {
		got, err := client.Describe(t.Context(), anyone, server.Host+"/team/app"+suffix)
		check(t, err)
		if got.Tag != tag || server.Requests() > before {
			t.Errorf("%s: got the tag %q after %d requests, want %q from the cache", suffix, got.Tag, server.Requests()-before, tag)
		}
	}

	push("arm", "arm64")
	if _, err := client.Describe(t.Context(), anyone, server.Host+"/team/app:arm"); err == nil || !strings.Contains(err.Error(), "no image for linux/amd64") {
		t.Errorf("got %v, want the missing platform", err)
	}
}

func TestATenantGainsNothingFromTheCredentialsOfOthers(t *testing.T) {
	server := fakeregistry.Start(t, fakeregistry.Options{Username: "robot", Password: "sesame"})
	image := server.Host + "/app@" + server.Push(t, "app:v1")
	secretIn := func(namespace string) *corev1.Secret {
		config := fmt.Appendf(nil, `{"auths": {%q: {"username": "robot", "password": "sesame"}}}`, server.Host)
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "pull"}, Data: map[string][]byte{corev1.DockerConfigJsonKey: config}}
	}
	client := newClient(t, func(o *Options) {
		o.Login.Cluster = fake.NewClientset(secretIn("sluice"), secretIn("shop")).CoreV1()
		o.Login.Namespace, o.Login.Secrets = "sluice", []string{"pull"}
	})
	tenant := func(namespace string) engine.RegistryAccess {
		return engine.RegistryAccess{Tenant: true, Secrets: []engine.SecretName{{Namespace: namespace, Name: "pull"}}}
	}
	// Those that may read the image come first, and fill the cache.
	for _, access := range []engine.RegistryAccess{anyone, tenant("shop")} {
		_, err := client.Describe(t.Context(), access, image)
		check(t, err)
	}
	for _, access := range []engine.RegistryAccess{{Tenant: true}, tenant("other"), tenant("")} {
		if _, err := client.Describe(t.Context(), access, image); err == nil || !strings.Contains(err.Error(), "401") {
			t.Errorf("%+v: got %v, want a refused login", access, err)
		}
	}
}

func TestAHangingRegistryDelaysNoOther(t *testing.T) {
	hanging, healthy := fakeregistry.Start(t, fakeregistry.Options{}), fakeregistry.Start(t, fakeregistry.Options{})
	client := newClient(t)
	healthy.Push(t, "app:v1")
	defer hanging.Hang()()
	const callers = 50
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	errs := make(chan error, callers)
	for i := range callers {
		go func() {
			_, err := client.Describe(ctx, anyone, fmt.Sprintf("%s/app:%d", hanging.Host, i))
			errs <- err
		}()
	}
	check(t, wait.PollUntilContextTimeout(ctx, time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return hanging.Requests() >= callers, nil
	}))
	_, err := client.Describe(t.Context(), anyone, healthy.Host+"/app:v1")
	check(t, err)
	if len(errs) > 0 {
		t.Error("the healthy registry was read only after a hanging request had ended")
	}
	giveUp()
	for range callers {
		if err := <-errs; !errors.Is(err, engine.ErrUnreachable) {
			t.Errorf("got %v, want an outage", err)
		}
	}
}

func TestBadOptionsNameTheirFlag(t *testing.T) {
	for want, change := range map[string]func(*Options){
		`--tuf-mirror must be a URL`:            func(o *Options) { o.TUFMirror = "tuf.example" },
		`--tuf-mirror: plain HTTP`:              func(o *Options) { o.TUFMirror = "http://tuf.example" },
		`--tuf-root-file: open`:                 func(o *Options) { o.TUFRootFile = "missing.json" },
		`--registry-logins: "aws" is not one`:   func(o *Options) { o.Login.Providers = []string{"aws"} },
		`--registry-secrets: "a/b/c" is not a `: func(o *Options) { o.Login.Secrets = []string{"a/b/c"} },
	} {
		var opts Options
		change(&opts)
		if _, err := New(opts); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
