package submission

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/deletion"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/rights"
	"sluice.dev/sluice/pkg/engine/model"
)

// cleanupAggregateLabel is the label that aggregates a ClusterRole into that of the cleanup account.
const cleanupAggregateLabel = "rbac.sluice.dev/aggregate-to-cleanup"

// DeletingNeeds returns all that the expressions of a NamespacedDeletingPolicy may read.
func DeletingNeeds(spec *policiesv1.DeletingPolicySpec, _ []CompiledRule) []rights.Need {
	return rights.OfExpressions(expressionsOf(spec), spec.Variables, nil)
}

// DeletionNeeds returns what it takes to delete by hand all that a policy may delete.
// A dry run needs the same, since anyone who can edit the policy can end it.
func DeletionNeeds(d *compiled.Deletion) (needs []rights.Need) {
	for _, source := range d.Sources {
		for _, name := range orAll(source.Names) {
			needs = append(needs, rights.Need{
				Field: source.Field, Purpose: "to delete what it matches", Verbs: []string{"list", "delete"},
				Kind: source.Kind, Name: name, Listed: source.Kind.Resource != "",
			})
		}
	}
	for _, name := range d.Rule.Lookups {
		needs = append(needs, rights.OfLookup(specPath, name)...)
	}
	return needs
}

// orAll returns names, or the one empty name that stands for all.
func orAll(names []string) []string {
	if len(names) == 0 {
		return []string{""}
	}
	return names
}

// CheckDeletion records why a policy would not delete what it names: the cluster lacks
// the kind, or Username has no right to it. An error means that the cluster did not answer.
func (r *Reviewer) CheckDeletion(ctx context.Context, resolver deletion.Resolver, d *compiled.Deletion) error {
	r.answers, r.grantLabel = map[authorizationv1.ResourceAttributes]bool{}, cleanupAggregateLabel
	_, err := deletion.Listings(ctx, resolver, r.Namespace, d.Extent)
	if idleExclusion, found := errors.AsType[*field.Error](err); found && r.RefuseIdleDeletion {
		r.Add(idleExclusion)
	} else if err != nil {
		r.Warn(fmt.Sprintf("The policy cannot list all that it names: %q", err))
	}
	for _, source := range d.Sources {
		resources, err := resolver.ResourcesFor(ctx, source.Kind)
		switch {
		case !r.RefuseIdleDeletion:
		case err != nil:
			return fmt.Errorf("%s: cannot look up the kind %s: %w", source.Field, source.Text, err)
		case len(resources) == 0:
			r.Invalid(source.Field, "failed to get GVR for kind %s: the cluster does not serve it", source.Text)
		case r.Namespace != "" && !resources[0].Namespaced:
			r.Add(field.Forbidden(source.Field, fmt.Sprintf("Cluster wide resource '%s' not allowed in namespaced policy", source.Text)))
		}
		for _, listing := range deletion.ListingsOf(source, resources, r.Namespace) {
			if !listing.Wildcard {
				r.checkCleanupRights(ctx, source, listing, d.DryRun)
				r.warnIfFiltered(source, listing)
			}
		}
	}
	return r.failure
}

// warnIfFiltered warns if a resource filter hides a kind, a namespace or an object that the policy names.
func (r *Reviewer) warnIfFiltered(source match.Source, listing model.Listing) {
	if r.Exempt == nil {
		return
	}
	for _, namespace := range orAll(listing.Namespaces) {
		for _, name := range orAll(listing.Names) {
			shown := namespace
			if listing.Namespaced {
				shown = cmp.Or(namespace, "*")
			}
			if r.Exempt(listing.Kind, shown, cmp.Or(name, "*")) {
				hidden := model.Ref{Kind: listing.Kind.Kind, Namespace: shown, Name: cmp.Or(name, "*")}
				r.WarnAt(source.Field, "a resource filter hides %s from all policies, so it is never deleted; see --resource-filters", hidden)
			}
		}
	}
}

// checkCleanupRights asks for no more than the run will use.
func (r *Reviewer) checkCleanupRights(ctx context.Context, source match.Source, listing model.Listing, dryRun bool) {
	for _, verb := range []string{"delete", "list"} {
		to, denied := r.firstDenied(ctx, listing, verb)
		if !denied {
			continue
		}
		prefix := fmt.Sprintf("cleanup controller has no permission to %s kind %s: ", verb, listing.Kind.Kind)
		if r.RefuseIdleDeletion && (verb == "list" || !dryRun) {
			r.require(ctx, to, source.Field, prefix, verb)
		} else {
			r.WarnAt(source.Field, "%sgrant it in a ClusterRole labelled %s=true", prefix, cleanupAggregateLabel)
		}
	}
}

// firstDenied returns a part of a listing on which Username may not use a verb.
func (r *Reviewer) firstDenied(ctx context.Context, listing model.Listing, verb string) (access, bool) {
	for _, namespace := range orAll(listing.Namespaces) {
		for _, name := range orAll(listing.Names) {
			to := access{APIResource: listing.APIResource, namespace: namespace, name: name}
			if len(r.deniedVerbs(ctx, to, []string{verb})) > 0 {
				return to, true
			}
		}
	}
	return access{}, false
}
