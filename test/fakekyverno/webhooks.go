package fakekyverno

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	webhookLabel = "webhook.kyverno.io/managed-by"

	validatePath = "/validate/fail"
	mutatePath   = "/mutate/fail"

	validating = "ValidatingWebhookConfiguration"
	mutating   = "MutatingWebhookConfiguration"
)

// reviewer answers a request that came to a path.
type reviewer func(ctx context.Context, path string, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error)

func serve(answer reviewer) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		err := json.NewDecoder(r.Body).Decode(&review)
		if err == nil {
			review.Response, err = answer(r.Context(), r.URL.Path, review.Request)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		review.Response.UID = review.Request.UID
		review.Request = nil
		_ = json.NewEncoder(w).Encode(review) // the API server reports a broken reply
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	return server
}

// register writes the admission controller's configurations.
func (k *Kyverno) register(ctx context.Context, server *httptest.Server, empty bool) error {
	validate := webhooks(server, "validate.kyverno.svc-fail", validatePath, "", "pods", "namespaces")
	mutate := webhooks(server, "mutate.kyverno.svc-fail", mutatePath, "", "pods")
	mutate[0].ReinvocationPolicy = new(registrationv1.IfNeededReinvocationPolicy)
	if empty {
		validate, mutate = nil, nil
	}
	return errors.Join(
		k.configure(ctx, validating, "policy-validating", webhooks(server, "validate-policy.kyverno.svc", "/policyvalidate", "kyverno.io", "clusterpolicies")),
		k.configure(ctx, validating, "resource-validating", validate),
		k.configure(ctx, mutating, "resource-mutating", mutate),
	)
}

// unregister deletes all of Kyverno's configurations, those of the cleanup controller too.
func (k *Kyverno) unregister(ctx context.Context) {
	client, labelled := k.cluster.Client.AdmissionregistrationV1(), metav1.ListOptions{LabelSelector: webhookLabel}
	// A process that is exiting has no one to report to.
	_ = client.ValidatingWebhookConfigurations().DeleteCollection(ctx, metav1.DeleteOptions{}, labelled)
	_ = client.MutatingWebhookConfigurations().DeleteCollection(ctx, metav1.DeleteOptions{}, labelled)
}

// runCleanup deletes nothing. It has a webhook, which it leaves behind when it stops.
func (k *Kyverno) runCleanup(ctx context.Context) {
	server := serve(func(context.Context, string, *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
		return &admissionv1.AdmissionResponse{Allowed: true}, nil
	})
	defer server.Close()
	repeat(ctx, func(ctx context.Context) error {
		return k.configure(ctx, validating, "cleanup-validating", webhooks(server, "kyverno-cleanup-controller.kyverno.svc", "/validate", "kyverno.io", "clustercleanuppolicies"))
	})
}

// webhooks returns one that fails closed. The two kinds of webhook have its fields in common.
func webhooks(server *httptest.Server, name, path, group string, resources ...string) []registrationv1.MutatingWebhook {
	return []registrationv1.MutatingWebhook{{
		Name: name,
		ClientConfig: registrationv1.WebhookClientConfig{
			URL:      new(server.URL + path),
			CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
		}},
		FailurePolicy:           new(registrationv1.Fail),
		SideEffects:             new(registrationv1.SideEffectClassNoneOnDryRun),
		AdmissionReviewVersions: []string{"v1"},
	}}
}

func (k *Kyverno) configure(ctx context.Context, kind, name string, webhooks []registrationv1.MutatingWebhook) error {
	text, err := json.Marshal(registrationv1.MutatingWebhookConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: registrationv1.SchemeGroupVersion.String(), Kind: kind},
		ObjectMeta: metav1.ObjectMeta{Name: "kyverno-" + name + "-webhook-cfg", Labels: map[string]string{webhookLabel: "kyverno"}},
		Webhooks:   webhooks,
	})
	if err != nil {
		return err
	}
	configuration := &unstructured.Unstructured{}
	if err := configuration.UnmarshalJSON(text); err != nil {
		return err
	}
	_, err = k.cluster.Apply(ctx, configuration)
	return err
}
