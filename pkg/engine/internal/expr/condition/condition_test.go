package condition

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// parse reads YAML in which TRUE and FALSE stand for the fields of such a condition.
func parse(t testing.TB, text string) value.Value {
	t.Helper()
	text = strings.NewReplacer("TRUE", "key: 1, operator: Equals, value: 1", "FALSE", "key: 1, operator: Equals, value: 2").Replace(text)
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value.MustParse(string(encoded))
}

func compile(t testing.TB, text string) *Block {
	t.Helper()
	b, faults := Compile(parse(t, text), field.NewPath("conditions"), Options{})
	if faults != nil {
		t.Fatal(faults)
	}
	return b
}

func newScope(t testing.TB) *scope.Scope {
	s := scope.New(t.Context(), 1<<20)
	s.Bind("pod", parse(t, `{name: web, replicas: 3, memory: 512Mi, drop: [ALL, NET_RAW]}`), scope.FromRequest)
	return s
}

func TestBlocks(t *testing.T) {
	const broken = `{key: "{{ pod.absent }}", operator: Equals, value: 1}`
	for text, want := range map[string]struct {
		holds        bool
		message, err string
	}{
		`null`:      {holds: true},
		`{}`:        {holds: true},
		`{all: []}`: {holds: true},
		`{any: []}`: {holds: false},

		`[{TRUE, message: a}, {TRUE}, {TRUE, message: b}]`:                                   {holds: true, message: "a;b"},
		`{any: [{FALSE, message: a}, {TRUE, message: b}], all: [{TRUE, message: c}]}`:        {holds: true, message: "b; c"},
		`{any: [{FALSE, message: a}, {TRUE, message: b}], all: [{FALSE, message: c}]}`:       {message: "a; c"},
		`{any: [{FALSE, message: a}, {FALSE, message: "{{b}}"}], all: [{TRUE, message: c}]}`: {message: "a; {{b}}"},

		`[{key: '\$(A)', operator: Equals, value: "$?A)"}]`:               {holds: true},
		`{any: [{TRUE}, ` + broken + `], all: [{FALSE}, ` + broken + `]}`: {holds: false},

		`{any: [{FALSE}], all: [` + broken + `]}`: {
			err: `failed to substitute variables in condition key: failed to resolve pod.absent at path : JMESPath query failed: Unknown key "absent" in path`},
		`[{key: 1, operator: AnyIn, value: ["{{ pod.absent }}"]}]`: {
			err: `failed to substitute variables in condition value: failed to resolve pod.absent at path /0: JMESPath query failed: Unknown key "absent" in path`},
	} {
		holds, message, err := compile(t, text).Eval(newScope(t))
		if holds != want.holds || message != want.message || (err == nil) != (want.err == "") || err != nil && err.Error() != want.err {
			t.Errorf("%s: got %t, %q, %v; want %+v", text, holds, message, err, want)
		}
	}
}

func TestSubstituteMessage(t *testing.T) {
	for _, tc := range []struct{ rule, conditions, want string }{
		{"", `null`, `""`},
		{"no {{ pod.name }}", `[{TRUE}]`, `"no web"`},
		{"{{ pod.replicas }}", `[{TRUE}]`, `3`},
		{"", `[{TRUE, message: "{{ pod.name }}"}]`, `"web"`},
		{"{{ pod.replicas }}", `[{TRUE, message: "{{ pod.name }}"}, {TRUE, message: b}]`, `"3; web;b"`},
	} {
		rule, err := template.Compile(value.String(tc.rule), "")
		if err != nil {
			t.Fatal(err)
		}
		s := newScope(t)
		_, message, err := compile(t, tc.conditions).EvalMessage(s)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := message.Substitute(s, rule); err != nil || got.String() != tc.want {
			t.Errorf("%+v: got %s, %v", tc, got, err)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		`text`:                       `c: Invalid value: "text": must be a list of conditions, or an object with any or all`,
		`{none: []}`:                 `c.none: Forbidden: unknown field, expected one of: any, all`,
		`{any: 1}`:                   `c.any: Invalid value: 1: must be a list of conditions`,
		`[1]`:                        `c[0]: Invalid value: 1: must be an object with key, operator and value`,
		`[{TRUE, values: 1}]`:        `c[0].values: Forbidden: unknown field, expected one of: key, operator, value, message`,
		`[{TRUE, message: 1}]`:       `c[0].message: Invalid value: 1: must be a string`,
		`[{operator: In, value: 1}]`: `c[0].key: Required value`,
		`[{key: 1, value: 1}]`:       `c[0].operator: Required value`,
		`{all: [{key: 1, operator: In, value: null}]}`: `c.all[0].value: Required value`,
		`[{key: 1, operator: equals, value: 1}]`:       "c[0].operator: Invalid value: \"equals\": entered value of `operator` is invalid; use one of AllIn, ",
		`[{key: "{{ a b }}", operator: In, value: 1}]`: `c[0].key: Invalid value: "{{ a b }}": failed to resolve a b`,

		`[{key: "{{request.operation}}", operator: AnyIn, value: [CREATE, "{{ a }}", PATCH]}]`: `c[0].value[2]: Unsupported value: "PATCH"`,
	} {
		_, faults := Compile(parse(t, text), field.NewPath("c"), Options{})
		if len(faults) != 1 || !strings.HasPrefix(faults[0].Error(), want) {
			t.Errorf("%s: got %v, want %s", text, faults, want)
		}
	}
}

func TestIntrospection(t *testing.T) {
	b := compile(t, `{any: [{key: "{{ a }}", operator: NotIn, value: ["{{ b }}"], message: "{{ c }}"}], all: [{TRUE}, {key: 1, operator: NotIn, value: []}]}`)
	var texts []string
	for _, v := range b.Variables() {
		texts = append(texts, v.Text)
	}
	if diff := cmp.Diff([][]string{{"a", "b", "c"}, {"NotIn"}}, [][]string{texts, b.Deprecated()}); diff != "" {
		t.Error(diff)
	}
}

func TestTrace(t *testing.T) {
	s := newScope(t)
	var got []string
	s.Trace = func(text string, result value.Value, _ error) { got = append(got, text+": "+result.String()) }
	if _, _, err := compile(t, `[{key: "{{ pod.name }}", operator: AnyIn, value: [db]}]`).Eval(s); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{`pod.name: "web"`, `"web" AnyIn ["db"]: false`}, got); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkEval(b *testing.B) {
	for _, tc := range []struct{ name, conditions string }{
		{"equals", `[{key: "{{ pod.name }}", operator: NotEquals, value: db, message: unused}]`},
		{"number", `[{key: "{{ pod.replicas }}", operator: GreaterThan, value: 2}]`},
		{"quantity", `[{key: "{{ pod.memory }}", operator: LessThan, value: 1Gi}]`},
		{"constant set", `[{key: "{{ pod.drop }}", operator: AnyNotIn, value: [ALL, CHOWN, "SYS_*"]}]`},
		{"computed set", `[{key: ALL, operator: AnyIn, value: "{{ pod.drop }}"}]`},
		{"range", `[{key: "{{ pod.replicas }}", operator: AnyIn, value: 1-10}]`},
	} {
		b.Run(tc.name, func(b *testing.B) {
			block, s := compile(b, tc.conditions), newScope(b)
			b.ReportAllocs()
			for b.Loop() {
				if holds, _, err := block.EvalMessage(s); !holds || err != nil {
					b.Fatal(holds, err)
				}
			}
		})
	}
}
