package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"sluice.dev/sluice/test/localcluster"
)

const chart = repoRoot + "/deploy/chart"

// tryHelm runs helm on the cluster, with none of the user's settings, and
// returns its standard output.
func (e *env) tryHelm(args ...string) (string, error) {
	e.t.Helper()
	helm, err := localcluster.Helm(e.ctx, os.Stderr)
	e.must(err)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(e.ctx, helm, args...)
	cmd.Env = []string{"HOME=" + e.t.TempDir(), "KUBECONFIG=" + e.Kubeconfig}
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("helm %s: %w\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out), err
}

func (e *env) helm(args ...string) string {
	e.t.Helper()
	out, err := e.tryHelm(args...)
	e.must(err)
	return out
}

// byName indexes the objects of a manifest by kind and name.
func (e *env) byName(manifest string) map[string]*unstructured.Unstructured {
	objects := map[string]*unstructured.Unstructured{}
	for _, obj := range e.decode(manifest) {
		objects[obj.GetKind()+"/"+obj.GetName()] = obj
	}
	return objects
}

func (e *env) kustomize(dir string) map[string]*unstructured.Unstructured {
	e.t.Helper()
	manifest, err := e.Kubectl(e.ctx, "kustomize", filepath.Join(repoRoot, dir))
	e.must(err)
	return e.byName(manifest)
}

func TestChartEqualsTheKustomization(t *testing.T) {
	e := newEnv(t)
	want := e.kustomize("deploy")
	delete(want, "Namespace/sluice") // Helm keeps its release there, so it cannot be part of it
	for _, obj := range want {
		if obj.GetKind() == "CustomResourceDefinition" {
			e.must(unstructured.SetNestedField(obj.Object, "keep", "metadata", "annotations", "helm.sh/resource-policy"))
		}
	}
	if diff := cmp.Diff(want, e.byName(e.helm("template", "sluice", chart, "--namespace=sluice"))); diff != "" {
		t.Errorf("-kustomization +chart:\n%s", diff)
	}

	got := e.byName(e.helm("template", "sluice", chart, "--namespace=sluice", "--set=crds.install=false,tls.secretName=sluice-cert-manager-tls"))
	if diff := cmp.Diff(e.kustomize("certs/cert-manager")["Deployment/sluice"], got["Deployment/sluice"]); diff != "" {
		t.Errorf("with cert-manager, -kustomization +chart:\n%s", diff)
	}
}

func TestChartValues(t *testing.T) {
	e := newEnv(t)
	e.helm("lint", "--strict", chart)
	for setting, want := range map[string]string{"replicaCount=3": "replicaCount", "replicas=two": "replicas", "image.digest=latest": "digest"} {
		if _, err := e.tryHelm("template", chart, "--set", setting); err == nil || !strings.Contains(strings.SplitN(err.Error(), "\n", 2)[1], want) {
			t.Errorf("--set %s gave %v, want an error that names %s", setting, err, want)
		}
	}

	got := e.byName(e.helm("template", chart, "--namespace=policy", "--values=testdata/chart-values.yaml"))
	wanted, err := os.ReadFile("testdata/chart-fields.yaml")
	e.must(err)
	for name, want := range e.byName(string(wanted)) {
		if diff := cmp.Diff(want.Object, fieldsOf(want.Object, got[name].Object)); diff != "" {
			t.Errorf("%s, -want +got:\n%s", name, diff)
		}
	}
	for name := range got {
		if strings.HasPrefix(name, "CustomResourceDefinition/") || strings.HasPrefix(name, "FlowSchema/") {
			t.Errorf("%s is turned off, but was rendered", name)
		}
	}

	// The server reads all its flags before it looks at --version.
	containers, _, err := unstructured.NestedSlice(got["Deployment/sluice"].Object, "spec", "template", "spec", "containers")
	e.must(err)
	args, _, err := unstructured.NestedStringSlice(containers[0].(map[string]any), "args")
	e.must(err)
	binary, err := webhookBinary()
	e.must(err)
	if out, err := exec.CommandContext(e.ctx, binary, append(args, "--version")...).CombinedOutput(); err != nil {
		t.Errorf("the server refuses the chart's flags: %s", out)
	}
}

// fieldsOf returns the JSON value got without the fields that want lacks.
func fieldsOf(want, got any) any {
	switch got := got.(type) {
	case map[string]any:
		want, _ := want.(map[string]any)
		kept := map[string]any{}
		for key := range want {
			kept[key] = fieldsOf(want[key], got[key])
		}
		return kept
	case []any:
		want, _ := want.([]any)
		kept := append([]any{}, got...)
		for i := range min(len(want), len(got)) {
			kept[i] = fieldsOf(want[i], got[i])
		}
		return kept
	default:
		return got
	}
}

func TestChartInstallsUpgradesAndUninstalls(t *testing.T) {
	const namespace = "policy"
	t.Parallel()
	// The pool's clusters already have objects of the chart's names.
	own, err := localcluster.Start(t.Context(), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := own.Stop(); err != nil {
			t.Error(err)
		}
	}()
	e := &env{Cluster: own, t: t, ctx: t.Context()}
	e.must(listSources())
	e.ns = e.namespace(nil)

	// An older chart, in which one CRD differs.
	older := t.TempDir()
	if out, err := exec.CommandContext(e.ctx, "cp", "-RL", chart+"/.", older).CombinedOutput(); err != nil {
		t.Fatalf("copy the chart: %s", out)
	}
	crd := filepath.Join(older, "shared", "crds", "sluice.dev_inventories.yaml")
	text, err := os.ReadFile(crd)
	e.must(err)
	e.must(os.WriteFile(crd, bytes.Replace(text, []byte("categories:\n    - sluice"), []byte("categories:\n    - older"), 1), 0o600))
	expectCategory := func(want string) {
		t.Helper()
		got, err := e.Kubectl(e.ctx, "get", "crd", "inventories.sluice.dev", "-o", "jsonpath={.spec.names.categories[*]}")
		if e.must(err); got != want {
			t.Errorf("the CRD's category is %q, want %q", got, want)
		}
	}
	e.helm("install", "guard", older, "--namespace", namespace, "--create-namespace")
	expectCategory("older")
	e.helm("upgrade", "guard", chart, "--namespace", namespace)
	expectCategory("sluice")

	release, err := e.Client.CoreV1().Secrets(namespace).Get(e.ctx, "sh.helm.release.v1.guard.v2", metav1.GetOptions{})
	e.must(err)
	if size := len(release.Data["release"]); size > corev1.MaxSecretSize*3/4 {
		t.Errorf("the release takes %d bytes, which is close to all that a Secret holds", size)
	}

	w := e.startRelease(namespace)
	defer w.Kill()
	e.applyPolicy(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: kept}
spec:
  rules:
    - name: no-maps
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS]}}]}
      validate: {failureAction: Enforce, message: refused by the release, deny: {}}`)
	e.eventually(func() error {
		_, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx,
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil || !strings.Contains(err.Error(), "refused by the release") {
			return fmt.Errorf("the policy is not enforced: %w", err)
		}
		return nil
	})
	w.Kill()

	e.helm("uninstall", "guard", "--namespace", namespace)
	left, err := e.Kubectl(e.ctx, "get", "-A", "-o", "name", "--selector=app.kubernetes.io/name=sluice",
		"deployments,services,serviceaccounts,roles,clusterroles,clusterrolebindings,flowschemas")
	if e.must(err); left != "" {
		t.Errorf("uninstalling left:\n%s", left)
	}
	expectCategory("sluice")
	_, err = e.Policy(e.ctx, "", "kept")
	e.must(err)
}

// startRelease runs a webhook with the rights of the release in a namespace.
// The caller must end it.
func (e *env) startRelease(namespace string) *localcluster.Webhook {
	e.t.Helper()
	token, err := e.Client.CoreV1().ServiceAccounts(namespace).CreateToken(e.ctx, "sluice", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	e.must(err)
	config, err := clientcmd.LoadFromFile(e.Kubeconfig)
	e.must(err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	kubeconfig := filepath.Join(e.t.TempDir(), "kubeconfig")
	e.must(clientcmd.WriteToFile(*config, kubeconfig))
	e.awaitRight("system:serviceaccount:"+namespace+":sluice", authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods"})
	return e.startWebhook("--kubeconfig="+kubeconfig, "--namespace="+namespace)
}
