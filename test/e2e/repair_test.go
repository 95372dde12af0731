package e2e

import (
	"fmt"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/server/webhookconfig"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

const quickRepair = "--repair-delay=100ms"

// tamper merges a patch into an object of the test's namespace.
func (e *env) tamper(kind, name, patch string) {
	e.t.Helper()
	_, err := e.resource("v1", kind, e.ns).Patch(e.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	e.must(err)
}

func TestRepairOfGeneratedObjects(t *testing.T) {
	t.Parallel()
	for _, serverSide := range []bool{false, true} {
		t.Run(fmt.Sprint("serverSide=", serverSide), func(t *testing.T) {
			e := newEnv(t)
			webhook := e.startWebhook(quickRepair)
			e.applyPolicy(backgroundPolicy(fmt.Sprint("useServerSideApply: ", serverSide), "", echoRule))
			e.putValue("in-a", "1")
			e.awaitOutputs("in-a=1")
			made := e.storedConfigMap("out-in-a")

			e.tamper("ConfigMap", "out-in-a", `{"data": {"v": "edited", "theirs": "x"}}`)
			e.awaitOutputs("in-a=1")
			if _, kept := e.storedConfigMap("out-in-a").Data["theirs"]; kept != serverSide {
				t.Errorf("another's field is kept: %t, want %t", kept, serverSide)
			}

			e.tamper("ConfigMap", "out-in-a", `{"metadata": {"labels": null}, "data": {"v": "stripped"}}`)
			e.awaitOutputs("in-a=1")
			if got := e.storedConfigMap("out-in-a"); got.UID != made.UID || len(got.Labels) != len(made.Labels) {
				t.Errorf("want the same object with its labels back, got %v", got)
			}

			e.dropValue("out-in-a")
			e.awaitOutputs("in-a=1")
			e.awaitInventory("in-a=Applied")

			webhook.Kill()
			e.must(e.Unregister(e.ctx))
			e.eventually(func() error {
				return e.Client.CoreV1().ConfigMaps(e.ns).Delete(e.ctx, "out-in-a", metav1.DeleteOptions{})
			})
			e.must(webhook.Start(e.ctx, quickRepair))
			e.awaitOutputs("in-a=1")
		})
	}
}

func TestRepairFollowsSources(t *testing.T) {
	e := newEnv(t)
	// With this backoff, only the watch can bring about a retry.
	e.startWebhook(quickRepair, "--background-backoff-initial=1h", "--background-backoff-max=1h")
	from := e.namespace(nil)
	put := func(name, value, labels string) {
		e.apply(fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s, labels: {%s}}\ndata: {v: %q}", name, from, labels, value))
	}
	drop := func(name string) {
		e.must(e.Client.CoreV1().ConfigMaps(from).Delete(e.ctx, name, metav1.DeleteOptions{}))
	}
	const match = `match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: ["in-*"]}}]}`
	e.applyPolicy(strings.ReplaceAll(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS}
spec:
  rules:
    - name: named
      `+match+`
      generate: {synchronize: true, apiVersion: v1, kind: ConfigMap, namespace: $NS, name: out-named, clone: {namespace: $FROM, name: named}}
    - name: once
      `+match+`
      generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: out-once, clone: {namespace: $FROM, name: once}}
    - name: listed
      `+match+`
      generate: {synchronize: true, namespace: $NS, cloneList: {namespace: $FROM, kinds: [v1/ConfigMap], selector: {matchLabels: {share: "yes"}}}}
`, "$FROM", from))
	const shared = `share: "yes"`
	put("out-a", "1", shared)
	put("out-b", "1", "")
	put("once", "1", "")
	e.putValue("in-a", "1")
	e.awaitTriggers(1, sluicev1.Failed, "does not exist")
	e.awaitOutputs("a=1", "once=1")

	put("named", "1", "")
	e.awaitOutputs("a=1", "named=1", "once=1")
	e.awaitTriggers(1, sluicev1.Completed, "")

	put("once", "2", "")
	put("named", "2", "")
	e.awaitOutputs("a=1", "named=2", "once=1")
	put("out-b", "1", shared)
	e.awaitOutputs("a=1", "b=1", "named=2", "once=1")
	put("out-a", "2", shared)
	e.awaitOutputs("a=2", "b=1", "named=2", "once=1")

	put("out-b", "2", "")
	drop("out-a")
	e.awaitOutputs("named=2", "once=1")
	drop("named")
	e.awaitOutputs("once=1")
}

func TestRepairWithoutTheRightToWatch(t *testing.T) {
	e := newEnv(t)
	e.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: $NS-blind
  labels: {rbac.sluice.dev/aggregate: "true"}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, create, update, patch, delete]}
`)
	e.awaitRight(localcluster.Username, authorizationv1.ResourceAttributes{Verb: "delete", Resource: "secrets"})
	// Being refused a watch must not turn into polling that would hide a lost hint.
	webhook := e.startWebhook(quickRepair, "--background-backoff-initial=1h", "--background-backoff-max=1h")
	e.apply("apiVersion: v1\nkind: Secret\nmetadata: {name: original, namespace: $NS}\nstringData: {v: first}")
	e.applyPolicy(backgroundPolicy("", "",
		`generate: {synchronize: true, apiVersion: v1, kind: Secret, namespace: $NS, name: copy, clone: {namespace: $NS, name: original}}`))
	awaitCopy := func(want string) {
		t.Helper()
		e.eventually(func() error {
			got, err := e.Client.CoreV1().Secrets(e.ns).Get(e.ctx, "copy", metav1.GetOptions{})
			if err == nil && string(got.Data["v"]) != want {
				return fmt.Errorf("the copy holds %q, want %q", got.Data["v"], want)
			}
			return err
		})
	}
	awaitWebhooks := func(want int) {
		t.Helper()
		e.eventually(func() error {
			stored, err := e.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(e.ctx, webhookconfig.ResourceValidating, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if got := strings.Count(stored.String(), "Name:repair-"); got != want {
				return fmt.Errorf("there are %d repair webhooks, want %d", got, want)
			}
			return nil
		})
	}
	awaitWebhooks(0)
	e.putValue("in-a", "1")
	awaitCopy("first")
	awaitWebhooks(2)
	// The API server takes a moment to use a webhook. A stored hint shows that it does.
	touches := 0
	e.eventually(func() error {
		touches++
		e.tamper("Secret", "copy", fmt.Sprintf(`{"stringData": {"v": "edit %d"}}`, touches))
		_, err := e.Client.CoordinationV1().Leases(localcluster.Namespace).Get(e.ctx, "sluice-repair-hints", metav1.GetOptions{})
		return err
	})
	awaitCopy("first")

	e.tamper("Secret", "original", `{"stringData": {"v": "second"}}`)
	awaitCopy("second")
	e.tamper("Secret", "copy", `{"metadata": {"labels": null}, "stringData": {"v": "stripped"}}`)
	awaitCopy("second")
	e.must(e.Client.CoreV1().Secrets(e.ns).Delete(e.ctx, "copy", metav1.DeleteOptions{}))
	awaitCopy("second")

	// The webhooks refuse nothing while Sluice is down, and go once it may watch.
	webhook.Kill()
	e.tamper("Secret", "original", `{"stringData": {"v": "third"}}`)
	e.must(webhook.Start(e.ctx, quickRepair, "--background-backoff-max=200ms"))
	awaitCopy("third")
	awaitWebhooks(2)
	e.grant("", "secrets")
	awaitWebhooks(0)
	e.tamper("Secret", "original", `{"stringData": {"v": "fourth"}}`)
	awaitCopy("fourth")
}
