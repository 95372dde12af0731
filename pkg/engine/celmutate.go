package engine

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine/internal/build"
)

// compileMutating is the front end for MutatingPolicy and its namespaced variant.
func compileMutating(b *build.Builder, policy *unstructured.Unstructured, _ *Program) {
	b.UnsupportedKind(policy.GetKind(), policy.GetAPIVersion())
}
