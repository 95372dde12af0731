package match

import (
	"regexp"
	"strings"

	"sluice.dev/sluice/pkg/engine/model"
)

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

// KindSelector is [model.KindSelector].
type KindSelector = model.KindSelector
