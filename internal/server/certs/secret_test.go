package certs

import (
	"context"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// oneSecret is a namespace with at most one Secret.
type oneSecret struct {
	corev1client.SecretInterface
	stored  *corev1.Secret
	written bool
}

type oneNamespace struct {
	corev1client.CoreV1Interface
	secrets *oneSecret
}

func (n oneNamespace) Secrets(string) corev1client.SecretInterface { return n.secrets }

func (s *oneSecret) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Secret, error) {
	if s.stored == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("secrets"), name)
	}
	return s.stored.DeepCopy(), nil
}

func (s *oneSecret) Create(ctx context.Context, secret *corev1.Secret, _ metav1.CreateOptions) (*corev1.Secret, error) {
	return s.Update(ctx, secret, metav1.UpdateOptions{})
}

func (s *oneSecret) Update(_ context.Context, secret *corev1.Secret, _ metav1.UpdateOptions) (*corev1.Secret, error) {
	s.written = true
	return secret, nil
}

func TestOnlySluicesOwnSecretIsWritten(t *testing.T) {
	// The certificate lacks a name, so Sluice would reissue it.
	data, err := take(t, keyring{}, bootstrap, nil, 0).encode()
	if err != nil {
		t.Fatal(err)
	}
	keyless := maps.Clone(data)
	delete(keyless, caKeyKey)
	certManager := metav1.ObjectMeta{Annotations: map[string]string{certManagerAnnotation: "sluice"}}
	for name, test := range map[string]struct {
		// states are those of the Secret, one after the other.
		states        []*corev1.Secret
		flag, written bool
	}{
		"missing":                      {states: []*corev1.Secret{nil}, written: true},
		"its own":                      {states: []*corev1.Secret{{Data: data}}, written: true},
		"missing, with the flag":       {states: []*corev1.Secret{nil}, flag: true},
		"with a CA's key and the flag": {states: []*corev1.Secret{{Data: data}}, flag: true},
		"another's, deleted":           {states: []*corev1.Secret{{Data: keyless}, nil, nil}},
		"another's, emptied":           {states: []*corev1.Secret{{Data: keyless}, {}}},
		"taken over by cert-manager":   {states: []*corev1.Secret{{ObjectMeta: certManager, Data: data}, nil}},
	} {
		secrets, options := &oneSecret{}, defaults()
		options.ExternalSecret = test.flag
		source := &secretSource{
			client: oneNamespace{secrets: secrets}, options: options, hosts: hosts,
			publish: func(context.Context, []byte, []byte, []byte, bool) error { return nil },
		}
		for _, secrets.stored = range test.states {
			waits := !test.written && (secrets.stored == nil || secrets.stored.Data == nil)
			if err := source.sync(t.Context()); (err != nil) != waits {
				t.Errorf("%s: got %v", name, err)
			}
		}
		if secrets.written != test.written {
			t.Errorf("%s: written is %t", name, secrets.written)
		}
	}
}

func TestANewReplicaWaitsToBeTrusted(t *testing.T) {
	for _, registered := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(epoch))
			old, own := issued(t, take(t, keyring{}, bootstrap, hosts, 0), true), issued(t, take(t, keyring{}, bootstrap, hosts, time.Second), true)
			m := &Manager{loaded: make(chan struct{}), listed: true}
			m.update(t.Context(), func(h *handover) { h.offered, h.registered = own, []authorities{old.cas} })
			time.Sleep(trustTimeout - time.Second)
			if m.check(t.Context()); m.Trusted() {
				t.Error("trusted by another CA")
			}
			if registered {
				m.update(t.Context(), func(h *handover) { h.registered = []authorities{old.cas.with(own.cas...)} })
			} else {
				time.Sleep(time.Second)
				m.check(t.Context())
			}
			if !m.Trusted() {
				t.Errorf("still waiting, with its CA registered: %t", registered)
			}
		})
	}
}
