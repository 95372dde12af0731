package submission

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/strict"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

const (
	autogenAnnotation = "pod-policies.kyverno.io/autogen-controllers"
	// maxTimeoutSeconds is the longest that the API server waits for a webhook.
	maxTimeoutSeconds = 30
)

// checkObject checks all but the spec.
func checkObject(b *build.Builder, policy *unstructured.Unstructured) {
	known := []string{"apiVersion", "kind", "metadata", "spec", "status"}
	for _, key := range slices.Sorted(maps.Keys(policy.Object)) {
		if !slices.Contains(known, key) {
			b.Add(strict.Unknown(nil, key, known))
		}
	}
	oneOf(b, field.NewPath("apiVersion"), policy.GetAPIVersion(), kyvernov1.SchemeGroupVersion.String(), kyvernov1.GroupName+"/"+v2beta1)
	if policy.Object["spec"] == nil {
		b.Add(field.Required(specPath, "a policy needs a spec"))
	}

	path := field.NewPath("metadata")
	// An API server has checked what it gave a UID, and may know newer fields.
	if raw, err := json.Marshal(policy.Object["metadata"]); err == nil && policy.GetUID() == "" {
		build.Decode[metav1.ObjectMeta](b, raw, path)
	}
	switch name := policy.GetName(); {
	case name == "" && policy.GetGenerateName() == "":
		b.Add(field.Required(path.Child("name"), "a policy needs a name"))
	case len(name) > maxName:
		b.Add(field.TooLong(path.Child("name"), name, maxName))
	}
	if policy.GetKind() == kyvernov1.ClusterPolicyKind && policy.GetNamespace() != "" {
		b.Add(field.Forbidden(path.Child("namespace"), "a ClusterPolicy has no namespace: remove it, or use the kind Policy"))
	}
	if policy.GetAnnotations()[autogenAnnotation] == "all" {
		b.Invalid(path.Child("annotations").Key(autogenAnnotation), "'all' is not supported: remove the annotation to cover all Pod controllers")
	}
}

func checkWebhook(b *build.Builder, spec *kyvernov1.Spec) {
	webhook, path := ptr.Deref(spec.WebhookConfiguration, kyvernov1.WebhookConfiguration{}), specPath.Child("webhookConfiguration")
	checkTimeout := func(seconds *int32, path *field.Path) {
		if seconds != nil && (*seconds < 1 || *seconds > maxTimeoutSeconds) {
			b.Add(field.Invalid(path, *seconds, "the timeout value must be between 1 and 30 seconds"))
		}
	}
	checkTimeout(spec.WebhookTimeoutSeconds, specPath.Child("webhookTimeoutSeconds"))
	checkTimeout(webhook.TimeoutSeconds, path.Child("timeoutSeconds"))
	if spec.WebhookTimeoutSeconds != nil && webhook.TimeoutSeconds != nil {
		b.Add(field.Forbidden(specPath.Child("webhookTimeoutSeconds"), "remove the deprecated field and use spec.webhookConfiguration.timeoutSeconds instead"))
	}
	oneOf(b, specPath.Child("failurePolicy"), spec.FailurePolicy, kyvernov1.Fail, kyvernov1.Ignore)
	oneOf(b, path.Child("failurePolicy"), webhook.FailurePolicy, kyvernov1.Fail, kyvernov1.Ignore)
	if spec.FailurePolicy != "" && webhook.FailurePolicy != "" {
		b.Add(field.Forbidden(specPath.Child("failurePolicy"), "remove the deprecated field and use spec.webhookConfiguration.failurePolicy instead"))
	}
}

func inBackground(spec *kyvernov1.Spec) bool { return ptr.Deref(spec.Background, true) }

// checkModes checks the switches that say when rules run.
func checkModes(b *build.Builder, spec *kyvernov1.Spec) {
	oneOf(b, specPath.Child("applyRules"), spec.ApplyRules, kyvernov1.ApplyAll, kyvernov1.ApplyOne)
	switch path := specPath.Child("admission"); {
	case ptr.Deref(spec.Admission, true):
	case !inBackground(spec):
		b.Invalid(path, "disabling both admission and background processing is not allowed")
	case slices.ContainsFunc(spec.Rules, func(r kyvernov1.Rule) bool { return r.Mutate != nil || r.Generate != nil }):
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
		// Without variables Kyverno accepts the rule, although no pass can match it.
		for _, f := range filtersOf(&rule.Match, rulePath(i).Child("match")) {
			if at := f.identity(); at != nil && hasVariable(asJSON(spec).String()) {
				b.Add(field.Forbidden(at, "only select variables are allowed in on policy update: nobody makes a request then, so set mutateExistingOnPolicyUpdate to false"))
			}
		}
	}
}
