package e2e

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"

	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/test/localcluster"
)

const (
	releaseName      = "guard"
	releaseNamespace = "policy"
	sharedDefinition = "crd/clusterpolicies.kyverno.io"
)

// release is the chart's release in a cluster of its own.
type release struct {
	*env
	// source is the chart's location, and any flags that Helm needs to fetch it.
	source []string
	// server is the entry point of the pulled image.
	server string
}

// This takes the chart that make push gives from installation over Kyverno's CRDs, through
// each group of values, to its removal. The server is that of the image which the chart names.
func TestChartInstallsUpgradesAndUninstalls(t *testing.T) {
	t.Parallel()
	// The pool's clusters already have objects of the chart's names.
	own, err := localcluster.Start(t.Context(), io.Discard, oneThread)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := own.Stop(); err != nil {
			t.Error(err)
		}
	}()
	r := release{env: &env{Cluster: own, t: t, ctx: t.Context()}}
	r.must(listSources())
	built, err := releaseBinary()
	r.must(err)
	pushed, _ := r.pushRelease(built)
	r.source = []string{pushed.Chart, "--version=" + pushed.ChartVersion, "--plain-http"}
	r.ns = r.namespace(nil)
	r.defineOperatorKinds()
	kyverno := r.installKyvernoChart()
	r.apply(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: kept}
spec:
  rules:
    - name: no-maps
      match: {any: [{resources: {kinds: [ConfigMap]}}]}
      validate: {failureAction: Enforce, message: refused by the release, deny: {}}`)

	before := r.resourceVersions(sharedDefinition)
	if notes := r.helm(r.command("install", "--create-namespace")...); !strings.Contains(notes, "- clusterpolicies.kyverno.io") {
		t.Errorf("the notes do not name the CRD that was left to Kyverno:\n%s", notes)
	}
	if after := r.resourceVersions(sharedDefinition); !maps.Equal(before, after) {
		t.Error("the installation changed a CRD of Kyverno's release")
	}

	r.server = r.pullServer(r.pod().Containers[0].Image)

	r.upgradeTo("platform", "--set=crds.takeOwnership=true", "--take-ownership", "--force-conflicts")
	r.expectReleaseFitsASecret()
	r.expectValuesTakeEffect()
	r.expectSecondApplyChangesNothing()

	// Kyverno's release takes its CRD back, which removes the annotation that protects it.
	r.helm("upgrade", "kyverno", kyverno, "--take-ownership", "--force-conflicts")
	if _, err := r.tryHelm(r.command("upgrade", "--set=crds.install=false")...); err == nil || !strings.Contains(err.Error(), "would delete a CRD") {
		t.Fatalf("an upgrade that would delete the policies gave %v", err)
	}
	r.runKubectl("annotate", sharedDefinition, "helm.sh/resource-policy=keep")
	r.upgradeTo("own")
	r.upgradeTo("scheduling")
	if left := r.runKubectl("get", "-A", "-o=name", "--selector=app.kubernetes.io/name=sluice", "flowschemas,poddisruptionbudgets,certificates.cert-manager.io"); left != "" {
		t.Errorf("these are turned off, but exist:\n%s", left)
	}

	r.helm(r.command("upgrade", "--reuse-values", "--set=crds.install=true,crds.takeOwnership=true", "--take-ownership", "--force-conflicts")...)
	r.helm("uninstall", releaseName, "--namespace", releaseNamespace)
	const kinds = "deployments,services,serviceaccounts,roles,clusterroles,clusterrolebindings,flowschemas"
	if left := r.runKubectl("get", "-A", "-o=name", "--selector=app.kubernetes.io/name=sluice", kinds); left != "" {
		t.Errorf("uninstalling left:\n%s", left)
	}
	r.runKubectl("get", "crd/inventories.sluice.dev", "clusterpolicies.kyverno.io/kept")
	if deleted := r.runKubectl("get", "crds", "-o=jsonpath={.items[*].metadata.deletionTimestamp}"); deleted != "" {
		t.Error("uninstalling deletes CRDs")
	}
}

// command returns Helm's arguments to install or upgrade the release.
func (r release) command(verb string, flags ...string) []string {
	return slices.Concat([]string{verb, releaseName, "--namespace", releaseNamespace}, r.source, flags)
}

func (r release) runKubectl(args ...string) string {
	r.t.Helper()
	out, err := r.Kubectl(r.ctx, args...)
	r.must(err)
	return out
}

// defineOperatorKinds stands in for cert-manager and the Prometheus Operator.
func (r release) defineOperatorKinds() {
	for kind, group := range map[string]string{
		"Issuer": "cert-manager.io", "Certificate": "cert-manager.io",
		"ServiceMonitor": "monitoring.coreos.com", "PrometheusRule": "monitoring.coreos.com",
	} {
		r.apply(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[1]ss}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`,
			strings.ToLower(kind), group, kind))
	}
}

// installKyvernoChart installs a release that holds the ClusterPolicy CRD, and returns its chart.
func (r release) installKyvernoChart() string {
	dir := r.t.TempDir()
	definition := strings.Replace(helmDefinition, "release-namespace: kyverno", "release-namespace: default", 1)
	r.must(os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	r.must(os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: kyverno, version: 1.0.0}"), 0o600))
	r.must(os.WriteFile(filepath.Join(dir, "templates", "crd.yaml"), []byte(definition), 0o600))
	r.helm("install", "kyverno", dir)
	r.must(r.AwaitDefinitions(r.ctx, ""))
	return dir
}

// upgradeTo upgrades the release to testdata/chart/NAME-values.yaml, and compares
// the stored objects with NAME-fields.yaml.
func (r release) upgradeTo(name string, flags ...string) {
	r.t.Helper()
	r.helm(r.command("upgrade", append(flags, "--values=testdata/chart/"+name+"-values.yaml")...)...)
	fields, err := os.ReadFile("testdata/chart/" + name + "-fields.yaml")
	r.must(err)
	for _, want := range r.decode(string(fields)) {
		got, err := r.resource(want.GetAPIVersion(), want.GetKind(), want.GetNamespace()).Get(r.ctx, want.GetName(), metav1.GetOptions{})
		r.must(err)
		if diff := cmp.Diff(want.Object, fieldsOf(want.Object, got.Object)); diff != "" {
			r.t.Errorf("%s values, %s %s, -want +got:\n%s", name, want.GetKind(), want.GetName(), diff)
		}
	}

	// The server reads all its flags before it looks at --version.
	if out, err := exec.CommandContext(r.ctx, r.server, append(r.pod().Containers[0].Args, "--version")...).CombinedOutput(); err != nil {
		r.t.Errorf("the server refuses the flags of the %s values: %s", name, out)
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

func (r release) pod() corev1.PodSpec {
	deployment, err := r.Client.AppsV1().Deployments(releaseNamespace).Get(r.ctx, "sluice", metav1.GetOptions{})
	r.must(err)
	return deployment.Spec.Template.Spec
}

func (r release) expectReleaseFitsASecret() {
	secret, err := r.Client.CoreV1().Secrets(releaseNamespace).Get(r.ctx, "sh.helm.release.v1."+releaseName+".v2", metav1.GetOptions{})
	r.must(err)
	size := len(secret.Data["release"])
	r.t.Logf("the release takes %d bytes", size)
	if size > corev1.MaxSecretSize*3/4 {
		r.t.Error("the release is close to all that a Secret holds")
	}
}

// expectValuesTakeEffect runs the server as the platform values set it up.
func (r release) expectValuesTakeEffect() {
	server := "system:serviceaccount:" + releaseNamespace + ":" + r.pod().ServiceAccountName
	cleanup := "system:serviceaccount:" + releaseNamespace + ":sluice-cleanup"
	widgets := func(verb string) authorizationv1.ResourceAttributes {
		return authorizationv1.ResourceAttributes{Verb: verb, Group: "example.com", Resource: "widgets"}
	}
	r.awaitRight(server, widgets("create"))
	r.awaitRight(cleanup, widgets("delete"))
	r.awaitRight(server, authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods"})
	if r.can(server, widgets("delete")) || r.can(cleanup, widgets("create")) {
		r.t.Error("the server and cleanup share their extra rights")
	}
	if alerts := r.runKubectl("get", "prometheusrule/sluice", "-n", releaseNamespace, "-o=jsonpath={..alert}"); strings.Contains(alerts, "SluiceAbsent") || !strings.Contains(alerts, "SluiceNoLeader") {
		r.t.Errorf("want all alerts but SluiceAbsent, got %s", alerts)
	}

	w := r.startServer()
	defer w.Kill()
	r.must(r.AwaitReady(r.ctx, "", "kept"))
	for _, c := range []struct {
		namespace, name string
		refused         bool
	}{
		{r.ns, "judged", true},
		{r.ns, "filtered", false},
		{metav1.NamespaceDefault, "in-an-extra-exempt-namespace", false},
		{metav1.NamespacePublic, "under-a-default-filter", false},
	} {
		_, err := r.Client.CoreV1().ConfigMaps(c.namespace).Create(r.ctx,
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: c.name}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if c.refused != (err != nil) || err != nil && !strings.Contains(err.Error(), "refused by the release") {
			r.t.Errorf("ConfigMap %s/%s gave %v, want refused to be %t", c.namespace, c.name, err, c.refused)
		}
	}
	configuration, err := r.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(r.ctx, webhookconfig.ResourceValidating, metav1.GetOptions{})
	r.must(err)
	if configuration.Labels["team"] != "platform" || configuration.Annotations["argocd.argoproj.io/compare-options"] != "IgnoreExtraneous,ServerSideDiff=true" {
		r.t.Errorf("the webhook configuration has the labels %v, and lacks the values' label or annotation", configuration.Labels)
	}
	w.Kill()
	r.must(r.Unregister(r.ctx))
}

// startServer runs a replica with the Deployment's flags and account, and with a
// certificate as cert-manager would store it. The caller must end it.
func (r release) startServer() *localcluster.Webhook {
	pod := r.pod()
	chain, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	r.must(err)
	_, err = r.Client.CoreV1().Secrets(releaseNamespace).Create(r.ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "sluice-tls"},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	}, metav1.CreateOptions{})
	r.must(err)

	token, err := r.Client.CoreV1().ServiceAccounts(releaseNamespace).CreateToken(r.ctx, pod.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	r.must(err)
	config, err := clientcmd.LoadFromFile(r.Kubeconfig)
	r.must(err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	kubeconfig := filepath.Join(r.t.TempDir(), "kubeconfig")
	r.must(clientcmd.WriteToFile(*config, kubeconfig))

	// The harness chooses the addresses, which are on loopback.
	flags := slices.DeleteFunc(pod.Containers[0].Args, func(flag string) bool { return strings.Contains(flag, "listen=") })
	w, err := r.NewWebhook(r.server)
	r.must(err)
	r.must(w.Start(r.ctx, append(flags, "--kubeconfig="+kubeconfig, "--namespace="+releaseNamespace)...))
	return w
}

// expectSecondApplyChangesNothing repeats the upgrade, which Helm 4 does by server-side apply.
func (r release) expectSecondApplyChangesNothing() {
	manifest := filepath.Join(r.t.TempDir(), "manifest.yaml")
	r.must(os.WriteFile(manifest, []byte(r.helm("get", "manifest", releaseName, "--namespace", releaseNamespace)), 0o600))
	before := r.resourceVersions("--filename=" + manifest)
	r.helm(r.command("upgrade", "--server-side=true", "--values=testdata/chart/platform-values.yaml")...)
	if diff := cmp.Diff(before, r.resourceVersions("--filename="+manifest)); diff != "" {
		r.t.Errorf("a second apply changed objects, -before +after:\n%s", diff)
	}
}

// resourceVersions has the version, by kind and name, of each object that kubectl get finds.
func (e *env) resourceVersions(args ...string) map[string]string {
	e.t.Helper()
	out, err := e.Kubectl(e.ctx, append([]string{"get", "--no-headers", "-o=custom-columns=:.kind,:.metadata.name,:.metadata.resourceVersion"}, args...)...)
	e.must(err)
	versions := map[string]string{}
	for line := range strings.Lines(out) {
		if columns := strings.Fields(line); len(columns) == 3 {
			versions[columns[0]+"/"+columns[1]] = columns[2]
		}
	}
	if len(versions) == 0 {
		e.t.Fatalf("kubectl get %v found nothing: %s", args, out)
	}
	return versions
}

func TestSecondApplyOfTheExamplesChangesNothing(t *testing.T) {
	e := newEnv(t)
	e.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`)
	var files []string
	for _, pattern := range []string{"*.yaml", "*/*.yaml"} {
		paths, err := filepath.Glob(filepath.Join(repoRoot, "examples", pattern))
		e.must(err)
		for _, path := range paths {
			if filepath.Base(path) != "kyverno-test.yaml" && filepath.Base(filepath.Dir(path)) != "tests" {
				files = append(files, "--filename="+path)
			}
		}
	}
	apply := func() map[string]string {
		_, err := e.Kubectl(e.ctx, append([]string{"apply", "--server-side"}, files...)...)
		e.must(err)
		return e.resourceVersions(files...)
	}
	first := apply()
	// Field managers' times are in seconds, so a needless write shows only in a later second.
	applied := time.Now().Unix()
	e.eventually(func() error {
		if time.Now().Unix() == applied {
			return errors.New("still the second of the first apply")
		}
		return nil
	})
	if diff := cmp.Diff(first, apply()); diff != "" {
		t.Errorf("a second apply changed objects, -first +second:\n%s", diff)
	}
}
