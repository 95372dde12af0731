package verifyimages

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
)

// Pin returns the object with each tag replaced by the digest that it names now. A tag
// that cannot be resolved stays, and [Rule.Verify] will say why.
func (r *Rule) Pin(s *eval.State, object value.Value, images []Image) value.Value {
	images = slices.DeleteFunc(slices.Clone(images), func(i Image) bool { return i.Digest != "" || i.Frozen })
	checks := r.checks(s, images, func(e *entry) bool { return e.mutateDigest })
	if len(checks) == 0 {
		return object
	}
	session := verify.Open(s)
	session.Each(len(checks), func(i int) {
		if c := &checks[i]; c.err == nil {
			c.digest, c.err = session.Digest(c.demands.access, c.image.Reference)
		}
	})
	for i := range checks {
		c := &checks[i]
		if c.err != nil {
			explain(s, "image %s is not pinned", c.err, c.name())
			continue
		}
		explain(s, "image %s resolves to %s", nil, c.name(), c.digest)
		object = verify.Pin(object, &c.image.Found, c.digest)
	}
	return object
}
