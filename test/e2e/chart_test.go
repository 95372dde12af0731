package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

// copyChart copies the chart away from the rest of deploy/. It fails on a
// symbolic link, since Flux would drop that.
func (e *env) copyChart() string {
	e.t.Helper()
	e.must(filepath.WalkDir(chart, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink {
			return fmt.Errorf("%s is a symbolic link", path)
		}
		return err
	}))
	dir := e.t.TempDir()
	e.must(os.CopyFS(dir, os.DirFS(chart)))
	return dir
}

func TestChartEqualsTheKustomization(t *testing.T) {
	e := newEnv(t)
	alone := e.copyChart()
	render := func(values string) map[string]*unstructured.Unstructured {
		return e.byName(e.helm("template", "sluice", alone, "--namespace=sluice", "--set="+values))
	}
	expectEqual := func(what string, want, got any) {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (is make generate due?), -kustomization +chart:\n%s", what, diff)
		}
	}

	want := e.kustomize("deploy")
	delete(want, "Namespace/sluice") // Helm keeps its release there, so it cannot be part of it
	for _, obj := range want {
		if obj.GetKind() == "CustomResourceDefinition" {
			e.must(unstructured.SetNestedField(obj.Object, "keep", "metadata", "annotations", "helm.sh/resource-policy"))
		}
	}
	expectDefaults := func(what string) {
		t.Helper()
		got := render("")
		unstructured.RemoveNestedField(got["CustomResourceDefinition/inventories.sluice.dev"].Object, "metadata", "annotations", "sluice.dev/release-crds")
		expectEqual(what, want, got)
	}
	expectDefaults("by default")

	got := render("crds.install=false,certManager.enabled=true,tls.secretName=sluice-cert-manager-tls,prometheusRule.enabled=true,grafanaDashboard.enabled=true")
	overlay := e.kustomize("certs/cert-manager")
	expectEqual("with cert-manager", overlay["Deployment/sluice"], got["Deployment/sluice"])
	for _, name := range []string{"Issuer/sluice-self-signed", "Issuer/sluice-ca", "Certificate/sluice-ca", "Certificate/sluice"} {
		expectEqual(name, overlay[name].Object["spec"], got[name].Object["spec"])
	}
	monitoring := e.kustomize("deploy/monitoring")
	for _, name := range []string{"PrometheusRule/sluice", "ConfigMap/sluice-dashboard"} {
		expectEqual(name, monitoring[name], got[name])
	}

	got = render("config.reportAPI=openreports.io")
	for name, crd := range e.kustomize("deploy/openreports") {
		if got[name] == nil {
			t.Fatalf("with openreports.io, the chart lacks %s", name)
		}
		expectEqual(name, crd.Object["spec"], got[name].Object["spec"])
	}

	// helm upgrade --reuse-values puts the previous chart's defaults in place of the new ones.
	first, err := os.ReadFile("testdata/chart/first-defaults.yaml")
	e.must(err)
	e.must(os.WriteFile(filepath.Join(alone, "values.yaml"), first, 0o600))
	expectDefaults("with the defaults of the first chart")
}

func TestChartRefusesBadValues(t *testing.T) {
	e := newEnv(t)
	e.helm("lint", "--strict", chart)
	for setting, want := range map[string]string{
		"replicaCount=3":                         "replicaCount",
		"replicas=two":                           "replicas",
		"image.digest=latest":                    "digest",
		"config.extraResourceFilters={Pod}":      "extraResourceFilters",
		"config.extraExemptNamespaces={ci-*}":    "extraExemptNamespaces",
		"config.httpAllowedHosts={https://a.b/}": "httpAllowedHosts",
		"rbac.cleanupRules[0].verb=delete":       "cleanupRules",
		"caCertificates.data=ca.crt":             "caCertificates",
		"containerPorts.https=8000":              "must differ",
		"serviceAccount.name=sluice-cleanup":     "choose another",
		"podDisruptionBudget.minAvailable=1,podDisruptionBudget.maxUnavailable=0":                 "not both",
		"caCertificates.data=-----BEGIN CERTIFICATE-----,caCertificates.volume.configMap.name=ca": "not both",
		"prometheusRule.enabled=true,prometheusRule.disabledAlerts={SluiceAbsnt}":                 "no alert named SluiceAbsnt",
	} {
		_, err := e.tryHelm("template", chart, "--set=crds.install=false", "--set", setting)
		if err == nil || !strings.Contains(strings.SplitN(err.Error(), "\n", 2)[1], want) {
			t.Errorf("--set %s gave %v, want an error with %q", setting, err, want)
		}
	}
}
