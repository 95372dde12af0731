package fakekyverno

import (
	"context"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// The resources that the workers use.
var (
	UpdateRequests = schema.GroupVersionResource{Group: "kyverno.io", Version: "v2", Resource: "updaterequests"}
	Reports        = schema.GroupVersionResource{Group: "wgpolicyk8s.io", Version: "v1alpha2", Resource: "policyreports"}
)

const (
	policyNameLabel = "generate.kyverno.io/policy-name"
	// backlog is how long a request waits, as if the background controller were under load.
	backlog = 2 * time.Second
	// admissionTime is how long after its request a Namespace may still be stored.
	admissionTime = time.Minute
)

// storeRequest leaves the work for a new Namespace to the background controller.
func (k *Kyverno) storeRequest(ctx context.Context, request *admissionv1.AdmissionRequest, trigger *corev1.Namespace) error {
	admitted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(request)
	if err != nil {
		return err
	}
	requests := k.cluster.Dynamic.Resource(UpdateRequests).Namespace(Namespace)
	stored, err := requests.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "kyverno.io/v2",
		"kind":       "UpdateRequest",
		"metadata":   map[string]any{"generateName": "ur-", "labels": map[string]any{policyNameLabel: generatePolicy}},
		"spec": map[string]any{
			"requestType": "generate",
			"policy":      generatePolicy,
			"ruleContext": []any{map[string]any{
				"rule":    "defaults",
				"trigger": map[string]any{"apiVersion": "v1", "kind": "Namespace", "name": trigger.Name, "uid": string(trigger.UID)},
			}},
			"context": map[string]any{
				"userInfo":             map[string]any{"userInfo": admitted["userInfo"]},
				"admissionRequestInfo": map[string]any{"operation": string(request.Operation), "admissionRequest": admitted},
			},
		},
	}}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	stored.Object["status"] = map[string]any{"state": "Pending"}
	_, _ = requests.UpdateStatus(ctx, stored, metav1.UpdateOptions{}) // the request is admitted even so
	return nil
}

// generate carries out the stored requests, or deletes the synchronized objects if their policy is gone.
func (k *Kyverno) generate(ctx context.Context) error {
	_, err := k.cluster.Dynamic.Resource(kyvernov1.ClusterPolicyResource).Get(ctx, generatePolicy, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return k.deleteGenerated(ctx)
	}
	requests := k.cluster.Dynamic.Resource(UpdateRequests).Namespace(Namespace)
	list, err := requests.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, request := range list.Items {
		age := time.Since(request.GetCreationTimestamp().Time)
		if age < backlog {
			continue
		}
		name, _, _ := unstructured.NestedString(request.Object, "spec", "context", "admissionRequestInfo", "admissionRequest", "name")
		if err := k.generateFor(ctx, name); err != nil && (!apierrors.IsNotFound(err) || age < admissionTime) {
			continue // the next round tries again
		}
		if err := requests.Delete(ctx, request.GetName(), metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (k *Kyverno) generateFor(ctx context.Context, namespace string) error {
	trigger, err := k.cluster.Client.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	if err != nil {
		return err
	}
	generated := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: Generated, Labels: map[string]string{
			managedByLabel:                          "kyverno",
			policyNameLabel:                         generatePolicy,
			"generate.kyverno.io/policy-namespace":  "",
			"generate.kyverno.io/rule-name":         "defaults",
			"generate.kyverno.io/trigger-group":     "",
			"generate.kyverno.io/trigger-version":   "v1",
			"generate.kyverno.io/trigger-kind":      "Namespace",
			"generate.kyverno.io/trigger-namespace": "",
			"generate.kyverno.io/trigger-uid":       string(trigger.UID),
		}},
		Data: map[string]string{"tier": "standard"},
	}
	configMaps := k.cluster.Client.CoreV1().ConfigMaps(namespace)
	_, err = configMaps.Create(ctx, generated, metav1.CreateOptions{FieldManager: "background-controller"})
	if apierrors.IsAlreadyExists(err) {
		_, err = configMaps.Update(ctx, generated, metav1.UpdateOptions{FieldManager: "background-controller"})
	}
	return err
}

func (k *Kyverno) deleteGenerated(ctx context.Context) error {
	list, err := k.cluster.Client.CoreV1().ConfigMaps("").List(ctx, metav1.ListOptions{LabelSelector: policyNameLabel + "=" + generatePolicy})
	if err != nil {
		return err
	}
	for _, generated := range list.Items {
		if err := k.cluster.Client.CoreV1().ConfigMaps(generated.Namespace).Delete(ctx, generated.Name, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// report gives each Pod a report. It never touches one that exists, so a report that
// another engine has left behind stays as it is.
func (k *Kyverno) report(ctx context.Context) error {
	pods, err := k.cluster.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	reports, err := k.cluster.Dynamic.Resource(Reports).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	reported := map[string]bool{}
	for _, report := range reports.Items {
		reported[report.GetName()] = true
	}
	for _, pod := range pods.Items {
		if reported[string(pod.UID)] {
			continue
		}
		if _, err := k.cluster.Dynamic.Resource(Reports).Namespace(pod.Namespace).Create(ctx, k.reportOf(&pod), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (k *Kyverno) reportOf(pod *corev1.Pod) *unstructured.Unstructured {
	result := "fail"
	if admits := *k.admits.Load(); admits(pod) {
		result = "pass"
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": Reports.GroupVersion().String(),
		"kind":       "PolicyReport",
		"metadata": map[string]any{
			"name":            string(pod.UID),
			"labels":          map[string]any{managedByLabel: "kyverno"},
			"ownerReferences": []any{map[string]any{"apiVersion": "v1", "kind": "Pod", "name": pod.Name, "uid": string(pod.UID)}},
		},
		"scope":   map[string]any{"apiVersion": "v1", "kind": "Pod", "namespace": pod.Namespace, "name": pod.Name, "uid": string(pod.UID)},
		"summary": map[string]any{result: int64(1)},
		"results": []any{map[string]any{"source": "kyverno", "policy": denyPolicy, "rule": "team", "result": result, "scored": true}},
	}}
}
