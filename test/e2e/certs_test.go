package e2e

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"sluice.dev/sluice/internal/server/certs"
	"sluice.dev/sluice/test/localcluster"
)

const tlsSecret = "sluice-tls"

// runCertManagers starts a Manager for each host, all at once, and waits until
// they agree on a certificate that is good for every host.
func (e *env) runCertManagers(hosts ...string) *x509.Certificate {
	e.t.Helper()
	ctx, cancel := context.WithCancel(e.ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	var managers []*certs.Manager
	for _, host := range hosts {
		options := certs.Options{Namespace: localcluster.Namespace, Service: "sluice", WebhookURL: "https://" + host + ":9443"}
		options.AddFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
		m, err := certs.New(e.Client, options)
		e.must(err)
		managers = append(managers, m)
		wg.Go(func() { _ = m.Run(ctx) })
	}
	var agreed *x509.Certificate
	e.eventually(func() error {
		for i, m := range managers {
			pair, err := m.GetCertificate(nil)
			if err != nil {
				return err
			}
			if i > 0 && !pair.Leaf.Equal(agreed) {
				return errors.New("the replicas serve different certificates")
			}
			agreed = pair.Leaf
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(m.Bundle())
			for _, host := range []string{hosts[i], "sluice.sluice.svc"} {
				if _, err := agreed.Verify(x509.VerifyOptions{Roots: roots, DNSName: host}); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return agreed
}

func TestReplicasShareOneCertificate(t *testing.T) {
	e := newEnv(t)
	first := e.runCertManagers("127.0.0.1", "127.0.0.1", "localhost", "webhook.test")
	if !e.runCertManagers("localhost").Equal(first) {
		t.Error("a restart replaced the certificate")
	}

	// Without ca.key the Secret is someone else's.
	secrets := e.Client.CoreV1().Secrets(localcluster.Namespace)
	secret, err := secrets.Get(e.ctx, tlsSecret, metav1.GetOptions{})
	e.must(err)
	delete(secret.Data, "ca.key")
	_, err = secrets.Update(e.ctx, secret, metav1.UpdateOptions{})
	e.must(err)
	if !e.runCertManagers("localhost").Equal(first) {
		t.Error("a certificate that Sluice does not manage was replaced")
	}
}

// deleteTLSSecret returns the Secret as it was.
func (e *env) deleteTLSSecret() *corev1.Secret {
	e.t.Helper()
	secrets := e.Client.CoreV1().Secrets(localcluster.Namespace)
	old, err := secrets.Get(e.ctx, tlsSecret, metav1.GetOptions{})
	e.must(err)
	e.must(secrets.Delete(e.ctx, tlsSecret, metav1.DeleteOptions{}))
	return old
}

// verifyReplicas fails the test unless a new connection to each replica verifies
// against the registered bundle, which it returns. Calls on the API server's open
// connections would not show a wrong certificate.
func (e *env) verifyReplicas(replicas ...*localcluster.Webhook) (bundle []byte) {
	e.t.Helper()
	for _, w := range replicas {
		configuration, err := e.registration()
		e.must(err)
		bundle = configuration.Webhooks[0].ClientConfig.CABundle
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(bundle)
		conn, err := tls.Dial("tcp", strings.TrimPrefix(w.URL, "https://"), &tls.Config{RootCAs: roots})
		e.must(err)
		_ = conn.Close()
	}
	return bundle
}

// awaitNewCA waits until the CA of old has left the Secret and the registration,
// and verifies the replicas all the while.
func (e *env) awaitNewCA(old *corev1.Secret, replicas ...*localcluster.Webhook) {
	e.t.Helper()
	e.eventually(func() error {
		bundle := e.verifyReplicas(replicas...)
		secret, err := e.Client.CoreV1().Secrets(localcluster.Namespace).Get(e.ctx, tlsSecret, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if bytes.Contains(bundle, old.Data["ca.crt"]) || !bytes.Equal(bundle, secret.Data["ca.crt"]) {
			return errors.New("the registered bundle is not the new CA alone")
		}
		return nil
	})
	e.verifyReplicas(replicas...)
}

// stallRegistration drops the writes of webhook configurations. resume repeats a
// check until three attempts, a second apart, have failed, and then ends that.
func (e *env) stallRegistration(proxy *localcluster.Proxy) (resume func(check func())) {
	var attempts atomic.Int32
	proxy.Intercept(func(w *localcluster.Write) {
		if strings.HasSuffix(w.Resource, "webhookconfigurations") {
			if w.Drop(); w.Name == "sluice-resource-validating" {
				attempts.Add(1)
			}
		}
	})
	return func(check func()) {
		e.t.Helper()
		e.eventually(func() error {
			done := attempts.Load() >= 3
			if check(); !done {
				return errors.New("the leader has not tried to register the new CA")
			}
			return nil
		})
		proxy.Intercept(nil)
	}
}

func TestDeletedSecretRenewsTheCAOnceItIsRegistered(t *testing.T) {
	e := newEnv(t)
	proxy, viaProxy := e.startProxy()
	w := e.startWebhook(viaProxy, "--tls-ca-overlap=800ms", "--tls-check-interval=100ms")
	e.applyPolicy(countedPolicy)
	resume := e.stallRegistration(proxy)
	old := e.deleteTLSSecret()
	resume(func() {
		e.verifyReplicas(w)
		e.sendCounted(1, "team owner", true, metav1.DryRunAll)
		secret, err := e.Client.CoreV1().Secrets(localcluster.Namespace).Get(e.ctx, tlsSecret, metav1.GetOptions{})
		if err == nil && !bytes.Equal(secret.Data[corev1.TLSCertKey], old.Data[corev1.TLSCertKey]) {
			t.Fatal("the Secret has a certificate of a CA that is not registered")
		}
	})
	e.awaitNewCA(old, w)
	e.sendCounted(1, "", false, metav1.DryRunAll)
}

// issueTLSSecret writes the Secret as cert-manager would, with a new CA.
func (e *env) issueTLSSecret() {
	e.t.Helper()
	chain, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	e.must(err)
	ca := bytes.LastIndex(chain, []byte("-----BEGIN"))
	_, err = e.Client.CoreV1().Secrets(localcluster.Namespace).Create(e.ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: tlsSecret, Annotations: map[string]string{"cert-manager.io/certificate-name": "sluice"}},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: chain[:ca], corev1.TLSPrivateKeyKey: key, "ca.crt": chain[ca:]},
	}, metav1.CreateOptions{})
	e.must(err)
}

func TestCertManagersSecretIsDeletedAndChangesCA(t *testing.T) {
	e := newEnv(t)
	e.issueTLSSecret()
	proxy, viaProxy := e.startProxy()
	w := e.startWebhook(viaProxy, "--tls-ca-overlap=1s", "--tls-check-interval=500ms")
	e.applyPolicy(countedPolicy)

	old := e.deleteTLSSecret()
	e.awaitLogged(w, "another tool manages the Secret", 1)
	e.verifyReplicas(w)

	resume := e.stallRegistration(proxy)
	e.issueTLSSecret() // fails if Sluice has put its own in the way
	resume(func() {
		e.verifyReplicas(w)
		e.sendCounted(1, "team owner", true, metav1.DryRunAll)
	})
	e.awaitNewCA(old, w)
	e.sendCounted(1, "", false, metav1.DryRunAll)
}

func TestOnlyTheAPIServerMayCall(t *testing.T) {
	e := newEnv(t)
	clientCA := "--client-ca-file=" + e.ClientCAFile
	w := e.startWebhook(clientCA, "--client-allowed-names="+localcluster.APIServerName) // probes need no certificate
	e.applyPolicy(loadPolicy)
	e.putValue("in-a", "1")
	e.awaitOutputs("in-a=1")
	if err := e.tryPutValue("bad-a", "1"); err == nil || !strings.Contains(err.Error(), loadDenial) {
		t.Errorf("a violation got %v", err)
	}
	if _, err := io.ReadAll(dialWebhook(e, w)); err == nil || !strings.Contains(err.Error(), "certificate required") {
		t.Errorf("a client with no certificate got %v", err)
	}

	e.must(w.Stop())
	e.must(w.Start(e.ctx, clientCA, "--client-allowed-names=another"))
	if err := e.tryPutValue("in-b", "1"); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
		t.Errorf("an API server of another name got %v", err)
	}
}
