package e2e

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/certs"
	"sluice.dev/sluice/internal/localcluster"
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

func TestDeletedSecretRenewsTheCAAndFailsNoCall(t *testing.T) {
	e := newEnv(t)
	e.startWebhook("--tls-ca-overlap=3s", "--tls-check-interval=100ms")
	e.applyPolicy(countedPolicy)
	secrets := e.Client.CoreV1().Secrets(localcluster.Namespace)
	old, err := secrets.Get(e.ctx, tlsSecret, metav1.GetOptions{})
	e.must(err)
	e.must(secrets.Delete(e.ctx, tlsSecret, metav1.DeleteOptions{}))

	e.eventually(func() error {
		e.sendCounted(1, "team owner", true, metav1.DryRunAll)
		secret, err := secrets.Get(e.ctx, tlsSecret, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if bytes.Contains(secret.Data["ca.crt"], old.Data["ca.crt"]) || bytes.Equal(secret.Data[corev1.TLSCertKey], old.Data[corev1.TLSCertKey]) {
			return errors.New("the old CA or certificate is still in the Secret")
		}
		list, err := e.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(e.ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, configuration := range list.Items {
			for _, webhook := range configuration.Webhooks {
				if !bytes.Equal(webhook.ClientConfig.CABundle, secret.Data["ca.crt"]) {
					return fmt.Errorf("webhook %s has another CA bundle", webhook.Name)
				}
			}
		}
		return nil
	})
	e.sendCounted(1, "", false, metav1.DryRunAll)
}
