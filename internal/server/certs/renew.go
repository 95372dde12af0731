package certs

import (
	"crypto/x509"
	"slices"
	"time"
)

// step is one change to the keyring.
//
// No API server says when it has learnt a CA bundle, so a CA is renewed in
// three steps with a wait between them: addCA, switchCA, dropCA. At any moment
// the certificates of this step and the last verify against both steps' bundles.
type step string

const (
	keep      step = "keep"
	bootstrap step = "make a CA and a serving certificate"
	reissue   step = "reissue the serving certificate"
	addCA     step = "publish a new CA beside the old"
	switchCA  step = "serve a certificate of the new CA"
	dropCA    step = "drop the old CA"
)

// next decides what the ring needs. settled says that it has been unchanged for
// long enough to have reached every API server and replica.
func (r keyring) next(hosts []string, now time.Time, settled bool) step {
	if len(r.cas) == 0 || expired(r.cas[0].cert, now) {
		return bootstrap
	}
	issuer := r.issuer(now)
	switch {
	case issuer < 0 || expired(r.serving.cert, now) || len(missingHosts(r.serving.cert, hosts)) > 0:
		return reissue
	case issuer > 0 && settled:
		return switchCA
	case len(r.cas) > 1 && settled:
		return dropCA
	case len(r.cas) == 1 && ageing(r.cas[0].cert, now):
		return addCA
	case ageing(r.serving.cert, now) && r.serving.cert.NotAfter.Before(r.cas[issuer].cert.NotAfter):
		return reissue
	}
	return keep
}

// take returns the ring after a step, and leaves r as it is.
func (r keyring) take(s step, hosts []string, now time.Time, options Options) (keyring, error) {
	signer := 0
	switch s {
	case keep:
		return r, nil
	case dropCA:
		r.cas = r.cas[:1]
		return r, nil
	case bootstrap, addCA:
		ca, err := newCA(now, options.CAValidity)
		if err != nil {
			return r, err
		}
		if s == addCA {
			r.cas = append([]keyPair{ca}, r.cas...)
			return r, nil
		}
		r.cas = []keyPair{ca}
	case reissue:
		// Stay with the CA in use, which the API servers are known to trust.
		signer = max(r.issuer(now), 0)
	case switchCA:
	}
	if r.serving != nil {
		// Names are kept, so that replicas with different flags do not undo each other.
		hosts = append(hostsOf(r.serving.cert), missingHosts(r.serving.cert, hosts)...)
	}
	serving, err := newServing(r.cas[signer], hosts, now, options.Validity)
	r.serving = &serving
	return r, err
}

// issuer is the index of the live CA that signed the serving certificate, or -1.
func (r keyring) issuer(now time.Time) int {
	return slices.IndexFunc(r.cas, func(ca keyPair) bool {
		return r.serving != nil && !expired(ca.cert, now) && r.serving.cert.CheckSignatureFrom(ca.cert) == nil
	})
}

func expired(cert *x509.Certificate, now time.Time) bool { return !now.Before(cert.NotAfter) }

// ageing reports whether a certificate is in the last third of its life.
func ageing(cert *x509.Certificate, now time.Time) bool {
	return cert.NotAfter.Sub(now) < (cert.NotAfter.Sub(cert.NotBefore)-backdate)/3
}

func missingHosts(cert *x509.Certificate, hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return cert.VerifyHostname(host) == nil })
}

func hostsOf(cert *x509.Certificate) []string {
	hosts := slices.Clone(cert.DNSNames)
	for _, ip := range cert.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	return hosts
}

// sameStage reports whether two rings trust the same CAs and serve from the same one.
func (r keyring) sameStage(other keyring, now time.Time) bool {
	return r.issuer(now) == other.issuer(now) &&
		slices.EqualFunc(r.cas, other.cas, func(a, b keyPair) bool { return a.cert.Equal(b.cert) })
}
