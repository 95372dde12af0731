package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/pkg/engine"
)

// echoClient returns a client of a server that answers with the URL that it was asked for.
func echoClient(t *testing.T, options Options) *Client {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/gone") {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, r.URL.String())
	}))
	t.Cleanup(api.Close)
	c, err := New(&rest.Config{Host: api.URL}, options)
	if err != nil {
		t.Fatal(err)
	}
	c.discoverer = (&server{resources: resourcesOf(coreV1, pods)}).discoverer()
	return c
}

func TestStreamObject(t *testing.T) {
	c := echoClient(t, Options{})
	for ref, want := range map[engine.Ref]string{
		{Namespace: "a", Name: "b"}:                        "/api/v1/namespaces/a/pods/b <nil>",
		{Namespace: "a", Name: "b", Subresource: "status"}: "/api/v1/namespaces/a/pods/b/status <nil>",
		{Namespace: "a", Name: "gone"}:                     "not found: true",
		{Name: "b"}:                                        "needs a namespace",
		{Namespace: "a"}:                                   "name may not be empty",
		{Namespace: "a", Name: "../../c/pods/b"}:           "invalid resource name",
		{Namespace: "../c", Name: "b"}:                     "invalid namespace",
	} {
		ref.APIVersion, ref.Kind = "v1", "Pod"
		var body []byte
		err := c.StreamObject(t.Context(), ref, func(r io.Reader) (err error) {
			body, err = io.ReadAll(r)
			return err
		})
		if got := fmt.Sprintf("%s %v, not found: %t", body, err, apierrors.IsNotFound(err)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", ref, got, want)
		}
	}
}

func TestAStreamedReadOutlastsABrokenConnection(t *testing.T) {
	var requests atomic.Int32
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			panic(http.ErrAbortHandler) // closes the connection without a reply
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	defer api.Close()
	c, err := New(&rest.Config{Host: api.URL}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	c.discoverer = (&server{resources: resourcesOf(coreV1, pods)}).discoverer()

	ref := engine.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "a", Name: "b"}
	err = c.StreamObject(t.Context(), ref, func(io.Reader) error { return nil })
	if !apierrors.IsNotFound(err) || requests.Load() != 2 {
		t.Errorf("got %v after %d requests, want the reply to the second", err, requests.Load())
	}
}

func TestStreamListReadsPagesUpToTheLimit(t *testing.T) {
	var asked []string
	c := echoClient(t, Options{MaxListObjects: 3})
	err := c.StreamList(t.Context(), engine.Ref{APIVersion: "v1", Kind: "Pod"}, labels.SelectorFromSet(labels.Set{"a": "b"}), engine.PageSize{Objects: LargePageSize}, func(r io.Reader) (engine.Page, error) {
		body, err := io.ReadAll(r)
		asked = append(asked, string(body))
		return engine.Page{Items: 2, Continue: "more"}, err
	})
	const want = "/api/v1/pods?labelSelector=a%3Db&limit=500 /api/v1/pods?continue=more&labelSelector=a%3Db&limit=500"
	if got := strings.Join(asked, " "); got != want || !errors.Is(err, engine.ErrRefused) {
		t.Errorf("asked for %s, and got %v", got, err)
	}
}

func TestLookupsHaveATransportOfTheirOwnWithSmallBuffers(t *testing.T) {
	config := &rest.Config{Host: "https://127.0.0.1:1", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	for want, connect := range map[*http.HTTP2Config]func(*rest.Config) (*http.Client, error){lookupHTTP2: newLookupClient, nil: rest.HTTPClientFor} {
		client, err := connect(config)
		if err != nil {
			t.Fatal(err)
		}
		made := client.Transport
		for wrapper, ok := made.(utilnet.RoundTripperWrapper); ok; wrapper, ok = made.(utilnet.RoundTripperWrapper) {
			made = wrapper.WrappedRoundTripper()
		}
		if got := made.(*http.Transport).HTTP2; got != want {
			t.Errorf("got the settings %+v, want %+v", got, want)
		}
	}
}

func TestAPausedTimeoutDoesNotRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, timeout := startTimeout(t.Context(), 10*time.Second)
		defer timeout.stop()
		time.Sleep(4 * time.Second)
		timeout.pause()
		time.Sleep(time.Minute)
		timeout.resume()
		<-ctx.Done()
		if err := whyCanceled(ctx, ctx.Err()); time.Since(start) != 70*time.Second || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("it ended after %s with %v", time.Since(start), err)
		}
	})
}
