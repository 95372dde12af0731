package compiled

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// brokenBody is the body of a validate or mutate rule that does not compile.
type brokenBody struct {
	outcome eval.Outcome
	// ignoresDeletion says that the body as written would have no result on a DELETE.
	ignoresDeletion bool
}

// Validate implements eval.Validator.
func (b brokenBody) Validate(s *eval.State, _ value.Value) eval.Outcome {
	if b.ignoresDeletion && s.Operation == admissionv1.Delete {
		return eval.Outcome{}
	}
	return b.outcome
}

// Mutate implements eval.Mutator.
func (b brokenBody) Mutate(_ *eval.State, object value.Value) (value.Value, eval.Outcome) {
	return object, b.outcome
}

// MarkBroken gives the rule bodies that report a fault, on the operations that it
// would have judged. The rule must match without error.
func (rule *Rule) MarkBroken(fault *field.Error, operations []admissionv1.Operation) {
	body := brokenBody{
		// Nothing was learned about the object, so failurePolicy decides, as for a failed lookup.
		outcome:         eval.Outcome{Status: eval.Error, Transient: true, Message: "the rule does not compile: " + fault.Error()},
		ignoresDeletion: !slices.Contains(operations, admissionv1.Delete),
	}
	rule.Validator, rule.Mutator = body, body
	if rule.Type.IsBackground() {
		// The work is stored until the policy is fixed. Nobody can tell yet what it will
		// read of the request, so all of that is kept. Meanwhile the rule deletes nothing.
		rule.Reads.Include([][]string{{}})
		rule.Synchronize, rule.FollowsTrigger, rule.Listed = false, false, nil
	}
}
