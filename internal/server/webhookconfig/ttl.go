package webhookconfig

import (
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/pkg/engine"
)

// TTLPath is where writes of the TTL label are checked.
const TTLPath = "/ttl"

// ttlChanged holds for a write that adds the label, or changes it or its annotation. A
// labelled object can thus be updated, unlabelled and deleted while Sluice is down.
var ttlChanged = registrationv1.MatchCondition{
	Name: "sluice.dev/ttl-changed",
	Expression: fmt.Sprintf("object.?metadata.?labels[?%[1]q].hasValue() && "+
		"(request.operation == 'CREATE' || object.?metadata.?labels[?%[1]q] != oldObject.?metadata.?labels[?%[1]q] || "+
		"object.?metadata.?annotations[?%[2]q] != oldObject.?metadata.?annotations[?%[2]q])", engine.TTLLabel, engine.PropagationAnnotation),
}

// ttlWebhooks returns the webhooks that check the TTL label. They see labelled objects only.
func (s *settings) ttlWebhooks() []plannedWebhook {
	if !s.TTL {
		return nil
	}
	labelled := func(name string, operation registrationv1.OperationType, resources string) webhook {
		w := s.newWebhook(TTLPath)
		w.Name = name + "." + s.domain()
		w.Rules = []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{operation},
			Rule:       registrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{resources}, Scope: new(registrationv1.AllScopes)},
		}}
		w.ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: engine.TTLLabel, Operator: metav1.LabelSelectorOpExists},
		}}
		return w
	}
	// A new object only draws warnings, which are not worth a refusal or a long wait.
	create := labelled("ttl-create", registrationv1.Create, "*")
	create.FailurePolicy = new(registrationv1.Ignore)
	create.TimeoutSeconds = new(min(*create.TimeoutSeconds, 2))
	// Labels can be changed through some subresources too, such as a Pod's status.
	update := labelled("ttl-update", registrationv1.Update, "*/*")
	update.MatchConditions = []registrationv1.MatchCondition{ttlChanged}
	// Creating a Binding copies its labels to a Pod.
	update.Rules = append(update.Rules, registrationv1.RuleWithOperations{
		Operations: []registrationv1.OperationType{registrationv1.Create},
		Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"bindings", "pods/binding"}, Scope: new(registrationv1.AllScopes)},
	})
	// ForceFailOpen does not apply, since a label that got past would delete its object later.
	if !s.standingBy {
		update.FailurePolicy = new(registrationv1.Fail)
	}
	return []plannedWebhook{{webhook: create}, {webhook: update}}
}
