package engine

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/policy/kinds"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy"
	"sluice.dev/sluice/pkg/engine/internal/classic"
	"sluice.dev/sluice/pkg/engine/internal/classic/submission"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/rights"
)

// frontEnd compiles the policies of one language, or of one kind.
type frontEnd interface {
	// Compile adds the policy's faults to b. If there are any, the program is unfinished.
	Compile(b *build.Builder, policy *unstructured.Unstructured) *compiled.Program
	// Salvage returns what can be enforced of a policy that may have faults, or nil.
	Salvage(b *build.Builder, policy *unstructured.Unstructured) *compiled.Program
	// Needs returns the rights that the author of a namespaced policy must have.
	Needs(policy *unstructured.Unstructured, rules []submission.CompiledRule) []rights.Need
	// Review checks a policy against the cluster, and against oldPolicy unless that is nil.
	Review(ctx context.Context, reviewer *submission.Reviewer, policy, oldPolicy *unstructured.Unstructured) error
}

// frontEndOf returns the front end for an object, or nil if it is not a policy.
func frontEndOf(policy *unstructured.Unstructured) frontEnd {
	kind, isPolicy := kinds.Policy(policy.GroupVersionKind().GroupKind())
	if !isPolicy {
		return nil
	}
	switch kind.FrontEnd {
	case kinds.Classic:
		return classic.FrontEnd{}
	case kinds.Validating:
		return celpolicy.Validating
	case kinds.ImageValidating:
		return celpolicy.ImageValidating
	case kinds.Mutating:
		return celpolicy.Mutating
	case kinds.Generating:
		return celpolicy.Generating
	case kinds.Cleanup:
		return classic.CleanupFrontEnd{}
	case kinds.Deleting:
		return celpolicy.Deleting
	}
	return nil
}

// exceptionFrontEnd compiles the exceptions of one language.
type exceptionFrontEnd interface {
	// Compile adds the exception's faults to b, and reports whether it counts in scans.
	Compile(b *build.Builder, exception *unstructured.Unstructured) (code eval.ExceptionCode, background bool)
	// Needs returns the rights that the exception's lookups take.
	Needs(b *build.Builder, exception *unstructured.Unstructured) []rights.Need
}

// exceptionFrontEnds holds the front end for each kind of exception.
var exceptionFrontEnds = map[schema.GroupKind]exceptionFrontEnd{
	{Group: kyvernov1.GroupName, Kind: kyvernov2.PolicyExceptionKind}:   classic.ExceptionFrontEnd{},
	{Group: policiesv1.GroupName, Kind: policiesv1.PolicyExceptionKind}: celpolicy.ExceptionFrontEnd{},
}
