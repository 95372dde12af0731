package migrate

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestGitOpsBlockers(t *testing.T) {
	const (
		byHelmRelease   = "labels: {helm.toolkit.fluxcd.io/name: policy, helm.toolkit.fluxcd.io/namespace: flux}"
		byKustomization = "labels: {kustomize.toolkit.fluxcd.io/name: policy, kustomize.toolkit.fluxcd.io/namespace: flux}"
		byArgo          = "annotations: {argocd.argoproj.io/tracking-id: 'policy:apps/Deployment:kyverno/controller'}"
		inFlux          = "metadata: {namespace: flux, name: policy}, "
		app             = "kind: Application, metadata: {namespace: argocd, name: policy}, "
		automated       = "spec: {syncPolicy: {automated: {}}}"
	)
	for name, test := range map[string]struct{ metadata, owner, want string }{
		"nothing manages it":                {"labels: {}", app + automated, ""},
		"a HelmRelease":                     {byHelmRelease, "kind: HelmRelease, " + inFlux + "spec: {}", "flux suspend helmrelease -n flux policy"},
		"a suspended HelmRelease":           {byHelmRelease, "kind: HelmRelease, " + inFlux + "spec: {suspend: true}", ""},
		"a Kustomization":                   {byKustomization, "kind: Kustomization, " + inFlux + "spec: {}", "flux suspend kustomization -n flux policy"},
		"a suspended namesake":              {byKustomization, "kind: HelmRelease, " + inFlux + "spec: {suspend: true}", "remove the label kustomize.toolkit.fluxcd.io/name"},
		"an automated Application":          {byArgo, app + automated, "argocd app set argocd/policy --sync-policy none"},
		"a manual Application":              {byArgo, app + "spec: {syncPolicy: {}}", ""},
		"automation that is switched off":   {byArgo, app + "spec: {syncPolicy: {automated: {enabled: false}}}", ""},
		"an Application in its namespace":   {"labels: {argocd.argoproj.io/instance: argocd_policy}", app + automated, "argocd app set argocd/policy"},
		"an Application in another cluster": {byArgo, "kind: None", "Application policy, which cannot be read here"},
		"an Application that lists it": {
			"labels: {}", app + automated + ", status: {resources: [{group: apps, kind: Deployment, namespace: kyverno, name: controller}]}", "argocd app set argocd/policy",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var deployment appsv1.Deployment
			if err := yaml.Unmarshal([]byte("metadata: {namespace: kyverno, name: controller, "+test.metadata+"}"), &deployment); err != nil {
				t.Fatal(err)
			}
			var owner unstructured.Unstructured
			if err := yaml.Unmarshal([]byte("{"+test.owner+"}"), &owner); err != nil {
				t.Fatal(err)
			}
			list := func(_, kind string) []unstructured.Unstructured {
				if kind != owner.GetKind() {
					return nil
				}
				return []unstructured.Unstructured{owner}
			}
			got := strings.Join(slices.Concat(fluxBlockers(&deployment, list), argoBlockers(&deployment, list)), "\n")
			if (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
