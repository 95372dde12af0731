package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

// authorities is a CA bundle.
type authorities []*x509.Certificate

func (a authorities) has(ca *x509.Certificate) bool { return slices.ContainsFunc(a, ca.Equal) }

func (a authorities) equal(b authorities) bool {
	return slices.EqualFunc(a, b, (*x509.Certificate).Equal)
}

// with returns a, and then those of more that it lacks.
func (a authorities) with(more ...*x509.Certificate) authorities {
	a = slices.Clone(a)
	for _, ca := range more {
		if !a.has(ca) {
			a = append(a, ca)
		}
	}
	return a
}

func (a authorities) pool() *x509.CertPool {
	pool := x509.NewCertPool()
	for _, ca := range a {
		pool.AddCert(ca)
	}
	return pool
}

// material is a serving certificate and the bundle that came with it.
type material struct {
	pair tls.Certificate
	// chain is the parsed pair.Certificate.
	chain, cas authorities
	// external says that somebody else issued it, who may change CA without warning.
	external bool
}

// parseMaterial reads PEM. Without a bundle, the certificate is its own.
func parseMaterial(cert, key, bundle []byte, external bool) (m *material, err error) {
	m = &material{external: external}
	if m.pair, err = tls.X509KeyPair(cert, key); err != nil {
		return nil, err
	}
	if m.chain, err = certutil.ParseCertsPEM(cert); err != nil {
		return nil, err
	}
	if len(bundle) == 0 {
		m.cas = m.chain
		return m, nil
	}
	// Only certificates are kept: the bundle is public, and a file may hold a key too.
	if m.cas, err = certutil.ParseCertsPEM(bundle); err != nil {
		return nil, fmt.Errorf("CA bundle: %w", err)
	}
	return m, nil
}

func (m *material) verify(cas authorities, now time.Time) [][]*x509.Certificate {
	chains, _ := m.pair.Leaf.Verify(x509.VerifyOptions{Roots: cas.pool(), Intermediates: m.chain.pool(), CurrentTime: now}) // none on an error
	return chains
}

func (m *material) trustedBy(cas authorities, now time.Time) bool { return len(m.verify(cas, now)) > 0 }

// expiry is when the certificate stops verifying, which is early if its CA expires first.
func (m *material) expiry() time.Time {
	var last time.Time
	for _, chain := range m.verify(m.cas, m.pair.Leaf.NotBefore) {
		first := slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
		if first.NotAfter.After(last) {
			last = first.NotAfter
		}
	}
	if last.IsZero() {
		return m.pair.Leaf.NotAfter
	}
	return last
}

// handover goes from one certificate to the next without failing a call, even if
// their CAs differ and the replicas learn of the change at different times: it
// registers both CAs, serves the new certificate only once the registered bundles
// trust it, and lets the old CA go only after the overlap.
type handover struct {
	// settle is the time for API servers to see a bundle, and overlap for replicas to see a certificate.
	settle, overlap time.Duration

	// offered is the latest material, and serving the one in use.
	offered, serving *material
	// registered are the bundles in the webhook configurations, as they have been since registeredAt.
	registered   []authorities
	registeredAt time.Time
	leaving      []leavingCA
}

// leavingCA is one that this replica does not need, but another may.
type leavingCA struct {
	cert  *x509.Certificate
	until time.Time
}

// advance updates serving, and returns the bundle to register. Material must have been offered.
func (h *handover) advance(now time.Time) authorities {
	var spare authorities
	if old := h.serving; old != h.offered && (old == nil || !h.mustWait(now)) {
		if old != nil && old.trustedBy(old.cas, now) && !old.trustedBy(h.offered.cas, now) {
			spare = old.cas
		}
		h.serving = h.offered
	}
	if h.offered.external {
		// An earlier leader may have had older files than this replica, or newer.
		spare = spare.with(slices.Concat(h.registered...)...)
	}

	bundle := h.offered.cas.with(h.serving.cas...)
	// A CA whose time is up is remembered for as long as it is registered, or its time would start again.
	h.leaving = slices.DeleteFunc(h.leaving, func(ca leavingCA) bool {
		return bundle.has(ca.cert) || !now.Before(ca.until) && !spare.has(ca.cert)
	})
	for _, cert := range spare {
		if !bundle.has(cert) && !slices.ContainsFunc(h.leaving, func(ca leavingCA) bool { return ca.cert.Equal(cert) }) {
			h.leaving = append(h.leaving, leavingCA{cert, now.Add(h.overlap)})
		}
	}
	for _, ca := range h.leaving {
		if now.Before(ca.until) {
			bundle = append(bundle, ca.cert)
		}
	}
	return bundle
}

// mustWait reports whether a call that works now could fail with the offered certificate.
func (h *handover) mustWait(now time.Time) bool {
	settled := now.Sub(h.registeredAt) >= h.settle
	return !h.serving.chain.equal(h.offered.chain) && slices.ContainsFunc(h.registered, func(cas authorities) bool {
		return h.serving.trustedBy(cas, now) && (!settled || !h.offered.trustedBy(cas, now))
	})
}

// trusted reports whether every registered bundle trusts the certificate in use.
func (h *handover) trusted(now time.Time) bool {
	return !slices.ContainsFunc(h.registered, func(cas authorities) bool { return !h.serving.trustedBy(cas, now) })
}
