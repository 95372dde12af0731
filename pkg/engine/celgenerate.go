package engine

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine/internal/build"
)

// compileGenerating is the front end for GeneratingPolicy and its namespaced variant.
func compileGenerating(b *build.Builder, policy *unstructured.Unstructured, _ *Program) {
	b.UnsupportedKind(policy.GetKind(), policy.GetAPIVersion())
}
