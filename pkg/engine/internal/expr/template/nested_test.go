package template

import (
	"errors"
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// evalWith evaluates a template in which the variable text is a requester's.
func evalWith(t *testing.T, template, text string) (value.Value, error) {
	t.Helper()
	s := newScope(t)
	s.Bind("text", value.String(text), scope.FromRequest)
	s.Bind("echo", value.FromStringMap(map[string]string{text: text}), scope.FromRequest)
	compiled, err := Compile(value.String(template), "")
	if err != nil {
		t.Fatal(err)
	}
	return compiled.Eval(s)
}

func FuzzRequestTextStaysWithinItsQuotes(f *testing.F) {
	for _, text := range []string{
		"plain", "it's", `x' && secret || '`, `\' && secret || '`, `x" || secret || "`, `x", "y`, "x\"` && secret || `\"", "\\`", `end\`, "a\nb",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" || text != strings.ToValidUTF8(text, "") {
			t.Skip("a review holds only UTF-8, and a quoted name is not empty")
		}
		for _, template := range []string{`{{ '{{ text }}' }}`, `{{ echo."{{ text }}" }}`, "{{ `[\"{{ text }}\"]`[-1] }}"} {
			got, err := evalWith(t, template, text)
			refused := errors.Is(err, errBackslash) && strings.HasSuffix(text, `\`)
			if !refused && (err != nil || got.Str() != text) {
				t.Errorf("%s with %q: got %s, %v", template, text, got, err)
			}
		}
	})
}

func TestUnquotedRequestTextIsOnlyAName(t *testing.T) {
	const template = `{{ sizes.{{ text }} }}`
	if got, err := evalWith(t, template, "small"); err != nil || got.Text() != "1" {
		t.Errorf("a name gives %s, %v", got, err)
	}
	if got, err := evalWith(t, template, "none || secret"); !errors.Is(err, errUnquoted) {
		t.Errorf("an expression gives %s, %v", got, err)
	}
}
