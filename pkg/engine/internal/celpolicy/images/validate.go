package images

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/cel/library"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
)

// maxReasons bounds the reasons in one message.
const maxReasons = 8

var builtInLists = []string{"containers", "initContainers", "ephemeralContainers", image.Volumes}

// subject is an image that the policy judges.
type subject struct {
	text string
	ref  image.Reference
	// needsDigest says that a tag alone is refused, and pinnable that Mutate should have pinned it.
	needsDigest, pinnable bool
}

// review is the validating phase of one policy on one request.
type review struct {
	*selector
	activation *cel.Activation
	subjects   []subject
	verifier   verifier
}

// Validate gives the verdict.
func (p *Policy) Validate(s *eval.State, object value.Value) eval.Outcome {
	sel, err := p.newSelector(s)
	if err != nil {
		return notEvaluated(err)
	}
	if deadline, limited := s.Context().Deadline(); limited {
		// A registry that hangs must leave time to judge the other images.
		var cancel func()
		sel.session, cancel = sel.session.Within(time.Until(deadline) * 9 / 10)
		defer cancel()
	}
	r := &review{selector: sel, activation: p.common.Activate(s)}
	defer r.activation.Release()
	r.verifier.review = r
	r.activation.Rebind(library.Attestors.Name, p.attestorsInput)
	r.activation.Rebind(library.Attestations.Name, cel.View(&p.attestationsInput))
	if err := r.listImages(object); err != nil {
		return notEvaluated(err)
	}
	undecided := r.checkDigests()
	if undecided != nil && !verify.Undecided(undecided) {
		return verify.Outcome(undecided)
	}
	switch outcome := r.judge(); {
	case outcome.Status != eval.Pass:
		return outcome
	case undecided != nil:
		return verify.Outcome(undecided)
	case len(r.subjects) == 0 && len(r.applied) > 0:
		return p.Exceptions.Excepted(s, r.applied)
	default:
		return outcome
	}
}

func notEvaluated(err error) eval.Outcome {
	return eval.Outcome{Status: eval.Error, Transient: scope.IsAbort(err), Message: "failed to evaluate policy: " + err.Error(), Err: err}
}

// listImages finds the subjects, and gives the input "images" its value.
func (r *review) listImages(object value.Value) error {
	p := r.policy
	inWorkload, err := image.InWorkload(object, r.state.DefaultRegistry)
	if err != nil {
		return err
	}
	lists := value.Object()
	for _, name := range builtInLists {
		if slices.ContainsFunc(p.lists, func(l list) bool { return l.name == name }) {
			continue
		}
		var texts []string
		for i := range inWorkload {
			if inWorkload[i].List != name {
				continue
			}
			if texts, err = r.add(texts, r.subjectOf(&inWorkload[i])); err != nil {
				return err
			}
		}
		lists = lists.With(name, value.Strings(texts))
	}
	for _, l := range p.lists {
		r.activation.Set(library.Images.Name, cel.View(new(lists)))
		texts, err := r.evalList(l)
		if err != nil {
			return fmt.Errorf("images.%s: %w", l.name, err)
		}
		lists = lists.With(l.name, value.Strings(texts))
	}
	r.activation.Set(library.Images.Name, cel.View(&lists))
	return nil
}

func (r *review) subjectOf(found *image.Found) subject {
	sub := subject{text: found.Text, ref: found.Reference, needsDigest: r.policy.verifyDigest}
	if r.policy.mutateDigest && found.Digest == "" {
		// A tag that could not be pinned may move once it has been verified, so it is
		// refused even without verifyDigest. A scan judges a tag by what admission would pin it to.
		sub.pinnable = !r.state.Scanned && !isFrozen(r.state, found)
		sub.needsDigest = sub.pinnable && (sub.needsDigest || !r.state.Offline)
	}
	return sub
}

func (r *review) evalList(l list) (texts []string, _ error) {
	result, err := r.activation.Eval(l.expr)
	if err != nil {
		return nil, err
	}
	items, err := cel.ToValue(result)
	if err != nil {
		return nil, err
	}
	if items.Kind() != value.KindArray {
		return nil, fmt.Errorf("must be a list of strings, not %s", items.Kind())
	}
	for _, item := range items.Items() {
		if item.Kind() != value.KindString {
			return nil, fmt.Errorf("must hold strings, not %s", item.Kind())
		}
		r.activation.Note(item.Str())
		if texts, err = r.add(texts, subject{text: item.Str(), needsDigest: r.policy.verifyDigest}); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// add appends an image to a list and to the subjects, if the policy judges it.
func (r *review) add(texts []string, sub subject) ([]string, error) {
	standing, err := r.standingOf(sub.text)
	if standing != judged {
		return texts, err
	}
	if sub.ref == (image.Reference{}) {
		if sub.ref, err = image.Parse(sub.text, r.state.DefaultRegistry); err != nil {
			return nil, err
		}
	}
	r.subjects = append(r.subjects, sub)
	return append(texts, sub.text), nil
}

// checkDigests returns an error for an image that lacks the digest it needs. An error
// that is certain comes before one that is undecided.
func (r *review) checkDigests() error {
	var tags []subject
	for _, sub := range r.subjects {
		if sub.needsDigest && sub.ref.Digest == "" {
			tags = append(tags, sub)
		}
	}
	errs := make([]error, len(tags))
	r.session.Each(len(tags), func(i int) {
		errs[i] = fmt.Errorf("image %s does not have a digest", tags[i].text)
		if !tags[i].pinnable {
			return
		}
		// Asking again tells why the tag was not pinned.
		if _, err := r.session.Digest(r.policy.access, tags[i].ref); err != nil {
			errs[i] = fmt.Errorf("%w: failed to update digest: %w", errs[i], err)
		}
	})
	for _, err := range errs {
		if !verify.Undecided(err) {
			return err
		}
	}
	return cmp.Or(errs...)
}

// judge returns the outcome of the validations, once it is sure of it.
func (r *review) judge() eval.Outcome {
	v := &r.verifier
	outcome := r.evaluate()
	if outcome.Status != eval.Pass && v.readCachedPayload {
		// A newer attestation may have been attached since.
		v.answers, v.fresh = nil, true
		outcome = r.evaluate()
	}
	undecided := v.undecided
	if undecided == nil {
		return outcome
	}
	// Those who could not be asked have counted as not having signed. The outcome stands if
	// it would be the same had they signed, so that an outage excuses no other image.
	v.assumeSigned = true
	switch assumed := r.evaluate(); {
	case assumed.Status == eval.Pass && outcome.Status == eval.Pass:
		return outcome
	case assumed.Status != eval.Pass && outcome.Status != eval.Pass && !assumed.Transient:
		return assumed
	default:
		return verify.Outcome(undecided)
	}
}

// evaluate goes through the validations once, and then through what "required" asks.
func (r *review) evaluate() eval.Outcome {
	v, validations := &r.verifier, r.policy.validations
	v.calls, v.undecided = nil, nil
	r.activation.Set(library.VerifierInput.Name, library.VerifierValue(v))
	failed, err := r.activation.FirstFailure(validations.List())
	// Calls in messages and annotations have no part in the verdict.
	calls, undecided := v.calls, v.undecided
	outcome := validations.Outcome(r.state, r.activation, failed, err)
	v.undecided = undecided
	switch {
	case outcome.Status == eval.Fail:
		outcome.Message += reasons(calls)
	case outcome.Status == eval.Pass && r.policy.required:
		if message := r.unverified(calls); message != "" {
			outcome.Status, outcome.Message = eval.Fail, message
		}
	}
	return outcome
}

// unverified describes the first subject for which no call has found a signature or an attestation.
func (r *review) unverified(calls []call) string {
	verified := map[string]bool{}
	for _, c := range calls {
		verified[c.image] = verified[c.image] || c.count > 0
	}
	for _, sub := range r.subjects {
		switch holds, checked := verified[sub.text]; {
		case !checked:
			return "image " + sub.text + " is not verified: no policy performed a signature or attestation check on it"
		case !holds:
			own := slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return c.image != sub.text })
			return "image " + sub.text + " failed signature or attestation verification" + reasons(own)
		}
	}
	return ""
}

// reasons says, in brackets, why attestors did not hold. If some calls found no signer at
// all, it speaks only of those.
func reasons(calls []call) string {
	anyUnsigned := slices.ContainsFunc(calls, func(c call) bool { return c.count == 0 })
	var all []string
	for _, c := range calls {
		if anyUnsigned && c.count > 0 {
			continue
		}
		for _, reason := range c.reasons {
			if len(all) < maxReasons && !slices.Contains(all, reason) {
				all = append(all, reason)
			}
		}
	}
	if len(all) == 0 {
		return ""
	}
	return " (" + strings.Join(all, "; ") + ")"
}
