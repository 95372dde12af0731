package engine

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/classic/podsecurity"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Salvage returns what can be enforced of a policy that Compile refuses, for one
// that is stored all the same. Its sound rules work as written. A rule that does
// not compile is an error for the requests that it matches, and a policy of a
// CEL kind counts as one rule. Check [Program.AdmissionOnly] before you run any
// background work. The result is nil if not even the policy's kind is known.
func (e *Engine) Salvage(policy *unstructured.Unstructured) *Program {
	program, _ := e.compile(policy, true)
	if program != nil && program.Key.CEL() {
		return e.salvageCEL(policy)
	}
	return program
}

// brokenBody is the body of a validate or mutate rule that does not compile.
type brokenBody struct {
	outcome eval.Outcome
	// ignoresDeletion says that the body as written would have no result on a DELETE.
	ignoresDeletion bool
}

// Validate implements validate.Body.
func (b brokenBody) Validate(s *eval.State, _ value.Value) eval.Outcome {
	if b.ignoresDeletion && s.Operation == admissionv1.Delete {
		return eval.Outcome{}
	}
	return b.outcome
}

// Mutate implements mutate.Body.
func (b brokenBody) Mutate(_ *eval.State, object value.Value) (value.Value, eval.Outcome) {
	return object, b.outcome
}

// brokenPodSecurity keeps an exception for single findings from covering the whole rule.
type brokenPodSecurity struct{ brokenBody }

// ValidateExcept implements podSecurityBody.
func (b brokenPodSecurity) ValidateExcept(s *eval.State, subject value.Value, _ podsecurity.Exclusions) (eval.Outcome, bool) {
	return b.Validate(s, subject), false
}

// markBroken gives a rule a body that reports a fault. The rule must match without error.
func markBroken(rule *Rule, fault *field.Error, operations []admissionv1.Operation) {
	body := brokenBody{
		// Nothing was learned about the object, so failurePolicy decides, as for a failed lookup.
		outcome:         eval.Outcome{Status: Error, Transient: true, Message: "the rule does not compile: " + fault.Error()},
		ignoresDeletion: !slices.Contains(operations, admissionv1.Delete),
	}
	switch _, isPodSecurity := rule.validate.(podSecurityBody); {
	case rule.Type == Validate && isPodSecurity:
		rule.validate = brokenPodSecurity{body}
	case rule.Type == Validate:
		rule.validate = body
	case rule.Type == Mutate:
		rule.mutate = body
	default:
		// The work is stored, and waits for the policy to be mended. Nobody can tell
		// yet what it will read of the request, so all of that is kept. It retracts nothing.
		rule.reads.include([][]string{{}})
		rule.Synchronize, rule.FollowsTrigger, rule.listed = false, false, nil
	}
}
