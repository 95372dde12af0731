package webhookconfig

import (
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/work/hint"
	"sluice.dev/sluice/pkg/engine"
)

// RepairPath is where the API server sends changes of synchronized objects that
// Sluice lacks the right to watch.
const RepairPath = "/repair"

// Hints says which resources need the repair webhooks.
type Hints interface {
	// Requested returns those resources. Until they are known, the stored webhooks stay.
	Requested() (resources []engine.APIResource, known bool)
	Subscribe() <-chan struct{}
}

// repairWebhooks returns the webhooks that stand in for watches of resources.
// There are two because a selector cannot ask for either of two labels.
func (s *settings) repairWebhooks(resources []engine.APIResource, known bool, stored []webhook) []plannedWebhook {
	d := ruleSet{}
	for _, r := range resources {
		t := resourcePattern{group: r.Resource.Group, version: r.Resource.Version, resource: r.Resource.Resource, scope: registrationv1.AllScopes}
		// Pods are written too often, and inherit the labels of templates.
		pods := t.group == "" && t.resource == "pods"
		if !pods && t.group != ownGroup {
			d[t] = operationsOf([]registrationv1.OperationType{registrationv1.Update, registrationv1.Delete})
		}
	}
	var webhooks []plannedWebhook
	add := func(role string, labels ...metav1.LabelSelectorRequirement) {
		w := s.newWebhook(RepairPath)
		w.Name, w.Rules = "repair-"+role+"."+s.domain(), d.rules()
		if at := slices.IndexFunc(stored, func(other webhook) bool { return other.Name == w.Name }); at >= 0 && !known {
			w.Rules = stored[at].Rules
		}
		w.FailurePolicy = new(registrationv1.Ignore)
		w.TimeoutSeconds = new(int32(1))
		w.SideEffects = new(registrationv1.SideEffectClassNoneOnDryRun)
		w.NamespaceSelector, w.MatchConditions = s.namespaces, s.conditions
		w.ObjectSelector = &metav1.LabelSelector{MatchExpressions: append(labels, s.objects.MatchExpressions...)}
		if len(w.Rules) > 0 {
			webhooks = append(webhooks, plannedWebhook{webhook: w})
		}
	}
	add("generated", metav1.LabelSelectorRequirement{Key: hint.GeneratedLabel, Operator: metav1.LabelSelectorOpExists})
	add("source",
		metav1.LabelSelectorRequirement{Key: hint.SourceLabel, Operator: metav1.LabelSelectorOpExists},
		metav1.LabelSelectorRequirement{Key: hint.GeneratedLabel, Operator: metav1.LabelSelectorOpDoesNotExist})
	return webhooks
}
