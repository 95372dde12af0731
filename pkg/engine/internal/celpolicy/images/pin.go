package images

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
)

// Mutate pins the tags of a workload's images. It has no outcome, and leaves an image as it is
// on any error. Validate meets that error again, and does not admit the tag.
func (p *Policy) Mutate(s *eval.State, object value.Value) (value.Value, eval.Outcome) {
	if !p.mutateDigest {
		return object, eval.Outcome{}
	}
	sel, err := p.newSelector(s)
	if err != nil {
		return object, eval.Outcome{}
	}
	tags, _ := image.InWorkload(object, s.DefaultRegistry)
	tags = slices.DeleteFunc(tags, func(found image.Found) bool {
		if found.Digest != "" || isFrozen(s, &found) {
			return true
		}
		standing, _ := sel.standingOf(found.Text)
		return standing != judged
	})
	digests := make([]string, len(tags))
	sel.session.Each(len(tags), func(i int) {
		digests[i], _ = sel.session.Digest(p.access, tags[i].Reference)
	})
	for i, found := range tags {
		if digests[i] == "" {
			continue
		}
		// The image keeps its spelling if the full one would take it out of the policy.
		if standing, _ := sel.standingOf(found.Pinned(digests[i])); standing != judged {
			found.Reference = image.Reference{Path: found.Text}
		}
		if s.Explain != nil {
			s.Explain("image " + found.Text + " resolves to " + digests[i])
		}
		object = verify.Pin(object, &found, digests[i])
	}
	return object, eval.Outcome{}
}

// isFrozen reports whether a tag must stay as it is, because pinning it would harm the workload.
func isFrozen(s *eval.State, found *image.Found) bool {
	if verify.CopiesDeployment(s.Object) {
		return true
	}
	if !verify.KeepsTags(s.OldObject.At("kind").Str()) {
		return false
	}
	before, _ := image.InWorkload(s.OldObject, s.DefaultRegistry) // on an error, all are new
	return slices.ContainsFunc(before, func(old image.Found) bool {
		return old.List == found.List && old.Key == found.Key && old.Text == found.Text
	})
}
