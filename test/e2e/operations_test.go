package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/test/localcluster"
)

// awaitNotReady waits until a policy is not Ready, for a reason.
func (e *env) awaitNotReady(namespace, name, reason string) {
	e.t.Helper()
	e.eventually(func() error {
		policy, err := e.Policy(e.ctx, namespace, name)
		if err != nil {
			return err
		}
		ready := meta.FindStatusCondition(policy.Status.Conditions, "Ready")
		if ready == nil || ready.Status != metav1.ConditionFalse || !strings.Contains(ready.Message, reason) {
			return fmt.Errorf("the condition of %s is %+v, want %q", name, ready, reason)
		}
		return nil
	})
}

func (e *env) expectForbidden() {
	e.t.Helper()
	e.expectText(fmt.Sprint(e.tryForbidden(e.ns)), "that name is forbidden")
}

// webhookConfigurations returns those that are labelled as Sluice's.
func (e *env) webhookConfigurations() (all []*unstructured.Unstructured) {
	e.t.Helper()
	for _, kind := range []string{"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"} {
		list, err := e.resource(registrationv1.SchemeGroupVersion.String(), kind, "").List(e.ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=sluice"})
		e.must(err)
		for i := range list.Items {
			all = append(all, &list.Items[i])
		}
	}
	return all
}

// runDocumented runs the block of docs/operations.md that starts with a command.
func (e *env) runDocumented(command string) {
	e.t.Helper()
	page, err := os.ReadFile(filepath.Join(repoRoot, "docs", "operations.md"))
	e.must(err)
	_, rest, found := strings.Cut(string(page), "```sh\n"+command)
	if !found {
		e.t.Fatalf("no block starts with %q", command)
	}
	rest, _, _ = strings.Cut(rest, "```")
	cmd := exec.CommandContext(e.ctx, "sh", "-ec", command+rest)
	cmd.Env = []string{"KUBECONFIG=" + e.Kubeconfig, "HOME=" + e.t.TempDir(), "PATH=" + filepath.Dir(e.KubectlPath()) + ":" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		e.t.Fatalf("%s: %v\n%s", command, err, out)
	}
}

func TestBrokenGlassStaysBrokenUntilItIsMended(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.applyPolicy(forbidding("maps", "ConfigMap") + "---" + backgroundPolicy("", "", `mutate: {patchStrategicMerge: {data: {v: "1"}}}`))
	w.Kill()
	e.expectText(fmt.Sprint(e.tryForbidden(e.ns)), "failed calling webhook")

	e.runDocumented("kubectl get")
	e.eventually(func() error { return e.tryForbidden(e.ns) })

	e.must(w.Start(e.ctx))
	e.apply(forbidding("later", "Secret"))
	for _, policy := range []string{"maps", e.ns, "later"} {
		e.awaitNotReady("", policy, "is switched off by its annotation sluice.dev/break-glass")
	}
	e.awaitSamples(w, map[string]string{"sluice_webhook_configurations_suspended": "3"})
	log, err := os.ReadFile(w.LogPath)
	e.must(err)
	e.expectText(string(log), "The glass is broken")
	for _, c := range e.webhookConfigurations() {
		if webhooks := c.Object["webhooks"]; webhooks != nil {
			t.Errorf("%s holds %v", c.GetName(), webhooks)
		}
	}
	e.must(e.tryForbidden(e.ns))

	e.runDocumented("kubectl annotate")
	e.must(e.AwaitReady(e.ctx, "", "maps"))
	e.expectForbidden()
	e.awaitSamples(w, map[string]string{"sluice_webhook_configurations_suspended": "0"})

	// With Sluice running, the annotation is enough, and counts for its configuration alone.
	_, err = e.Kubectl(e.ctx, "annotate", "mutatingwebhookconfiguration", webhookconfig.ResourceMutating, webhookconfig.BreakGlass+"=incident 7")
	e.must(err)
	e.awaitNotReady("", e.ns, webhookconfig.ResourceMutating+" is switched off")
	e.must(e.AwaitReady(e.ctx, "", "maps"))
	e.expectForbidden()
}

// There is no garbage collector here, so the test checks the references that one
// acts on, and deletes in its place. Sluice runs on throughout, which is the worst case.
func TestUninstallingLeavesNoWebhookAndPrunesNothing(t *testing.T) {
	e := newEnv(t)
	// Roles that were written for Kyverno grant as much, and outlast the installation.
	e.grant(registrationv1.GroupName, "*")
	w := e.startWebhook("--repair-delay=1ms", "--background-interval=200ms")
	e.applyPolicy(backgroundPolicy("", "", echoRule) + "\n---" +
		strings.Replace(forbidding("roles", "ClusterRole"), "names: [forbidden], operations: [CREATE]", "operations: [DELETE]", 1))
	e.putValue("in-a", "1")
	e.awaitInventory("in-a=Applied")

	roles := e.Client.RbacV1().ClusterRoles()
	owner, err := roles.Get(e.ctx, "sluice:core", metav1.GetOptions{})
	e.must(err)
	configurations := e.webhookConfigurations()
	if len(configurations) != 3 {
		t.Fatalf("there are %d configurations", len(configurations))
	}
	for _, c := range configurations {
		if owners := c.GetOwnerReferences(); len(owners) != 1 || owners[0].UID != owner.UID {
			t.Errorf("%s is owned by %v", c.GetName(), owners)
		}
	}
	dryRun := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	e.expectText(fmt.Sprint(roles.Delete(e.ctx, "sluice:granted", dryRun)), "that name is forbidden")
	e.must(roles.Delete(e.ctx, owner.Name, dryRun))

	_, err = e.Kubectl(e.ctx, "delete", "crd", "clusterpolicies.kyverno.io")
	e.must(err)
	e.awaitLogged(w, "the policy went with its CRD, so its 1 generated objects are kept", 1)
	e.must(roles.Delete(e.ctx, owner.Name, metav1.DeleteOptions{}))
	e.eventually(func() error { // until Sluice has looked again
		_, err := e.Kubectl(e.ctx, "delete", "validatingwebhookconfigurations,mutatingwebhookconfigurations", "--wait=false", "-l", "app.kubernetes.io/managed-by=sluice")
		if e.must(err); strings.Count(w.LogTail(), "it is not created without its owner") < len(configurations) {
			return fmt.Errorf("it has not noticed:\n%s", w.LogTail())
		}
		return nil
	})
	e.awaitLogged(w, "Cannot register the webhooks", 1)
	e.must(w.Stop())

	if left := e.webhookConfigurations(); len(left) > 0 {
		t.Errorf("%s is back", left[0].GetName())
	}
	if generated := e.storedConfigMap("out-in-a"); len(generated.OwnerReferences) > 0 {
		t.Errorf("the generated object would be collected with %v", generated.OwnerReferences)
	}
	held, err := e.Kubectl(e.ctx, "get", "inventories.sluice.dev,updaterequests.sluice.dev,secrets,leases", "-n", localcluster.Namespace, "-o", "jsonpath={..finalizers}")
	if e.must(err); held != "" {
		t.Errorf("the namespace would wait for the finalizers %s", held)
	}
}
