// Package classic is the front end for ClusterPolicy, Policy and their exceptions,
// whose expressions are JMESPath. Its subpackages hold the bodies of the rule types.
package classic

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/submission"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/rights"
)

// FrontEnd compiles ClusterPolicies and Policies.
type FrontEnd struct{}

// Compile compiles a policy. The program is unfinished if b has faults afterwards.
func (FrontEnd) Compile(b *build.Builder, policy *unstructured.Unstructured) *compiled.Program {
	program := compiled.NewProgram(policy)
	compilePolicy(b, policy, program, false)
	program.Warnings = b.Warnings
	return program
}

// Salvage compiles a policy, and replaces each faulty rule by one that reports its fault.
func (FrontEnd) Salvage(b *build.Builder, policy *unstructured.Unstructured) *compiled.Program {
	program := compiled.NewProgram(policy)
	compilePolicy(b, policy, program, true)
	program.Warnings = b.Warnings
	return program
}

// Needs returns the rights that the author of a namespaced policy must have.
func (FrontEnd) Needs(policy *unstructured.Unstructured, rules []submission.CompiledRule) []rights.Need {
	return submission.Needs(decodeSpec(policy), rules)
}

// Review checks a policy against the cluster, and against oldPolicy unless that is nil.
func (FrontEnd) Review(ctx context.Context, reviewer *submission.Reviewer, policy, oldPolicy *unstructured.Unstructured) error {
	spec := decodeSpec(policy)
	if oldPolicy != nil {
		submission.CheckUpdate(reviewer.Builder, decodeSpec(oldPolicy), spec)
	}
	return reviewer.Check(ctx, spec)
}

// decodeSpec decodes as much of a spec as it can: a stored one may have faults.
func decodeSpec(policy *unstructured.Unstructured) *kyvernov1.Spec {
	raw, _ := json.Marshal(policy.Object["spec"]) // it came from JSON
	spec := build.Decode[kyvernov1.Spec](new(build.Builder), raw, nil)
	return &spec
}
