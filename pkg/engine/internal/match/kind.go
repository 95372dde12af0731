package match

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/glob"
)

// KindSelector selects requests by the kind of their resource. Each field is a glob,
// and an empty Subresource selects the resource itself.
type KindSelector struct {
	Group, Version, Kind, Subresource string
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
		return KindSelector{"*", "*", p[0], ""}
	case len(p) == 2 && p[0] == "*" && p[1] == strings.ToLower(p[1]):
		return KindSelector{"*", "*", "*", p[1]}
	case len(p) == 2 && versioned:
		return KindSelector{"*", p[0], p[1], ""}
	case len(p) == 2:
		return KindSelector{"*", "*", p[0], p[1]}
	case len(p) == 3 && versioned:
		return KindSelector{"*", p[0], p[1], p[2]}
	case len(p) == 3:
		return KindSelector{p[0], p[1], p[2], ""}
	case len(p) == 4:
		return KindSelector{p[0], p[1], p[2], p[3]}
	default:
		return KindSelector{}
	}
}

// Matches reports whether k selects a subresource of a kind, or with an empty
// subresource the kind itself.
func (k KindSelector) Matches(kind schema.GroupVersionKind, subresource string) bool {
	if !glob.Match(k.Kind, kind.Kind) || !glob.Match(k.Group, kind.Group) || !glob.Match(k.Version, kind.Version) {
		return false
	}
	// Adding an ephemeral container must not be a way around a rule for Pods.
	return glob.Match(k.Subresource, subresource) ||
		subresource == "ephemeralcontainers" && kind.Kind == "Pod" && kind.Group == ""
}
