package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
)

const whyPolicies = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS}
spec:
  rules:
    - name: tier
      match: &pods {any: [{resources: {kinds: [Pod], namespaces: [$NS, kube-system]}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {+(tier): web}}}}
    - name: needs-tier
      match: *pods
      validate: {failureAction: Enforce, pattern: {metadata: {labels: {tier: "?*"}}, spec: {dnsPolicy: ClusterFirst}}}
    - name: no-latest
      match: *pods
      validate: {failureAction: Enforce, message: Pin the image., pattern: {spec: {containers: [{image: "!*:latest"}]}}}
    - name: baseline
      match: *pods
      validate: {failureAction: Enforce, podSecurity: {level: baseline, version: latest}}
    - name: audited
      match: *pods
      validate: {failureAction: Audit, pattern: {metadata: {labels: {cost: "?*"}}}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: $NS-cel}
spec:
  validationActions: [Deny]
  matchConstraints: &pods
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  validations: [{expression: "object.spec.containers.all(c, c.image.startsWith('corp/'))", message: Use our registry.}]
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: $NS-owner}
spec:
  validationActions: [Warn]
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "has(object.metadata.labels.owner)"}]
`

// whyPod is denied in both languages.
func whyPod(name string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: ` + name + `, namespace: $NS, labels: {app: web}},
  spec: {containers: [{name: c, image: "nginx:latest", securityContext: {capabilities: {add: [NET_ADMIN]}}}]}}`
}

const whyDeployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: $NS}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: "nginx:latest"}]}}}}`

const strayExceptions = `
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: stray, namespace: $NS}
spec:
  exceptions: [{policyName: $NS, ruleNames: [no-lattest]}, {policyName: $NS-cel, ruleNames: ["*"]}]
  match: {any: [{resources: {names: [nothing]}}]}
---
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: stray, namespace: $NS}
spec: {policyRefs: [{kind: ValidatingPolicy, name: absent}], expiresAt: "2001-01-01T00:00:00Z"}
`

// kubeconfigAs returns a kubeconfig that impersonates a user.
func (e *env) kubeconfigAs(user string) string {
	config, err := clientcmd.LoadFromFile(e.Kubeconfig)
	e.must(err)
	for _, login := range config.AuthInfos {
		login.Impersonate = user
	}
	path := filepath.Join(e.t.TempDir(), "kubeconfig")
	e.must(clientcmd.WriteToFile(*config, path))
	return path
}

func TestAnswers(t *testing.T) {
	shared := newEnv(t)
	shared.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: $NS}}`)
	shared.apply(whyPod("old"))
	shared.startWebhook("--exception-namespace", shared.ns)
	shared.applyPolicy(whyPolicies)
	run := func(name string, test func(*env)) {
		t.Run(name, func(t *testing.T) {
			e := *shared
			e.t = t
			test(&e)
		})
	}
	sluice := func(e *env, code int, stdin string, args ...string) string {
		e.t.Helper()
		out := e.runSluice(code, stdin, append(args, "--exception-namespace", e.ns)...)
		e.t.Log(out)
		return out
	}
	// except applies exceptions until the subtests end, and waits until they admit a manifest.
	except := func(e *env, exceptions, manifest string) {
		e.t.Helper()
		stored := e.apply(exceptions)
		t.Cleanup(func() { shared.deleteAll(stored) })
		e.eventually(func() error {
			_, err := e.tryApply(manifest)
			return err
		})
	}
	expectDenied := func(e *env, manifest string, by ...string) {
		e.t.Helper()
		_, err := e.tryApply(manifest)
		e.expectText(fmt.Sprint(err), by...)
	}

	run("why names the field, the value and the fix", func(e *env) {
		out := sluice(e, 1, whyPod("cart"), "why", "-")
		e.expectText(out, "CREATE of Pod $NS/cart would be denied",
			`denies ClusterPolicy $NS, rule no-latest Pin the image. spec.containers[0].image is "nginx:latest": use a value that does not match "*:latest"`,
			`spec.containers[0].securityContext.capabilities.add is NET_ADMIN: remove it`,
			`denies ValidatingPolicy $NS-cel Use our registry. spec.containers[0].image is "nginx:latest": use a value that starts with "corp/"`,
			"warns ValidatingPolicy $NS-owner", "metadata.labels.owner is not set: add it",
			`changes ClusterPolicy $NS, rule tier metadata.labels.tier: not set → "web"`, "also fails 1 rule in Audit mode")
		if strings.Contains(out, "needs-tier") || strings.Count(out, "\n") > 24 {
			e.t.Errorf("want one screen, without the rule that mutation and defaults satisfy:\n%s", out)
		}
		if pods, err := e.Client.CoreV1().Pods(e.ns).List(e.ctx, metav1.ListOptions{}); err != nil || len(pods.Items) != 1 {
			e.t.Errorf("want only the stored Pod, got %v, %v", pods, err)
		}
	})

	run("why judges stored objects and honours exemptions", func(e *env) {
		e.expectText(sluice(e, 1, "", "why", "po/old", "-n", e.ns), "CREATE of Pod $NS/old would be denied", "rule no-latest")
		e.expectText(sluice(e, 0, "", "why", "Pod/old", "-n", e.ns, "--operation", "delete"), "DELETE of Pod $NS/old would be admitted")
		e.expectText(sluice(e, 1, whyPod("old"), "why", "-"), "UPDATE of Pod $NS/old", "denies ValidatingPolicy $NS-cel")
		e.expectText(sluice(e, 0, strings.Replace(whyPod("cart"), "$NS", "kube-system", 1), "why", "-"), "exempt from all policies by --resource-filters")
		e.expectText(sluice(e, 0, whyPod("cart"), "why", "-", "--exclude-groups", "system:authenticated"), "by the --exclude flags")
		e.expectText(sluice(e, 0, whyPod("cart"), "why", "-", "--webhook-object-selector", "app!=web"), "selectors of the webhooks")
		sluice(e, 0, whyPod("cart"), "why", "-", "--webhook-match-conditions", `[{"name": "n", "expression": "request.name != 'cart'"}]`)
	})

	run("the exception admits the object and not its sibling", func(e *env) {
		exceptions := sluice(e, 0, whyPod("cart"), "why", "-", "--exception")
		expectDenied(e, whyPod("cart"), "denied the request")
		except(e, exceptions, whyPod("cart"))
		expectDenied(e, whyPod("cart-2"), "denied the request")
		e.expectText(sluice(e, 1, whyPod("cart-2"), "why", "-"), "rule no-latest", "rule baseline", "denies ValidatingPolicy $NS-cel")
		sluice(e, 0, whyPod("cart"), "why", "-", "--operation", "CREATE")
		worse := strings.Replace(whyPod("cart"), "NET_ADMIN", "SYS_ADMIN", 1)
		e.expectText(sluice(e, 1, worse, "why", "-", "--operation", "CREATE"), "capabilities.add is SYS_ADMIN")
	})

	run("the exception for a controller admits its Pods", func(e *env) {
		e.expectText(sluice(e, 1, whyDeployment, "why", "-"),
			`rule autogen-no-latest Pin the image. spec.template.spec.containers[0].image`, `Use our registry. spec.template.spec.containers[0].image`)
		pod := `{apiVersion: v1, kind: Pod, metadata: {name: web-5d4f8c7b9-x7k2p, namespace: $NS, labels: {app: web}}, spec: {containers: [{name: c, image: "nginx:latest"}]}}`
		except(e, sluice(e, 0, whyDeployment, "why", "-", "--exception"), whyDeployment+"\n---\n"+pod)
		expectDenied(e, strings.Replace(whyDeployment, "name: web", "name: web-2", 1), "denied the request")
		expectDenied(e, strings.NewReplacer("web-", "web-2-", "app: web", "app: other").Replace(pod), "denied the request")
	})

	run("plan takes exceptions, and status shows their use", func(e *env) {
		exceptions := sluice(e, 0, "", "why", "pod/old", "-n", e.ns, "--exception")
		e.expectText(sluice(e, 2, exceptions, "plan", "-", "--detailed-exit-code"),
			"would be created Stored objects that it would except: Pod $NS/old (policy $NS, rule no-latest)", "Pod $NS/old (policy $NS-cel,")
		except(e, exceptions, `{apiVersion: v1, kind: Pod, metadata: {name: old, namespace: $NS, annotations: {touched: "yes"}, labels: {app: web}},
  spec: {containers: [{name: c, image: "nginx:latest", securityContext: {capabilities: {add: [NET_ADMIN]}}}]}}`)
		e.expectText(sluice(e, 0, exceptions, "plan", "-", "--delete"), "would be deleted Stored objects that would be in violation again: Pod $NS/old")
		want := e.decode(exceptions)[0].GetName() + " kyverno.io " + e.ns + " 1 never"
		e.eventually(func() error {
			if out := e.runSluice(0, "", "status"); !strings.Contains(strings.Join(strings.Fields(out), " "), want) {
				return fmt.Errorf("want %q in:\n%s", want, out)
			}
			return nil
		})
	})

	run("an exception that names nothing draws warnings", func(e *env) {
		want := []string{
			`the ClusterPolicy $NS has no rule "no-lattest"; did you mean "no-latest"?`,
			"the ValidatingPolicy $NS-cel needs a PolicyException of the API group policies.kyverno.io",
			"there is no ValidatingPolicy absent",
		}
		path := filepath.Join(e.t.TempDir(), "stray.yaml")
		e.must(os.WriteFile(path, []byte(strings.ReplaceAll(strayExceptions, "$NS", e.ns)), 0o600))
		out, err := exec.Command(e.KubectlPath(), "--kubeconfig", e.Kubeconfig, "apply", "-f", path).CombinedOutput()
		e.must(err)
		defer e.deleteAll(e.decode(strayExceptions))
		e.expectText(string(out), want...)
		e.expectText(e.runSluice(0, whyPolicies+"---"+strayExceptions, "check", "-"), want...)
		e.expectText(e.runSluice(0, "", "status"), append(want, "$NS/stray policies.kyverno.io - 0 expired")...)
	})

	run("plan has Sluice's rights", func(e *env) {
		e.putValue("in-a", "x")
		policy := strings.Replace(backgroundPolicy("", "", `context: [{name: found, apiCall: {urlPath: /api/v1/namespaces/$NS/secrets, jmesPath: "length(items)"}}]
      validate: {deny: {conditions: {all: [{key: "{{ found }}", operator: GreaterThan, value: 100}]}}}`), "{name: $NS}", "{name: $NS-lookup}", 1)
		const refusal = `system:serviceaccount:sluice:sluice`
		e.expectText(sluice(e, 1, policy, "plan", "-"), refusal, "cannot list resource")

		e.apply(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-planner}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, create]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: $NS-planner},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $NS-planner}, subjects: [{kind: User, name: $NS}]}`)
		e.awaitRight(e.ns, authorizationv1.ResourceAttributes{Verb: "list", Resource: "secrets"})
		planner, cluster := *e, *e.Cluster
		planner.Cluster, cluster.Kubeconfig = &cluster, e.kubeconfigAs(e.ns)
		e.expectText(sluice(&planner, 1, policy, "plan", "-"), refusal, "cannot list resource")

		e.grant("", "secrets")
		sluice(e, 0, policy, "plan", "-")
		sluice(&planner, 0, policy, "plan", "-")
	})
}
