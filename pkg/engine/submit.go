package engine

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Review checks a policy that is being submitted, and returns warnings for its
// author. oldPolicy is nil unless this is an update.
func (e *Engine) Review(_ context.Context, policy, _ *unstructured.Unstructured) (warnings []string, err error) {
	program, err := e.Compile(policy)
	if err != nil {
		return nil, err
	}
	return slices.Clone(program.Warnings), nil
}
