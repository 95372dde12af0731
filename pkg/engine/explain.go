package engine

import (
	"errors"
	"fmt"
	"regexp"

	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Step is one thing that a rule did.
type Step struct {
	Rule *Rule
	// Text describes the step.
	Text string
	// Mismatch says why the rule does not match, if that is what the step found.
	Mismatch string
	// OtherKind says that the mismatch is in what kind of request the rule is for.
	OtherKind bool
}

// OnStep registers tell to be called for each step that a rule takes on the request, in place
// of [Input.Explain]. Call it before the request is evaluated.
func (r *Request) OnStep(tell func(Step)) { r.explain = tell }

// textOnly adapts a function that wants only the text of each step. Nil gives nil.
func textOnly(explain func(rule *Rule, step string)) func(Step) {
	if explain == nil {
		return nil
	}
	return func(step Step) { explain(step.Rule, step.Text) }
}

// candidates returns the positions of the rules to evaluate. An explanation
// also covers those that the index would leave out.
func (r *run) candidates() (positions []int32) {
	if r.explain == nil {
		return r.set.candidates(r.Phase, r.Request)
	}
	for i, rule := range r.set.rules {
		if rule.runsIn(r.Phase) {
			positions = append(positions, int32(i))
		}
	}
	return positions
}

// explainRule attributes the steps that follow to a rule, and hides the values of Secrets in
// them.
func (r *run) explainRule(rule *Rule) {
	const longest = 500
	// hiding says that the rule has read something that may be a Secret's content.
	hiding := false
	r.Explain = func(step string) { r.explain(Step{Rule: rule, Text: step}) }
	r.Trace = func(expression string, result value.Value, err error) {
		if (isSecret(r.Matched()) || isSecret(r.Subject) || r.Exposure.Loaded) && !publicPath.MatchString(expression) {
			// A condition, or a nested variable, has the values so far in its text.
			if hiding && !plainPath.MatchString(expression) {
				expression = "(an expression on hidden values)"
			}
			switch {
			case err != nil && hiding:
				err = errors.New("hidden")
			case err == nil && result.Kind() != value.KindBool:
				hiding = true
				r.Explain(fmt.Sprintf("%s → a hidden %s", expression, result.Kind()))
				return
			}
		}
		switch {
		case err != nil:
			r.Explain(fmt.Sprintf("%s → error: %v", expression, err))
		case result.Size(longest) > longest:
			r.Explain(fmt.Sprintf("%s → a long %s", expression, result.Kind()))
		default:
			r.Explain(fmt.Sprintf("%s → %s", expression, result))
		}
	}
}

var plainPath = regexp.MustCompile(`^[\w.]+$`)

func describeMatch(rule *Rule, why match.Mismatch) Step {
	if why == "" {
		return Step{Rule: rule, Text: "matched"}
	}
	return Step{Rule: rule, Text: "not matched: " + string(why), Mismatch: string(why), OtherKind: why.OtherKind()}
}
