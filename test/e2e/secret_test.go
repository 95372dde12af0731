package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/server/pathsecret"
	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/test/localcluster"
)

// secretPrefix returns what the paths of one of the registered configurations start
// with. A replica accepts it in front of any route.
func (e *env) secretPrefix() (prefix string) {
	e.t.Helper()
	e.eventually(func() error {
		stored, err := e.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(e.ctx, webhookconfig.PolicyValidating, metav1.GetOptions{})
		if err != nil {
			return err
		}
		address, err := url.Parse(*stored.Webhooks[0].ClientConfig.URL)
		if err == nil {
			prefix = strings.TrimSuffix(address.Path, webhookconfig.PolicyPath)
		}
		return err
	})
	return prefix
}

// awaitNewSecret waits until the paths start with something else.
func (e *env) awaitNewSecret(old string) {
	e.t.Helper()
	e.eventually(func() error {
		if e.secretPrefix() == old {
			return errors.New("the secret has not been replaced")
		}
		return nil
	})
}

// secretAnnotations returns what each webhook configuration records of its secrets, by its name.
func (e *env) secretAnnotations() map[string]string {
	e.t.Helper()
	annotations := map[string]string{}
	for _, configuration := range e.webhookConfigurations() {
		annotations[configuration.GetName()] = configuration.GetAnnotations()[pathsecret.Annotation]
	}
	return annotations
}

// awaitEverySecretReplaced waits until a new leader has replaced the secret of every configuration.
func (e *env) awaitEverySecretReplaced(old map[string]string) {
	e.t.Helper()
	e.eventually(func() error {
		for name, annotation := range e.secretAnnotations() {
			if annotation == old[name] {
				return errors.New("the secret of " + name + " has not been replaced")
			}
		}
		return nil
	})
}

func TestOnlyTheAPIServerIsAnswered(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook("--log-level=7")
	e.applyPolicy(forbidding("maps", "ConfigMap"))
	for _, path := range []string{"/validate/fail", "/mutate/ignore", "/policyvalidate", "/repair", "/secret-" + strings.Repeat("a", 26) + "/validate/fail"} {
		conn := dialWebhook(e, w)
		conn.postAt(path, len(serverReview), "\r\n"+serverReview)
		conn.expect(http.StatusForbidden, "answers only at the paths in its webhook configurations")
	}
	e.expectForbidden()

	// An outage shows the path to a requester, so the restart replaces it.
	w.Kill()
	var shown string
	e.eventually(func() error {
		shown = *e.awaitRegistered("configmaps").Webhooks[0].ClientConfig.URL
		if refusal := fmt.Sprint(e.tryForbidden(e.ns)); !strings.Contains(refusal, shown) {
			return fmt.Errorf("the refusal lacks %s: %s", shown, refusal)
		}
		return nil
	})
	e.must(w.Start(e.ctx, "--log-level=7"))
	e.eventually(func() error {
		if *e.awaitRegistered("configmaps").Webhooks[0].ClientConfig.URL == shown {
			return errors.New("the path that was shown is still registered")
		}
		return nil
	})
	e.expectForbidden()

	// So does a call that fails because the caller distrusts the certificate.
	before := e.secretPrefix()
	if conn, err := tls.Dial("tcp", strings.TrimPrefix(w.URL, "https://"), &tls.Config{RootCAs: x509.NewCertPool()}); err == nil {
		t.Fatal("the handshake succeeded", conn.Close())
	}
	e.eventually(func() error {
		calls, err := e.Kubectl(e.ctx, "get", "leases", "-n", localcluster.Namespace, "-o", `jsonpath={..annotations.sluice\.dev/failed-calls}`)
		if e.must(err); strings.HasPrefix(calls, "0 ") {
			return errors.New("the replica has counted no failed call")
		}
		return nil
	})
	e.awaitNewSecret(before)

	log, err := os.ReadFile(w.LogPath)
	if e.must(err); strings.Contains(string(log), "secret-") {
		t.Error("a secret is in the log")
	}
}

// olderReplica is the Lease of a replica that knows neither secrets nor the mutating configuration's name.
const olderReplica = `
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: sluice-replica-older
  namespace: sluice
  labels: {sluice.dev/replica: "true"}
`

func TestAnOlderReplicaGetsTheWebhooksThatItKnows(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook("--replica-timeout=1h")
	e.applyPolicy(backgroundPolicy("", "", `mutate: {patchStrategicMerge: {data: {v: "1"}}}`))
	await := func(name, urlPrefix string) {
		t.Helper()
		e.eventually(func() error {
			list, err := e.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(e.ctx, metav1.ListOptions{})
			if e.must(err); len(list.Items) == 0 {
				t.Fatal("there is no mutating configuration")
			}
			if got := list.Items[0]; len(list.Items) > 1 || got.Name != name || !strings.HasPrefix(*got.Webhooks[0].ClientConfig.URL, urlPrefix) {
				return fmt.Errorf("the mutating configurations are %+v", list.Items)
			}
			return nil
		})
		e.putValue("in-"+name, "0")
		if got := e.storedConfigMap("in-" + name).Data["v"]; got != "1" {
			t.Errorf("under the name %s, the value is %q", name, got)
		}
	}
	await(webhookconfig.ResourceMutating, w.URL+"/secret-")
	lease := e.apply(olderReplica)
	await("sluice-resource-mutating", w.URL+"/mutate/fail")
	e.deleteAll(lease)
	await(webhookconfig.ResourceMutating, w.URL+"/secret-")
}

// Each rename is held after every write, so that requests meet each state on the way.
func TestARenameMutatesEveryRequestOnce(t *testing.T) {
	e := newEnv(t)
	proxy, viaProxy := e.startProxy()
	e.startWebhook(viaProxy, "--replica-timeout=1h")
	e.applyPolicy(backgroundPolicy("", "", `mutate: {patchStrategicMerge: {data: {v: "{{ request.object.data.v }}+"}}}`))

	held, resume := make(chan struct{}), make(chan struct{})
	defer close(resume)
	proxy.Intercept(func(w *localcluster.Write) {
		if w.Resource == "mutatingwebhookconfigurations" {
			select {
			case held <- struct{}{}:
				<-resume
			case <-resume:
			}
		}
	})
	sent := 0
	followRename := func(to string) {
		t.Helper()
		overlapped := false
		for done := false; !done; resume <- struct{}{} {
			select {
			case <-held:
			case <-time.After(time.Minute):
				t.Fatalf("the rename to %s has stalled", to)
			}
			list, err := e.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(e.ctx, metav1.ListOptions{})
			e.must(err)
			overlapped = overlapped || len(list.Items) == 2
			done = overlapped && len(list.Items) == 1 && list.Items[0].Name == to
			// The API server does not say when it has seen a write, so there are several requests.
			for range 10 {
				sent++
				name := fmt.Sprint("in-", sent)
				object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"v": "0"}}
				stored, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, object, metav1.CreateOptions{})
				e.must(err)
				if stored.Data["v"] != "0+" || stored.SelfLink != "" { //nolint:staticcheck // A renaming leaves its mark in this unused field.
					t.Fatalf("with %d configurations on the way to %s, this was stored: %v", len(list.Items), to, stored)
				}
			}
		}
	}
	lease := e.apply(olderReplica)
	followRename("sluice-resource-mutating")
	e.deleteAll(lease)
	followRename(webhookconfig.ResourceMutating)
}

// withoutPaths returns a configuration's webhooks with nothing that a new secret changes.
func withoutPaths(configuration *registrationv1.ValidatingWebhookConfiguration) []registrationv1.ValidatingWebhook {
	webhooks := configuration.DeepCopy().Webhooks
	for i := range webhooks {
		webhooks[i].ClientConfig.URL = nil
	}
	return webhooks
}
