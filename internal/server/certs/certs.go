// Package certs keeps the webhook's serving certificate, and the CA bundle that
// API servers verify it with, current without a restart. They come from files,
// or from a Secret that the replicas share and renew themselves.
package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	certutil "k8s.io/client-go/util/cert"

	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/server/registered"
)

// trustTimeout is how long a new replica waits for the leader to register its
// CA. It covers the kubelet's delay in updating the leader's files. The wait is
// bounded, because a leader with other flags never registers it, and has to be replaced.
const trustTimeout = 2 * time.Minute

// Manager serves the current certificate. It is safe for concurrent use.
type Manager struct {
	options Options
	client  kubernetes.Interface
	source  func(context.Context)
	// clients is nil if any client may connect.
	clients *clientPolicy

	current atomic.Pointer[inUse]
	trusted atomic.Bool
	loaded  chan struct{}
	changes notify.Hub

	mu       sync.Mutex
	handover handover
	// listed says that the registered bundles are known. Nothing is served before.
	listed   bool
	loadedAt time.Time
}

// inUse is a serving certificate and the PEM bundle to register.
type inUse struct {
	*material
	bundle  []byte
	expires time.Time
}

// New returns a Manager. Files are read at once. With neither a certificate file
// nor a client, the certificate is self-signed.
func New(client kubernetes.Interface, options Options) (*Manager, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	m := &Manager{
		options: options, client: client, loaded: make(chan struct{}), listed: client == nil,
		handover: handover{settle: options.CheckInterval, overlap: options.Overlap},
	}
	if options.ClientCAFile != "" {
		m.clients = &clientPolicy{file: options.ClientCAFile, names: options.ClientNames}
		if err := m.clients.load(context.Background()); err != nil {
			return nil, err
		}
	}
	if options.CertFile != "" {
		files := &fileSource{options: options, publish: m.publish}
		m.source = files.run
		if err := files.load(context.Background()); err != nil {
			return nil, err
		}
		return m, nil
	}
	hosts, err := options.hosts()
	if err != nil {
		return nil, err
	}
	if client == nil {
		return m, m.serveSelfSigned()
	}
	m.source = (&secretSource{
		client: client.CoreV1(), options: options, hosts: hosts, publish: m.publish, registered: m.registered,
	}).run
	return m, nil
}

// Run keeps the certificates current until ctx ends. Failures are logged and
// retried, and the last good ones stay in use.
func (m *Manager) Run(ctx context.Context) error {
	var group sync.WaitGroup
	defer group.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group.Go(func() { m.source(ctx) })
	group.Go(func() { wait.UntilWithContext(ctx, m.check, m.options.CheckInterval) })
	if m.client == nil {
		<-ctx.Done()
		return nil
	}
	source := registered.Source{Client: m.client.AdmissionregistrationV1(), Validating: m.options.Validating, Mutating: m.options.Mutating}
	return source.Follow(ctx, func(configurations []registered.Configuration) {
		bundles := bundlesIn(configurations)
		m.update(ctx, func(h *handover) {
			if m.listed && !slices.EqualFunc(h.registered, bundles, authorities.equal) {
				h.registeredAt = time.Now()
			}
			h.registered, m.listed = bundles, true
		})
	})
}

// check advances the handover as time passes, and reloads the client CAs.
func (m *Manager) check(ctx context.Context) {
	m.update(ctx, func(*handover) {})
	if m.clients == nil {
		return
	}
	if err := m.clients.load(ctx); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot reload the client CAs; keeping the last good ones")
	}
}

// Trusted reports whether API servers can verify this replica, which should be
// sent no request before. It then stays true.
func (m *Manager) Trusted() bool { return m.trusted.Load() }

// Loaded is closed once there is a certificate.
func (m *Manager) Loaded() <-chan struct{} { return m.loaded }

// GetCertificate is for tls.Config.
func (m *Manager) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if current := m.current.Load(); current != nil {
		return &current.pair, nil
	}
	return nil, errors.New("the serving certificate is not loaded yet")
}

// Bundle returns the PEM CAs that API servers must trust, or nil until loaded.
// It is read-only.
func (m *Manager) Bundle() []byte {
	if current := m.current.Load(); current != nil {
		return current.bundle
	}
	return nil
}

// Expiry is when the serving certificate or its CA expires, or zero until loaded.
func (m *Manager) Expiry() time.Time {
	if current := m.current.Load(); current != nil {
		return current.expires
	}
	return time.Time{}
}

// Subscribe returns a channel that receives after the certificate or the bundle
// changes. Changes that come before a receive are merged.
func (m *Manager) Subscribe() <-chan struct{} { return m.changes.Subscribe() }

// registered reports whether every registered bundle is known to have a CA.
func (m *Manager) registered(ca *x509.Certificate) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.listed && !slices.ContainsFunc(m.handover.registered, func(cas authorities) bool { return !cas.has(ca) })
}

// publish is the publishFunc of the source.
func (m *Manager) publish(ctx context.Context, cert, key, bundle []byte, external bool) error {
	next, err := parseMaterial(cert, key, bundle, external)
	if err != nil {
		return err
	}
	m.update(ctx, func(h *handover) {
		if old := h.offered; old != nil && old.chain.equal(next.chain) && old.cas.equal(next.cas) && old.external == external {
			return
		}
		h.offered = next
		if h.serving != nil && h.mustWait(time.Now()) {
			logr.FromContextOrDiscard(ctx).Info("A new certificate waits until the webhook configurations trust it")
		}
	})
	return nil
}

// update changes the handover, and puts its outcome into use.
func (m *Manager) update(ctx context.Context, change func(*handover)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := &m.handover
	now := time.Now()
	log := logr.FromContextOrDiscard(ctx)
	change(h)
	if h.offered == nil || !m.listed {
		return
	}
	cas := h.advance(now)
	var bundle []byte
	for _, ca := range cas {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: ca.Raw})...)
	}
	if old := m.current.Load(); old == nil || old.material != h.serving || !bytes.Equal(old.bundle, bundle) {
		m.current.Store(&inUse{material: h.serving, bundle: bundle, expires: h.serving.expiry()})
		if old == nil {
			m.loadedAt = now
			close(m.loaded)
		}
		m.changes.Notify()
		log.Info("Loaded the serving certificate", "expires", m.Expiry(), "authorities", len(cas))
	}
	switch {
	case m.trusted.Load():
	case h.trusted(now):
		m.trusted.Store(true)
	case now.Sub(m.loadedAt) >= trustTimeout:
		log.Info("Taking reviews although the webhook configurations do not trust the certificate", "waited", trustTimeout)
		m.trusted.Store(true)
	}
}
