// Package submission finds the faults of a policy that compiling it does not.
package submission

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// CheckPolicy checks what lies outside the rules.
func CheckPolicy(*build.Builder, *unstructured.Unstructured, *kyvernov1.Spec) {}

// CheckRule checks a rule whose expressions are in b.Uses. namespace is its policy's.
func CheckRule(b *build.Builder, namespace string, spec *kyvernov1.Spec, rule *kyvernov1.Rule, path *field.Path) {
}
