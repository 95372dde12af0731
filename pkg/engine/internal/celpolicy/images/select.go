package images

import (
	"slices"
	"strings"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/verify"
)

// Exceptions are those that name a policy.
type Exceptions interface {
	// Exemptions returns those that cover the request, but only for the images that they list.
	Exemptions(s *eval.State) ([]Exemption, error)
	// Excepted returns the outcome of a rule that exceptions have left nothing to judge.
	Excepted(s *eval.State, applied []*eval.Exception) eval.Outcome
}

// Exemption is an exception for some images.
type Exemption struct {
	Exception *eval.Exception
	// Images may have wildcards.
	Images []string
}

// standing is what a policy has to do with an image.
type standing uint8

const (
	unmatched standing = iota
	exempt
	judged
)

// selector decides which images of one request a policy judges.
type selector struct {
	policy     *Policy
	state      *eval.State
	session    verify.Session
	exemptions []Exemption
	// applied are the exceptions that have exempted an image so far.
	applied []*eval.Exception
}

func (p *Policy) newSelector(s *eval.State) (*selector, error) {
	exemptions, err := p.Exceptions.Exemptions(s)
	return &selector{policy: p, state: s, session: verify.Open(s), exemptions: exemptions}, err
}

func (sel *selector) standingOf(text string) (standing, error) {
	if matches, err := sel.policy.references.match(sel.state, text); !matches {
		return unmatched, err
	}
	for _, exemption := range sel.exemptions {
		if !sel.exempts(exemption, text) {
			continue
		}
		if !slices.Contains(sel.applied, exemption.Exception) {
			sel.applied = append(sel.applied, exemption.Exception)
		}
		return exempt, nil
	}
	return judged, nil
}

func (sel *selector) exempts(exemption Exemption, text string) bool {
	patterns := image.WithUsualHosts(exemption.Images)
	listed := func(name string) bool { return glob.MatchAny(patterns, name) }
	ref, err := image.Parse(text, sel.state.DefaultRegistry)
	switch {
	case err != nil:
		return listed(text)
	case ref.Digest == "":
		return listed(text) || slices.ContainsFunc(spellings(ref), listed)
	case ref.Tag == "":
		return listed(text) || listed(ref.String())
	}
	// The * in a pattern for certain tags, such as app:1.*, must not stand for the digest too.
	namesDigest := func(pattern string) bool { return strings.Contains(pattern, "@") && glob.Match(pattern, text) }
	anyTag, tag := ref, ref
	anyTag.Tag, tag.Digest = "", ""
	switch {
	case slices.ContainsFunc(patterns, namesDigest), slices.ContainsFunc(spellings(anyTag), listed):
		return true
	case !slices.ContainsFunc(spellings(tag), listed):
		return false
	}
	// Another policy may have pinned the listed tag. If the registry cannot say, the image is judged.
	pinned, err := sel.session.TagHasDigest(sel.policy.access, ref)
	return err == nil && pinned
}
