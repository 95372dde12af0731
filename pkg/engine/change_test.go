package engine_test

import (
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

func serviceWith(t *testing.T, fields string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(`{apiVersion: v1, kind: Service, `+fields+`}`), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func serviceUpdate(t *testing.T, old, sent string) *engine.Request {
	t.Helper()
	request, err := engine.NewRequest(engine.Input{Operation: admissionv1.Update, Object: serviceWith(t, sent), OldObject: serviceWith(t, old)})
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func TestLacksChange(t *testing.T) {
	for name, c := range map[string]struct {
		old, sent, stored string
		want              bool
	}{
		"it was stored":               {`spec: {a: hunter2}`, `spec: {a: b}`, `spec: {a: b}`, false},
		"it was changed again":        {`spec: {a: 1}`, `spec: {a: 2}`, `spec: {a: 3}`, false},
		"a part was changed back":     {`spec: {a: 1, b: 1}`, `spec: {a: 2, b: 2}`, `spec: {a: 1, b: 2}`, false},
		"a removal was stored":        {`spec: {a: [1]}`, `spec: {}`, `spec: {}`, false},
		"it changed nothing":          {`spec: {a: 1}`, `spec: {a: 1}`, `spec: {a: 1}`, false},
		"only status was written":     {`spec: {a: 1}`, `spec: {a: 2}`, `spec: {a: 1}, status: {b: 1}`, true},
		"a removal was refused":       {`spec: {a: [1]}`, `spec: {}`, `spec: {a: [1], b: 1}`, true},
		"another label was added":     {`metadata: {}`, `metadata: {labels: {a: b}}`, `metadata: {labels: {c: d}}`, true},
		"another raised a generation": {`metadata: {generation: 1}`, `metadata: {generation: 2}, spec: {a: 1}`, `metadata: {generation: 2}, spec: {b: 1}`, true},
	} {
		change := serviceUpdate(t, c.old, c.sent).Change()
		if got := engine.LacksChange(serviceWith(t, c.stored), change); got != c.want || strings.Contains(change, "hunter2") {
			t.Errorf("%s: got %t for %s, want %t", name, got, change, c.want)
		}
	}
}

func TestManagerEntry(t *testing.T) {
	const old = `metadata: {managedFields: [{manager: a, time: "2030-01-01T00:00:00Z"}, {manager: b, time: "2030-01-02T00:00:00Z"}]}`
	for sent, want := range map[string]engine.ManagerEntry{
		old: {},
		strings.Replace(old, "01-02", "01-03", 1): {Manager: "b", Time: "2030-01-03T00:00:00Z"},
	} {
		if got := serviceUpdate(t, old, sent).ManagerEntry(); got != want {
			t.Errorf("got %+v for %s, want %+v", got, sent, want)
		}
	}
}
