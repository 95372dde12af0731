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
			if e.hasNameOf(s) {
				// Only the group differs. An author who also lists the right one means both.
				return !x.anyWithSameSelection(e, func(other Exclusion) bool { return other.covers(s) })
			}
			return e.hasNoun(nameOf(s.Kind))
		})
		if missed >= 0 {
			b.Invalid(e.Field, "this excludes nothing, because the policy deletes %s: write the kind in the same way here", x.Sources[missed].Text)
		}
	}
}

// MayMean reports whether an exclusion of something that the cluster does not serve may have been meant
// for a resource that it does. That is so for a wrong group, a short name, and a name that looks alike.
func (x Extent) MayMean(e Exclusion, resource model.APIResource) bool {
	if x.anyWithSameSelection(e, func(other Exclusion) bool { return other.Protects(resource) }) {
		return false
	}
	inGroup := func(k KindSelector) bool { return k.Group == "*" || misspellsGroup(k.Group, resource.Kind.Group) }
	// A group with a dot, such as serving.knative.dev, is taken for a CRD's unless it looks like the resource's own.
	mayBeInGroup := func(k KindSelector) bool { return inGroup(k) || !strings.Contains(k.Group, ".") }
	kind, plural := resource.Kind.Kind, resource.Resource.Resource
	switch name := nameOf(e.Kinds[0]); {
	case glob.HasWildcard(name):
		return slices.ContainsFunc(e.Kinds, inGroup) && (glob.Match(name, kind) || glob.Match(strings.ToLower(name), plural))
	case !slices.ContainsFunc(e.Kinds, mayBeInGroup):
		return false
	case e.hasNoun(kind), e.hasNoun(plural):
		return true
	case slices.ContainsFunc(x.Sources, e.hasNameOf): // The policy deletes that kind too, once its CRD is installed.
		return false
	}
	return slices.ContainsFunc(e.nouns(), func(noun string) bool { return abbreviates(noun, plural) || misspells(noun, kind, plural) })
}

// anyWithSameSelection reports whether a test holds for an exclusion that selects the same objects as another.
func (x Extent) anyWithSameSelection(e Exclusion, holds func(Exclusion) bool) bool {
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

// hasNameOf reports whether the exclusion and a source have the same name, whatever their groups.
func (e Exclusion) hasNameOf(s Source) bool { return nameOf(e.Kinds[0]) == nameOf(s.Kind) }

// nouns returns the words that may stand for the exclusion's kind. Besides its name, that is
// the subresource in apps/Deployment, and the first word of kubectl's deployments.v1.apps.
func (e Exclusion) nouns() []string {
	first, _, _ := strings.Cut(e.Text[strings.LastIndex(e.Text, "/")+1:], ".")
	return []string{nameOf(e.Kinds[0]), e.Kinds[0].Subresource, first}
}

// hasNoun reports whether one of the nouns differs from a name at most by case and a plural.
func (e Exclusion) hasNoun(name string) bool {
	return slices.ContainsFunc(e.nouns(), func(noun string) bool { return sameNoun(noun, name) })
}

// nameOf returns a selector's resource or its kind, whichever the policy gives.
func nameOf(k KindSelector) string { return cmp.Or(k.Resource, k.Kind) }

func eitherCovers(a, b string) bool { return glob.Match(a, b) || glob.Match(b, a) }
