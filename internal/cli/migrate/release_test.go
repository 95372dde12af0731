package migrate

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestProtectManifest(t *testing.T) {
	const (
		definition = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n"
		kept       = "  annotations:\n    helm.sh/resource-policy: keep\n"
		other      = "---\n# Source: kyverno/templates/other.yaml\nkind:   ConfigMap\napiVersion: v1\nmetadata: {name: a}\ndata:\n  text: |\n    ---\n"
	)
	for name, test := range map[string]struct{ document, want string }{
		"a CRD of policies is kept": {
			definition + "  name: clusterpolicies.kyverno.io\n",
			definition + kept + "  name: clusterpolicies.kyverno.io\n",
		},
		"a CRD of reports is kept, with its annotations": {
			definition + "  annotations: {a: b}\n  name: policyreports.wgpolicyk8s.io\n",
			definition + "  annotations:\n    a: b\n    helm.sh/resource-policy: keep\n  name: policyreports.wgpolicyk8s.io\n",
		},
		"a policy in the release is kept, with its text and numbers": {
			"apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: a}\nspec:\n  a: 9007199254740993\n  b: |\n    text\n",
			"apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata:\n" + kept + "  name: a\nspec:\n  a: 9007199254740993\n  b: |\n    text\n",
		},
		"a CRD that is kept already stays as it is":  {document: definition + "  name:  policies.kyverno.io\n" + kept},
		"the CRD of Kyverno's work goes with it":     {document: definition + "  name: updaterequests.kyverno.io\n"},
		"the CRD of ephemeral reports goes with it":  {document: definition + "  name: ephemeralreports.reports.kyverno.io\n"},
		"the CRD of another project is not our task": {document: definition + "  name: widgets.notkyverno.io\n"},
		"a template of only comments is passed over": {document: "# nothing\n"},
	} {
		t.Run(name, func(t *testing.T) {
			const source = "---\n# Source: kyverno/templates/a.yaml\n"
			for _, before := range []string{"", other} {
				manifest, want := before+source+test.document+other, before+source+test.want+other
				if test.want == "" {
					want = manifest
				}
				got, changed, err := protectManifest(manifest)
				if diff := cmp.Diff(want, got); err != nil || diff != "" || changed != (test.want != "") {
					t.Fatalf("changed: %t, error: %v, -want +got:\n%s", changed, err, diff)
				}
				if _, changed, _ := protectManifest(got); changed {
					t.Error("a protected manifest was changed again")
				}
			}
		})
	}
}

func TestProtectReleaseRefusesWhatHelmDidNotWrite(t *testing.T) {
	if _, _, err := protectRelease("bm90IGd6aXAgYXQgYWxs"); err == nil || !strings.Contains(err.Error(), "unpack the release") {
		t.Errorf("got %v, want an error about unpacking", err)
	}
}
