package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/test/fakekyverno"
)

// kyvernoTraces are what Sluice reads of a running Kyverno. No process stands behind them.
const kyvernoTraces = `
{apiVersion: v1, kind: Namespace, metadata: {name: $NS-kyverno}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kyverno-admission-controller, namespace: $NS-kyverno, labels: {app.kubernetes.io/part-of: kyverno}}
spec:
  selector: {matchLabels: {app: kyverno}}
  template: {metadata: {labels: {app: kyverno}}, spec: {containers: [{name: kyverno, image: kyverno}]}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: updaterequests.kyverno.io}
spec:
  group: kyverno.io
  scope: Namespaced
  names: {kind: UpdateRequest, plural: updaterequests}
  versions: [{name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`

const kyvernoMutatingWebhook = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: kyverno-resource-mutating-webhook-cfg, labels: {webhook.kyverno.io/managed-by: kyverno}}
webhooks:
  - {name: mutate.kyverno.svc-fail, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:1"}}`

// startSlowKyverno registers Kyverno's mutating webhook for the Secrets that are labelled slow. It
// signals each on arrived, and admits it when release is called. Closing the listener stands for a kill.
func (e *env) startSlowKyverno() (listener net.Listener, arrived <-chan struct{}, release func()) {
	e.t.Helper()
	held := make(chan struct{}, 1)
	released, release := context.WithCancel(e.ctx)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			e.t.Error(err)
			return
		}
		held <- struct{}{}
		<-released.Done()
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(w).Encode(review) // the API server reports a broken reply
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	e.t.Cleanup(server.Close)
	e.t.Cleanup(release)
	bundle := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	e.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: kyverno-resource-mutating-webhook-cfg, labels: {webhook.kyverno.io/managed-by: kyverno}}
webhooks:
  - name: mutate.kyverno.svc-fail
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30
    clientConfig: {url: %q, caBundle: %s}
    objectSelector: {matchLabels: {slow: "true"}}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}]`, server.URL, bundle))
	return server.Listener, held, release
}

// handedOverPolicies deny, append to a request, generate, and append to the ConfigMap "log".
const handedOverPolicies = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: log, namespace: $NS}, data: {seen: "|"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: work-backfilled, namespace: $NS}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS}
spec:
  rules:
    - name: deny
      match: {any: [{resources: {kinds: [Secret], namespaces: [$NS], names: [deny]}}]}
      validate: {failureAction: Enforce, deny: {}}
    - name: audit
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: [log]}}]}
      validate: {failureAction: Audit, deny: {}}
    - name: append
      match: {any: [{resources: {kinds: [Secret], namespaces: [$NS], names: [append]}}]}
      mutate: {patchStrategicMerge: {metadata: {annotations: {marks: "{{ request.object.metadata.annotations.marks || '' }}x"}}}}
    - name: generate
      match: {any: [{resources: {kinds: [Secret], namespaces: [$NS], names: ["work-*"]}}]}
      generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "{{ request.object.metadata.name }}", synchronize: true, data: {data: {v: made}}}
    - name: log
      match: {any: [{resources: {kinds: [Secret], namespaces: [$NS], names: ["work-*"]}}]}
      mutate:
        mutateExistingOnPolicyUpdate: true
        targets: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: log}]
        patchStrategicMerge: {data: {seen: "{{ target.data.seen }}{{ request.object.metadata.name }}|"}}`

// leaveToKyverno stores an UpdateRequest of Kyverno's, for the rule "log" and the creation of a Secret.
func (e *env) leaveToKyverno(namespace string, secret *corev1.Secret, state string) {
	e.t.Helper()
	secret.APIVersion, secret.Kind = "v1", "Secret"
	object, err := json.Marshal(secret)
	e.must(err)
	manifest := fmt.Sprintf(`
apiVersion: kyverno.io/v2
kind: UpdateRequest
metadata: {name: %[1]s, namespace: %[4]s}
spec:
  requestType: mutate
  policy: $NS
  rule: log
  resource: {apiVersion: v1, kind: Secret, namespace: $NS, name: %[1]s}
  context:
    admissionRequestInfo:
      admissionRequest:
        uid: of-kyverno
        kind: {version: v1, kind: Secret}
        resource: {version: v1, resource: secrets}
        namespace: $NS
        name: %[1]s
        operation: CREATE
        userInfo: {username: alice}
        object: %[2]s
        oldObject: null
status: {state: %[3]s}`, secret.Name, object, state, namespace)
	e.eventually(func() error {
		_, err := e.tryApply(manifest)
		return err
	})
}

func TestStandingByAndFollowingTheHandover(t *testing.T) {
	e := newEnv(t)
	e.grant("", "secrets")
	e.apply(kyvernoTraces)
	kyvernoNamespace := e.ns + "-kyverno"
	listener, arrived, release := e.startSlowKyverno()
	e.apply(handedOverPolicies)
	w := e.startWebhook("--scan-delay=50ms")

	store := handover.NewStore(e.Client, "sluice")
	await := func(phase handover.Phase) {
		t.Helper()
		e.eventually(func() error {
			if state, err := store.Get(e.ctx); err != nil || !state.Reached(phase) {
				return fmt.Errorf("the state is %+v (%s), want %s", state, fmt.Sprint(err), phase)
			}
			return nil
		})
	}
	update := func(change func(*handover.State)) {
		t.Helper()
		_, err := store.Update(e.ctx, func(s *handover.State) error { change(s); return nil })
		e.must(err)
	}
	set := func(phase, then handover.Phase) {
		t.Helper()
		update(func(s *handover.State) { s.Set(phase) })
		await(then)
	}
	create := func(name string, dryRun ...string) (*corev1.Secret, error) {
		return e.Client.CoreV1().Secrets(e.ns).Create(e.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{DryRun: dryRun})
	}
	trigger := func(name string) *corev1.Secret {
		t.Helper()
		secret, err := create(name)
		e.must(err)
		return secret
	}
	expectAdmission := func(enforced bool, marks string) {
		t.Helper()
		if _, err := create("deny", metav1.DryRunAll); (err != nil) != enforced {
			t.Errorf("a violation gave %v, want it denied: %t", err, enforced)
		}
		patched, err := create("append", metav1.DryRunAll)
		if e.must(err); patched.Annotations["marks"] != marks {
			t.Errorf("the marks are %q, want %q", patched.Annotations["marks"], marks)
		}
		configuration, err := e.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(e.ctx, webhookconfig.ResourceValidating, metav1.GetOptions{})
		if e.must(err); (*configuration.Webhooks[0].FailurePolicy == registrationv1.Fail) != enforced {
			t.Errorf("the failure policy is %s, want it to fail closed: %t", *configuration.Webhooks[0].FailurePolicy, enforced)
		}
	}
	scaleKyverno := func(replicas int) {
		t.Helper()
		patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)
		_, err := e.Client.AppsV1().Deployments(kyvernoNamespace).Patch(e.ctx, "kyverno-admission-controller", types.MergePatchType, patch, metav1.PatchOptions{})
		e.must(err)
	}
	names := func(resource, namespace string) string {
		t.Helper()
		out, err := e.Kubectl(e.ctx, "get", resource, "-n", namespace, "-o", "jsonpath={.items[*].metadata.name}")
		e.must(err)
		return out
	}
	awaitLog := func(want ...string) {
		t.Helper()
		e.eventually(func() error {
			target, err := e.Client.CoreV1().ConfigMaps(e.ns).Get(e.ctx, "log", metav1.GetOptions{})
			e.must(err)
			seen := strings.FieldsFunc(target.Data["seen"], func(r rune) bool { return r == '|' })
			if slices.Sort(seen); !slices.Equal(seen, want) {
				return fmt.Errorf("the log has %v, want %v", seen, want)
			}
			return nil
		})
	}

	t.Log("Beside Kyverno, Sluice stands by.")
	await(handover.StandingBy)
	expectAdmission(false, "")
	kyverno, err := handover.Find(e.ctx, e.Client)
	e.must(err)
	update(func(s *handover.State) { s.Begin(kyverno) })
	e.leaveToKyverno(kyvernoNamespace, trigger("work-applied"), "Pending")
	_, err = e.Client.CoreV1().ConfigMaps(e.ns).Patch(e.ctx, "log", types.MergePatchType, []byte(`{"data": {"seen": "|work-applied|"}}`), metav1.PatchOptions{})
	e.must(err)
	e.leaveToKyverno(kyvernoNamespace, trigger("work-undone"), "Pending")
	e.leaveToKyverno(kyvernoNamespace, trigger("work-done"), "Completed")
	tenant := e.namespace(nil)
	e.leaveToKyverno(tenant, trigger("work-forged"), "Pending")

	t.Log("While it hands over, it denies and stores work, and leaves the rest to Kyverno.")
	set(handover.HandingOver, handover.HandingOver)
	expectAdmission(true, "")
	e.leaveToKyverno(kyvernoNamespace, trigger("work-of-both"), "Pending")
	policy, err := e.Policy(e.ctx, "", e.ns)
	if e.must(err); len(policy.Status.Conditions) > 0 || strings.Contains(names("configmaps", e.ns), "work") {
		t.Errorf("too early, the policy has the conditions %v, and there are the ConfigMaps %s", policy.Status.Conditions, names("configmaps", e.ns))
	}

	t.Log("It removes the webhooks of a Kyverno that is killed, and refuses a request that Kyverno still had.")
	slow := make(chan error, 1)
	go func() {
		slow <- e.Client.CoreV1().RESTClient().Post().Namespace(e.ns).Resource("secrets").Param("dryRun", metav1.DryRunAll).MaxRetries(0).
			Body(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "append", Labels: map[string]string{"slow": "true"}}}).Do(e.ctx).Error()
	}()
	select {
	case <-arrived:
	case err := <-slow:
		t.Fatalf("the request did not reach Kyverno: %v", err)
	}
	scaleKyverno(0)
	e.must(listener.Close())
	e.eventually(func() error {
		if left, err := handover.Find(e.ctx, e.Client); err != nil || left.HasWebhooks() {
			return errors.Join(errors.New("the webhooks are still there"), err)
		}
		return nil
	})
	expectAdmission(true, "x")
	release()
	err = <-slow
	if seconds, _ := apierrors.SuggestsClientDelay(err); !apierrors.IsTooManyRequests(err) || seconds != 1 {
		t.Errorf("the slow request gave %v, want a 429 that asks for a retry", err)
	}

	t.Log("It does each piece of work that is left once.")
	set(handover.TakingOver, handover.Active)
	e.must(e.AwaitReady(e.ctx, "", e.ns))
	awaitLog("work-applied", "work-of-both", "work-undone")
	e.eventually(func() error {
		if _, err := e.Client.CoreV1().ConfigMaps(e.ns).Get(e.ctx, "work-undone", metav1.GetOptions{}); err != nil {
			return err
		}
		if names("policyreports", e.ns) == "" {
			return errors.New("there is no report")
		}
		return nil
	})
	if left := names("updaterequests.kyverno.io", kyvernoNamespace); left != "work-applied" {
		t.Errorf("Kyverno's requests %q are left, want the one that it may have applied", left)
	}
	e.expectText(e.runSluice(1, "", "status"), "$NS-kyverno/work-applied: Kyverno may have applied its patch already")
	e.must(e.Dynamic.Resource(fakekyverno.UpdateRequests).Namespace(kyvernoNamespace).Delete(e.ctx, "work-applied", metav1.DeleteOptions{}))

	t.Log("On the way back, Kyverno keeps only the work that Sluice has not had.")
	set(handover.HandingBack, handover.HandingBack)
	scaleKyverno(1)
	kyvernoWebhook := e.apply(kyvernoMutatingWebhook)
	expectAdmission(true, "")
	e.leaveToKyverno(kyvernoNamespace, trigger("work-shared"), "Pending")
	update(func(s *handover.State) { s.Set(handover.Draining) })
	e.eventually(func() error {
		_, err := create("deny", metav1.DryRunAll)
		return err
	})
	ofKyverno := trigger("work-of-kyverno")
	e.leaveToKyverno(kyvernoNamespace, ofKyverno, "Pending")
	await(handover.StandingBy)
	expectAdmission(false, "")
	awaitLog("work-applied", "work-of-both", "work-shared", "work-undone")
	if left, reports := names("updaterequests.kyverno.io", kyvernoNamespace), names("policyreports", e.ns); left != "work-of-kyverno" || reports != "" {
		t.Errorf("Kyverno has the requests %q, and the reports %q are left", left, reports)
	}

	t.Log("Work that a drain has left in both queues stays only in Kyverno's.")
	e.apply(fmt.Sprintf(`
apiVersion: sluice.dev/v1
kind: UpdateRequest
metadata: {name: undrained, namespace: sluice}
spec:
  type: mutate
  policy: {apiVersion: kyverno.io/v1, kind: ClusterPolicy, name: $NS, uid: %q}
  triggers:
    - {apiVersion: v1, kind: Secret, namespace: $NS, name: work-of-kyverno, uid: %q, operation: CREATE, admittedAt: %q, rules: [log]}`,
		policy.UID, ofKyverno.UID, metav1.NowMicro().UTC().Format(metav1.RFC3339Micro)))
	// The leader takes the steps of a phase again if its time changes.
	update(func(s *handover.State) { s.Since, s.Acknowledged = s.Since.Add(-1), false })
	await(handover.StandingBy)
	skipped, err := e.Kubectl(e.ctx, "get", "updaterequests.sluice.dev", "undrained", "-n", "sluice", "-o", "jsonpath={.status.state}")
	if e.must(err); skipped != "Skipped" {
		t.Errorf("Sluice's request is %q, want it skipped", skipped)
	}

	t.Log("If Kyverno stops while Sluice stands by, Sluice says so.")
	e.runSluice(0, "", "status")
	e.deleteAll(kyvernoWebhook)
	e.expectText(e.runSluice(1, "", "status"), "No policy is enforced")
	e.awaitSamples(w, map[string]string{"sluice_standby_unenforced": "1"})
	e.expectText(w.LogTail(), "No policy is enforced")

	t.Log("A second move makes the policy Ready again, after Kyverno has overwritten its status.")
	_, err = e.Kubectl(e.ctx, "patch", "clusterpolicy", e.ns, "--subresource=status", "--type=merge", "-p", `{"status":{"conditions":null}}`)
	e.must(err)
	set(handover.HandingOver, handover.HandingOver)
	set(handover.TakingOver, handover.Active)
	e.must(e.AwaitReady(e.ctx, "", e.ns))
	awaitLog("work-applied", "work-of-both", "work-of-kyverno", "work-shared", "work-undone")
}

func TestAKyvernoThatAppearsDoesNotSwitchSluiceOff(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.applyPolicy(forbidding("all", "Secret"))
	e.apply(kyvernoMutatingWebhook)
	e.must(w.Stop())
	// The release before the handover stored no state.
	e.must(e.Client.CoreV1().ConfigMaps("sluice").Delete(e.ctx, handover.ConfigMapName, metav1.DeleteOptions{}))
	e.must(w.Start(e.ctx))
	state, err := handover.NewStore(e.Client, "sluice").Get(e.ctx)
	if e.must(err); state.Phase != handover.Active {
		t.Errorf("the phase is %s, want Active", state.Phase)
	}
}
