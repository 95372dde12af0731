package handover

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestKyvernosDeploymentsAreToldFromOthers(t *testing.T) {
	for _, test := range []struct {
		name, image string
		want        Role
	}{
		{"kyverno-admission-controller", "mirror.example.com/engine:v1", Admission},
		{"prod-kyverno-background-controller", "mirror.example.com/engine:v1", Background},
		{"policy-reports-controller", "mirror.example.com/kyverno/reports-controller:v1", Reports},
		{"vpa-admission-controller", "mirror.example.com/vpa:v1", ""},
		{"kyverno-policy-reporter", "mirror.example.com/kyverno/policy-reporter:v1", ""},
	} {
		deployment := &appsv1.Deployment{}
		deployment.Name = test.name
		deployment.Spec.Template.Spec.Containers = []corev1.Container{{Image: test.image}}
		if got, _ := roleOf(deployment); got != test.want {
			t.Errorf("%s: got the role %q, want %q", test.name, got, test.want)
		}
	}
}

func TestAKyvernoThatIsScaledDownExistsButDoesNotRun(t *testing.T) {
	for name, test := range map[string]struct {
		found           Installation
		exists, running bool
	}{
		"nothing":       {Installation{}, false, false},
		"scaled to 0":   {Installation{Controllers: []Controller{{Role: Admission}}}, true, false},
		"only a worker": {Installation{Controllers: []Controller{{Role: Admission}, {Role: Cleanup, Replicas: 1}}}, true, true},
		"only webhooks": {Installation{Mutating: []string{MutatingConfiguration}}, true, true},
	} {
		if test.found.Exists() != test.exists || test.found.Running() != test.running {
			t.Errorf("%s: it exists: %t, and runs: %t", name, test.found.Exists(), test.found.Running())
		}
	}
}

func TestRepeatingAStepKeepsWhatItRecorded(t *testing.T) {
	var state State
	state.Begin(&Installation{Controllers: []Controller{{Role: Background, Replicas: 2}}})
	state.Set(HandingOver)
	state.Acknowledged = true

	state.Begin(&Installation{Controllers: []Controller{{Role: Background, Replicas: 0}}})
	state.Set(HandingOver)
	if state.Controllers[0].Replicas != 2 || !state.Reached(HandingOver) {
		t.Errorf("after the same steps again, the state is %+v", state)
	}
	state.Set(TakingOver)
	if state.Reached(TakingOver) {
		t.Error("a new phase is acknowledged already")
	}
}

func TestADamagedStateIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "unexpected end of JSON input",
		`{"phase": "Ready"}`: `not "Ready"`,
	} {
		_, err := decode(&corev1.ConfigMap{Data: map[string]string{stateKey: text}})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ConfigMapName) {
			t.Errorf("%q: got %v, want an error that names the ConfigMap and says %s", text, err, want)
		}
	}
}
