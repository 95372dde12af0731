package confirm

import (
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

func TestWrite(t *testing.T) {
	object := func(uid types.UID, version string, deleted *metav1.Time) *unstructured.Unstructured {
		o := &unstructured.Unstructured{}
		o.SetUID(uid)
		o.SetResourceVersion(version)
		o.SetDeletionTimestamp(deleted)
		return o
	}
	now := metav1.Now()
	for name, c := range map[string]struct {
		stored *unstructured.Unstructured
		want   [3]Verdict // for CREATE, UPDATE and DELETE
	}{
		"absent":      {nil, [3]Verdict{Unconfirmed, Outlived, Confirmed}},
		"a namesake":  {object("other", "1", nil), [3]Verdict{Unconfirmed, Outlived, Confirmed}},
		"unchanged":   {object("it", "1", nil), [3]Verdict{Confirmed, Unconfirmed, Unconfirmed}},
		"changed":     {object("it", "2", nil), [3]Verdict{Confirmed, Confirmed, Unconfirmed}},
		"terminating": {object("it", "2", &now), [3]Verdict{Confirmed, Confirmed, Confirmed}},
	} {
		for i, operation := range []admissionv1.Operation{admissionv1.Create, admissionv1.Update, admissionv1.Delete} {
			trigger := &sluicev1.Trigger{Operation: operation, OldResourceVersion: "1"}
			trigger.UID = "it"
			if got := Write(trigger, sluicev1.TriggerStatus{}, c.stored); got != c.want[i] {
				t.Errorf("%s, %s: got verdict %d, want %d", name, operation, got, c.want[i])
			}
			if trigger.Unstored = true; Write(trigger, sluicev1.TriggerStatus{}, c.stored) != Confirmed {
				t.Errorf("%s, %s: an unstored trigger waits to be confirmed", name, operation)
			}
		}
	}
}

func TestAnotherWriteConfirmsNoRefusedUpdate(t *testing.T) {
	service := func(version, tier string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Service", "metadata": map[string]any{
			"uid": "it", "resourceVersion": version, "labels": map[string]any{"tier": tier},
		}}}
	}
	request, err := engine.NewRequest(engine.Input{Operation: admissionv1.Update, OldObject: service("1", "free"), Object: service("1", "gold")})
	if err != nil {
		t.Fatal(err)
	}
	trigger := &sluicev1.Trigger{
		ObjectReference: sluicev1.ObjectReference(request.Ref()),
		Operation:       admissionv1.Update, OldResourceVersion: "1", Change: request.Change(),
	}
	for stored, want := range map[*unstructured.Unstructured]Verdict{
		service("1", "free"): Unconfirmed,
		service("2", "free"): Overtaken,
		service("2", "gold"): Confirmed,
	} {
		if got := Write(trigger, sluicev1.TriggerStatus{}, stored); got != want {
			t.Errorf("got verdict %d for %v, want %d", got, stored, want)
		}
	}
	for _, begun := range []sluicev1.TriggerStatus{{State: sluicev1.Failed}, {Progress: []sluicev1.RuleProgress{{Rule: "a"}}}} {
		if got := Write(trigger, begun, service("2", "free")); got != Confirmed {
			t.Errorf("got verdict %d for work with the status %+v, want it finished", got, begun)
		}
	}
}
