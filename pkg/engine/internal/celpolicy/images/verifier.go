package images

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
	"sluice.dev/sluice/pkg/engine/model"
)

// verifier answers the functions that a review's expressions call. It is a library.Verifier.
type verifier struct {
	*review
	// attestors are those that have been loaded. An entry is nil while it is being loaded.
	attestors map[string]*verify.Attestor
	answers   map[question]answer
	// fresh passes over the cache.
	fresh bool
	// assumeSigned counts an attestor about whom a registry could not be asked.
	assumeSigned bool

	// calls are those of Verify, in the current evaluation of the validations.
	calls []call
	// undecided is the first error among them that says nothing about its image.
	undecided error
	// readCachedPayload says that Payload has returned a statement from the cache.
	readCachedPayload bool
}

// question asks whether an attestor has signed an image or, if one is named, an attestation of it.
type question struct {
	ref                   image.Reference
	attestation, attestor string
}

// answer has an error unless the attestor has signed.
type answer struct {
	// statement is the last of the attestations.
	statement []byte
	cached    bool
	err       error
}

func (a *answer) String() string {
	if a.err != nil {
		return a.err.Error()
	}
	return "verified"
}

// call records one call of Verify.
type call struct {
	image, attestation string
	count              int
	// accepted is the answer of the last attestor who has signed, or nil.
	accepted *answer
	// reasons has one entry for each attestor that does not count.
	reasons []string
}

// Verify implements library.Verifier.
func (v *verifier) Verify(text, attestation string, names []string) (int, error) {
	if err := v.prepare(attestation, names); err != nil {
		return 0, err
	}
	c := call{image: text, attestation: attestation}
	switch standing, err := v.standingOf(text); {
	case err != nil:
		return 0, err
	case standing == exempt:
		return len(names), nil
	case standing == unmatched:
		c.reasons = []string{fmt.Sprintf("image %.300s does not match matchImageReferences", text)}
		v.calls = append(v.calls, c)
		return 0, nil
	}
	ref, err := image.Parse(text, v.state.DefaultRegistry)
	if err != nil {
		return 0, err
	}
	v.fetch(ref, attestation, names)

	var counted []*verify.Attestor
	for _, name := range names {
		a, asked := v.answers[question{ref, attestation, name}]
		if !asked {
			continue // another attestor's signature is enough
		}
		attestor := v.attestors[name]
		if a.err == nil && slices.ContainsFunc(counted, func(other *verify.Attestor) bool { return sameSigner(attestor, other) }) {
			a.err = errors.New("this signer has been counted already")
		}
		if v.state.Explain != nil && !v.assumeSigned {
			v.state.Explain(c.about(name) + ": " + a.String())
		}
		if a.err == nil {
			c.accepted, counted = &a, append(counted, attestor)
			continue
		}
		err := fmt.Errorf("%s: %w", c.about(name), a.err)
		if verify.Undecided(err) {
			v.undecided = cmp.Or(v.undecided, err)
			if v.assumeSigned {
				counted = append(counted, attestor)
				continue
			}
		}
		c.reasons = append(c.reasons, err.Error())
	}
	c.count = len(counted)
	v.calls = append(v.calls, c)
	return c.count, nil
}

// about names what an attestor was asked, for messages.
func (c *call) about(attestor string) string {
	if c.attestation == "" {
		return "image " + c.image + ", attestor " + attestor
	}
	return "image " + c.image + ", attestation " + c.attestation + ", attestor " + attestor
}

// sameSigner reports whether two attestors are one under two names.
func sameSigner(a, b *verify.Attestor) bool {
	return maps.Equal(a.Annotations, b.Annotations) && a.Signer() == b.Signer()
}

// prepare loads the attestors, and checks that they can have signed the attestation.
func (v *verifier) prepare(attestationName string, names []string) error {
	attestation, declared := v.policy.attestations[attestationName]
	if attestationName != "" && !declared {
		return fmt.Errorf("attestation not found in policy: %.100s", attestationName)
	}
	if v.attestors == nil {
		v.attestors = map[string]*verify.Attestor{}
	}
	for _, name := range names {
		attestor := v.policy.attestors[name]
		loaded, begun := v.attestors[name]
		switch {
		case declared && attestor.notary && !attestation.referrer:
			return errors.New("notary verifier only supports oci 1.1 referrers as attestations")
		case declared && !attestor.notary && attestation.referrer:
			return errors.New("cosign verifier only supports intoto statements as attestations")
		case loaded != nil:
			continue
		case begun:
			return fmt.Errorf("attestor %s depends on itself", name)
		}
		v.attestors[name] = nil
		loaded, err := attestor.load(v.state, v.activation)
		if err != nil {
			delete(v.attestors, name)
			return err
		}
		v.attestors[name] = loaded
	}
	return nil
}

// fetch fills in the answers about an image. An expression asks about one image at a time, and
// nearly always asks the same about the next. So if a registry must be asked at all, it is asked
// about all the subjects, side by side.
func (v *verifier) fetch(ref image.Reference, attestation string, names []string) {
	if v.answers == nil {
		v.answers = map[question]answer{}
	}
	open := v.unanswered(ref, attestation, names)
	if len(open) == 0 {
		return
	}
	seen := map[image.Reference]bool{ref: true}
	for _, sub := range v.subjects {
		if !seen[sub.ref] {
			seen[sub.ref] = true
			open = append(open, v.unanswered(sub.ref, attestation, names)...)
		}
	}
	answers := make([]answer, len(open))
	v.session.Each(len(open), func(i int) { answers[i] = v.ask(open[i], false) })
	for i, q := range open {
		v.answers[q] = answers[i]
	}
}

// unanswered fills in the answers that are cached, and returns the questions that only a registry can answer.
func (v *verifier) unanswered(ref image.Reference, attestation string, names []string) (open []question) {
	for _, name := range names {
		q := question{ref, attestation, name}
		a, known := v.answers[q]
		if !known && !v.fresh && ref.Digest != "" {
			if a = v.ask(q, true); a.err == nil {
				v.answers[q], known = a, true
			}
		}
		switch {
		case !known:
			open = append(open, q)
		case a.err == nil && attestation == "" && !v.policy.readsCounts:
			return nil
		}
	}
	return open
}

// ask may be called from many goroutines.
func (v *verifier) ask(q question, cachedOnly bool) answer {
	digest, err := v.session.Digest(v.policy.access, q.ref)
	if err != nil {
		return answer{err: err}
	}
	attestor := v.policy.attestors[q.attestor]
	signatures, err := v.session.Signed(model.SignatureQuery{
		Repository:    q.ref.Repository(),
		Digest:        digest,
		Access:        attestor.access,
		Formats:       attestor.formats(),
		PredicateType: v.policy.attestations[q.attestation].predicateType,
		Fresh:         v.fresh,
		CachedOnly:    cachedOnly,
	}, v.attestors[q.attestor], nil)
	if err != nil {
		return answer{err: err}
	}
	// The cache was not tried apart for a tag, so its answer may have come from there.
	return answer{statement: signatures[len(signatures)-1].Statement, cached: cachedOnly || q.ref.Digest == "" && !v.fresh}
}

// Payload implements library.Verifier.
func (v *verifier) Payload(text, attestation string) (value.Value, error) {
	if _, declared := v.policy.attestations[attestation]; !declared {
		return value.Value{}, fmt.Errorf("attestation not found in policy: %.100s", attestation)
	}
	var own []call
	for _, c := range slices.Backward(v.calls) {
		switch {
		case c.image != text || c.attestation != attestation:
		case c.accepted != nil:
			v.readCachedPayload = v.readCachedPayload || c.accepted.cached
			return verify.ParseDocument(v.state, c.accepted.statement)
		case c.count > 0:
			return value.Value{}, &scope.Abort{Err: v.undecided} // it was only assumed to be signed
		default:
			own = append(own, c)
		}
	}
	return value.Value{}, fmt.Errorf("failed to get payload: attestation %s of image %.300s has not been verified%s", attestation, text, reasons(own))
}

// Metadata implements library.Verifier. A tag gives the content that is verified.
func (v *verifier) Metadata(text string) (value.Value, error) {
	ref, err := image.Parse(text, v.state.DefaultRegistry)
	if err != nil {
		return value.Value{}, err
	}
	description, err := verify.Describe(v.state, v.policy.access, ref)
	if err != nil {
		return value.Value{}, err
	}
	return description.Metadata(text), nil
}
