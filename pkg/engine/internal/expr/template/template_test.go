package template

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

func parse(t testing.TB, text string) value.Value {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value.MustParse(string(encoded))
}

func compile(t testing.TB, text string) *Template {
	t.Helper()
	compiled, err := Compile(parse(t, text), "")
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func newScope(t testing.TB) *scope.Scope {
	s := scope.New(t.Context(), 1<<20)
	request := parse(t, `
object: {name: web, tier: small, size: 1000000, none: null, tags: [a, <b>], ports: [{port: 80}],
  note: "{{ secret }}", open: "{{", close: "}}", slash: '\', notes: {"{{ secret }}": "{{ secret }}"}}
oldObject: {name: old}`)
	s.Bind("request", request, scope.FromRequest)
	s.Subject = request.At("object")
	for _, m := range parse(t, `
secret: hidden
field: name
sizes: {small: 1}
greeting: "hello {{ request.object.name }}"
quoting: "{{ request.object.note }}!"
labels: {"{{ field }}": ["{{ sizes.small }}"]}
loop: "{{ loop }}"
loops: ["{{ loops }}"]`).Members() {
		s.Bind(m.Key, m.Value, scope.FromPolicy)
	}
	return s
}

func TestEval(t *testing.T) {
	for name, tc := range map[string]struct{ template, want string }{
		"a whole string keeps the type":        {`["{{ request.object.size }}", "{{request.object.none}}"]`, `[1000000, null]`},
		"a space outside makes it text":        {`"{{ request.object.size }} "`, `"1000000 "`},
		"other types are inserted as JSON":     {`"{{ request.object.tags }}{{ request.object.none }}"`, `'["a","\u003cb\u003e"]null'`},
		"single braces one level deep":         {`"{{ sizes.{x: small}}}"`, `{x: 1}`},
		"deeper braces form no variable":       {`"{{ {a: {b: c} } }}"`, `"{{ {a: {b: c} } }}"`},
		"inside JSON text":                     {`'{"a":{"b":{{ sizes.small }}}}'`, `'{"a":{"b":1}}'`},
		"unclosed":                             {`"{{ a {{ field }}"`, `"{{ a name"`},
		"nested":                               {`"{{ sizes.{{ request.object.tier }} }}"`, `1`},
		"escaped":                              {`'\{{ field }} {{ field }}'`, `"{{ field }} name"`},
		"nested in an escape":                  {`'\{{ a.{{ field }} }}'`, `"{{ a.name }}"`},
		"policy text is scanned in text":       {`"{{ greeting }}."`, `hello web.`},
		"a whole string is not scanned":        {`"{{ greeting }}"`, `"hello {{ request.object.name }}"`},
		"a whole map is scanned":               {`"{{ labels }}"`, `{name: [1]}`},
		"shallow text":                         {`"{{- loop }}."`, `"{{ loop }}."`},
		"shallow list":                         {`"{{- loops }}"`, `["{{ loops }}"]`},
		"shallow and nested":                   {`"{{-{{ field }} || loop }}."`, `"{{ loop }}."`},
		"request text stays text":              {`"{{ request.object.note }}."`, `"{{ secret }}."`},
		"a request map stays as it is":         {`"{{ request.object.notes }}"`, `{"{{ secret }}": "{{ secret }}"}`},
		"request text through policy text":     {`"{{ quoting }}."`, `"{{ secret }}!."`},
		"request text through a literal":       {`"{{ '{{ request.object.note }}' }}."`, `"{{ secret }}."`},
		"request text cannot open a variable":  {`"{{ request.object.open }} secret {{ request.object.close }}"`, `"{{ secret }}"`},
		"request text cannot close a variable": {`"{{ '{{ request.object.close }}' }}"`, `"}}"`},
		"request text cannot escape":           {`"{{ request.object.slash }}{{ field }}"`, `'\name'`},
		"keys":                                 {`{"+({{ field }})": 1, "{{ request.object.none }}": 2}`, `{+(name): 1, "{{ request.object.none }}": 2}`},
		"@ reads its own position":             {`{ports: [{(port): "{{ @ }}"}], note: "{{@}}."}`, `{ports: [{(port): 80}], note: "{{ secret }}."}`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := compile(t, tc.template).Eval(newScope(t))
			if want := parse(t, tc.want); err != nil || !value.Equal(got, want) {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
		})
	}
}

func TestEvalErrors(t *testing.T) {
	for template, want := range map[string]string{
		`{a: ["x {{ sizes.huge }}"]}`: `failed to resolve sizes.huge at path /a/0: JMESPath query failed: Unknown key "huge" in path`,
		`"{{ sizes.{{ field }} }}"`:   `failed to resolve sizes.name at path : JMESPath query failed: Unknown key "name" in path`,
		`{absent: "{{ @ }}"}`:         `failed to resolve @ at path /absent: JMESPath query failed: Unknown key "absent" in path`,
		`{a: {"{{ sizes }}": 1}}`:     `failed to resolve {{ sizes }} at path /a: a key must be a string, got object`,
		`"{{ loop }}."`:               `failed to resolve loop at path : inserted text still holds variables after 10 rounds`,
		`"{{ loops }}"`:               `failed to resolve loops at path /0/0/0/0/0/0/0/0/0/0: inserted text still holds variables after 10 rounds`,
	} {
		if _, err := compile(t, template).Eval(newScope(t)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", template, err, want)
		}
	}
}

func TestCompileErrors(t *testing.T) {
	for text, want := range map[string]string{
		"{{ a b }}": "failed to resolve a b at path /rule: ",
		"{{}}":      "failed to resolve  at path /rule: ",
		strings.Repeat("{{ ", 17) + "a" + strings.Repeat(" }}", 17): "invalid text at path /rule: variables are nested more than 16 deep",
	} {
		if _, err := Compile(value.String(text), "/rule"); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestStatic(t *testing.T) {
	got, static := compile(t, `{'\{{ k }}': ['\{{ v }}', 1]}`).Static()
	if want := `{"{{ k }}":["{{ v }}",1]}`; !static || got.String() != want {
		t.Errorf("got %s, %t; want %s", got, static, want)
	}
	if _, static := compile(t, `{a: ["{{ b }}"]}`).Static(); static {
		t.Error("a template with a variable is static")
	}
	if got, err := (*Template)(nil).Eval(newScope(t)); err != nil || !got.IsNull() {
		t.Errorf("nil template: got %s, %v", got, err)
	}
}

func TestDeletingReadsAndTracesTheOldObject(t *testing.T) {
	s := newScope(t)
	s.Deleting = true
	var got []string
	s.Trace = func(expression string, result value.Value, _ error) { got = append(got, expression+"="+result.Text()) }
	if _, err := compile(t, `"{{ request.object.name }} {{ request.object.{{ field }} }}"`).Eval(s); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"request.oldObject.name=old", "field=name", "request.oldObject.name=old"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTextIsChargedToTheScope(t *testing.T) {
	s := scope.New(t.Context(), 100)
	s.Bind("long", value.String(strings.Repeat("x", 60)), scope.FromPolicy)
	_, err := compile(t, `"{{ long }}{{ long }}"`).Eval(s)
	if abort := new(scope.Abort); !errors.As(err, &abort) {
		t.Errorf("got %v, want an abort", err)
	}
}

func TestVariables(t *testing.T) {
	want := []Variable{
		{Text: "request.userInfo.username", Path: "/a", Reads: [][]string{{"request", "userInfo", "username"}}},
		{Text: "k", Path: "/b", Reads: [][]string{{"k"}}},
		{Text: "request.object.x{{ k }}.y", Path: "/b", Reads: [][]string{{"request", "object"}}},
		{Text: "k", Path: "/c", Reads: [][]string{{"k"}}},
		{Text: "a {{ k }} b", Path: "/c", Reads: [][]string{{}}},
	}
	got := compile(t, `{a: "{{- request.userInfo.username }}", b: "{{ request.object.x{{ k }}.y }}", c: "{{ a {{ k }} b }}"}`).Variables()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Variable{})); diff != "" {
		t.Error(diff)
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{"a {{ b }} c", `\{{ a {{ b }} }}`, "{{{ a }}}", "{{- {{ a }}.{b: c} }}", "{{{{{{", "}}{{}}", `{{-\{{a}}}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tokens, err := scan(text)
		if err != nil {
			return
		}
		var rebuilt string
		for _, tok := range tokens {
			if tok.variable {
				tok.text = "{{" + tok.text + "}}"
			}
			rebuilt += tok.text
		}
		if plain := strings.NewReplacer(`\`, ""); plain.Replace(rebuilt) != plain.Replace(text) {
			t.Errorf("the tokens of %q make %q", text, rebuilt)
		}
		if compiled, err := Compile(value.String(text), ""); err == nil {
			_, _ = compiled.Eval(scope.New(t.Context(), 1<<16)) // it must not panic
		}
	})
}

func FuzzRequestTextStaysText(f *testing.F) {
	for _, seed := range []string{"{{ secret }}", `\{{ secret }}`, "}} {{", "{{- secret }}"} {
		f.Add(seed)
	}
	compiled := compile(f, `"<{{ relay }}{{ request }}>"`)
	f.Fuzz(func(t *testing.T, text string) {
		s := scope.New(t.Context(), 1<<30)
		s.Bind("request", value.String(text), scope.FromRequest)
		s.Bind("relay", value.String("{{ request }}|"), scope.FromPolicy)
		if got, err := compiled.Eval(s); err != nil || got.Str() != "<"+text+"|"+text+">" {
			t.Errorf("%q gave %s, %v", text, got, err)
		}
	})
}

func BenchmarkEval(b *testing.B) {
	for _, tc := range []struct{ name, template string }{
		{"whole", `"{{ request.object.name }}"`},
		{"text", `"{{ request.object.name }} is {{ request.object.tier }}"`},
		{"patch", `{metadata: {labels: {app: "{{ request.object.name }}"}}, spec: {fixed: [1, 2]}}`},
		{"nested", `"{{ sizes.{{ request.object.tier }} }}"`},
	} {
		b.Run(tc.name, func(b *testing.B) {
			compiled, s := compile(b, tc.template), newScope(b)
			b.ReportAllocs()
			for b.Loop() {
				s.Refund()
				if _, err := compiled.Eval(s); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
