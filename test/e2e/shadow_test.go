package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"sluice.dev/sluice/test/localcluster"
)

// shadowedPolicies do all that a policy can do, each for the Secret of its name.
var shadowedPolicies = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS}
spec:
  emitWarning: true
  rules:
    - name: deny
      match: {any: [{resources: {kinds: [Secret], namespaces: [$NS], names: [deny]}}]}
      validate: {failureAction: Enforce, message: "not {{ request.object.data.v }}", deny: {}}
    - name: warn
      match: {any: [{resources: {kinds: [Secret], namespaces: [$NS], names: [warn]}}]}
      validate: {failureAction: Audit, deny: {}}
    - name: mutate
      match: {any: [{resources: {kinds: [Secret], namespaces: [$NS], names: [mutate]}}]}
      mutate: {patchStrategicMerge: {data: {copy: "{{ request.object.data.v }}"}}}
    - name: generate
      match: {any: [{resources: {kinds: [Secret], namespaces: [$NS], names: [generate]}}]}
      generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: made, synchronize: true, generateExisting: true, data: {data: {v: made}}}
    - name: existing
      match: {any: [{resources: {kinds: [Secret], namespaces: [$NS], names: [existing]}}]}
      mutate: {targets: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: target}], patchStrategicMerge: {data: {v: patched}}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: $NS}
spec:
  validationActions: [Audit]
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets], resourceNames: [post]}]
  validations:
    - expression: "resource.Post('v1', 'configmaps', '$NS', {'metadata': {'name': 'posted'}}).metadata.name != 'posted'"
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: target, namespace: $NS}}
` + globalEntry("$NS", "apiCall: {urlPath: /version, refreshInterval: 1m}")

// awaitShadowing waits until a review of each kind that shadowedPolicies need has arrived.
func (e *env) awaitShadowing(w *localcluster.Webhook) {
	e.t.Helper()
	e.eventually(func() error {
		_, err := e.Client.CoreV1().Secrets(e.ns).Create(e.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "probe"}},
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		e.must(err)
		for _, webhook := range []string{"validate", "mutate"} {
			if sum, _ := e.sumSamples(w, "sluice_admission_reviews_total webhook="+webhook); sum == 0 {
				return errors.New("no review has reached /" + webhook)
			}
		}
		return nil
	})
}

// expectShadowed fires every rule of shadowedPolicies, and returns the log.
func (e *env) expectShadowed(w *localcluster.Webhook) string {
	e.t.Helper()
	e.awaitShadowing(w)
	const value = "a-secret-value-of-some-length"
	for _, name := range []string{"deny", "warn", "mutate", "generate", "existing", "post"} {
		var stored corev1.Secret
		result := e.Client.CoreV1().RESTClient().Post().Namespace(e.ns).Resource("secrets").
			Body(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: map[string]string{"v": value}}).Do(e.ctx)
		if e.must(result.Into(&stored)); len(stored.Data) != 1 || len(result.Warnings()) > 0 {
			e.t.Errorf("%s was stored as %v, with the warnings %v", name, stored.Data, result.Warnings())
		}
	}
	e.must(e.Client.CoreV1().Secrets(e.ns).Delete(e.ctx, "generate", metav1.DeleteOptions{}))
	actions := []string{"deny", "warn", "audit", "mutate", "generate", "retract", "mutateExisting", "post"}
	for _, action := range actions {
		e.awaitSamples(w, map[string]string{"sluice_shadow_actions_total action=" + action: "1"})
	}
	e.must(w.Stop()) // whatever was held back would be written now

	text, err := os.ReadFile(w.LogPath)
	e.must(err)
	log := string(text)
	for _, action := range actions {
		e.expectText(log, `"action":"`+action+`"`)
	}
	e.expectText(log, `"object":"Secret `+e.ns+`/deny"`, `"changes":["add /data/copy"]`)
	if strings.Contains(log, base64.StdEncoding.EncodeToString([]byte(value))[:12]) {
		e.t.Error("the log quotes a Secret")
	}
	return log
}

// The webhook has all of Sluice's rights here, so only its own restraint keeps it from writing.
func TestShadowWritesOnlyItsRegistration(t *testing.T) {
	e := newEnv(t)
	proxy, throughProxy := e.startProxy()
	var mu sync.Mutex
	writes := map[string]int{}
	proxy.Intercept(func(w *localcluster.Write) {
		mu.Lock()
		defer mu.Unlock()
		writes[w.Namespace+" "+filepath.Join(w.Resource, w.Subresource)]++
	})
	e.apply(shadowedPolicies)
	// An active Sluice would delete both of these as soon as it leads.
	e.grantCleanup(cleanupLabel, "", "configmaps")
	e.putOld("overdue")
	e.apply(doomedPolicy("* * * * * * *", ""))
	e.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: expired, namespace: $NS, labels: {cleanup.kyverno.io/ttl: '0'}}}")
	w := e.startWebhook(throughProxy, "--shadow", "--status-interval=100ms")

	invalid := e.decode(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: invalid}, spec: {rules: [{name: r, match: {resources: {kinds: [Pod]}}}]}}`)[0]
	e.eventually(func() error {
		_, err := e.resource("kyverno.io/v1", "ClusterPolicy", "").Create(e.ctx, invalid, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		e.must(err)
		if sum, _ := e.sumSamples(w, "sluice_admission_reviews_total webhook=policy outcome=denied"); sum == 0 {
			return errors.New("the invalid policy is not counted")
		}
		return nil
	})
	e.expectText(e.expectShadowed(w), "Would have refused a policy")

	registration, err := e.registration()
	e.must(err)
	for _, webhook := range registration.Webhooks {
		if *webhook.FailurePolicy != registrationv1.Ignore {
			t.Errorf("%s fails closed", webhook.Name)
		}
	}
	e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: while-down, namespace: $NS}}`)
	e.awaitLeft("v1", "ConfigMap", "expired overdue target")

	mu.Lock()
	defer mu.Unlock()
	required := []string{" validatingwebhookconfigurations", " mutatingwebhookconfigurations", "sluice secrets", "sluice leases"}
	for _, write := range required {
		if writes[write] == 0 {
			t.Errorf("the proxy saw no write of %q", write)
		}
	}
	for write, count := range writes {
		if !slices.Contains(required, write) && !strings.HasSuffix(write, "reviews") {
			t.Errorf("%q was written %d times", write, count)
		}
	}
}

func TestShadowKustomization(t *testing.T) {
	const namespace = "sluice-shadow"
	e := newEnv(t)
	applied, err := e.Kubectl(e.ctx, "apply", "-k", filepath.Join(repoRoot, "deploy", "shadow"))
	if e.must(err); strings.Contains(applied, "customresourcedefinition") || strings.Contains(applied, "Warning") {
		t.Errorf("applying it printed:\n%s", applied)
	}
	token, err := e.Client.CoreV1().ServiceAccounts(namespace).CreateToken(e.ctx, "sluice", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	e.must(err)
	file, err := clientcmd.LoadFromFile(e.SluiceKubeconfig)
	e.must(err)
	file.AuthInfos[localcluster.ServiceAccount].Token = token.Status.Token
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	e.must(clientcmd.WriteToFile(*file, kubeconfig))
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	e.must(err)

	e.awaitRight("system:serviceaccount:"+namespace+":sluice", authorizationv1.ResourceAttributes{Verb: "list", Resource: "namespaces"})
	rights, err := kubernetes.NewForConfigOrDie(config).AuthorizationV1().SelfSubjectRulesReviews().Create(e.ctx,
		&authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: e.ns}}, metav1.CreateOptions{})
	e.must(err)
	var writes []string
	for _, rule := range rights.Status.ResourceRules {
		verbs := slices.DeleteFunc(rule.Verbs, func(verb string) bool { return verb == "get" || verb == "list" || verb == "watch" })
		if len(verbs) > 0 && slices.ContainsFunc(rule.Resources, func(r string) bool { return !strings.HasSuffix(r, "reviews") }) {
			writes = append(writes, fmt.Sprint(verbs, rule.Resources, rule.ResourceNames))
		}
	}
	if want := "[update] [validatingwebhookconfigurations mutatingwebhookconfigurations] " +
		"[sluice-shadow-resource-validating sluice-shadow-resource-mutating sluice-shadow-policy-validating]"; strings.Join(writes, ";") != want {
		t.Errorf("outside its namespace it may write %q", writes)
	}

	deployment, err := e.Client.AppsV1().Deployments(namespace).Get(e.ctx, "sluice", metav1.GetOptions{})
	e.must(err)
	e.apply(shadowedPolicies)
	// The Deployment's short timeout is not for a machine that is running tests.
	w := e.startWebhook(append(deployment.Spec.Template.Spec.Containers[0].Args, "--kubeconfig="+kubeconfig, "--webhook-timeout=10s")...)
	if log := e.expectShadowed(w); strings.Contains(log, "forbidden") {
		t.Error("it lacks a right")
	}
}
