package registry

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"sluice.dev/sluice/internal/registry/fetch"
)

const (
	// connectTimeout bounds a connection, and again its handshake. It is half of the
	// default time of a review, which can then still say what went wrong.
	connectTimeout = 5 * time.Second
	// headerTimeout gives up on a request that hangs, so that later reviews send a new one.
	headerTimeout = 15 * time.Second
	// idleTimeout and maxIdleConnections are those of net/http's default transport.
	idleTimeout        = 90 * time.Second
	maxIdleConnections = 100
	// maxIdlePerHost keeps the connections that the images of a few reviews have opened.
	maxIdlePerHost = 16
	// maxHeaderBytes has room for a redirect to a long signed URL.
	maxHeaderBytes = 64 << 10
	// maxAnswerBytes bounds any answer, whoever reads it. The largest are lists of revoked certificates.
	maxAnswerBytes = 32 << 20
)

// guard is the transport of every request to a registry, a token service, a log, a
// TUF repository or a revocation service. Policies, images and certificates choose
// those addresses, so it keeps them from what only Sluice's own Pod and node can reach.
// A redirect is one more request.
type guard struct {
	// listed reports whether the operator has exempted a URL's host.
	listed func(*url.URL) bool
	// checked refuses local addresses as it dials them, and open does not. They
	// share no connections.
	checked, open *http.Transport
}

func newGuard(listed func(*url.URL) bool) *guard {
	return &guard{listed: listed, checked: newTransport(checkDial), open: newTransport(nil)}
}

func newTransport(control func(network, address string, _ syscall.RawConn) error) *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout, Control: control}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		ResponseHeaderTimeout:  headerTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConns:           maxIdleConnections,
		MaxIdleConnsPerHost:    maxIdlePerHost,
		MaxResponseHeaderBytes: maxHeaderBytes,
		ForceAttemptHTTP2:      true,
		// Without pings, every request to a host could go on using a dead connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: headerTimeout, PingTimeout: connectTimeout},
	}
}

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := g.choose(request)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	return response, nil
}

func (g *guard) choose(request *http.Request) (*http.Transport, error) {
	if g.listed(request.URL) {
		return g.open, nil
	}
	if err := checkURL(request.URL); err != nil {
		return nil, err
	}
	// A proxy is the operator's choice, and may be on loopback. It resolves the name itself.
	if proxy, _ := g.open.Proxy(request); proxy != nil {
		return g.open, nil
	}
	return g.checked, nil
}

func (g *guard) closeIdleConnections() {
	g.checked.CloseIdleConnections()
	g.open.CloseIdleConnections()
}

// checkURL refuses what can be seen to be forbidden before a name is resolved.
func checkURL(u *url.URL) error {
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	address, _ := netip.ParseAddr(host) // A name gives the zero address, which is not local.
	if isLocal(address) || host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return notAllowed("the local address " + u.Host)
	}
	if u.Scheme != "https" {
		return notAllowed("plain HTTP to " + u.Host)
	}
	return nil
}

// checkDial refuses a local address, whatever name has led to it.
func checkDial(_, address string, _ syscall.RawConn) error {
	if dialled, err := netip.ParseAddrPort(address); err != nil || isLocal(dialled.Addr()) {
		return notAllowed("the local address " + address)
	}
	return nil
}

// isLocal reports whether an address leads to this machine or its link, where clouds
// keep their metadata. Private networks are not local: registries are often on one.
func isLocal(address netip.Addr) bool {
	address = address.WithZone("").Unmap()
	return address.IsLoopback() || address.IsLinkLocalUnicast() || address.IsUnspecified() || address.IsMulticast()
}

func notAllowed(what string) error {
	return fmt.Errorf("%.300s is %w unless the host is in --http-allowed-hosts", what, fetch.ErrNotAllowed)
}
