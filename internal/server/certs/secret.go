package certs

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/notify"
)

// certManagerAnnotation is on each Secret that cert-manager writes.
const certManagerAnnotation = "cert-manager.io/certificate-name"

// secretSource keeps the keyring in a Secret. Any replica may write it: each
// write is conditional on what was read, and only what is stored is served.
type secretSource struct {
	client  corev1client.CoreV1Interface
	options Options
	hosts   []string
	publish publishFunc
	// registered reports whether the webhook configurations have a CA.
	registered func(*x509.Certificate) bool

	// external says that the Secret was someone else's when last seen.
	external bool
	// ring is in use, and empty if the Secret is someone else's.
	ring keyring
	// since is when this replica first saw its stage, with the newest CA registered.
	// Waits are timed from it, so neither another's clock nor time that Sluice was
	// down shortens them.
	since time.Time
}

func (s *secretSource) run(ctx context.Context) {
	changed := make(chan struct{}, 1)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(s.client.RESTClient(), "secrets", s.options.Namespace,
			fields.OneTermEqualSelector(metav1.ObjectNameField, s.options.SecretName)),
		ObjectType: &corev1.Secret{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { notify.Send(changed) },
			UpdateFunc: func(_, _ any) { notify.Send(changed) },
			DeleteFunc: func(any) { notify.Send(changed) },
		},
	})
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { informer.RunWithContext(ctx) })

	ticker := time.NewTicker(s.options.CheckInterval)
	defer ticker.Stop()
	for stale := true; ; {
		if stale {
			err := backoff.Retry(lostRace, func() error { return s.sync(ctx) })
			stale = err != nil
			if stale && ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Cannot load or renew the certificate; will retry",
					"namespace", s.options.Namespace, "secret", s.options.SecretName)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
			stale = true
		case <-ticker.C:
		}
		now := time.Now()
		if len(s.ring.cas) > 1 && !s.registered(s.ring.cas[0].cert) {
			s.since = now
		}
		stale = stale || s.ring.serving != nil && s.next(s.ring, now) != keep
	}
}

// issuedElsewhere reports whether someone else issues and renews a Secret's
// certificate. cert-manager leaves ca.key behind when it takes one of Sluice's over.
func issuedElsewhere(secret *corev1.Secret) bool {
	return secret.Annotations[certManagerAnnotation] != "" || len(secret.Data[corev1.TLSCertKey]) > 0 && len(secret.Data[caKeyKey]) == 0
}

func lostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// sync reads the Secret, takes a step if one is due, and serves the outcome.
func (s *secretSource) sync(ctx context.Context) error {
	secrets := s.client.Secrets(s.options.Namespace)
	secret, err := secrets.Get(ctx, s.options.SecretName, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: s.options.SecretName, Labels: map[string]string{"app.kubernetes.io/managed-by": "sluice"}},
			Type:       corev1.SecretTypeTLS,
		}
	} else if err != nil {
		return fmt.Errorf("read the Secret: %w", err)
	}
	if (s.external || s.options.ExternalSecret) && len(secret.Data[corev1.TLSCertKey]) == 0 {
		return errors.New("another tool manages the Secret, and has yet to put a certificate in it")
	}
	s.external = s.options.ExternalSecret || issuedElsewhere(secret)
	if s.external {
		return s.serve(ctx, secret, keyring{})
	}

	now := time.Now()
	ring := decodeKeyring(secret.Data)
	due := s.next(ring, now)
	if due == bootstrap && s.ring.issuer(now) >= 0 {
		// The Secret was lost. Replace the keys in use by a renewal, which fails no call.
		ring, due = s.ring, addCA
	}
	if due == keep {
		return s.serve(ctx, secret, ring)
	}
	if ring, err = ring.take(due, s.hosts, now, s.options); err != nil {
		return fmt.Errorf("%s: %w", due, err)
	}
	data, err := ring.encode()
	if err != nil {
		return fmt.Errorf("%s: %w", due, err)
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	maps.Copy(secret.Data, data)
	if missing {
		secret, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		secret, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", due, err)
	}
	logr.FromContextOrDiscard(ctx).Info("Wrote the certificate Secret", "secret", secret.Name, "step", string(due))
	return s.serve(ctx, secret, ring)
}

func (s *secretSource) next(ring keyring, now time.Time) step {
	return ring.next(s.hosts, now, ring.sameStage(s.ring, now) && now.Sub(s.since) >= s.options.Overlap)
}

func (s *secretSource) serve(ctx context.Context, secret *corev1.Secret, ring keyring) error {
	if err := s.publish(ctx, secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey], secret.Data[caCertKey], s.external); err != nil {
		return err
	}
	if now := time.Now(); !ring.sameStage(s.ring, now) {
		s.since = now
	}
	s.ring = ring
	return nil
}
