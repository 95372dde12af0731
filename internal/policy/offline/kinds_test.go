package offline_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/policy/offline"
)

func TestIntendedKind(t *testing.T) {
	for kind, want := range map[string]string{
		"POD":                  "Pod",
		"pods":                 "Pod",
		"Deploymnet.apps":      "Deployment",
		"Pod":                  "",
		"Scale.autoscaling":    "",
		"NodeProxyOptions":     "",
		"Services.example.com": "",
	} {
		if got := offline.IntendedKind(schema.ParseGroupKind(kind)); got != want {
			t.Errorf("%s: got %q, want %q", kind, got, want)
		}
	}
}

func TestAnAPIVersionMayHaveWildcards(t *testing.T) {
	for apiVersion, want := range map[string]string{"*": "apps/v1", "apps/*": "apps/v1", "*/v1": "apps/v1", "batch/*": ""} {
		got, err := offline.NewCluster().ResourceFor(t.Context(), apiVersion, "Deployment")
		if got.Kind.GroupVersion().String() != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %v, %v; want %q", apiVersion, got.Kind, err, want)
		}
	}
}
