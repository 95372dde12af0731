package shadow

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

func TestOnlyReadsAndReviewsAreSent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "sent") }))
	defer server.Close()
	client, err := cluster.New(&rest.Config{Host: server.URL},
		cluster.Options{Calls: cluster.CallOptions{AllowedHosts: []string{server.Listener.Addr().String()}}})
	if err != nil {
		t.Fatal(err)
	}
	const reviews, maps = "/apis/authorization.k8s.io/v1/subjectaccessreviews", "/api/v1/namespaces/a/configmaps"
	for _, test := range []struct{ method, path, url, want string }{
		{"", maps, "", "sent"},
		{"GET", "", server.URL, "sent"},
		{"POST", reviews, "", "sent"},
		{"POST", "apis/authentication.k8s.io/v1/tokenreviews", "", "sent"},
		{"POST", maps, "", "echoed"},
		{"POST", maps + "?dryRun=All", "", "echoed"},
		{"POST", reviews + "/../../../.." + maps, "", "echoed"},
		{"POST", reviews + "/%2e%2e/%2e%2e/%2e%2e/%2e%2e" + maps, "", "echoed"},
		{"POST", "/apis/authorization.k8s.io.example.com/v1/things", "", "echoed"},
		{"POST", "/api/v1/namespaces/a/serviceaccounts/b/token", "", "refused"},
		{"POST", "/%zz", "", "refused"},
		{"POST", "", server.URL, "refused"},
		{"POST", reviews, server.URL, "refused"},
	} {
		reply, err := ReadOnly(client, NewLog()).Call(t.Context(), engine.Call{Method: test.method, Path: test.path, URL: test.url, Body: []byte("echoed")})
		got := string(reply.Body)
		if errors.Is(err, engine.ErrRefused) {
			got = "refused"
		}
		if got != test.want {
			t.Errorf("%s %s%s: got %q, %v; want it %s", test.method, test.url, test.path, got, err, test.want)
		}
	}
}
