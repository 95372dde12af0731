package deletion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/model"
)

// dropUnprotected checks the exclusions that name nothing which the cluster serves. It drops the listings
// that they may have been meant for, and returns a [field.Error] for each exclusion that causes that.
func dropUnprotected(ctx context.Context, resolver Resolver, extent match.Extent, listings []model.Listing) ([]model.Listing, error) {
	dropped := map[schema.GroupVersionResource]bool{}
	var errs []error
	for _, exclusion := range extent.Exclusions {
		if slices.ContainsFunc(listings, func(l model.Listing) bool { return exclusion.Protects(l.APIResource) }) {
			continue
		}
		meant := slices.DeleteFunc(slices.Clone(listings), func(l model.Listing) bool { return !extent.MayMean(exclusion, l.APIResource) })
		if len(meant) == 0 {
			continue
		}
		served, err := servesAny(ctx, resolver, exclusion.Kinds)
		if served {
			continue
		}
		var names []string
		for _, l := range meant {
			dropped[l.Resource] = true
			names = append(names, l.Resource.GroupResource().String())
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: cannot look up %s: %w", exclusion.Field, exclusion.Text, err))
			continue
		}
		errs = append(errs, field.Invalid(exclusion.Field, exclusion.Text, "this excludes nothing, because the cluster does not serve it: "+
			"correct it, or give its group if its CRD is yet to be installed. Until then, these are not deleted: "+strings.Join(names, ", ")))
	}
	return slices.DeleteFunc(listings, func(l model.Listing) bool { return dropped[l.Resource] }), errors.Join(errs...)
}

func servesAny(ctx context.Context, resolver Resolver, kinds []model.KindSelector) (bool, error) {
	var errs []error
	for _, kind := range kinds {
		resources, err := resolver.ResourcesFor(ctx, kind)
		if err == nil && len(resources) > 0 {
			return true, nil
		}
		errs = append(errs, err)
	}
	return false, errors.Join(errs...)
}
