package engine

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/submission"
)

// CheckSubmission checks a policy that is being written, and returns warnings for
// its author. Beyond Compile, it checks the policy against the cluster's kinds,
// the rights of Options.Username, and oldPolicy, which is nil unless this is an
// update. An error for faults wraps an *InvalidError; any other means that the
// cluster did not answer. With Options.Mocked there is no real cluster, and
// only Compile's checks are made. [Engine.CheckAuthor] checks the author's rights.
//
// An update that leaves the spec alone is never refused, so that labels and
// finalizers can be changed on a policy that would not be accepted today.
func (e *Engine) CheckSubmission(ctx context.Context, policy, oldPolicy *unstructured.Unstructured) (warnings []string, err error) {
	sameSpec := oldPolicy != nil && equality.Semantic.DeepEqual(policy.Object["spec"], oldPolicy.Object["spec"])
	program, err := e.Compile(policy)
	switch {
	case err != nil && kinds.Of(policy.GetKind()).Deletes && sameSpec:
		return []string{fmt.Sprintf("This policy is invalid and not Ready, and deletes nothing: %q", err)}, nil
	case err != nil && sameSpec:
		return []string{fmt.Sprintf("This policy is invalid and not Ready, and a rule with a fault is an error for the requests that it matches: %q", err)}, nil
	case err != nil:
		return nil, err
	case sameSpec || e.options.Mocked:
		return slices.Clone(program.Warnings), nil
	}

	b := &build.Builder{Warnings: slices.Clone(program.WarningDetails)}
	warnOfUnsentKinds(b, program)
	reviewer := submission.Reviewer{Builder: b, Cluster: e.cluster, Username: e.options.Username, Namespace: program.Key.Namespace}
	if err := frontEndOf(policy).Review(ctx, &reviewer, policy, oldPolicy); err != nil {
		return nil, err
	}
	if program.Deletion != nil {
		reviewer.Username, reviewer.Exempt = e.options.CleanupUsername, e.options.Exempt
		if err := reviewer.CheckDeletion(ctx, resolving{e.cluster}, program.Deletion.code); err != nil {
			return nil, err
		}
	}
	if len(b.Errors) == 0 {
		return warningTexts(b.Warnings), nil
	}
	err = &InvalidError{b.Errors}
	if role := reviewer.Grant(program.Key.Name); role != "" {
		err = &AdvisedError{Err: err, Advice: "This ClusterRole grants what is missing:\n\n" + role}
	}
	return warningTexts(b.Warnings), err
}

// AdvisedError is an error together with what to do about it.
type AdvisedError struct {
	Err error
	// Advice may run over several lines.
	Advice string
}

// Error puts the advice below the error.
func (e *AdvisedError) Error() string { return e.Err.Error() + "\n\n" + e.Advice }

// Unwrap returns the error without the advice.
func (e *AdvisedError) Unwrap() error { return e.Err }
