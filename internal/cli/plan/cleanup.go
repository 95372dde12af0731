package plan

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"sluice.dev/sluice/internal/work/cleanup"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// planRun lists what the next run of a policy would delete, if the objects stay as they are.
func (p *policyPlanner) planRun(ctx context.Context, set *engine.Set, program *engine.Program) {
	if _, runs := program.Deletion.Next(time.Now()); !runs {
		return
	}
	selector := cleanup.Selector{Engine: p.engine, Client: p.client.Dynamic(), Exceptions: p.client.Dynamic(), Filter: p.filter, Policies: func() *engine.Set { return set }}
	rights := cleanupRights{Session: p.Session, answers: map[authorizationv1.ResourceAttributes]bool{}}
	for candidate := range selector.Candidates(ctx, program) {
		if candidate.Object == nil {
			p.Errors = append(p.Errors, candidate.Err.Error())
			continue
		}
		change, planned, err := rights.changeFor(ctx, candidate, program.Deletion.DryRun)
		if err != nil {
			p.Errors = append(p.Errors, err.Error())
			return
		}
		if planned {
			p.Changes = append(p.Changes, change)
			p.progress("objects picked by "+p.key.String(), len(p.Changes))
		}
	}
}

// cleanupRights answers what the cleanup account may do. A plan reads with its user's
// rights, and so can find objects that a run could not list or delete.
type cleanupRights struct {
	*Session
	answers map[authorizationv1.ResourceAttributes]bool
}

// changeFor returns what a run would do with a candidate, unless it would pass it over.
func (r cleanupRights) changeFor(ctx context.Context, candidate cleanup.Candidate, dryRun bool) (change Change, planned bool, _ error) {
	ref, listing := candidate.Ref(), candidate.Listing
	deletion := authorizationv1.ResourceAttributes{
		Verb: "delete", Group: listing.Resource.Group, Resource: listing.Resource.Resource, Namespace: ref.Namespace, Name: ref.Name,
	}
	list := deletion
	list.Verb = "list"
	if len(listing.Namespaces) == 0 {
		list.Namespace = ""
	}
	if len(listing.Names) == 0 {
		list.Name = ""
	}
	mayList, err := r.allows(ctx, list)
	if err != nil || !mayList && listing.Wildcard {
		return Change{}, false, err
	}
	mayDelete, err := r.allows(ctx, deletion)

	change = Change{When: NextRun, Action: ActionFail, Object: sluicev1.ObjectReference(ref)}
	switch {
	case !mayList:
		change.Message = cleanup.AccountName + " may not list it"
	case candidate.Err != nil:
		change.Message = candidate.Err.Error()
	case dryRun:
		change.Action, change.Message = ActionSkip, "the policy is a dry run, and would only report it"
	case !mayDelete:
		change.Message = cleanup.AccountName + " may not delete it"
	default:
		change.Action = ActionDelete
	}
	return change, true, err
}

// allows asks for the wider rights first, so that one answer serves many objects.
func (r cleanupRights) allows(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error) {
	inNamespace := right
	inNamespace.Name = ""
	everywhere := inNamespace
	everywhere.Namespace = ""
	for _, asked := range []authorizationv1.ResourceAttributes{everywhere, inNamespace, right} {
		if _, known := r.answers[asked]; !known {
			status, err := r.client.Allowed(ctx, authorizationv1.SubjectAccessReviewSpec{
				User:               cleanup.Username(r.options.namespace),
				Groups:             append(serviceaccount.MakeGroupNames(r.options.namespace), user.AllAuthenticated),
				ResourceAttributes: &asked,
			})
			if err != nil {
				return false, fmt.Errorf("check the rights of %s: %w", cleanup.AccountName, err)
			}
			r.answers[asked] = status.Allowed
		}
		if r.answers[asked] {
			return true, nil
		}
	}
	return false, nil
}
