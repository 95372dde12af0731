package localcluster

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Proxy stands on loopback between a webhook and the API server, so that a test
// can see and disturb its writes. It has no credentials of its own.
type Proxy struct {
	// Kubeconfig is like SluiceKubeconfig, but leads through the proxy.
	Kubeconfig string

	server    *httptest.Server
	upstream  *httputil.ReverseProxy
	intercept atomic.Pointer[func(*Write)]
	throttle  atomic.Pointer[func(*http.Request) bool]
	hold      atomic.Pointer[watchHold]
}

// NewProxy starts a proxy that passes everything on. The caller must Close it.
func (c *Cluster) NewProxy() (*Proxy, error) {
	target, err := url.Parse(c.Config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.LoadFromFile(c.SluiceKubeconfig)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(c.dir, "proxy-")
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0) // broken connections are the point
	p := &Proxy{Kubeconfig: dir + "/kubeconfig", upstream: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
	}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, quiet
	p.server.StartTLS() // a client sends its token only over TLS
	config.Clusters[config.Contexts[config.CurrentContext].Cluster] = &clientcmdapi.Cluster{
		Server:                   p.server.URL,
		CertificateAuthorityData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw}),
	}
	if err := clientcmd.WriteToFile(*config, p.Kubeconfig); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close ends all connections, and waits for the calls under way.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// Intercept shows every later write to hook, or with nil to nobody. Calls may
// overlap. A write that the hook leaves alone goes through.
func (p *Proxy) Intercept(hook func(*Write)) { p.intercept.Store(&hook) }

// Throttle answers each later request that refuses picks, reads included, with a
// 429 that lets the client try again at once. Calls may overlap.
func (p *Proxy) Throttle(refuses func(*http.Request) bool) { p.throttle.Store(&refuses) }

// HoldWatches keeps back the events of a resource, also on watches that are open, until release is called.
func (p *Proxy) HoldWatches(resource string) (release func()) {
	hold := &watchHold{resource: resource, released: make(chan struct{})}
	p.hold.Store(hold)
	return func() { close(hold.released) }
}

type watchHold struct {
	resource string
	released chan struct{}
}

// watchWriter writes the events of one watch, when they are not held.
type watchWriter struct {
	http.ResponseWriter
	proxy    *Proxy
	resource string
	ended    <-chan struct{}
}

func (w watchWriter) Write(events []byte) (int, error) {
	if hold := w.proxy.hold.Load(); hold != nil && hold.resource == w.resource {
		select {
		case <-hold.released:
		case <-w.ended:
		}
	}
	return w.ResponseWriter.Write(events)
}

// Unwrap lets the reverse proxy flush each event.
func (w watchWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

var requestInfos = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if refuses := p.throttle.Load(); refuses != nil && (*refuses)(r) {
		w.Header().Set("Retry-After", "0")
		http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
		return
	}
	// The API server may refuse a request before it has read the body, and the client then
	// stops sending it. A proxy that streamed the body would wait for the rest forever.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	info, err := requestInfos.NewRequestInfo(r)
	if err == nil && info.Verb == "watch" {
		w = watchWriter{ResponseWriter: w, proxy: p, resource: info.Resource, ended: r.Context().Done()}
	}
	hook := p.intercept.Load()
	if err != nil || r.Method == http.MethodGet || hook == nil || *hook == nil {
		p.upstream.ServeHTTP(w, r)
		return
	}
	write := &Write{RequestInfo: *info, upstream: p.upstream, request: r}
	if (*hook)(write); write.dropped {
		panic(http.ErrAbortHandler)
	}
	write.Forward()
	maps.Copy(w.Header(), write.reply.Header())
	w.WriteHeader(write.reply.Code)
	_, _ = write.reply.Body.WriteTo(w) // the client may be gone
}

// Write is a request other than a read. A create has no Name.
type Write struct {
	request.RequestInfo

	upstream http.Handler
	request  *http.Request
	reply    *httptest.ResponseRecorder
	dropped  bool
}

// Forward sends the write on, unless it has a reply, and returns the reply's
// status code. The client hears nothing until the hook returns.
func (w *Write) Forward() int {
	if w.reply == nil {
		w.reply = httptest.NewRecorder()
		w.upstream.ServeHTTP(w.reply, w.request)
	}
	return w.reply.Code
}

// Drop breaks the request off. After Forward, that loses only the reply.
func (w *Write) Drop() { w.dropped = true }

// Conflict answers as if somebody else had written first.
func (w *Write) Conflict() {
	status := apierrors.NewConflict(schema.GroupResource{Group: w.APIGroup, Resource: w.Resource}, w.Name, errors.New("forced by the proxy")).Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.reply = httptest.NewRecorder()
	w.reply.Header().Set("Content-Type", "application/json")
	w.reply.WriteHeader(http.StatusConflict)
	_ = json.NewEncoder(w.reply).Encode(status) // a Status always encodes
}
