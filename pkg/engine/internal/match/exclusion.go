package match

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// checkExclusion refuses an exclusion that was meant for one of a policy's sources, and misses
// it by its group, its case or a plural. The policy would delete what its author wants kept.
func checkExclusion(b *build.Builder, path *field.Path, groups []string, name string, sources []Source) {
	covers := func(s Source) bool {
		inGroup := func(group string) bool { return eitherCovers(group, s.Kind.Group) }
		return eitherCovers(name, s.name()) && slices.ContainsFunc(groups, inGroup)
	}
	if slices.ContainsFunc(sources, covers) {
		return
	}
	if i := slices.IndexFunc(sources, func(s Source) bool { return plural(s.name()) == plural(name) }); i >= 0 {
		b.Invalid(path, "this excludes nothing, because the policy deletes %s: give the same group and spelling", sources[i].Text)
	}
}

// name returns the source's resource or its kind, whichever the policy gives.
func (s Source) name() string { return cmp.Or(s.Kind.Resource, s.Kind.Kind) }

func eitherCovers(a, b string) bool { return glob.Match(a, b) || glob.Match(b, a) }

// plural guesses the resource that a kind or a resource stands for.
func plural(name string) string {
	name = strings.ToLower(name)
	if strings.HasSuffix(name, "s") && !strings.HasSuffix(name, "ss") {
		return name
	}
	guess, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: name})
	return guess.Resource
}
