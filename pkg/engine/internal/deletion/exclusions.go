package deletion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/model"
)

// withoutDoubtful drops the listings that an exclusion may have been meant for, and does not
// protect, because it names nothing that the cluster serves. Each such exclusion has a [field.Error].
func withoutDoubtful(ctx context.Context, resolver Resolver, extent match.Extent, listings []model.Listing) ([]model.Listing, error) {
	kept := slices.Clone(listings)
	var errs []error
	for _, exclusion := range extent.Exclusions {
		protected := func(l model.Listing) bool { return exclusion.Protects(l.APIResource) }
		doubtful := func(l model.Listing) bool { return extent.MayMean(exclusion, l.APIResource) }
		if slices.ContainsFunc(listings, protected) || !slices.ContainsFunc(listings, doubtful) {
			continue
		}
		served, err := servesAny(ctx, resolver, exclusion.Kinds)
		if served {
			continue
		}
		var spared []string
		for _, l := range listings {
			if doubtful(l) {
				spared = append(spared, l.Resource.GroupResource().String())
			}
		}
		kept = slices.DeleteFunc(kept, doubtful)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: cannot look up %s: %w", exclusion.Field, exclusion.Text, err))
			continue
		}
		errs = append(errs, field.Invalid(exclusion.Field, exclusion.Text,
			"this excludes nothing, because the cluster does not serve it: correct it, or give its group if its CRD is yet to be installed. Until then, these are not deleted: "+strings.Join(spared, ", ")))
	}
	return kept, errors.Join(errs...)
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
