package condition

import (
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Message stands for the messages of the evaluated conditions that agree with a
// block's outcome. The zero Message is empty.
type Message struct {
	anyOf, allOf []condition
	separator    string
}

// each yields the conditions that have a message.
func (m Message) each(yield func(*condition) bool) {
	for _, conditions := range [...][]condition{m.anyOf, m.allOf} {
		for i := range conditions {
			if c := &conditions[i]; c.rawMessage != "" && !yield(c) {
				return
			}
		}
	}
}

// String joins the messages as they were written.
func (m Message) String() string {
	var few [4]string
	texts := few[:0]
	for c := range m.each {
		texts = append(texts, c.rawMessage)
	}
	return strings.Join(texts, m.separator)
}

// Substitute returns the message of a denial: the rule's own message, which may
// be nil, then "; " and the conditions' messages, with variables substituted.
// With no message at all that is the empty string. It is another type than
// string only if a single variable is all there is.
func (m Message) Substitute(s *scope.Scope, rule *template.Template) (value.Value, error) {
	type part struct {
		template  *template.Template
		separator string // from the next part
	}
	var few [4]part
	parts := few[:0]
	if v, static := rule.Static(); !static || v.Str() != "" {
		parts = append(parts, part{rule, "; "})
	}
	for c := range m.each {
		parts = append(parts, part{c.message, m.separator})
	}
	if len(parts) == 1 {
		return parts[0].template.Eval(s)
	}
	var joined strings.Builder
	separator := ""
	for _, p := range parts {
		v, err := p.template.Eval(s)
		if err != nil {
			return value.Value{}, err
		}
		text, err := template.Text(s, v)
		if err != nil {
			return value.Value{}, err
		}
		if err := s.Spend(len(text)); err != nil {
			return value.Value{}, err
		}
		joined.WriteString(separator)
		joined.WriteString(text)
		separator = p.separator
	}
	return value.String(joined.String()), nil
}
