package classic

import (
	"cmp"
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/submission"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/deletion"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/rights"
	"sluice.dev/sluice/pkg/engine/internal/scope"
)

// CleanupFrontEnd compiles ClusterCleanupPolicies and CleanupPolicies.
type CleanupFrontEnd struct{}

// Compile compiles a policy. The program is unfinished if b has faults afterwards.
func (CleanupFrontEnd) Compile(b *build.Builder, policy *unstructured.Unstructured) *compiled.Program {
	program, path := compiled.NewProgram(policy), field.NewPath("spec")
	if program.Key.Kind == kyvernov2.CleanupPolicyKind {
		program.Key.Namespace = cmp.Or(program.Key.Namespace, metav1.NamespaceDefault)
	}
	spec := decodeCleanupSpec(b, policy)
	d := deletion.Compile(b, policy, deletion.Settings{Schedule: spec.Schedule, Propagation: spec.DeletionPropagationPolicy, Noun: "cleanupPolicy"})
	matcher, extent := match.CompileCleanup(b, submission.BlockOf(&spec.Match), submission.BlockOf(spec.Exclude), path)
	conditions := &cleanupConditions{
		context: lookup.Compile(b, spec.Context, path.Child("context")),
		block:   b.Conditions(spec.Conditions, path.Child("conditions")),
	}
	submission.CheckCleanup(b, policy, spec, conditions.block, extent.Sources)
	d.Extent, d.Rule = extent, deletion.NewRule(matcher, conditions, b.Lookups)
	conditions.rule = d.Rule
	program.Deletion, program.Warnings = d, b.Warnings
	return program
}

// Salvage returns nil for a policy with a fault: a part of it could delete what the whole would keep.
func (f CleanupFrontEnd) Salvage(b *build.Builder, policy *unstructured.Unstructured) *compiled.Program {
	if program := f.Compile(b, policy); len(b.Errors) == 0 {
		return program
	}
	return nil
}

// Needs returns the rights that the lookups of a namespaced policy take.
func (CleanupFrontEnd) Needs(policy *unstructured.Unstructured, _ []submission.CompiledRule) []rights.Need {
	return submission.CleanupNeeds(decodeCleanupSpec(new(build.Builder), policy))
}

// Review refuses a policy whose kinds the cluster lacks, or cleanup has no rights on.
func (CleanupFrontEnd) Review(_ context.Context, reviewer *submission.Reviewer, _, _ *unstructured.Unstructured) error {
	reviewer.RefuseIdleDeletion = true
	return nil
}

func decodeCleanupSpec(b *build.Builder, policy *unstructured.Unstructured) *kyvernov2.CleanupPolicySpec {
	path := field.NewPath("spec")
	raw, err := json.Marshal(policy.Object["spec"])
	if err != nil {
		b.Invalid(path, "%v", err)
		return new(kyvernov2.CleanupPolicySpec)
	}
	return new(build.Decode[kyvernov2.CleanupPolicySpec](b, raw, path))
}

// cleanupConditions implements deletion.Conditions.
type cleanupConditions struct {
	rule    *compiled.Rule
	context lookup.Context
	block   *condition.Block
}

func (c *cleanupConditions) Bind(s *eval.State) {
	s.Bind("target", s.Object, scope.FromRequest)
	lookup.BindImages(s, s.Object)
	if s.Mocks != nil {
		c.rule.BindMocks(s)
	}
	c.context.Bind(s)
}

func (c *cleanupConditions) Hold(s *eval.State) (bool, error) { return c.block.EvalAllFirst(&s.Scope) }

// Spares implements deletion.Exception. The object is matched as if it were being
// deleted, and as if it were being written, so that either way to list operations protects it.
func (e *exceptionCode) Spares(s *eval.State, _ *eval.Exception) (why match.Mismatch, err error) {
	if why, err = e.match.CheckSpared(s); why != "" || err != nil {
		return why, err
	}
	for _, block := range e.conditions {
		if holds, _, err := block.EvalMessage(&s.Scope); !holds {
			return "its conditions do not hold", err
		}
	}
	return "", nil
}
