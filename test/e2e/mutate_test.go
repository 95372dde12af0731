package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// mutatingPolicy returns a Policy, given its rules in flow style. In them, $PODS matches new Pods.
func mutatingPolicy(name, failurePolicy, rules string) string {
	return `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: ` + name + `, namespace: $NS, annotations: {pod-policies.kyverno.io/autogen-controllers: none}}
spec:
  failurePolicy: ` + failurePolicy + `
  rules: [` + strings.ReplaceAll(rules, "$PODS", `match: {any: [{resources: {kinds: [Pod], operations: [CREATE]}}]}`) + `]
`
}

// admitPod returns what would be stored of a Pod with the containers a and b.
func (e *env) admitPod(annotations map[string]string) (pod *corev1.Pod) {
	e.t.Helper()
	e.eventually(func() (err error) {
		pod, err = e.Client.CoreV1().Pods(e.ns).Create(e.ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "app", Annotations: annotations},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "a:1"}, {Name: "b", Image: "b:1"}}},
		}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	return pod
}

func TestMutationsCascade(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.applyPolicy(mutatingPolicy("cascade", "Fail", `
    {name: label, $PODS, mutate: {patchStrategicMerge: {metadata: {labels: {team: shop}}}}},
    {name: env, $PODS, mutate: {foreach: [{list: request.object.spec.containers, patchesJson6902: '[{
      op: add, path: "/spec/containers/{{ elementIndex }}/env/-",
      value: {name: WHO, value: "{{ request.object.metadata.labels.team }} {{ element.name }} {{ request.object.metadata.annotations.note }}"}}]'}]}}`))

	const note = `"}}, {op: remove, path: /metadata/labels}] # {{ request.userInfo }}`
	pod := e.admitPod(map[string]string{"note": note})
	if pod.Labels["team"] != "shop" {
		t.Errorf("got labels %v", pod.Labels)
	}
	for _, c := range pod.Spec.Containers {
		if diff := cmp.Diff([]corev1.EnvVar{{Name: "WHO", Value: "shop " + c.Name + " " + note}}, c.Env); diff != "" {
			t.Errorf("container %s: %s", c.Name, diff)
		}
	}
}

// Policies with different failure policies sit behind different webhooks. Each
// reacts to the other's label, so whichever goes first must be called again.
func TestMutationIsStableUnderReinvocation(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	for own, other := range map[string]string{"Fail": "Ignore", "Ignore": "Fail"} {
		e.applyPolicy(mutatingPolicy(strings.ToLower(own), own, `
    {name: label, $PODS, mutate: {patchesJson6902: '[{op: add, path: /metadata/labels/`+own+`, value: ran}]'}},
    {name: react, $PODS, mutate: {patchStrategicMerge: {metadata: {labels: {(`+other+`): ran, saw`+other+`: "yes"}}}}},
    {name: env, $PODS, mutate: {patchStrategicMerge: {spec: {containers: [{(name): "*", env: [{name: A, value: "1"}]}]}}}}`))
	}

	pod := e.admitPod(nil)
	if diff := cmp.Diff(map[string]string{"Fail": "ran", "Ignore": "ran", "sawFail": "yes", "sawIgnore": "yes"}, pod.Labels); diff != "" {
		t.Error(diff)
	}
	var got []string
	for _, c := range pod.Spec.Containers {
		for _, variable := range c.Env {
			got = append(got, c.Name+":"+variable.Name)
		}
	}
	if diff := cmp.Diff([]string{"a:A", "b:A"}, got); diff != "" {
		t.Error(diff)
	}
}
