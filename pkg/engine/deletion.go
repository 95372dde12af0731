package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/deletion"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/model"
)

// Listing is a resource whose objects a run judges. See [model.Listing].
type Listing = model.Listing

// ErrNotServed is among the errors of [Engine.Listings] if the cluster lacks a kind that the policy names.
var ErrNotServed = deletion.ErrNotServed

// Deletion is what a cleanup or deleting policy does. A run asks [Engine.Listings]
// what to list, and [Engine.Deletes] about each object. Its fields are read-only.
type Deletion struct {
	// Propagation is to be sent with each delete. It is nil if the policy sets none.
	Propagation *metav1.DeletionPropagation
	// DryRun says that the policy only reports what it would delete.
	DryRun bool
	// Rule is the one that the policy's results name. It is not among Program.Rules,
	// and its Subscriptions only say which kinds it judges.
	Rule *Rule

	code *compiled.Deletion
}

func newDeletion(rule *Rule, in *compiled.Deletion) *Deletion {
	d := &Deletion{Propagation: in.Propagation, DryRun: in.DryRun, Rule: rule, code: in}
	for _, source := range in.Sources {
		d.Rule.Subscriptions = append(d.Rule.Subscriptions, Subscription{KindSelector: source.Kind, Scope: source.Scope, Operations: compiled.AllOperations})
	}
	return d
}

// Next returns the first scheduled time after a moment, in UTC. It returns false if no time fits.
func (d *Deletion) Next(after time.Time) (time.Time, bool) { return d.code.Schedule.Next(after) }

// Listings returns what a run of a program with a Deletion lists, each resource once.
// The error joins one for each kind that is not served or could not be looked up, and
// the listings of the others come with it. A resource is left out, with an error, if an
// exclusion that names nothing which is served may have been meant for it. Wildcards need a cluster that is a [Resolver].
func (e *Engine) Listings(ctx context.Context, program *Program) ([]Listing, error) {
	return deletion.Listings(ctx, resolving{e.cluster}, program.Key.Namespace, program.Deletion.code.Extent)
}

// Deletes reports whether a program with a Deletion deletes an object of a resource.
// The set must hold the program, and gives its exceptions. An error means that the
// object cannot be judged, and stays. Its text quotes no Secret.
func (e *Engine) Deletes(ctx context.Context, set *Set, program *Program, resource schema.GroupVersionResource, object *unstructured.Unstructured) (bool, error) {
	request, err := NewRequest(Input{Object: object, Resource: resource})
	if err != nil {
		return false, err
	}
	result, matched, err := e.JudgeDeletion(ctx, set, program, request)
	if matched && result.Status == Error {
		return false, errors.New(result.Message)
	}
	return matched && result.Status == Pass, err
}

// JudgeDeletion is [Engine.Deletes] with a reason. An object that the policy does not
// match has no result. Otherwise the status is Pass if the object is to be deleted, Fail
// if the conditions do not hold, and Skip if an exception spares it. The request may be
// for a payload, which is judged by the conditions alone.
func (e *Engine) JudgeDeletion(ctx context.Context, set *Set, program *Program, request *Request) (result Result, matched bool, err error) {
	if program.Deletion == nil || set.Program(program.Key) != program {
		return Result{}, false, fmt.Errorf("%s %s is not a policy of the set that deletes", program.Key.Kind, program.Key)
	}
	r, err := e.start(ctx, eval.Validating, set, &request.data, request.explain)
	if err != nil {
		return Result{}, false, err
	}
	defer r.finish()
	r.ForCleanup = true
	rule := program.Deletion.Rule
	outcome := r.withRule(rule, func() eval.Outcome {
		if !r.Payload {
			if matched, outcome := r.matches(rule); !matched {
				return outcome
			}
		}
		return rule.code.Validator.Validate(&r.State, r.Object)
	})
	if outcome.Status == eval.None {
		return Result{}, false, nil
	}
	return r.result(rule, outcome), true, nil
}
