package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	openreports "sluice.dev/sluice/pkg/apis/openreports/v1alpha1"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

const othersReports = `
apiVersion: wgpolicyk8s.io/v1alpha2
kind: PolicyReport
metadata: {name: kyvernos, namespace: $NS, labels: {app.kubernetes.io/managed-by: kyverno}}
---
apiVersion: wgpolicyk8s.io/v1alpha2
kind: PolicyReport
metadata: {name: scanners, namespace: $NS}
`

const scannedForReports = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: needs-team, namespace: $NS}
spec:
  rules:
    - name: team
      match: {any: [{resources: {kinds: [ConfigMap], names: [cart]}}]}
      validate: {failureAction: Audit, pattern: {data: {team: "?*"}}}
`

func TestSwitchingTheReportAPI(t *testing.T) {
	e := newEnv(t)
	awaitNames := func(apiVersion fmt.Stringer, kind string, want ...string) {
		t.Helper()
		slices.Sort(want)
		e.eventually(func() error {
			list, err := e.resource(apiVersion.String(), kind, e.ns).List(e.ctx, metav1.ListOptions{})
			if err != nil {
				return err
			}
			var got []string
			for _, report := range list.Items {
				got = append(got, report.GetName())
			}
			if !slices.Equal(got, want) {
				return fmt.Errorf("the objects of the kind %s are %q, want %q", kind, got, want)
			}
			return nil
		})
	}
	webhook := e.startWebhook("--kyverno-names")
	cart, err := e.createAudited("cart", "")
	e.must(err)
	uid := string(cart.UID)
	e.applyPolicy(scannedForReports)
	e.awaitReported("cart: team=fail")
	e.apply(othersReports)

	t.Log("Without the CRDs, Sluice serves, says what is missing, and keeps the reports that it has.")
	e.must(webhook.Stop())
	e.must(webhook.Start(e.ctx, "--report-api=openreports.io"))
	e.eventually(func() error {
		log, err := os.ReadFile(webhook.LogPath)
		if err == nil && !strings.Contains(string(log), "the cluster lacks the CRDs of openreports.io") {
			return fmt.Errorf("the log does not name the CRDs:\n%s", webhook.LogTail())
		}
		return err
	})
	awaitNames(wgpolicy.SchemeGroupVersion, wgpolicy.PolicyReportKind, uid, "kyvernos", "scanners")

	t.Log("With them, its own report moves, and the others stay.")
	for _, name := range []string{"openreports.io_clusterreports.yaml", "openreports.io_reports.yaml"} {
		crd, err := os.ReadFile(filepath.Join(repoRoot, "deploy", "openreports", name))
		e.must(err)
		e.apply(string(crd))
	}
	awaitNames(wgpolicy.SchemeGroupVersion, wgpolicy.PolicyReportKind, "kyvernos", "scanners")
	awaitNames(openreports.SchemeGroupVersion, openreports.ReportKind, uid)
	if page := e.runSluice(0, "", "report", "--html=-", "--namespace="+e.ns); !strings.Contains(page, "needs-team") {
		t.Error("the page lacks the result")
	}
	e.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: viewer, namespace: $NS},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "sluice:aggregate-to-view"}, subjects: [{kind: User, name: viewer}]}`)
	e.awaitRight("viewer", authorizationv1.ResourceAttributes{Namespace: e.ns, Verb: "list", Group: openreports.GroupName, Resource: "reports"})

	t.Log("The way back is the same.")
	e.must(webhook.Stop())
	e.must(webhook.Start(e.ctx))
	awaitNames(openreports.SchemeGroupVersion, openreports.ReportKind)
	awaitNames(wgpolicy.SchemeGroupVersion, wgpolicy.PolicyReportKind, uid, "kyvernos", "scanners")
}
