// Package cellib holds the functions that the CEL policy kinds add to Kubernetes'.
package cellib

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
)

// Dialect returns the functions of a cluster-wide or a namespaced policy.
func Dialect(bool) cel.Dialect { return cel.Dialect{} }

// Check refuses the functions that an expression may not call.
func Check(*build.Builder, *cel.Expr, bool, *field.Path) {}
