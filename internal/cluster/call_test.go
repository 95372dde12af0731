package cluster

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"sluice.dev/sluice/pkg/engine"
)

func TestAllowlist(t *testing.T) {
	list, err := ParseAllowlist([]string{"a.example", "b.example:443", "*.c.example", "[::1]:80"})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"http://A.example:8080/x": true, "https://b.example": true, "https://x.y.c.example": true, "http://[::1]": true,
		"http://b.example": false, "https://c.example": false, "https://xc.example": false, "https://x.a.example": false,
		"https://a.example@d.example": false, "ftp://a.example": false, "http://[::1%25.c.example]": false,
	} {
		u, err := url.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if err := list.check(u); (err == nil) != want {
			t.Errorf("%s: got %v, want allowed to be %t", text, err, want)
		}
	}
	for _, host := range []string{"", "*", "*.", ".example", "https://a.example", "a.example/path", "a.example:port"} {
		if _, err := ParseAllowlist([]string{host}); err == nil {
			t.Errorf("%q was accepted", host)
		}
	}
}

func TestCall(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/redirect":
			http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
		case "/large":
			_, _ = w.Write(make([]byte, 201))
		case "/hang":
			<-r.Context().Done()
		default:
			_, _ = fmt.Fprintf(w, "%s <%s%s>", r.URL, r.Header.Get("Authorization"), r.Header.Get("Key"))
		}
	})
	start := func(server *httptest.Server) *httptest.Server {
		t.Cleanup(server.Close)
		return server
	}
	api, one, two, secure := start(httptest.NewServer(handler)), start(httptest.NewServer(handler)), start(httptest.NewServer(handler)), start(httptest.NewTLSServer(handler))
	bundle := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	connect := func(options CallOptions) *Client {
		client, err := New(&rest.Config{Host: api.URL + "/prefix", BearerToken: "own"}, Options{Calls: options})
		if err != nil {
			t.Fatal(err)
		}
		return client
	}
	hosts := []string{one.Listener.Addr().String(), two.Listener.Addr().String(), secure.Listener.Addr().String()}
	open := connect(CallOptions{AllowedHosts: hosts, MaxReplyBytes: 200})
	key := map[string]string{"Key": "k"}
	for name, c := range map[string]struct {
		client *Client
		call   engine.Call
		want   string
	}{
		"the API server gets the token":   {open, engine.Call{Path: "/../a?b=c d"}, "200 /prefix/a?b=c+d <Bearer own>"},
		"a path names no host":            {open, engine.Call{Path: one.URL}, "refused: not a path"},
		"a selector is never dropped":     {open, engine.Call{Path: "/a?labelSelector=%zz"}, "refused: the query is malformed"},
		"services are off by default":     {connect(CallOptions{}), engine.Call{URL: one.URL}, "is not in --http-allowed-hosts"},
		"a service gets only its headers": {open, engine.Call{URL: one.URL, Headers: key}, "200 / <k>"},
		"a redirect drops them":           {open, engine.Call{URL: one.URL + "/redirect?to=" + two.URL, Headers: key}, "200 / <>"},
		"a redirect off the list":         {open, engine.Call{URL: one.URL + "/redirect?to=" + api.URL}, "is not in --http-allowed-hosts"},
		"a redirect away from TLS":        {open, engine.Call{URL: secure.URL + "/redirect?to=" + one.URL, CABundle: bundle}, "away from https"},
		"a trusted certificate":           {open, engine.Call{URL: secure.URL, CABundle: bundle}, "200 / <>"},
		"an untrusted one":                {open, engine.Call{URL: secure.URL + "?password=a"}, "unknown authority"},
		"a large reply":                   {open, engine.Call{URL: one.URL + "/large"}, "larger than --call-max-reply-bytes"},
		"no reply":                        {connect(CallOptions{AllowedHosts: hosts, Timeout: 10 * time.Millisecond}), engine.Call{URL: one.URL + "/hang"}, "deadline exceeded"},
	} {
		reply, err := c.client.Call(t.Context(), c.call)
		if got := fmt.Sprintf("%d %s %v", reply.StatusCode, reply.Body, err); !strings.Contains(got, c.want) || strings.Contains(got, "password") {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
