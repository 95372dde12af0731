package verifyimages

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/verify"
	"sluice.dev/sluice/pkg/engine/model"
)

// check is what one entry asks of one image, and what came of it.
type check struct {
	entry *entry
	// demands is nil if the entry's variables could not be substituted.
	demands *demands
	image   *Image

	digest  string
	skipped bool
	err     error
}

// checks pairs each of the wanted entries with the images that it selects.
func (r *Rule) checks(s *eval.State, images []Image, wanted func(*entry) bool) (all []check) {
	for _, e := range r.entries {
		if !wanted(e) {
			continue
		}
		var c check
		for i := range images {
			if len(r.entries) > 1 && !e.selects(images[i].Reference) {
				continue
			}
			if c.entry == nil {
				c.entry = e
				c.demands, c.err = e.substitute(s)
			}
			c.image = &images[i]
			all = append(all, c)
		}
	}
	return all
}

// substitute returns the entry's demands on this request, which the caller may change.
func (e *entry) substitute(s *eval.State) (*demands, error) {
	shared, err := e.demands.Eval(s)
	if err != nil {
		return nil, err
	}
	d := *shared
	d.access = verify.WithPullSecrets(d.access, s.Object, s.ObjectNamespace())
	if s.Phase == eval.Mutating {
		return &d, nil // pinning needs no keys
	}
	d.attestors = verify.WithKeys(s, d.attestors)
	d.attestations = slices.Clone(d.attestations)
	for i := range d.attestations {
		d.attestations[i].attestors = verify.WithKeys(s, d.attestations[i].attestors)
	}
	return &d, nil
}

// name is the image in messages. A tag is shown in place of a digest, since that
// is what the requester wrote before the image was pinned.
func (c *check) name() string {
	if c.image.Tag != "" {
		return c.image.WithTag()
	}
	return c.image.String()
}

// undecided reports whether the check ended without learning anything about the image.
func (c *check) undecided() bool { return c.demands == nil || verify.Undecided(c.err) }

// verifier runs the checks of one rule on one request, side by side.
type verifier struct {
	// scanned says that the object is stored already, so that nothing can pin its tags.
	scanned bool
	// mu guards state, which only conditions use.
	mu    sync.Mutex
	state *eval.State
}

// run returns why an image does not meet an entry, or nil.
func (v *verifier) run(session verify.Session, c *check) error {
	needsDigest := c.entry.verifyDigest
	if c.entry.mutateDigest {
		// A tag that escaped pinning could move once it is verified, whatever verifyDigest says.
		needsDigest = !c.image.Frozen
	}
	if !needsDigest || c.image.Digest != "" || v.scanned {
		return v.checkSigned(session, c)
	}
	missing := fmt.Errorf("missing digest for %s", c.name())
	if !c.entry.mutateDigest {
		return missing
	}
	// The tag should have been pinned. If its registry is down, failurePolicy decides.
	if _, err := session.Digest(c.demands.access, c.image.Reference); err != nil {
		return fmt.Errorf("failed to update digest of %s: %w", c.name(), err)
	}
	if err := v.checkSigned(session, c); !verify.Undecided(err) {
		return cmp.Or(err, missing)
	}
	return missing
}

// checkSigned checks the signatures and attestations of an image, unless it is skipped.
func (v *verifier) checkSigned(session verify.Session, c *check) (err error) {
	d, ref := c.demands, c.image.Reference
	c.skipped, err = d.skips(session, ref)
	if err == nil && (c.skipped || !d.verifies()) {
		return nil
	}
	if err == nil {
		c.digest, err = session.Digest(d.access, ref)
	}
	if err != nil {
		return fmt.Errorf("failed to verify image %s: %w", c.name(), err)
	}
	query := model.SignatureQuery{
		Repository: ref.Repository(), Digest: c.digest, Access: d.access,
		Formats: d.signatureFormats, SignatureRepository: d.repository, Fresh: !c.entry.useCache,
	}
	err = checkSets(d.attestors, query, func(query model.SignatureQuery, attestor *verify.Attestor) error {
		_, err := session.Signed(query, attestor, nil)
		return err
	})
	if len(d.attestations) > 0 && (err == nil || verify.Undecided(err)) {
		query.Formats = []model.SignatureFormat{d.format}
		err = worse(err, v.checkAttestations(session, c, query))
	}
	switch {
	case err == nil:
		return nil
	case ref.Tag == "":
		return fmt.Errorf("failed to verify image %s: %w", c.name(), err)
	default:
		return fmt.Errorf("failed to verify image %s: %w (digest %s)", c.name(), err, c.digest)
	}
}

// checkSets returns nil if every set holds. Where the sets leave a choice, the cache is
// tried alone first, so that the registry is not asked again for each attestor that did not sign.
func checkSets(sets []verify.Set, query model.SignatureQuery, holds func(model.SignatureQuery, *verify.Attestor) error) error {
	ask := func(attestor *verify.Attestor) error { return holds(query, attestor) }
	if !query.Fresh && verify.HasChoice(sets) {
		query.CachedOnly = true
		if verify.CheckSets(sets, ask) == nil {
			return nil
		}
		query.CachedOnly = false
	}
	return verify.CheckSets(sets, ask)
}

// worse returns the error to report of two, either of which may be nil. A
// certain failure comes before an undecided one.
func worse(first, second error) error {
	if first == nil || verify.Undecided(first) && second != nil && !verify.Undecided(second) {
		return second
	}
	return first
}
