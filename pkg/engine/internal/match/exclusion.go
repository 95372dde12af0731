package match

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/model"
)

// Extent is what a policy that deletes names: where it finds objects, and what it leaves out.
type Extent struct {
	Sources    []Source
	Exclusions []Exclusion
}

// Exclusion is a kind or a resource that a policy that deletes leaves out.
type Exclusion struct {
	// Field is where the policy names it, and Text is how.
	Field *field.Path
	Text  string
	// Kinds differ only in their groups, and are for every version.
	Kinds []KindSelector
	// selectionKey is equal for exclusions that select the same objects of their kinds.
	// It is the path of the filter in a cleanup policy, and the resourceNames in a DeletingPolicy.
	selectionKey string
}

// checkExclusions refuses each exclusion that was meant for one of the sources, and misses
// it by its group or its spelling. The policy would delete what its author wants kept.
func (x Extent) checkExclusions(b *build.Builder) {
	for _, e := range x.Exclusions {
		if slices.ContainsFunc(x.Sources, e.covers) {
			continue
		}
		missed := slices.IndexFunc(x.Sources, func(s Source) bool {
			if e.names(s) {
				// Only the group differs. An author who also lists the right one means both.
				return !x.anyAlongside(e, func(other Exclusion) bool { return other.covers(s) })
			}
			return e.resembles(nameOf(s.Kind))
		})
		if missed >= 0 {
			b.Invalid(e.Field, "this excludes nothing, because the policy deletes %s: write the kind in the same way here", x.Sources[missed].Text)
		}
	}
}

// MayMean reports whether an exclusion of something that the cluster does not serve may have been
// meant for a resource that it does. That is so for a short name, a typing error or a wrong group.
func (x Extent) MayMean(e Exclusion, resource model.APIResource) bool {
	if x.anyAlongside(e, func(other Exclusion) bool { return other.Protects(resource) }) {
		return false
	}
	if e.resembles(resource.Kind.Kind) || e.resembles(resource.Resource.Resource) {
		return true
	}
	// A kind that the policy also deletes is no slip: its CRD is yet to be installed.
	inGroup := func(k KindSelector) bool { return glob.Match(k.Group, resource.Kind.Group) }
	return slices.ContainsFunc(e.Kinds, inGroup) && !slices.ContainsFunc(x.Sources, e.names)
}

// anyAlongside reports whether a test holds for an exclusion that selects the same objects as another.
func (x Extent) anyAlongside(e Exclusion, holds func(Exclusion) bool) bool {
	return slices.ContainsFunc(x.Exclusions, func(other Exclusion) bool { return other.selectionKey == e.selectionKey && holds(other) })
}

// Protects reports whether the exclusion is for a resource.
func (e Exclusion) Protects(resource model.APIResource) bool {
	return slices.ContainsFunc(e.Kinds, func(k KindSelector) bool { return k.Selects(resource, "") })
}

// covers reports whether the exclusion and a source can be for the same resource.
func (e Exclusion) covers(s Source) bool {
	return slices.ContainsFunc(e.Kinds, func(k KindSelector) bool {
		return eitherCovers(nameOf(k), nameOf(s.Kind)) && eitherCovers(k.Group, s.Kind.Group)
	})
}

// names reports whether the exclusion and a source have the same name, whatever their groups.
func (e Exclusion) names(s Source) bool { return nameOf(e.Kinds[0]) == nameOf(s.Kind) }

// resembles reports whether the exclusion's name differs from another at most by case and a plural.
// The subresource reveals a missing version: apps/Deployment parses as a subresource of the kind apps.
func (e Exclusion) resembles(name string) bool {
	return sameNoun(nameOf(e.Kinds[0]), name) || sameNoun(e.Kinds[0].Subresource, name)
}

// nameOf returns a selector's resource or its kind, whichever the policy gives.
func nameOf(k KindSelector) string { return cmp.Or(k.Resource, k.Kind) }

func eitherCovers(a, b string) bool { return glob.Match(a, b) || glob.Match(b, a) }

// sameNoun reports whether two names differ at most by their case and a plural.
func sameNoun(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	return a == b || isPluralOf(a, b) || isPluralOf(b, a)
}

func isPluralOf(plural, singular string) bool {
	return plural == singular+"s" || plural == singular+"es" || plural == strings.TrimSuffix(singular, "y")+"ies"
}
