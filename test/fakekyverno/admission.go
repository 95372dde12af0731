package fakekyverno

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// emptyRounds is for how many periods after its start the admission controller
// registers its resource configurations with no webhooks.
const emptyRounds = 1

// runAdmission serves reviews, and keeps rewriting the webhook configurations and the policies' conditions.
func (k *Kyverno) runAdmission(ctx context.Context) {
	server := serve(k.review)
	defer server.Close()
	round := 0
	repeat(ctx, func(ctx context.Context) error {
		round++
		err := errors.Join(k.register(ctx, server, round <= emptyRounds), k.renew(ctx, "kyverno-health", ""))
		if err != nil || round <= emptyRounds {
			return err
		}
		return k.markReady(ctx)
	})
	if !k.crashes.Load() {
		k.unregister(context.WithoutCancel(ctx))
		time.Sleep(reaction) // it answers the reviews that are on their way
	}
}

// markReady replaces all conditions of every policy with Kyverno's one.
func (k *Kyverno) markReady(ctx context.Context) error {
	const patch = `{"status": {"conditions": [
		{"type": "Ready", "status": "True", "reason": "Succeeded", "message": "Ready", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`
	policies := k.cluster.Dynamic.Resource(kyvernov1.ClusterPolicyResource)
	list, err := policies.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, policy := range list.Items {
		_, failure := policies.Patch(ctx, policy.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "kyverno"}, "status")
		err = errors.Join(err, failure)
	}
	return err
}

// Enforcing returns nil if the stand-in denies a Pod that has no team.
func (k *Kyverno) Enforcing(ctx context.Context) error {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "probe"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", Args: []string{"serve"}}}},
	}
	_, err := k.cluster.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err == nil || !strings.Contains(err.Error(), `"validate.kyverno.svc-fail" denied`) {
		return errors.Join(errors.New("the stand-in did not deny a Pod that has no team"), err)
	}
	return nil
}

func (k *Kyverno) review(ctx context.Context, path string, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	response := &admissionv1.AdmissionResponse{Allowed: true}
	switch path + " " + request.Kind.Kind {
	case mutatePath + " Pod":
		if k.stored(ctx, mutatePolicy) {
			response.PatchType = new(admissionv1.PatchTypeJSONPatch)
			response.Patch = fmt.Appendf(nil, `[{"op": "add", "path": "/spec/containers/0/args/-", "value": %q}]`, AppendedArg)
		}
	case validatePath + " Pod":
		var pod corev1.Pod
		if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
			return nil, err
		}
		if admits := *k.admits.Load(); !admits(&pod) && k.stored(ctx, denyPolicy) {
			return k.deny(ctx, request)
		}
	case validatePath + " Namespace":
		var namespace corev1.Namespace
		if err := json.Unmarshal(request.Object.Raw, &namespace); err != nil {
			return nil, err
		}
		if namespace.Labels["tenant"] == "true" && !*request.DryRun && k.stored(ctx, generatePolicy) {
			return response, k.storeRequest(ctx, request, &namespace)
		}
	}
	return response, nil
}

// stored reports whether a policy exists. A read that fails must not switch it off.
func (k *Kyverno) stored(ctx context.Context, policy string) bool {
	_, err := k.cluster.Dynamic.Resource(kyvernov1.ClusterPolicyResource).Get(ctx, policy, metav1.GetOptions{})
	return !apierrors.IsNotFound(err)
}

// deny refuses a Pod, and records that in an Event on the policy.
func (k *Kyverno) deny(ctx context.Context, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	const message = "validation error: Set a team. rule team failed at path /metadata/labels/team/"
	denial := &admissionv1.AdmissionResponse{Result: &metav1.Status{Code: http.StatusBadRequest, Message: denyPolicy + ":\n  team: " + message}}
	if *request.DryRun {
		return denial, nil
	}
	_, err := k.cluster.Client.EventsV1().Events(metav1.NamespaceDefault).Create(ctx, &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", denyPolicy, time.Now().UnixNano())},
		EventTime:           metav1.NowMicro(),
		ReportingController: "kyverno-admission",
		ReportingInstance:   "kyverno-admission-stand-in",
		Type:                corev1.EventTypeWarning,
		Reason:              "PolicyViolation",
		Action:              "Resource Blocked",
		Regarding:           corev1.ObjectReference{APIVersion: "kyverno.io/v1", Kind: "ClusterPolicy", Name: denyPolicy},
		Related:             &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: request.Namespace, Name: request.Name},
		Note:                fmt.Sprintf("Pod %s/%s: [team] fail (blocked); %s", request.Namespace, request.Name, message),
	}, metav1.CreateOptions{})
	return denial, err
}
