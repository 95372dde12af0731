// Package certs keeps the webhook's serving certificate, and the CA bundle that
// API servers verify it with, current without a restart. They come from files,
// or from a Secret that the replicas share and renew themselves.
package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/client-go/kubernetes"
	certutil "k8s.io/client-go/util/cert"

	"sluice.dev/sluice/internal/notify"
)

// Options configure a Manager.
type Options struct {
	// Namespace, Service and WebhookURL say where the webhook is reached. They
	// have no flags here. WebhookURL may be empty.
	Namespace, Service, WebhookURL string

	CertFile, KeyFile, CAFile string
	SecretName                string
	CAValidity, Validity      time.Duration
	Overlap                   time.Duration
	CheckInterval             time.Duration
}

// AddFlags declares the flags, and sets their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	const year = 365 * 24 * time.Hour
	flags.StringVar(&o.CertFile, "tls-cert-file", "", "PEM serving certificate. Without it, Sluice issues its own and keeps it in a Secret.")
	flags.StringVar(&o.KeyFile, "tls-key-file", "", "PEM private key of --tls-cert-file.")
	flags.StringVar(&o.CAFile, "tls-ca-file", "", "PEM CA bundle that API servers verify --tls-cert-file with. Defaults to that file itself.")
	flags.StringVar(&o.SecretName, "tls-secret", "sluice-tls", "Secret, in Sluice's namespace, that holds the certificates.")
	flags.DurationVar(&o.CAValidity, "tls-ca-validity", 5*year, "Lifetime of a CA that Sluice makes. It is renewed when a third is left.")
	flags.DurationVar(&o.Validity, "tls-cert-validity", year/4, "Lifetime of a serving certificate that Sluice issues. It is renewed when a third is left.")
	flags.DurationVar(&o.Overlap, "tls-ca-overlap", 10*time.Minute, "Wait between the steps of a CA renewal, for every API server and replica to catch up.")
	flags.DurationVar(&o.CheckInterval, "tls-check-interval", 5*time.Second, "How often certificate files are read, and expiry is checked.")
}

func (o *Options) validate() error {
	switch {
	case (o.CertFile == "") != (o.KeyFile == ""):
		return errors.New("--tls-cert-file and --tls-key-file must be given together")
	case o.CAFile != "" && o.CertFile == "":
		return errors.New("--tls-ca-file needs --tls-cert-file and --tls-key-file")
	case o.CheckInterval <= 0 || o.Overlap <= 0:
		return errors.New("--tls-check-interval and --tls-ca-overlap must be positive")
	case o.Validity/3 <= o.CheckInterval:
		return errors.New("--tls-cert-validity must be over three times --tls-check-interval, or a certificate could expire unnoticed")
	case o.CAValidity/3 <= o.Overlap+2*o.CheckInterval:
		return errors.New("a third of --tls-ca-validity must exceed --tls-ca-overlap plus twice --tls-check-interval, or a CA could expire before it is replaced")
	}
	return nil
}

// hosts lists the names that the serving certificate must have.
func (o *Options) hosts() ([]string, error) {
	hosts := []string{o.Service + "." + o.Namespace + ".svc"}
	if o.WebhookURL == "" {
		return hosts, nil
	}
	u, err := url.Parse(o.WebhookURL)
	if err != nil || u.Hostname() == "" {
		return nil, fmt.Errorf("--webhook-url: %q is not a URL with a host", o.WebhookURL)
	}
	return append(hosts, strings.ToLower(u.Hostname())), nil
}

// Manager serves the current certificate. It is safe for concurrent use.
type Manager struct {
	run     func(context.Context)
	current atomic.Pointer[material]
	loaded  chan struct{}
	changes notify.Hub
}

// material is a serving certificate and the bundle that verifies it.
type material struct {
	pair   tls.Certificate
	bundle []byte
}

// New returns a Manager. Certificate files are read at once. With neither
// those nor a client, the certificate is self-signed.
func New(client kubernetes.Interface, options Options) (*Manager, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	m := &Manager{loaded: make(chan struct{})}
	if options.CertFile != "" {
		files := &fileSource{options: options, publish: m.publish}
		m.run = files.run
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
		return m, m.serveTransient()
	}
	m.run = (&secretSource{client: client.CoreV1(), options: options, hosts: hosts, publish: m.publish}).run
	return m, nil
}

// Run keeps the certificate current until ctx ends. Failures are logged and
// retried, and the last good certificate stays in use.
func (m *Manager) Run(ctx context.Context) error {
	m.run(ctx)
	return nil
}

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

// Expiry is when the serving certificate expires, or zero until loaded.
func (m *Manager) Expiry() time.Time {
	if current := m.current.Load(); current != nil {
		return current.pair.Leaf.NotAfter
	}
	return time.Time{}
}

// Subscribe returns a channel that receives after the certificate or the bundle
// changes. Changes that come before a receive are merged.
func (m *Manager) Subscribe() <-chan struct{} { return m.changes.Subscribe() }

// publish puts PEM material into use, unless it is broken. Only the source calls it.
func (m *Manager) publish(ctx context.Context, cert, key, bundle []byte) error {
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return err
	}
	if len(bundle) == 0 {
		bundle = cert
	}
	// Only certificates are kept: the bundle is public, and a file may hold a key too.
	cas, err := certutil.ParseCertsPEM(bundle)
	if err != nil {
		return fmt.Errorf("CA bundle: %w", err)
	}
	if bundle, err = certutil.EncodeCertificates(cas...); err != nil {
		return fmt.Errorf("CA bundle: %w", err)
	}

	old := m.current.Load()
	if old != nil && bytes.Equal(old.bundle, bundle) && slices.EqualFunc(old.pair.Certificate, pair.Certificate, bytes.Equal) {
		return nil
	}
	m.current.Store(&material{pair: pair, bundle: bundle})
	if old == nil {
		close(m.loaded)
	}
	m.changes.Notify()
	logr.FromContextOrDiscard(ctx).Info("Loaded the serving certificate", "expires", pair.Leaf.NotAfter, "authorities", len(cas))
	return nil
}
