package submission

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/strict"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

const (
	autogenAnnotation = "pod-policies.kyverno.io/autogen-controllers"
	// maxTimeoutSeconds is the longest that the API server waits for a webhook.
	maxTimeoutSeconds = 30
)

// checkEnvelope checks the top-level fields and the metadata, which are the same
// for every kind of policy.
func checkEnvelope(b *build.Builder, policy *unstructured.Unstructured, apiVersions ...string) {
	known := []string{"apiVersion", "kind", "metadata", "spec", "status"}
	for _, key := range slices.Sorted(maps.Keys(policy.Object)) {
		if !slices.Contains(known, key) {
			b.Add(strict.Unknown(nil, key, known))
		}
	}
	build.OneOf(b, field.NewPath("apiVersion"), policy.GetAPIVersion(), apiVersions...)
	if policy.Object["spec"] == nil {
		b.Add(field.Required(specPath, "a policy needs a spec"))
	}

	path := field.NewPath("metadata")
	// Metadata with a UID comes from an API server, which has already checked it
	// and may know newer fields than Sluice does.
	if raw, err := json.Marshal(policy.Object["metadata"]); err == nil && policy.GetUID() == "" {
		build.Decode[metav1.ObjectMeta](b, raw, path)
	}
	if policy.GetName() == "" && policy.GetGenerateName() == "" {
		b.Add(field.Required(path.Child("name"), "a policy needs a name"))
	}
}

// checkNameLength refuses a name that cannot be a label's value.
func checkNameLength(b *build.Builder, name string) {
	if len(name) > maxName {
		b.Add(field.TooLong(field.NewPath("metadata", "name"), name, maxName))
	}
}

// CheckCELObject checks all but the spec of an object of policies.kyverno.io.
func CheckCELObject(b *build.Builder, object *unstructured.Unstructured) {
	versions := []string{policiesv1.GroupName + "/v1", policiesv1.GroupName + "/v1beta1"}
	if !strings.HasPrefix(object.GetKind(), "Namespaced") {
		versions = append(versions, policiesv1.GroupName+"/v1alpha1")
	}
	checkEnvelope(b, object, versions...)
	if strings.HasSuffix(object.GetKind(), policiesv1.GeneratingPolicyKind) {
		checkNameLength(b, object.GetName())
	}
}

// checkObject checks all but the spec.
func checkObject(b *build.Builder, policy *unstructured.Unstructured) {
	checkEnvelope(b, policy, kyvernov1.SchemeGroupVersion.String(), kyvernov1.GroupName+"/"+v2beta1)
	checkNameLength(b, policy.GetName())
	path := field.NewPath("metadata")
	if policy.GetKind() == kyvernov1.ClusterPolicyKind && policy.GetNamespace() != "" {
		b.Add(field.Forbidden(path.Child("namespace"), "a ClusterPolicy has no namespace: remove it, or use the kind Policy"))
	}
	if policy.GetAnnotations()[autogenAnnotation] == "all" {
		b.Invalid(path.Child("annotations").Key(autogenAnnotation), "'all' is not supported: remove the annotation to cover all Pod controllers")
	}
}

// CheckTimeout refuses a timeout that a webhook cannot have.
func CheckTimeout(b *build.Builder, seconds *int32, path *field.Path) {
	if seconds != nil && (*seconds < 1 || *seconds > maxTimeoutSeconds) {
		b.Add(field.Invalid(path, *seconds, "the timeout value must be between 1 and 30 seconds"))
	}
}

func checkWebhook(b *build.Builder, spec *kyvernov1.Spec) {
	webhook, path := ptr.Deref(spec.WebhookConfiguration, kyvernov1.WebhookConfiguration{}), specPath.Child("webhookConfiguration")
	CheckTimeout(b, spec.WebhookTimeoutSeconds, specPath.Child("webhookTimeoutSeconds"))
	CheckTimeout(b, webhook.TimeoutSeconds, path.Child("timeoutSeconds"))
	if spec.WebhookTimeoutSeconds != nil && webhook.TimeoutSeconds != nil {
		b.Add(field.Forbidden(specPath.Child("webhookTimeoutSeconds"), "remove the deprecated field and use spec.webhookConfiguration.timeoutSeconds instead"))
	}
	build.OneOf(b, specPath.Child("failurePolicy"), spec.FailurePolicy, kyvernov1.Fail, kyvernov1.Ignore)
	build.OneOf(b, path.Child("failurePolicy"), webhook.FailurePolicy, kyvernov1.Fail, kyvernov1.Ignore)
	if spec.FailurePolicy != "" && webhook.FailurePolicy != "" {
		b.Add(field.Forbidden(specPath.Child("failurePolicy"), "remove the deprecated field and use spec.webhookConfiguration.failurePolicy instead"))
	}
}

func inBackground(spec *kyvernov1.Spec) bool { return ptr.Deref(spec.Background, true) }

// checkModes checks the switches that say when rules run.
func checkModes(b *build.Builder, spec *kyvernov1.Spec) {
	build.OneOf(b, specPath.Child("applyRules"), spec.ApplyRules, kyvernov1.ApplyAll, kyvernov1.ApplyOne)
	switch path := specPath.Child("admission"); {
	case ptr.Deref(spec.Admission, true):
	case !inBackground(spec):
		b.Invalid(path, "disabling both admission and background processing is not allowed")
	case slices.ContainsFunc(spec.Rules, func(r kyvernov1.Rule) bool { return r.Mutate != nil || r.Generate != nil || len(r.VerifyImages) > 0 }):
		b.Invalid(path, "disabling admission processing is only allowed with validation policies")
	}
	for i := range spec.Rules {
		rule := &spec.Rules[i]
		if rule.Mutate == nil || !ptr.Deref(rule.Mutate.MutateExistingOnPolicyUpdate, spec.MutateExistingOnPolicyUpdate) {
			continue
		}
		if len(rule.Mutate.Targets) == 0 {
			b.Add(field.Required(rulePath(i).Child("mutate", "targets"), "targets must be specified when mutateExistingOnPolicyUpdate is set"))
		}
		// Kyverno accepts such a rule if the policy has no variables, although it
		// can never match without a requester.
		for _, f := range filtersOf(&rule.Match, rulePath(i).Child("match")) {
			if at := f.requesterField(); at != nil && hasVariable(asJSON(spec).String()) {
				b.Add(field.Forbidden(at, "only select variables are allowed in on policy update: nobody makes a request then, so set mutateExistingOnPolicyUpdate to false"))
			}
		}
	}
}
