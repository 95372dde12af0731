package match

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// exclusion is a kind or a resource that a policy that deletes leaves out.
type exclusion struct {
	path   *field.Path
	groups []string
	name   string
	// selectionKey is equal for exclusions that select the same objects of their kinds.
	// It is the path of the filter in a cleanup policy, and the resourceNames in a DeletingPolicy.
	selectionKey string
	// subresource reveals a missing version: apps/Deployment parses as the subresource Deployment of the kind apps.
	subresource string
}

func excludedKind(text string, filter, path *field.Path) exclusion {
	kind := ParseKind(text)
	return exclusion{path: path, groups: []string{kind.Group}, name: kind.Kind, selectionKey: filter.String(), subresource: kind.Subresource}
}

// checkExclusions refuses each exclusion that was meant for one of a policy's sources, and
// misses it by its group or its spelling. The policy would delete what its author wants kept.
func checkExclusions(b *build.Builder, exclusions []exclusion, sources []Source) {
	for _, e := range exclusions {
		if slices.ContainsFunc(sources, e.covers) {
			continue
		}
		missed := slices.IndexFunc(sources, func(s Source) bool {
			if e.name == s.name() {
				// Only the group differs. An author who also lists the right one means both.
				protectsInstead := func(other exclusion) bool { return other.selectionKey == e.selectionKey && other.covers(s) }
				return !slices.ContainsFunc(exclusions, protectsInstead)
			}
			return sameNoun(e.name, s.name()) || sameNoun(e.subresource, s.name())
		})
		if missed >= 0 {
			b.Invalid(e.path, "this excludes nothing, because the policy deletes %s: write the kind in the same way here", sources[missed].Text)
		}
	}
}

func (e exclusion) covers(s Source) bool {
	inGroup := func(group string) bool { return eitherCovers(group, s.Kind.Group) }
	return eitherCovers(e.name, s.name()) && slices.ContainsFunc(e.groups, inGroup)
}

// name returns the source's resource or its kind, whichever the policy gives.
func (s Source) name() string { return cmp.Or(s.Kind.Resource, s.Kind.Kind) }

func eitherCovers(a, b string) bool { return glob.Match(a, b) || glob.Match(b, a) }

// sameNoun reports whether two names differ at most by their case and a plural.
func sameNoun(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	return a == b || isPluralOf(a, b) || isPluralOf(b, a)
}

func isPluralOf(plural, singular string) bool {
	return plural == singular+"s" || plural == singular+"es" || plural == strings.TrimSuffix(singular, "y")+"ies"
}
