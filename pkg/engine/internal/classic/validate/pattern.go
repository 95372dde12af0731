package validate

import (
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/pattern"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// patternSource is a pattern as the rule has it. One without variables is compiled
// once. One with variables is compiled after each substitution, because their text
// may hold operators.
type patternSource struct {
	static  pattern.Pattern
	dynamic *template.Template
}

func compileSource(b *build.Builder, v value.Value, at string, path *field.Path) patternSource {
	b.Add(pattern.Check(v, path)...)
	t := b.Template(v, at, path)
	if static, ok := t.Static(); ok {
		return patternSource{static: *pattern.Compile(static)}
	}
	return patternSource{dynamic: t}
}

func (p *patternSource) resolve(s *eval.State) (*pattern.Pattern, error) {
	if p.dynamic == nil {
		return &p.static, nil
	}
	v, err := p.dynamic.Eval(&s.Scope)
	if err == nil {
		err = s.Spend(v.Size(s.Remaining()))
	}
	if err != nil {
		return nil, err
	}
	return pattern.Compile(v), nil
}

// compare matches a subject for which a pattern does not hold, and notes the reason.
func compare(s *eval.State, p *pattern.Pattern, subject value.Value) pattern.Result {
	result := p.Match(subject)
	if s.Exposure.Active {
		s.Exposure.NoteText(result.Detail())
	}
	if s.Explain != nil {
		s.Explain(result.Detail())
	}
	return result
}

// onePattern passes if the subject matches.
type onePattern struct {
	source patternSource
	ruleMessages
}

func compilePattern(b *build.Builder, messages ruleMessages, raw *apiextensionsv1.JSON, path *field.Path) *onePattern {
	return &onePattern{compileSource(b, b.References(b.JSON(raw, path), path), "", path), messages}
}

func (p *onePattern) Validate(s *eval.State, subject value.Value) eval.Outcome {
	if subject.IsNull() {
		return eval.Outcome{}
	}
	compiled, err := p.source.resolve(s)
	if err != nil {
		return eval.Errorf("variable substitution failed: %w", err)
	}
	if compiled.Holds(subject) {
		return p.passed
	}
	switch result := compare(s, compiled, subject); result.Outcome {
	case pattern.NotApplicable:
		return eval.Outcome{Status: eval.Skip, Message: result.Detail()}
	case pattern.Fails:
		if s.WantsViolations() {
			locateMismatches(s, subject, compiled)
		}
		return p.violation(s, eval.Fail, "rule "+p.rule+" failed at path "+result.Path(), result.Detail)
	default:
		return p.violation(s, eval.Error, "rule "+p.rule+" execution error: "+result.Detail(), result.Detail)
	}
}

// violation builds the outcome of a mismatch, with the rule's message before text.
// If the variables in that message cannot be substituted, it reports that with
// detail instead.
func (m *ruleMessages) violation(s *eval.State, status eval.Status, text string, detail func() string) eval.Outcome {
	if m.message != nil {
		message, err := m.message.Eval(&s.Scope)
		if err == nil {
			err = s.Spend(message.Size(s.Remaining()))
		}
		if err != nil {
			text = "variables substitution error in rule " + m.rule + " execution error: " + detail()
		} else {
			text = strings.TrimSuffix(message.Text(), ".") + ". " + text
		}
	}
	return eval.Outcome{Status: status, Message: "validation error: " + text}
}

// anyPattern passes if the subject matches one of its patterns.
type anyPattern struct {
	ruleMessages
	sources  []patternSource
	passedBy []string
}

func compileAnyPattern(b *build.Builder, messages ruleMessages, raw *apiextensionsv1.JSON, path *field.Path) *anyPattern {
	list := b.JSON(raw, path)
	if list.Kind() != value.KindArray {
		b.Invalid(path, "must be a list of patterns, not %s", list.Kind())
	}
	p := &anyPattern{ruleMessages: messages}
	for i, entry := range b.References(list, path).Items() {
		p.sources = append(p.sources, compileSource(b, entry, fmt.Sprintf("/%d", i), path.Index(i)))
		p.passedBy = append(p.passedBy, fmt.Sprintf("validation rule '%s' anyPattern[%d] passed.", messages.rule, i))
	}
	return p
}

func (p *anyPattern) Validate(s *eval.State, subject value.Value) eval.Outcome {
	if subject.IsNull() {
		return eval.Outcome{}
	}
	patterns := make([]*pattern.Pattern, 0, 8)
	for i := range p.sources {
		compiled, err := p.sources[i].resolve(s)
		if err != nil {
			return eval.Errorf("variable substitution failed: %w", err)
		}
		patterns = append(patterns, compiled)
	}
	for i, compiled := range patterns {
		if compiled.Holds(subject) {
			return eval.Outcome{Status: eval.Pass, Message: p.passedBy[i]}
		}
	}
	var failed, skipped []string
	for i, compiled := range patterns {
		switch result := compare(s, compiled, subject); result.Outcome {
		case pattern.NotApplicable:
			skipped = append(skipped, fmt.Sprintf("rule %s[%d] skipped: %s", p.rule, i, result.Detail()))
		case pattern.Fails:
			failed = append(failed, fmt.Sprintf("rule %s[%d] failed at path %s", p.rule, i, result.Path()))
		default:
			failed = append(failed, fmt.Sprintf("rule %s[%d] failed: %s", p.rule, i, result.Detail()))
		}
	}
	switch {
	case len(failed) > 0:
		if s.WantsViolations() {
			locateMismatches(s, subject, patterns...)
		}
		text := strings.Join(failed, " ")
		return p.violation(s, eval.Fail, text, func() string { return text })
	case len(skipped) > 0:
		return eval.Outcome{Status: eval.Skip, Message: strings.Join(skipped, " ")}
	default:
		return p.passed
	}
}
