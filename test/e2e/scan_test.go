package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/test/localcluster"
)

// scannedPolicy takes its kind of object. No request reaches it.
const scannedPolicy = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: scanned, namespace: $NS}
spec:
  admission: false
  rules:
    - name: team
      match:
        any:
          - resources:
              kinds: [%s]
              namespaceSelector: {matchExpressions: [{key: unscanned, operator: DoesNotExist}]}
      validate: {failureAction: Enforce, pattern: {metadata: {labels: {team: "?*"}}}}
`

const unscannedPolicy = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: unscanned, namespace: $NS}
spec:
  background: false
  rules:
    - name: never
      match: {any: [{resources: {kinds: [ConfigMap], names: [good]}}]}
      validate: {failureAction: Audit, deny: {}}
`

func (e *env) storeForScan(kind, name, team string) {
	e.t.Helper()
	e.apply(fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s, namespace: $NS, labels: {team: %q}}", kind, name, team))
}

func (e *env) exceptFromScan(name string, background bool) {
	e.t.Helper()
	e.apply(fmt.Sprintf(`
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: %[1]s, namespace: $NS}
spec:
  background: %[2]t
  exceptions: [{policyName: $NS/scanned, ruleNames: [team]}]
  match: {any: [{resources: {kinds: [ConfigMap], names: [%[1]s]}}]}
`, name, background))
}

// awaitScanned waits for exactly these results, each as "object rule result", in order.
func (e *env) awaitScanned(want ...string) {
	e.t.Helper()
	e.eventually(func() error {
		list, err := e.resource(wgpolicy.SchemeGroupVersion.String(), wgpolicy.PolicyReportKind, e.ns).List(e.ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		var got []string
		for _, item := range list.Items {
			var report wgpolicy.PolicyReport
			e.must(runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &report))
			for _, result := range report.Results {
				got = append(got, fmt.Sprint(report.Scope.Name, " ", result.Rule, " ", result.Result))
			}
		}
		slices.Sort(got)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			return fmt.Errorf("results (-want +got):\n%s", diff)
		}
		return nil
	})
}

// awaitLogged waits until a webhook has logged a text n more times.
func (e *env) awaitLogged(w *localcluster.Webhook, text string, n int) {
	e.t.Helper()
	count := func() int {
		log, err := os.ReadFile(w.LogPath)
		e.must(err)
		return strings.Count(string(log), text)
	}
	want := count() + n
	e.eventually(func() error {
		if got := count(); got < want {
			return fmt.Errorf("%q is logged %d times, want %d", text, got, want)
		}
		return nil
	})
}

func TestScansFollowChanges(t *testing.T) {
	e := newEnv(t)
	e.storeForScan("ConfigMap", "good", "a")
	e.storeForScan("ConfigMap", "bad", "")
	e.storeForScan("ConfigMap", "filtered", "")
	e.storeForScan("Secret", "hidden", "")
	e.startWebhook("--scan-delay=50ms", "--scan-backoff-max=200ms", "--scan-page-size=2",
		"--exception-namespace=*", "--resource-filters=[ConfigMap,*,filtered]", "--scan-filtered=false")

	t.Log("A new policy judges what is stored, unless it is no background policy.")
	e.applyPolicy(unscannedPolicy)
	e.applyPolicy(fmt.Sprintf(scannedPolicy, "ConfigMap"))
	e.awaitScanned("bad team fail", "good team pass")

	t.Log("Objects come and change without a review.")
	e.storeForScan("ConfigMap", "late", "a")
	e.awaitScanned("bad team fail", "good team pass", "late team pass")
	e.storeForScan("ConfigMap", "late", "")
	e.awaitScanned("bad team fail", "good team pass", "late team fail")

	t.Log("Only background exceptions count.")
	e.exceptFromScan("late", false)
	e.exceptFromScan("bad", true)
	e.awaitScanned("bad team skip", "good team pass", "late team fail")

	t.Log("Results go and come with the namespace's labels.")
	relabel := func(value string) {
		_, err := e.Client.CoreV1().Namespaces().Patch(e.ctx, e.ns, types.MergePatchType,
			[]byte(`{"metadata":{"labels":{"unscanned":`+value+`}}}`), metav1.PatchOptions{})
		e.must(err)
	}
	relabel(`"yes"`)
	e.awaitScanned()
	relabel("null")
	e.awaitScanned("bad team skip", "good team pass", "late team fail")

	t.Log("They go when the rule moves to another kind, which is scanned once Sluice may read it.")
	e.applyPolicy(fmt.Sprintf(scannedPolicy, "Secret"))
	e.awaitScanned()
	e.grant("", "secrets")
	e.awaitScanned("hidden team fail")

	t.Log("They go with their policy.")
	e.must(e.resource("kyverno.io/v1", "Policy", e.ns).Delete(e.ctx, "scanned", metav1.DeleteOptions{}))
	e.awaitScanned()
}

func TestScansRetryAndThenWriteNothing(t *testing.T) {
	e := newEnv(t)
	e.storeForScan("ConfigMap", "good", "a")
	e.storeForScan("ConfigMap", "bad", "")
	proxy, throughProxy := e.startProxy()
	flags := []string{throughProxy, "--scan-delay=50ms", "--scan-backoff-max=200ms", "--status-interval=50ms", "--log-level=debug"}
	webhook := e.startWebhook(flags...)

	t.Log("A report that cannot be written does not wait for the next periodic scan.")
	lift := e.refuse("CREATE", wgpolicy.GroupName, "policyreports")
	e.applyPolicy(fmt.Sprintf(scannedPolicy, "ConfigMap"))
	e.awaitLogged(webhook, `"Scanned"`, 2)
	e.awaitScanned()
	lift()
	e.awaitScanned("bad team fail", "good team pass")

	t.Log("Periodic scans write nothing, and count nothing.")
	e.must(webhook.Stop())
	old := e.secretAnnotations()
	e.must(webhook.Start(e.ctx, append(flags, "--scan-interval=200ms")...))
	e.awaitEverySecretReplaced(old)
	e.awaitLogged(webhook, `"Scanned"`, 8) // by when a new leader has said all that it has to
	var mu sync.Mutex
	var writes []string
	proxy.Intercept(func(w *localcluster.Write) {
		mu.Lock()
		defer mu.Unlock()
		if w.Resource != "leases" && w.Resource != "selfsubjectrulesreviews" {
			writes = append(writes, w.Verb+" "+w.Path)
		}
	})
	e.awaitLogged(webhook, `"Scanned"`, 4)
	policy, err := e.Policy(e.ctx, e.ns, "scanned")
	e.must(err)
	mu.Lock()
	defer mu.Unlock()
	if len(writes) > 0 || policy.Status.EvaluationCount > 0 {
		t.Errorf("got the writes %q and the counts %+v, want none", writes, policy.Status.Counts)
	}
}
