package cluster

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"sluice.dev/sluice/pkg/engine"
)

func TestACallToTheAPIServerStoresNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "?"+r.URL.RawQuery) }))
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	const shop, refused = "/api/v1/namespaces/shop/", "refused"
	for _, test := range []struct{ method, path, want string }{
		{"GET", shop + "pods/a/log", "?"},
		{"POST", shop + "configmaps", "?dryRun=All"},
		{"POST", shop + "configmaps?dryRun=&fieldManager=a", "?dryRun=All&fieldManager=a"},
		{"POST", shop + "configmaps#", "?dryRun=All"},
		{"POST", "/api/v1/namespaces", "?dryRun=All"},
		{"POST", "/apis/authentication.k8s.io/v1/tokenreviews", "?dryRun=All"},
		{"POST", shop + "serviceaccounts/a/token", refused},
		{"POST", shop + "services/a/proxy/api/v1/pods", refused},
		{"POST", shop + "pods%2Fa%2Fexec", refused},
		{"POST", shop + "configmaps/../pods/a/eviction", refused},
		{"POST", "/version", refused},
		{"DELETE", shop + "configmaps", refused},
	} {
		reply, err := client.Call(t.Context(), engine.Call{Method: test.method, Path: test.path})
		got := string(reply.Body)
		if errors.Is(err, engine.ErrRefused) {
			got = refused
		}
		if got != test.want {
			t.Errorf("%s %s: got %q and %v, want %q", test.method, test.path, got, err, test.want)
		}
	}
}
