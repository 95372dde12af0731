// Package celpolicy is the front end for the policies and exceptions of
// policies.kyverno.io, whose expressions are CEL. Its subpackages hold what the
// kinds have in common, and the bodies of their rules.
package celpolicy

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/submission"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/rights"
)

// FrontEnd compiles one kind of policy, and its namespaced variant.
type FrontEnd struct {
	compile func(b *build.Builder, policy *unstructured.Unstructured, program *compiled.Program)
	needs   func(policy *unstructured.Unstructured, rules []submission.CompiledRule) []rights.Need
}

// The front ends.
var (
	Validating      = FrontEnd{compileValidating, needsOf(submission.ValidatingNeeds)}
	ImageValidating = FrontEnd{compileImageValidating, needsOf(submission.ImageValidatingNeeds)}
	Mutating        = FrontEnd{compileMutating, needsOf(submission.MutatingNeeds)}
	Generating      = FrontEnd{compileGenerating, needsOf(submission.GeneratingNeeds)}
	Deleting        = FrontEnd{compileDeleting, needsOf(submission.DeletingNeeds)}
)

// needsOf adapts a function of a decoded spec to a whole policy.
func needsOf[S any](needs func(*S, []submission.CompiledRule) []rights.Need) func(*unstructured.Unstructured, []submission.CompiledRule) []rights.Need {
	return func(policy *unstructured.Unstructured, rules []submission.CompiledRule) []rights.Need {
		return needs(decodeSpec[S](new(build.Builder), policy), rules)
	}
}

// Compile compiles a policy. The program is unfinished if b has faults afterwards.
func (f FrontEnd) Compile(b *build.Builder, policy *unstructured.Unstructured) *compiled.Program {
	program := compiled.NewProgram(policy)
	if kinds.Of(program.Key.Kind).Namespaced {
		program.Key.Namespace = cmp.Or(program.Key.Namespace, metav1.NamespaceDefault)
	} else {
		program.Key.Namespace = ""
	}
	submission.CheckCELObject(b, policy)
	f.compile(b, policy, program)
	spec, _ := policy.Object["spec"].(map[string]any)
	for _, rule := range program.Rules {
		rule.Logic = []any{spec["matchConditions"], spec["variables"], spec["validations"], spec["images"], spec["webhookConfiguration"]}
	}
	program.Warnings = b.Warnings
	return program
}

// Needs returns the rights that the author of a namespaced policy must have.
func (f FrontEnd) Needs(policy *unstructured.Unstructured, rules []submission.CompiledRule) []rights.Need {
	return f.needs(policy, rules)
}

// Review accepts every policy: these kinds have no checks that need the cluster.
func (FrontEnd) Review(_ context.Context, _ *submission.Reviewer, _, _ *unstructured.Unstructured) error {
	return nil
}
