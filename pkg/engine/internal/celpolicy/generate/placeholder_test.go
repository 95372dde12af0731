package generate

import (
	"strings"
	"testing"
)

// show writes each expression between angle brackets.
func show(text string) string {
	pieces, err := split(text)
	if err != nil {
		return "error"
	}
	var shown strings.Builder
	for _, p := range pieces {
		if p.expression {
			p.text = "<" + p.text + ">"
		}
		shown.WriteString(p.text)
	}
	return shown.String()
}

var splitCases = map[string]string{
	``:                          ``,
	`plain ) (text))`:           `plain ) (text))`,
	`(( a ))`:                   `<a>`,
	`x((a))-((b))y`:             `x<a>-<b>y`,
	`(((a + b) * f(g(c))))`:     `<(a + b) * f(g(c))>`,
	`(( "))" + '((' ))`:         `<"))" + '(('>`,
	`(( "\"))" ))`:              `<"\"))">`,
	`(( r'\' + '''it's))''' ))`: `<r'\' + '''it's))'''>`,
	`$\((1 + (( n )) ))`:        `$((1 + <n> ))`,
	`(( a`:                      `error`,
	`(( a ) )`:                  `error`,
	`(( "a ))`:                  `error`,
	`a\`:                        `a\`,
}

func TestSplit(t *testing.T) {
	for text, want := range splitCases {
		if got := show(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func FuzzEscapedTextStaysText(f *testing.F) {
	for text := range splitCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		show(text) // it must not panic
		if got := show(strings.ReplaceAll(text, opener, `\`+opener)); got != text {
			t.Errorf("escaped, %q gives %q", text, got)
		}
	})
}
