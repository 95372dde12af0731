package load

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine"
)

func TestEveryKindOfTheTableIsKnown(t *testing.T) {
	for class, table := range map[Class][]kinds.Kind{Policy: kinds.Policies(), Exception: kinds.Exceptions()} {
		for _, kind := range table {
			object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": kind.APIVersion(), "kind": kind.Name}}
			if got := ClassOf(object); got != class {
				t.Errorf("%s: got class %d, want %d", kind.Name, got, class)
			}
			DefaultNamespace(object)
			if got := object.GetNamespace(); (got == "default") != kind.Namespaced {
				t.Errorf("%s: got the namespace %q", kind.Name, got)
			}
		}
	}
}

func TestClassifyOtherKinds(t *testing.T) {
	for _, c := range []struct {
		apiVersion, kind string
		want             Class
	}{
		{"kyverno.io/v1", "ClusterPolcy", Policy},
		{"kyverno.io", "ClusterPolicy", Policy},
		{"Kyverno.com/v1", "ClusterPolicy", Policy},
		{"", "ValidatingPolicy", Policy},
		{"", "PolicyException", Exception},
		{"kyverno.io/v2", "GlobalContextEntry", GlobalContextEntry},
		{"admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", ForeignPolicy},
		{"v1", "ClusterPolicy", ForeignPolicy},
		{"kyverno.io/v2", "UpdateRequest", Other},
		{"reports.kyverno.io/v1", "EphemeralReport", Other},
		{"cli.kyverno.io/v1alpha1", "Test", Other},
		{"networking.k8s.io/v1", "NetworkPolicy", Other},
		{"example.com/v1", "PolicyException", Other},
	} {
		if got := Classify(c.apiVersion, c.kind); got != c.want {
			t.Errorf("%s %s: got class %d, want %d", c.apiVersion, c.kind, got, c.want)
		}
	}
}

// stubCompiler compiles any exception, and panics on a policy.
type stubCompiler struct{ Compiler }

func (stubCompiler) Compile(*unstructured.Unstructured) (*engine.Program, error) { panic("broken") }

func (stubCompiler) CompileException(*unstructured.Unstructured) (*engine.Exception, error) {
	return new(engine.Exception), nil
}

func TestExceptionNamespace(t *testing.T) {
	type result struct{ ops, unnamed, confined bool }
	for namespace, want := range map[ExceptionNamespace]result{"": {}, "ops": {ops: true}, "shop": {}, AllNamespaces: {true, true, true}} {
		exception, err := Loader{Compiler: stubCompiler{}, ExceptionNamespace: namespace}.Exception(nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := (result{namespace.Honours("ops"), namespace.Honours(""), exception.Confined}); got != want {
			t.Errorf("%q: got %+v, want %+v", namespace, got, want)
		}
	}
}

func TestAPanicIsAnError(t *testing.T) {
	program, err := Loader{Compiler: stubCompiler{}}.StoredPolicy(nil)
	if panicked, ok := errors.AsType[*PanicError](err); !ok || panicked.Cause != "broken" || program != nil {
		t.Errorf("got %v, %v", program, err)
	}
}
