package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/cli/status"
	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/server/shadow/compare"
	"sluice.dev/sluice/test/fakekyverno"
)

// unknownToKyverno has rules that the stand-in does not run, so that only Sluice finds anything by them.
const unknownToKyverno = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: only-sluice}
spec:
  rules:
    - name: label
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: [patched]}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {seen: "yes"}}}}
    - name: frozen
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: [frozen], operations: [UPDATE]}}]}
      validate: {failureAction: Enforce, message: "not {{ request.object.data.v }}", deny: {}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: audited}
spec:
  validationActions: [Audit]
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps], resourceNames: [clean, dirty]}]
  validations: [{expression: "object.metadata.name == 'clean'"}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen, namespace: $NS}}`

func TestStatusFindsDisagreementsInBothDirections(t *testing.T) {
	e := newEnv(t)
	kyverno, err := fakekyverno.Install(e.ctx, e.Cluster)
	e.must(err)
	t.Cleanup(func() { e.must(kyverno.Stop()) })
	kyverno.Admit(func(pod *corev1.Pod) bool {
		return pod.Name == "lenient" || pod.Labels["team"] != "" && pod.Name != "strict" && pod.Name != "filtered"
	})
	e.apply(unknownToKyverno)
	// Both replicas see each of Kyverno's Events, and only one is sent the reviews.
	for range 2 {
		e.startWebhook("--extra-resource-filters=[Pod,*,filtered]")
	}

	createPod := func(name, team string) {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"team": team}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", Args: []string{"run"}}}},
		}
		// The comparison is what shows whether it was admitted.
		_, _ = e.Client.CoreV1().Pods(e.ns).Create(e.ctx, pod, metav1.CreateOptions{})
	}
	record := func() *compare.Record {
		var state status.Overview
		e.must(json.Unmarshal([]byte(e.runSluice(0, "", "status", "-o", "json")), &state))
		if state.Handover.Comparison == nil {
			return &compare.Record{}
		}
		return state.Handover.Comparison
	}
	// By the time a few requests have been compared one after another, the replicas know that they are called.
	for i := range int64(4) {
		e.eventually(func() error {
			state, err := handover.NewStore(e.Client, "sluice").Get(e.ctx)
			if err != nil || !state.Reached(handover.StandingBy) {
				return fmt.Errorf("the state is %+v (%s)", state, fmt.Sprint(err))
			}
			return nil
		})
		before := record().Requests
		e.eventually(func() error {
			createPod(fmt.Sprint("good-", i), "a")
			if record().Requests == before {
				createPod(fmt.Sprint("bad-", i), "")
				return fmt.Errorf("no more than %d requests are compared", before)
			}
			return nil
		})
	}
	e.expectText(e.runSluice(0, "", "status"), "Sluice is standing by", "The two agree")

	const value = "a-value-that-must-not-be-kept"
	createPod("lenient", "")
	createPod("strict", "a")
	createPod("filtered", "a")
	e.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: patched, namespace: $NS}}`)
	_, err = e.Client.CoreV1().ConfigMaps(e.ns).Patch(e.ctx, "frozen", types.MergePatchType, []byte(`{"data": {"v": "`+value+`"}}`), metav1.PatchOptions{})
	e.must(err)
	for name, result := range map[string]string{"clean": "fail", "dirty": "pass"} {
		uid := e.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `, namespace: $NS}}`)[0].GetUID()
		e.apply(fmt.Sprintf(`{apiVersion: wgpolicyk8s.io/v1alpha2, kind: PolicyReport, metadata: {name: %q, namespace: $NS},
			results: [{source: KyvernoValidatingPolicy, policy: audited, result: %s}]}`, uid, result))
	}

	want := []string{
		"audited/ KyvernoReports 1 ConfigMap clean",
		"audited/ SluiceReports 1 ConfigMap dirty",
		"need-team/team KyvernoDenies 1 Pod strict",
		"need-team/team SluiceDenies 1 Pod lenient",
		"need-team/team SluiceExempts 1 Pod filtered",
		"only-sluice/frozen SluiceDenies 1 ConfigMap frozen",
		"only-sluice/label SluicePatches 1 ConfigMap patched",
	}
	e.eventually(func() error {
		var got []string
		for _, d := range record().Disagreements {
			got = append(got, fmt.Sprint(d.Policy.Name, "/", d.Rule, " ", d.Difference, " ", d.Count, " ", strings.Replace(d.Object, e.ns+"/", "", 1)))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the disagreements are %q, want %q", got, want)
		}
		return nil
	})
	text := e.runSluice(0, "", "status")
	t.Log(text)
	e.expectText(text, "The two disagree", "with 7 disagreements",
		"need-team rule team: Kyverno denied what Sluice would admit: 1 request, last Pod $NS/strict",
		"rule team: Sluice would deny what Kyverno admitted: 1 request, last Pod $NS/lenient",
		"Not compared:", "patches that would apply again")
	stored, err := e.Client.CoreV1().ConfigMaps("sluice").Get(e.ctx, compare.ConfigMapName, metav1.GetOptions{})
	if e.must(err); strings.Contains(fmt.Sprint(stored.Data), value) {
		t.Error("the record holds a value of an object")
	}
}

func TestStatusShowsWhatKyvernoLeft(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	_, err := handover.NewStore(e.Client, "sluice").Update(e.ctx, func(s *handover.State) error {
		s.Begin(&handover.Installation{})
		return nil
	})
	e.must(err)
	e.runSluice(0, "", "status")

	left := e.apply(generatedNativePolicy + "\n---" + kyvernoMutatingWebhook + `
---
{apiVersion: v1, kind: Secret, metadata: {name: expiring, namespace: $NS, labels: {cleanup.kyverno.io/ttl: 1h}}}`)
	e.expectText(e.runSluice(1, "", "status"), "Left by Kyverno", "ValidatingAdmissionPolicy vpol-old: it enforces",
		"webhook configurations kyverno-resource-mutating-webhook-cfg", "secrets labelled cleanup.kyverno.io/ttl: sluice-cleanup may not list, watch, delete them")
	e.deleteAll(left)
	e.eventually(func() error {
		return exec.Command(commandLine(t), "status", "--kubeconfig", e.Kubeconfig).Run()
	})
}
