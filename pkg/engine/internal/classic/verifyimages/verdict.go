package verifyimages

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/verify"
)

// excusedTimeout bounds the wait for an image that is allowed whatever the registry
// says. Its answer is only for reports, and is not worth the whole time of a review.
const excusedTimeout = 2 * time.Second

// Verify returns the verdict on the images. A failure comes before an error, so that a
// registry which is down does not let another image through under failurePolicy: Ignore.
func (r *Rule) Verify(s *eval.State, images []Image) eval.Outcome {
	checks := r.checks(s, images, func(*entry) bool { return true })
	v := &verifier{state: s, scanned: s.Scanned}
	session := verify.Open(s)
	session.Each(len(checks), func(i int) {
		c, session := &checks[i], session
		if c.image.Excused {
			var cancel func()
			session, cancel = session.Within(excusedTimeout)
			defer cancel()
		}
		if c.err == nil {
			c.err = v.run(session, c)
		}
	})
	requireVerified(checks)
	return verdict(s, checks)
}

// requireVerified fails the images that an entry requires to be verified, although
// neither it nor another entry names an attestor for them.
func requireVerified(checks []check) {
	for i := range checks {
		c := &checks[i]
		if c.err != nil || !c.entry.required || c.skipped || c.demands.verifies() {
			continue
		}
		covers := func(other check) bool {
			return other.image == c.image && (other.demands == nil || other.demands.verifies())
		}
		if !slices.ContainsFunc(checks, covers) {
			c.err = fmt.Errorf("unverified image %s: the entry has no attestors, and required is true", c.name())
		}
	}
}

func verdict(s *eval.State, checks []check) eval.Outcome {
	var failures, errs, skipped []string
	var causes []error
	var passed, excused bool
	for i := range checks {
		switch c := &checks[i]; {
		case c.err != nil && c.image.Excused:
			explain(s, "image %s is excused, since the update keeps it", c.err, c.name())
			excused = true
		case c.undecided():
			explain(s, "image %s could not be judged", c.err, c.name())
			errs, causes = appendOnce(errs, c.err.Error()), append(causes, c.err)
		case c.err != nil:
			explain(s, "image %s fails", c.err, c.name())
			failures = appendOnce(failures, c.err.Error())
		case c.skipped:
			explain(s, "image %s is in skipImageReferences", nil, c.name())
			skipped = appendOnce(skipped, c.name())
		default:
			explain(s, "image %s passes", nil, c.name())
			passed = true
		}
	}
	switch {
	case len(failures) > 0:
		return eval.Outcome{Status: eval.Fail, Message: strings.Join(failures, "; ")}
	case len(errs) > 0:
		return eval.Outcome{Status: eval.Error, Transient: true, Message: strings.Join(errs, "; "), Err: errors.Join(causes...)}
	case excused:
		return eval.Outcome{Status: eval.Skip, Message: eval.ExistingViolation}
	case !passed:
		return eval.Outcome{Status: eval.Skip, Message: "image skipped, skipped images: " + strings.Join(skipped, " ")}
	case len(skipped) > 0:
		return eval.Outcome{Status: eval.Pass, Message: "image verified, skipped images: " + strings.Join(skipped, " ")}
	default:
		return eval.Outcome{Status: eval.Pass, Message: "image verified"}
	}
}

func appendOnce(texts []string, text string) []string {
	if slices.Contains(texts, text) {
		return texts
	}
	return append(texts, text)
}

// explain tells of a step. Its cause, which may be nil, is left out if it could quote a Secret.
func explain(s *eval.State, format string, cause error, args ...any) {
	if s.Explain == nil {
		return
	}
	step := fmt.Sprintf(format, args...)
	if cause != nil && !s.Exposure.Active {
		step += ": " + cause.Error()
	}
	s.Explain(step)
}
