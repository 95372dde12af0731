package background

import (
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/work/confirm"
	"sluice.dev/sluice/internal/work/fate"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

func TestARequestPrunesOnlyForATriggerInItsOwnVersion(t *testing.T) {
	const admitted, other = "example.com/v1beta1", "example.com/v1"
	rule := &engine.Rule{Name: "r", Type: engine.Generate, Synchronize: true}
	r := &reconciler{policy: policycache.Entry{Program: &engine.Program{Rules: []*engine.Rule{rule}}}}
	for _, c := range []struct {
		operation admissionv1.Operation
		readIn    string
		retract   bool
		want      fate.Reason
	}{
		{admissionv1.Update, admitted, false, fate.TriggerChanged},
		{admissionv1.Update, admitted, true, fate.TriggerLeft},
		{admissionv1.Update, other, false, fate.NotRendered},
		{admissionv1.Update, other, true, fate.Unmatched},
		{admissionv1.Delete, other, true, fate.TriggerLeft},
	} {
		trigger := &sluicev1.Trigger{Operation: c.operation}
		trigger.APIVersion = admitted
		result := newItemResult(&requests.Item{Spec: &sluicev1.UpdateRequestSpec{Type: sluicev1.Generate}, Trigger: trigger})
		result.verdict, result.stored = confirm.Confirmed, &unstructured.Unstructured{}
		result.stored.SetAPIVersion(c.readIn)
		if step, needed := r.requestStep(job{result: result, rule: "r", retract: c.retract}); !needed || step.Reason != c.want {
			t.Errorf("%+v: got %q, want %q", c, step.Reason, c.want)
		}
	}
}
