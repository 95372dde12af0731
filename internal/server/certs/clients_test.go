package certs

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

// shake connects to m with a certificate, or none, and returns the server's view.
func shake(t *testing.T, m *Manager, pair *keyPair) (*tls.ConnectionState, error) {
	t.Helper()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", m.TLSConfig())
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	config := &tls.Config{RootCAs: m.current.Load().cas.pool()}
	if pair != nil {
		// Unlike Certificates, this sends it whichever CAs the server names.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &tls.Certificate{Certificate: [][]byte{pair.cert.Raw}, PrivateKey: pair.key}, nil
		}
	}
	done := make(chan struct{})
	defer func() { <-done }()
	go func() {
		defer close(done)
		if conn, err := tls.Dial("tcp", listener.Addr().String(), config); err == nil {
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	var conn net.Conn
	if conn, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	err = conn.(*tls.Conn).Handshake()
	return new(conn.(*tls.Conn).ConnectionState()), err
}

func TestOnlyTheNamedClientsAreAccepted(t *testing.T) {
	must := func(pair keyPair, err error) *keyPair {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return &pair
	}
	now := time.Now()
	first, second := must(newCA(now, day)), must(newCA(now.Add(time.Second), day))
	client := func(ca *keyPair, name string, change func(*x509.Certificate)) *keyPair {
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, NotAfter: now.Add(day), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		}
		if change != nil {
			change(template)
		}
		return must(sign(template, ca))
	}
	options := defaults()
	options.ClientCAFile, options.ClientNames = filepath.Join(t.TempDir(), "ca.crt"), []string{"api"}
	trust := func(cas ...*x509.Certificate) {
		data, _ := certutil.EncodeCertificates(cas...)
		if err := os.WriteFile(options.ClientCAFile, append(data, "text"...), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	trust()
	if _, err := New(nil, options); err == nil || !strings.Contains(err.Error(), "--client-ca-file: "+options.ClientCAFile) {
		t.Errorf("a file with no certificate gave %v", err)
	}
	trust(first.cert)
	m, err := New(nil, options)
	if err != nil {
		t.Fatal(err)
	}
	expect := func(name string, pair *keyPair, want string) *tls.ConnectionState {
		t.Helper()
		state, err := shake(t, m, pair)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
		return state
	}
	open := expect("the common name", client(first, "api", nil), "")
	expect("a DNS name", client(first, "", func(c *x509.Certificate) { c.DNSNames = []string{"api"} }), "")
	expect("no certificate", nil, "didn't provide a certificate")
	expect("another name", client(first, "node", nil), `"node" has no name in --client-allowed-names`)
	expect("another CA", client(second, "api", nil), "unknown authority")
	expect("expired", client(first, "api", func(c *x509.Certificate) { c.NotAfter = now.Add(-time.Minute) }), "expired")
	expect("a server's", client(first, "api", func(c *x509.Certificate) { c.ExtKeyUsage[0] = x509.ExtKeyUsageServerAuth }), "key usage")

	trust()
	m.check(t.Context())
	expect("after a broken file", client(first, "api", nil), "")
	expect("none after a broken file", nil, "didn't provide a certificate")
	if !m.StillAccepts(open) {
		t.Error("a broken file ended an open connection")
	}

	trust(second.cert)
	m.check(t.Context())
	expect("the added CA", client(second, "api", nil), "")
	expect("the removed CA", client(first, "api", nil), "unknown authority")
	if m.StillAccepts(open) {
		t.Error("an open connection outlasts its CA")
	}

	m.clients.names = nil
	expect("any name", client(second, "node", nil), "")
}
