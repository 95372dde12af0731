package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/test/localcluster"
)

// reportedPolicy is not scanned, so all its results come from requests.
const reportedPolicy = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: reported, namespace: $NS}
spec:
  background: false
  rules:
    - name: team
      match: {any: [{resources: {kinds: [ConfigMap], selector: {matchLabels: {audit: "yes"}}, names: ["%s"]}}]}
      validate: {failureAction: Audit, pattern: {data: {team: "?*"}}}
    - name: barred
      match: {any: [{resources: {kinds: [ConfigMap], names: [in-barred]}}]}
      validate: {failureAction: Enforce, deny: {}}
`

// storedReports returns the reports of the test's namespace.
func (e *env) storedReports() []wgpolicy.PolicyReport {
	e.t.Helper()
	list, err := e.resource(wgpolicy.SchemeGroupVersion.String(), wgpolicy.PolicyReportKind, e.ns).List(e.ctx, metav1.ListOptions{})
	e.must(err)
	var typed wgpolicy.PolicyReportList
	e.must(runtime.DefaultUnstructuredConverter.FromUnstructured(list.UnstructuredContent(), &typed))
	return typed.Items
}

// awaitReported waits until the namespace has exactly these reports, each as "subject: rule=result ...".
func (e *env) awaitReported(want ...string) {
	e.t.Helper()
	slices.Sort(want)
	e.eventually(func() error {
		var got []string
		for _, report := range e.storedReports() {
			text := report.Scope.Name + ":"
			for _, result := range report.Results {
				text += fmt.Sprintf(" %s=%s", result.Rule, result.Result)
			}
			got = append(got, text)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("the reports are %q, want %q", got, want)
		}
		return nil
	})
}

func (e *env) createAudited(name, team string, dryRun ...string) (*corev1.ConfigMap, error) {
	return e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"audit": "yes"}}, Data: map[string]string{"team": team},
	}, metav1.CreateOptions{DryRun: dryRun})
}

func (e *env) patchAudited(name, patch string) error {
	_, err := e.Client.CoreV1().ConfigMaps(e.ns).Patch(e.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

func TestReportsFollowWhatIsStored(t *testing.T) {
	e := newEnv(t)
	proxy, throughProxy := e.startProxy()
	var writes atomic.Int32
	proxy.Intercept(func(w *localcluster.Write) {
		if w.APIGroup == wgpolicy.GroupName && w.Namespace == e.ns {
			writes.Add(1)
		}
	})
	expectWrites := func(want int32) {
		t.Helper()
		if got := writes.Swap(0); got != want {
			t.Errorf("reports were written %d times, want %d", got, want)
		}
	}
	flags := []string{throughProxy, "--report-delay=100ms", "--report-workers=1"}
	webhook := e.startWebhook(flags...)
	e.applyPolicy(fmt.Sprintf(reportedPolicy, "in-*"))

	t.Log("A stored object gets a report that it owns. A dry run, a denial and a name that is taken change nothing.")
	first, err := e.createAudited("in-a", "")
	e.must(err)
	e.awaitReported("in-a: team=fail")
	if r := e.storedReports()[0]; r.Name != string(first.UID) || r.OwnerReferences[0].UID != first.UID || r.Summary != (wgpolicy.Summary{Fail: 1}) ||
		r.Labels["app.kubernetes.io/managed-by"] != "sluice" || r.Results[0].Source != "sluice" || r.Results[0].Policy != e.ns+"/reported" {
		t.Errorf("the report is %+v", r)
	}
	_, err = e.createAudited("in-dry", "", metav1.DryRunAll)
	e.must(err)
	if _, err := e.createAudited("in-barred", ""); err == nil {
		t.Fatal("the barred object was stored")
	}
	if _, err := e.createAudited("in-a", "shop"); !apierrors.IsAlreadyExists(err) {
		t.Fatalf("got %v, want the name to be taken", err)
	}
	_, err = e.createAudited("in-b", "shop")
	e.must(err)
	e.awaitReported("in-a: team=fail", "in-b: team=pass")
	expectWrites(2)

	t.Log("After a restart, only an update that changes a result is written.")
	e.must(webhook.Stop())
	e.must(webhook.Start(e.ctx, flags...))
	e.eventually(func() error { return e.patchAudited("in-b", `{"data": {"team": "bank"}}`) })
	e.must(e.patchAudited("in-a", `{"data": {"team": "shop"}}`))
	e.awaitReported("in-a: team=pass", "in-b: team=pass")
	expectWrites(1)

	t.Log("A burst is confirmed by a list, and what storage refuses after admission gets no report.")
	want := []string{"in-a: team=pass", "in-b: team=pass"}
	e.must(webhook.Stop())
	e.must(webhook.Start(e.ctx, throughProxy, "--report-delay=1m", "--report-confirm-timeout=1m", "--report-timeout=20s"))
	for i := range 40 {
		e.eventually(func() error { _, err := e.createAudited(fmt.Sprint("in-many-", i), ""); return err })
		want = append(want, fmt.Sprintf("in-many-%d: team=fail", i))
	}
	stale := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "in-unstored", ResourceVersion: "1", Labels: first.Labels}}
	if _, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, stale, metav1.CreateOptions{}); err == nil {
		t.Fatal("an object was created with a resourceVersion")
	}
	e.must(webhook.Stop()) // which writes what is held
	e.awaitReported(want...)
	expectWrites(40)

	t.Log("Results go with the object's match, with the rule's, and with the policy.")
	e.must(webhook.Start(e.ctx, flags...))
	e.eventually(func() error { return e.patchAudited("in-b", `{"metadata": {"labels": null}}`) })
	e.awaitReported(slices.DeleteFunc(want, func(text string) bool { return strings.HasPrefix(text, "in-b") })...)
	e.applyPolicy(fmt.Sprintf(reportedPolicy, "in-?"))
	e.awaitReported("in-a: team=pass")
	e.must(e.resource("kyverno.io/v1", "Policy", e.ns).Delete(e.ctx, "reported", metav1.DeleteOptions{}))
	e.awaitReported()
}

const reportedWork = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: reported-work, namespace: $NS}
spec:
  rules:
    - name: copy
      match: &sources {any: [{resources: {kinds: [ConfigMap], selector: {matchLabels: {audit: "yes"}}}}]}
      generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: copy, synchronize: true, data: {data: {a: b}}}
    - name: note
      match: *sources
      mutate:
        targets: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: target}]
        patchStrategicMerge: {data: {noted: "yes"}}
    - name: stamp
      match: {any: [{resources: {kinds: [ConfigMap], selector: {matchLabels: {stamp: "yes"}}}}]}
      mutate: {patchStrategicMerge: {data: {stamped: "yes"}}}
`

func TestReportsOfMutationAndBackgroundWork(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook("--report-delay=100ms", "--kyverno-names")
	e.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: target, namespace: $NS}}`)
	e.applyPolicy(reportedWork)

	_, err := e.createAudited("source", "shop")
	e.must(err)
	e.awaitReported("source: copy=pass note=pass")
	r := e.storedReports()[0]
	if r.Results[0].Properties["generated-resources"] != "/v1, Kind=ConfigMap Name=copy Namespace="+e.ns ||
		r.Results[1].Properties["patched-target"] != "/v1, Kind=ConfigMap Name=target Namespace="+e.ns ||
		r.Results[0].Source != "kyverno" || r.Labels["app.kubernetes.io/managed-by"] != "kyverno" {
		t.Errorf("the report is %+v", r)
	}

	t.Log("A mutated object is found again, although it had neither a name nor a UID.")
	configMaps := e.Client.CoreV1().ConfigMaps(e.ns)
	_, plainErr := configMaps.Create(e.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "x-"}}, metav1.CreateOptions{})
	stamped, err := configMaps.Create(e.ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "x-", Labels: map[string]string{"stamp": "yes"}},
	}, metav1.CreateOptions{})
	e.must(errors.Join(err, plainErr))
	e.awaitReported("source: copy=pass note=pass", stamped.Name+": stamp=pass")

	t.Log("A retracted rule loses its result, and a mutation with nothing left to do keeps its own.")
	e.must(e.patchAudited(stamped.Name, `{"data": {"more": "yes"}}`))
	e.must(e.patchAudited("source", `{"metadata": {"labels": null}}`))
	e.awaitReported("source: note=pass", stamped.Name+": stamp=pass")

	t.Log("Passes that are no longer wanted are swept out, under either name.")
	e.must(webhook.Stop())
	e.must(webhook.Start(e.ctx, "--report-delay=100ms", "--report-results=fail,error"))
	e.awaitReported()
}
