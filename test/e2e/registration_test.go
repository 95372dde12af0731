package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/test/localcluster"
)

// forbidding returns a policy that denies creating objects of a kind that are
// named "forbidden".
func forbidding(name, kind string) string {
	return fmt.Sprintf(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: %s}
spec:
  background: false
  rules:
    - name: forbid
      match:
        any: [{resources: {kinds: [%q], names: [forbidden], operations: [CREATE]}}]
      validate: {failureAction: Enforce, message: that name is forbidden, deny: {}}
`, name, kind)
}

func (e *env) tryForbidden(namespace string) error {
	_, err := e.Client.CoreV1().ConfigMaps(namespace).Create(e.ctx,
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "forbidden"}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func (e *env) registration() (*registrationv1.ValidatingWebhookConfiguration, error) {
	return e.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(e.ctx, webhookconfig.ResourceValidating, metav1.GetOptions{})
}

// awaitRegistered waits until the validating webhooks cover exactly these resources.
func (e *env) awaitRegistered(want ...string) *registrationv1.ValidatingWebhookConfiguration {
	e.t.Helper()
	var stored *registrationv1.ValidatingWebhookConfiguration
	e.eventually(func() (err error) {
		if stored, err = e.registration(); err != nil {
			return err
		}
		var got []string
		for _, webhook := range stored.Webhooks {
			for _, rule := range webhook.Rules {
				got = append(got, rule.Resources...)
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("registered %q, want %q", got, want)
		}
		return nil
	})
	return stored
}

func TestRegistrationFollowsPoliciesAndKinds(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.awaitRegistered()
	e.applyPolicy(forbidding("maps", "ConfigMap"))
	if err := e.tryForbidden(e.ns); err == nil || !strings.Contains(err.Error(), "that name is forbidden") {
		t.Errorf("the first request after Ready: %v", err)
	}

	e.applyPolicy(forbidding("sprockets", "Sprocket"))
	crd := e.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sprockets.registration.example.com}
spec:
  group: registration.example.com
  scope: Namespaced
  names: {kind: Sprocket, plural: sprockets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`)
	e.awaitRegistered("configmaps", "sprockets")
	e.deleteAll(crd)
	e.awaitRegistered("configmaps")

	configurations := e.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err := configurations.Patch(e.ctx, webhookconfig.ResourceValidating, types.MergePatchType, []byte(`{"webhooks":[]}`), metav1.PatchOptions{})
	e.must(err)
	e.awaitRegistered("configmaps")
	e.must(configurations.Delete(e.ctx, webhookconfig.ResourceValidating, metav1.DeleteOptions{}))
	e.awaitRegistered("configmaps")

	e.deleteAll(e.decode(forbidding("maps", "ConfigMap")))
	e.awaitRegistered()
}

func TestRestartsAndNewLeadersChangeOnlyTheSecret(t *testing.T) {
	e := newEnv(t)
	// No Lease expires within the test, so each change of leader is a hand-over.
	flags := []string{"--leader-lease-duration=1h", "--leader-retry-period=100ms"}
	first := e.startWebhook(flags...)
	e.applyPolicy(forbidding("before", "ConfigMap"))
	state := func() (webhooks []registrationv1.ValidatingWebhook, policyVersion string) {
		policy, err := e.Policy(e.ctx, "", "before")
		e.must(err)
		return withoutPaths(e.awaitRegistered("configmaps")), policy.ResourceVersion
	}
	wantWebhooks, wantVersion := state()
	// The watch shows every write, also one that a later one undoes.
	writes, err := e.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Watch(e.ctx,
		metav1.ListOptions{FieldSelector: "metadata.name=" + webhookconfig.ResourceValidating, ResourceVersion: e.awaitRegistered("configmaps").ResourceVersion})
	e.must(err)
	defer writes.Stop()

	first.Kill()
	e.must(first.Start(e.ctx, flags...))
	e.applyPolicy(forbidding("after-crash", "ConfigMap"))

	e.startWebhook(append(flags, "--webhook-url", first.URL)...)
	e.applyPolicy(forbidding("with-two", "ConfigMap"))
	e.must(first.Stop())
	e.must(first.Start(e.ctx, flags...))
	e.applyPolicy(forbidding("after-hand-over", "ConfigMap"))

	if _, version := state(); version != wantVersion {
		t.Errorf("the policy is at version %s, and was at %s", version, wantVersion)
	}
	last := e.awaitRegistered("configmaps").Generation
	for write := range writes.ResultChan() {
		written, ok := write.Object.(*registrationv1.ValidatingWebhookConfiguration)
		if !ok {
			t.Fatalf("the watch failed: %v", write.Object)
		}
		if diff := cmp.Diff(wantWebhooks, withoutPaths(written)); diff != "" {
			t.Error(diff)
		}
		if written.Generation >= last {
			return
		}
	}
	t.Error("the watch ended early")
}

func TestReadyWaitsForEveryLiveReplica(t *testing.T) {
	e := newEnv(t)
	e.apply(`
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: sluice-replica-stuck
  namespace: sluice
  labels: {sluice.dev/replica: "true"}
  annotations: {loaded.sluice.dev/ClusterPolicy: "1"}
`)
	webhook := e.startWebhook("--replica-timeout=1h", "--ready-timeout=1s")
	e.apply(forbidding("waits", "ConfigMap"))
	e.awaitNotReady("", "waits", "sluice-replica-stuck")

	e.must(webhook.Stop())
	e.must(webhook.Start(e.ctx, "--replica-timeout=1s", "--replica-heartbeat=500ms"))
	e.must(e.AwaitReady(e.ctx, "", "waits"))
}

func TestReadyWaitsUntilWatchesDeliverTheWebhook(t *testing.T) {
	e := newEnv(t)
	proxy, viaProxy := e.startProxy()
	e.startWebhook(viaProxy, "--ready-timeout=5s")
	e.applyPolicy(forbidding("first", "Service"))

	release := proxy.HoldWatches("validatingwebhookconfigurations")
	e.apply(forbidding("waits", "ConfigMap"))
	e.awaitNotReady("", "waits", "watch has not delivered it yet")
	e.must(e.AwaitReady(e.ctx, "", "first"))
	release()
	e.must(e.AwaitReady(e.ctx, "", "waits"))
}

func TestAnOutageLocksNobodyOut(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook()
	e.applyPolicy(forbidding("everything", "*"))
	policies := e.resource("kyverno.io/v1", "ClusterPolicy", "")
	patch := func(body string, dryRun ...string) error {
		_, err := policies.Patch(e.ctx, "everything", types.MergePatchType, []byte(body), metav1.PatchOptions{DryRun: dryRun})
		return err
	}
	// Nothing but the submission check can refuse this, and only once it is registered.
	e.eventually(func() error {
		if patch(`{"spec":{"rules":[{"name":"empty","match":{}}]}}`, metav1.DryRunAll) == nil {
			return errors.New("an invalid policy was accepted")
		}
		return nil
	})
	webhook.Kill()

	for namespace, blocked := range map[string]bool{e.ns: true, metav1.NamespaceSystem: false, localcluster.Namespace: false} {
		if err := e.tryForbidden(namespace); (err != nil) != blocked {
			t.Errorf("a write in %s: %v", namespace, err)
		}
	}
	for _, change := range []struct {
		patch   string
		blocked bool
	}{
		{`{"spec":{"admission":false}}`, true},
		{`{"metadata":{"annotations":{"a":"b"}}}`, true},
		{`{"metadata":{"finalizers":["example.com/hold"]}}`, false},
		{`{"metadata":{"finalizers":null}}`, false},
	} {
		if err := patch(change.patch); (err != nil) != change.blocked {
			t.Errorf("%s: %v", change.patch, err)
		}
	}
}
