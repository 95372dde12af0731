package apply

import (
	"slices"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

// Story is what one rule did with a resource.
type Story struct {
	Rule *engine.Rule
	// Mismatch says why the rule does not apply, and then there is nothing else.
	Mismatch string
	Steps    []string
	Results  []offline.Result

	// otherKind says that the rule is for another kind of resource.
	otherKind bool
}

// Stories tells an evaluation rule by rule, with the values of Secrets masked in
// the steps. Of a rule and its copies for Pod controllers, it keeps those that
// matched, or else the one that came nearest.
func (j *Job) Stories(e offline.Evaluation) (stories []Story) {
	for _, rule := range e.Policy.Program.Rules {
		if !e.Phase.Includes(rule) {
			continue
		}
		story := j.storyOf(e, rule)
		i := slices.IndexFunc(stories, func(s Story) bool { return s.Rule.WrittenName == rule.WrittenName })
		switch {
		case i < 0, story.Mismatch == "" && stories[i].Mismatch == "":
			stories = append(stories, story)
		case story.nearness() > stories[i].nearness():
			stories[i] = story
		}
	}
	return stories
}

func (s *Story) nearness() int {
	switch {
	case s.Mismatch == "":
		return 2
	case !s.otherKind:
		return 1
	default:
		return 0
	}
}

func (j *Job) storyOf(e offline.Evaluation, rule *engine.Rule) Story {
	story := Story{Rule: rule}
	for _, step := range e.Steps {
		// A variable that is read twice in a row is told once.
		if text := j.mask.Text(step.Text); step.Rule == rule && (len(story.Steps) == 0 || story.Steps[len(story.Steps)-1] != text) {
			story.Steps = append(story.Steps, text)
		}
	}
	for _, result := range e.Results {
		if result.Rule == rule {
			story.Results = append(story.Results, result)
		}
	}
	if len(story.Results) > 0 {
		return story
	}
	first := slices.IndexFunc(e.Steps, func(step engine.Step) bool { return step.Rule == rule })
	if first < 0 {
		story.Mismatch = "the rule was not reached, because of the operation or of an earlier rule"
	} else if step := e.Steps[first]; step.Mismatch != "" {
		story.Mismatch, story.otherKind, story.Steps = j.mask.Text(step.Mismatch), step.OtherKind, nil
	}
	return story
}
