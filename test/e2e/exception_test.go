package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const exceptedPolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: closed}
spec:
  rules:
    - name: no-entry
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], operations: [CREATE]}}]}
      validate: {failureAction: Enforce, message: The namespace is closed., deny: {}}
`

// exceptionFor excepts the ConfigMap of its own name. more continues its spec.
func exceptionFor(version, namespace, name, more string) string {
	return fmt.Sprintf(`
apiVersion: kyverno.io/%s
kind: PolicyException
metadata: {namespace: %s, name: %s}
spec:
  exceptions: [{policyName: closed, ruleNames: [no-entry]}]
  match: {any: [{resources: {kinds: [ConfigMap], names: [%[3]s]}}]}
  %s
`, version, namespace, name, more)
}

// expectExcepted returns an error unless the verdict on a ConfigMap is as wanted.
func expectExcepted(e *env, name string, want bool) error {
	_, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}},
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case err == nil && !want:
		return errors.New(name + " was admitted")
	case err != nil && !want && strings.Contains(err.Error(), "The namespace is closed."):
		return nil
	default:
		return err
	}
}

func TestExceptionsCountOnlyFromTheirNamespace(t *testing.T) {
	const faulty = "conditions: {all: [{key: a, operator: In, value: [a]}]}"
	e := newEnv(t)
	trusted := e.namespace(nil)
	e.apply(exceptionFor("v2beta1", trusted, "early", ""))
	e.apply(exceptionFor("v2", trusted, "broken", faulty))
	e.apply(exceptionFor("v2", e.ns, "stray", ""))
	w := e.startWebhook("--exception-namespace", trusted)
	e.applyPolicy(exceptedPolicy)
	for name, want := range map[string]bool{"early": true, "broken": false, "stray": false, "late": false} {
		e.must(expectExcepted(e, name, want))
	}
	log, err := os.ReadFile(w.LogPath)
	if e.must(err); !strings.Contains(string(log), trusted+"/broken") {
		t.Error("the broken exception was not logged")
	}

	late := e.apply(exceptionFor("v2", trusted, "late", ""))
	e.eventually(func() error { return expectExcepted(e, "late", true) })
	e.deleteAll(late)
	e.eventually(func() error { return expectExcepted(e, "late", false) })

	for _, version := range []string{"v2", "v2beta1"} {
		_, err := e.tryApply(exceptionFor(version, trusted, "refused", faulty))
		if err == nil || !strings.Contains(err.Error(), "spec.conditions.all[0].operator") {
			t.Errorf("submitting a faulty %s exception gave %v", version, err)
		}
	}
}

func TestExceptionsAreOffByDefault(t *testing.T) {
	e := newEnv(t)
	e.apply(exceptionFor("v2", e.ns, "early", ""))
	e.startWebhook()
	e.applyPolicy(exceptedPolicy)
	e.must(expectExcepted(e, "early", false))
}

func TestExceptionsNeedNoCRD(t *testing.T) {
	e := newEnv(t)
	definitions := e.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "")
	crd, err := definitions.Get(e.ctx, "policyexceptions.kyverno.io", metav1.GetOptions{})
	e.must(err)
	crd.SetResourceVersion("")
	e.must(definitions.Delete(e.ctx, crd.GetName(), metav1.DeleteOptions{}))
	restored := false
	restore := func() {
		if !restored {
			e.eventually(func() error {
				_, err := definitions.Create(e.ctx, crd, metav1.CreateOptions{})
				return err
			})
			restored = true
		}
	}
	defer restore()

	e.startWebhook("--exception-namespace", "*")
	e.applyPolicy(exceptedPolicy)
	e.must(expectExcepted(e, "late", false))

	restore()
	e.eventually(func() error {
		_, err := e.tryApply(exceptionFor("v2", e.ns, "late", ""))
		return err
	})
	e.eventually(func() error { return expectExcepted(e, "late", true) })
}
