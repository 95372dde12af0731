package apply

import (
	"slices"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

// Explanation is what one rule did with a resource.
type Explanation struct {
	Rule *engine.Rule
	// Mismatch says why the rule does not apply, and then there is nothing else.
	Mismatch string
	Steps    []string
	Results  []offline.Result

	// otherKind says that the rule is for another kind of resource.
	otherKind bool
}

// Explanations explains an evaluation rule by rule, with the values of Secrets masked in
// the steps. Of a rule and its copies for Pod controllers, it keeps those that
// matched, or else the one that came nearest.
func (j *Job) Explanations(e offline.Evaluation) (explanations []Explanation) {
	for _, rule := range e.Policy.Rules() {
		if !e.Phase.Includes(rule) {
			continue
		}
		explanation := j.explainRule(e, rule)
		i := slices.IndexFunc(explanations, func(s Explanation) bool { return s.Rule.WrittenName == rule.WrittenName })
		switch {
		case i < 0, explanation.Mismatch == "" && explanations[i].Mismatch == "":
			explanations = append(explanations, explanation)
		case explanation.matchRank() > explanations[i].matchRank():
			explanations[i] = explanation
		}
	}
	return explanations
}

// matchRank is higher the nearer a rule came to matching.
func (s *Explanation) matchRank() int {
	switch {
	case s.Mismatch == "":
		return 2
	case !s.otherKind:
		return 1
	default:
		return 0
	}
}

func (j *Job) explainRule(e offline.Evaluation, rule *engine.Rule) Explanation {
	explanation := Explanation{Rule: rule}
	for _, step := range e.Steps {
		// A variable that is read twice in a row is shown once.
		if text := j.mask.Text(step.Text); step.Rule == rule && (len(explanation.Steps) == 0 || explanation.Steps[len(explanation.Steps)-1] != text) {
			explanation.Steps = append(explanation.Steps, text)
		}
	}
	for _, result := range e.Results {
		if result.Rule == rule {
			explanation.Results = append(explanation.Results, result)
		}
	}
	if len(explanation.Results) > 0 {
		return explanation
	}
	first := slices.IndexFunc(e.Steps, func(step engine.Step) bool { return step.Rule == rule })
	if first < 0 {
		explanation.Mismatch = "the rule was not reached, because of the operation or of an earlier rule"
	} else if step := e.Steps[first]; step.Mismatch != "" {
		explanation.Mismatch, explanation.otherKind, explanation.Steps = j.mask.Text(step.Mismatch), step.OtherKind, nil
	}
	return explanation
}
