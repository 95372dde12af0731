package match

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// KindSelector selects requests by the kind of their resource. Each field is a glob,
// and an empty Subresource selects the resource itself.
type KindSelector struct {
	Group, Version, Kind, Subresource string
	// Resource is a plural name, or *. The CEL kinds set it in place of Kind.
	Resource string
}

func kindSelector(group, version, kind, subresource string) KindSelector {
	return KindSelector{Group: group, Version: version, Kind: kind, Subresource: subresource}
}

var versionPiece = regexp.MustCompile(`^(\*|v\d((alpha|beta)\d)?)$`)

// ParseKind reads a kind as policies write it: [[group/]version/]Kind[/subresource].
// Text of another shape gives a selector that selects nothing.
func ParseKind(text string) KindSelector {
	p := strings.Split(text, "/")
	p = append(p[:len(p)-1], strings.Split(p[len(p)-1], ".")...)
	versioned := versionPiece.MatchString(p[0])
	switch {
	case len(p) == 1:
		return kindSelector("*", "*", p[0], "")
	case len(p) == 2 && p[0] == "*" && p[1] == strings.ToLower(p[1]):
		return kindSelector("*", "*", "*", p[1])
	case len(p) == 2 && versioned:
		return kindSelector("*", p[0], p[1], "")
	case len(p) == 2:
		return kindSelector("*", "*", p[0], p[1])
	case len(p) == 3 && versioned:
		return kindSelector("*", p[0], p[1], p[2])
	case len(p) == 3:
		return kindSelector(p[0], p[1], p[2], "")
	case len(p) == 4:
		return kindSelector(p[0], p[1], p[2], p[3])
	default:
		return KindSelector{}
	}
}

// Matches reports whether k selects a subresource of a kind, or with an empty
// subresource the kind itself.
func (k KindSelector) Matches(kind schema.GroupVersionKind, subresource string) bool {
	return glob.Match(k.Kind, kind.Kind) && glob.Match(k.Group, kind.Group) && glob.Match(k.Version, kind.Version) &&
		glob.Match(k.Subresource, subresource)
}

// Selects is Matches for a selector that may name a resource instead of a kind.
func (k KindSelector) Selects(r eval.APIResource, subresource string) bool {
	if k.Resource == "" {
		return k.Matches(r.Kind, subresource)
	}
	return covers(k.Resource, r.Resource.Resource) && covers(k.Group, r.Resource.Group) &&
		covers(k.Version, r.Resource.Version) && covers(k.Subresource, subresource)
}
