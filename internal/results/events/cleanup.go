package events

import (
	"fmt"

	"sluice.dev/sluice/internal/policy/kinds"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine"
)

const actionCleanedUp = "Resource Cleaned Up"

// CleanedUp records that a cleanup or deleting policy deleted an object.
func (r *Recorder) CleanedUp(policy *engine.Program, object engine.Ref) {
	if r.allow(fromCleanup, applied, policy) {
		_, done := cleanupVerb(policy)
		note := fmt.Sprintf("successfully %s the target resource %s", done, keyOf(object))
		r.record(event{fromCleanup, applied, actionCleanedUp, note, policyReference(policy), reference(object)})
	}
}

// CleanupFailed warns that such a policy could not judge or delete an object. If the
// object has no name, the policy could not list what it matches.
func (r *Recorder) CleanupFailed(policy *engine.Program, object engine.Ref, cause string) {
	if object.Name == "" {
		r.backgroundError(fromCleanup, policy, policy.Key.Name, engine.Ref{}, cause)
	} else if r.allow(fromCleanup, failure, policy) {
		do, _ := cleanupVerb(policy)
		note := fmt.Sprintf("failed to %s the target resource %s: %s", do, keyOf(object), cause)
		r.record(event{fromCleanup, failure, actionNone, note, policyReference(policy), reference(object)})
	}
}

// cleanupVerb returns the verb that Kyverno's Events use for a policy's kind, in two forms.
func cleanupVerb(policy *engine.Program) (do, done string) {
	if kinds.Of(policy.Key.Kind).Family == policiesv1.DeletingPolicyKind {
		return "delete", "deleted"
	}
	return "clean up", "cleaned up"
}
