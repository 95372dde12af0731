package jsonpatch_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/jsonpatch"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// run applies a patch as a loop would, with the request's variable x. It returns
// the document, or the text of an error.
func run(t *testing.T, text, x, doc string) string {
	b := build.Builder{Loops: 1}
	patch, dynamic := jsonpatch.Compile(&b, text, field.NewPath("patch"))
	if len(b.Errors) > 0 {
		return b.Errors.ToAggregate().Error()
	}
	s := scope.New(t.Context(), 1<<20)
	s.Bind("x", value.MustParse(x), scope.FromRequest)
	if dynamic != nil {
		list, err := dynamic.Eval(s)
		if err == nil {
			patch, err = jsonpatch.Decode(list)
		}
		if err != nil {
			return err.Error()
		}
	}
	changing := draft.New(value.MustParse(doc))
	err := patch.Apply(s, changing)
	patched := changing.Value()
	if err != nil {
		return err.Error()
	}
	return patched.String()
}

func TestTypesOfValues(t *testing.T) {
	for _, c := range []struct{ written, x, want string }{
		{`yes`, `0`, `true`},
		{`{{ x }}`, `"42"`, `42`},
		{`{{ x }}`, `"0x10"`, `16`},
		{`{{ x }}`, `"yes"`, `true`},
		{`{{ x }}`, `""`, `null`},
		{`{{ x }}`, `"1.2.3"`, `"1.2.3"`},
		{`{{ x }}`, `{"a":["1"]}`, `{"a":["1"]}`},
		{`{{ x }}`, `"{\"a\": 1}"`, `{"a":1}`},
		{`{{ x }}`, `"[a, b]"`, `["a","b"]`},
		{`{{ x }}0`, `4`, `40`},
		{`"{{ x }}"`, `42`, `"42"`},
		{`'{{ x }}'`, `{"a":1}`, `"{\"a\":1}"`},
		{`!!str {{ x }}`, `42`, `"42"`},
		{"|-\n    {{ x }}", `42`, `"42"`},
		{`{{{a: x}}}`, `1`, `{"a":1}`},
		{`{{{x}}: {{x}}}`, `1`, `{"1":1}`},
		{`{"a":{"b":{{x}}}}`, `1`, `{"a":{"b":1}}`},
		{`\{{ x }}`, `1`, `"{{ x }}"`},
		{`1 # {{ missing }}`, `0`, `1`},

		// A request's text stays in its place.
		{`"{{ x }}"`, `"a\"\n- {op: remove, path: /k}"`, `"a\"\n- {op: remove, path: /k}"`},
		{`{{ x }}`, `"a\n- {op: remove, path: /k}"`, `"a\n- {op: remove, path: /k}"`},
		{`{{ x }}-b`, `"a: 1 #"`, `"a: 1 #-b"`},
		{`[{{ x }}]`, `"a, b"`, `["a, b"]`},
		{`{"{{ x }}": 1, a: 2}`, `"a"`, `{"a":2}`},
		{`{{ x }}`, `"{{ x }}"`, `"{{ x }}"`},
	} {
		got := run(t, "- op: add\n  path: /v\n  value: "+c.written, c.x, `{"k":0}`)
		if want := `{"k":0,"v":` + c.want + `}`; got != want {
			t.Errorf("%s with %s\n got %s\nwant %s", c.written, c.x, got, want)
		}
	}
}

func TestVariablesAsOperations(t *testing.T) {
	for _, c := range []struct{ patch, x, want string }{
		{"{{ x }}\n", `[{"op":"remove","path":"/1"}]`, `{}`},
		{"{{\n to_string(x)\n}}", `[{"op":"remove","path":"/1"}]`, `{}`},
		{`{{ x }}`, `"- op: remove\n  path: /1"`, `{}`},
		{`{{ x }}`, `null`, `{"1":0}`},
		{`- {{ x }}`, `{"op":"remove","path":"/1"}`, `{}`},
		{`[{"op": "remove", "path": "\/{{ x }}"}]`, `1`, `{}`},
		{`[{op: {{ x[0] }}, path: {{ x[1] }}}]`, `["remove","/1"]`, `{}`},
		{`{{ x }}`, `1`, "a JSON patch must be a list of operations, got number"},
		{`[{op: remove, path: {{ x }}}]`, `1`, "operation 0: path must begin with a forward slash"},
	} {
		if got := run(t, c.patch, c.x, `{"1":0}`); got != c.want {
			t.Errorf("%s with %s\n got %s\nwant %s", c.patch, c.x, got, c.want)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		`[{op: add`:                            "the JSON patch cannot be parsed: yaml: ",
		`&a [*a]`:                              "the JSON patch cannot be parsed: the YAML expands to more than",
		`op: add`:                              "a JSON patch must be a list of operations, got object",
		`[add]`:                                "operation 0: must be an object, got string",
		`[{op: put, path: /a}]`:                `operation 0: unknown op "put"`,
		`[{op: add, path: /a}]`:                "operation 0: missing value",
		`[{op: add, path: a, value: {{ x }}}]`: "operation 0: path must begin with a forward slash",
		`[{op: copy, path: /a}]`:               "operation 0: from must begin with a forward slash",
		`[{op: remove, path: "/{{ x }}"}]`:     "operation 0: variables in a path are allowed only inside a foreach",
		`[{op: add, path: /a, value: "{{ x[ }}"}]`: "failed to resolve x[ at path /mutate/patchesJson6902",
	} {
		var b build.Builder
		jsonpatch.Compile(&b, text, field.NewPath("patch"))
		if len(b.Errors) != 1 || !strings.HasPrefix(b.Errors[0].Error(), "patch: Invalid value: "+want) {
			t.Errorf("%s\n got %v\nwant %s", text, b.Errors, want)
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add("- {op: add, path: /a/{{x}}/-, value: {{ x }}}", "1")
	f.Add(`[{"op":"copy","from":"/k","path":"/\{{x}}"}]`, "[a]")
	f.Add("{{ x }}", "- &a {op: move, from: /k, path: /k/0}\n- *a")
	f.Fuzz(func(t *testing.T, text, x string) {
		encoded := value.String(x).String()
		run(t, text, encoded, `{"k":[0]}`)

		// No text gets out of a value, with or without quotes.
		got := run(t, `[{op: add, path: /plain, value: {{ x }}}, {op: add, path: /quoted, value: "{{ x }}"}]`, encoded, `{"k":0}`)
		doc, err := value.Parse(got)
		if err != nil && strings.Contains(got, "the limit") {
			return
		}
		want := value.MustParse(`{"k":0,"quoted":` + encoded + `}`)
		if !value.Equal(doc.Without("plain"), want) {
			t.Errorf("%q gave %s", x, got)
		}
	})
}
