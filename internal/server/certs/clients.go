package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/go-logr/logr"
	certutil "k8s.io/client-go/util/cert"
)

// clientPolicy says whose client certificates are accepted.
type clientPolicy struct {
	file string
	// names is empty if any name will do.
	names []string
	cas   atomic.Pointer[authorities]
}

func (p *clientPolicy) load(ctx context.Context) error {
	data, err := readFile("--client-ca-file", p.file)
	if err != nil {
		return err
	}
	var cas authorities
	if cas, err = certutil.ParseCertsPEM(data); err != nil {
		return fmt.Errorf("--client-ca-file: %s: %w", p.file, err)
	}
	if old := p.cas.Swap(&cas); old == nil || !old.equal(cas) {
		logr.FromContextOrDiscard(ctx).Info("Loaded the client CAs", "authorities", len(cas))
	}
	return nil
}

// require makes config refuse the handshake of every other client.
func (p *clientPolicy) require(config *tls.Config) {
	config.ClientAuth = tls.RequireAndVerifyClientCert
	config.SessionTicketsDisabled = true // each connection proves its certificate anew
	config.VerifyConnection = func(state tls.ConnectionState) error { return p.checkName(state.PeerCertificates[0]) }
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		current := config.Clone()
		current.ClientCAs = p.cas.Load().pool()
		return current, nil
	}
}

func (p *clientPolicy) checkName(cert *x509.Certificate) error {
	has := func(name string) bool { return name == cert.Subject.CommonName || slices.Contains(cert.DNSNames, name) }
	if len(p.names) > 0 && !slices.ContainsFunc(p.names, has) {
		return fmt.Errorf("the client certificate of %.100q has no name in --client-allowed-names", cert.Subject.CommonName)
	}
	return nil
}

// TLSConfig returns the configuration of the port that serves reviews, for the given protocols.
func (m *Manager) TLSConfig(protocols ...string) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: m.GetCertificate, NextProtos: protocols}
	if m.clients != nil {
		m.clients.require(config)
	}
	return config
}

// StillAccepts reports whether a connection that was made with TLSConfig may send
// another request. It may not once its client's CA has left --client-ca-file.
func (m *Manager) StillAccepts(state *tls.ConnectionState) bool {
	return m.clients == nil || slices.ContainsFunc(state.VerifiedChains, func(chain []*x509.Certificate) bool {
		return slices.ContainsFunc(chain, m.clients.cas.Load().has)
	})
}
