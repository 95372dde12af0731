package registry

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"sluice.dev/sluice/internal/registry/fetch"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/fakeregistry"
)

// The two checks are pure functions, so none of these addresses is dialled.
func TestCheckURL(t *testing.T) {
	for text, allowed := range map[string]bool{
		"https://registry.example/v2/":    true,
		"https://10.0.0.7:5000/v2/":       true,
		"https://[fd12::1]/v2/":           true,
		"https://localhost.example/":      true,
		"http://registry.example/v2/":     false,
		"http://10.0.0.7:5000/v2/":        false,
		"file:///etc/hosts":               false,
		"https://localhost:5000/":         false,
		"https://LOCALHOST./":             false,
		"https://registry.localhost/":     false,
		"https://127.8.9.1/":              false,
		"https://0.0.0.0/":                false,
		"https://[::1]/":                  false,
		"https://[::ffff:127.0.0.1]/":     false,
		"https://169.254.1.1/":            false,
		"https://[fe80::1%25eth0]:5000/":  false,
		"https://good.example@127.0.0.1/": false,
	} {
		u, err := url.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if err := checkURL(u); (err == nil) != allowed {
			t.Errorf("%s: got %v, want allowed to be %t", text, err, allowed)
		}
	}
}

func TestCheckDial(t *testing.T) {
	for address, allowed := range map[string]bool{
		"192.0.2.1:443":            true,
		"10.0.0.7:443":             true,
		"[2001:db8::1]:443":        true,
		"127.0.0.1:443":            false,
		"[::]:443":                 false,
		"169.254.1.1:443":          false,
		"[::ffff:169.254.1.1]:443": false,
		"[fe80::1%eth0]:443":       false,
		"not an address":           false,
	} {
		if err := checkDial("tcp", address, nil); (err == nil) != allowed {
			t.Errorf("%s: got %v, want allowed to be %t", address, err, allowed)
		}
	}
}

// A name that resolves to loopback passes checkURL, so the transport must refuse it too.
func TestTheAddressIsCheckedAsItIsDialled(t *testing.T) {
	server := fakeregistry.Start(t, fakeregistry.Options{})
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+server.Host+"/v2/", nil)
	response, err := newGuard(nil).checked.RoundTrip(request)
	if err == nil {
		_ = response.Body.Close()
	}
	if !errors.Is(err, fetch.ErrNotAllowed) || server.Requests() > 0 {
		t.Errorf("got %v after %d requests, want a refusal and none", err, server.Requests())
	}
}

func TestAnUnlistedLocalHostIsNeverCalled(t *testing.T) {
	unlisted := fakeregistry.Start(t, fakeregistry.Options{})
	unlisted.Push(t, "app:v1")
	serve := func(handler http.HandlerFunc) string {
		return fakeregistry.Start(t, fakeregistry.Options{Wrap: func(http.Handler) http.Handler { return handler }}).Host
	}
	const advice = "not allowed unless the host is in --http-allowed-hosts"
	for name, c := range map[string]struct{ host, want string }{
		"as a registry": {unlisted.Host, advice},
		"by a redirect": {serve(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v2/" {
				http.Redirect(w, r, "http://"+unlisted.Host+r.URL.Path, http.StatusTemporaryRedirect)
			}
		}), advice},
		"for a token": {serve(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token"`, unlisted.Host))
			w.WriteHeader(http.StatusUnauthorized)
		}), "may not be asked"},
	} {
		t.Run(name, func(t *testing.T) {
			client := newClient(t, func(o *Options) { o.Listed = func(u *url.URL) bool { return u.Host != unlisted.Host } })
			_, err := client.Resolve(t.Context(), engine.RegistryAccess{}, c.host+"/app:v1")
			// An outage would be admitted under failurePolicy: Ignore.
			if err == nil || errors.Is(err, engine.ErrUnreachable) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want a failure with %q", err, c.want)
			}
			if unlisted.Requests() > 0 {
				t.Error("the unlisted host was called")
			}
		})
	}
}
