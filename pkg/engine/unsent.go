package engine

import (
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"sluice.dev/sluice/pkg/engine/internal/build"
)

// unsentKinds maps resources of admissionregistration.k8s.io to their kinds. The API server
// sends their requests to no webhook, so that a webhook cannot prevent its own removal.
var unsentKinds = map[string]string{
	"mutatingadmissionpolicies":         "MutatingAdmissionPolicy",
	"mutatingadmissionpolicybindings":   "MutatingAdmissionPolicyBinding",
	"mutatingwebhookconfigurations":     "MutatingWebhookConfiguration",
	"validatingadmissionpolicies":       "ValidatingAdmissionPolicy",
	"validatingadmissionpolicybindings": "ValidatingAdmissionPolicyBinding",
	"validatingwebhookconfigurations":   "ValidatingWebhookConfiguration",
}

// warnOfUnsentKinds warns if a rule names a kind whose requests Sluice is never sent.
func warnOfUnsentKinds(b *build.Builder, program *Program) {
	if !program.Admission {
		return
	}
	for _, rule := range program.Rules {
		for _, s := range rule.Subscriptions {
			if kind := unsentKindOf(s.KindSelector); kind != "" {
				b.Warn("Kubernetes sends no request for a " + kind + " to any webhook, so the policy can neither refuse one nor react to it.")
			}
		}
	}
}

// unsentKindOf returns the one of unsentKinds that a selector names, or "".
func unsentKindOf(k KindSelector) string {
	if !slices.Contains([]string{"*", registrationv1.GroupName}, k.Group) {
		return ""
	}
	for resource, kind := range unsentKinds {
		if k.Resource == resource || k.Kind == kind {
			return kind
		}
	}
	return ""
}
