package jmespath

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

const testBudget = 1 << 20

var document = value.MustParse(`{
	"o": {"str": "x", "nil": null, "zero": 0, "list": [{"a": 1}, {"a": 2, "b": [3, [4]]}, {"c": 5}]},
	"n": [0, 1, 2, 3, 4],
	"big": 9007199254740993,
	"request": {"operation": "CREATE", "oldObject": null, "object": {"spec": {
		"initContainers": [{"name": "setup", "image": "busybox"}],
		"containers": [
			{"name": "app", "image": "team/app:2", "securityContext": {"capabilities": {"add": ["CHOWN", "KILL"]}}},
			{"name": "proxy", "image": "envoy:1", "securityContext": {}}]}}}}`)

func newScope(ctx context.Context) *scope.Scope {
	s := scope.New(ctx, testBudget)
	for _, m := range document.Members() {
		s.Bind(m.Key, m.Value, scope.FromRequest)
	}
	return s
}

// mustCompile reads ~ as a backtick, which a raw string cannot hold.
func mustCompile(t testing.TB, text string) *Expr {
	t.Helper()
	e, err := Compile(strings.ReplaceAll(text, "~", "`"))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// check takes a line per case: an expression, =>, and then either its JSON or
// "error: " and part of the message.
func check(t *testing.T, table string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(table)) {
		text, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		e := mustCompile(t, text)
		got, err := e.Eval(newScope(t.Context()))
		if message, fails := strings.CutPrefix(want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), message) || !strings.HasPrefix(err.Error(), failurePrefix) {
				t.Errorf("%s = %v, %v; want an error with %q", text, got, err, message)
			}
		} else if err != nil || !value.Equal(got, value.MustParse(want)) {
			t.Errorf("%s = %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestMissingKeys(t *testing.T) {
	check(t, `
		gone => error: JMESPath query failed: Unknown key "gone" in path
		o.gone.x => error: Unknown key "gone"
		o.list[0].gone => error: Unknown key "gone"
		o.str && o.gone => error: Unknown key "gone"
		[o.nil.x, o.str.x, n.x, o.list[9].x] => [null, null, null, null]
		o.gone || 'd' => "d"
		o.gone || o.lost => null
		o.zero || 'd' => 0
		o.gone && 'x' => null
		!(o.gone) => true
		o.gone == ~null~ => true
		type(o.gone) => "null"
		length(o.gone) || 'd' => error: Invalid type for argument 1: null
		o | gone => null
		@ | gone => null
		{k: o.gone} => {"k": null}
		o.gone[*] => null
		o.gone[1:] => null
		abs('x')[] => null
		abs('x')[?a] => null
		abs('x').* => null
		abs('x')[*] => error: Invalid type
		o.list[*].a => [1, 2]
		map(&a, o.list) => [1, 2, null]`)
}

func TestSelection(t *testing.T) {
	check(t, `
		keys(@) => ["big", "n", "o", "request"]
		@.o.str => "x"
		n[-1] => 4
		n[::-2] => [4, 2, 0]
		n[1:99:9223372036854775807] => [1]
		n[::-9223372036854775808] => [4]
		n[::0] => error: step
		o.list[].b[] => [3, [4]]
		o.list[?a > ~1~].a => [2]
		o.list[1].*.type(@) => ["number", "array"]
		'a' < 'b' => null
		big > ~9007199254740992~ => true
		request.object.spec.[ephemeralContainers, initContainers, containers][].name => ["setup", "app", "proxy"]
		request.oldObject.spec.[initContainers, containers][].name => null`)
}

func TestCompileRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "Incomplete expression",
		"a.":                                   "SyntaxError",
		"[1":                                   "SyntaxError",
		"a#":                                   "SyntaxError",
		"nope(a)":                              "unknown function: nope",
		"length(a, b)":                         "2 given to length(",
		"merge()":                              "0 given to merge(",
		"time_now(a)":                          "1 given to time_now(",
		"map(a, b)":                            "must start with &",
		"length(&a)":                           "valid only as an argument",
		strings.Repeat("(", MaxLength):         "brackets and operators",
		`'\\''` + strings.Repeat("!", 1<<19):   "brackets and operators",
		strings.Repeat("a.", MaxDepth+1) + "a": "nested deeper",
		strings.Repeat("a", MaxLength+1):       "longer than",
	} {
		if _, err := Compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.40q) = %v, want an error with %q", text, err, want)
		}
	}
}

type failingLoader struct{ expr *Expr }

func (l failingLoader) Load(s *scope.Scope) (value.Value, error) { return l.expr.Eval(s) }

func TestAFailedLoadIsNeverAbsorbed(t *testing.T) {
	for text := range strings.SplitSeq("bad;bad || 'd';bad && o;!bad;bad == o;bad | o;@ | bad;[bad];{k: bad};bad[*];bad[];bad[?a];bad.*;"+
		"bad.[a, b][];[bad][];not_null(o, bad);merge(n, bad)[];join(n, bad)[];sort_by(bad, &a)", ";") {
		s := newScope(t.Context())
		s.BindLazy("bad", failingLoader{mustCompile(t, "o.gone")}, scope.FromPolicy)
		if _, err := mustCompile(t, text).Eval(s); !scope.IsAbort(err) || IsMissingKey(err) {
			t.Errorf("%s: got %v, want an Abort that is no missing key", text, err)
		}
	}
	if _, err := mustCompile(t, "o.gone").Eval(newScope(t.Context())); !IsMissingKey(fmt.Errorf("wrapped: %w", err)) {
		t.Errorf("IsMissingKey(%v) = false", err)
	}
}

func TestGrowthIsBounded(t *testing.T) {
	for _, stage := range []string{
		"[@, @]", "{a: @, b: @}", "[@, @][]", "join('', [@, @])", "replace_all(@, '', @)", "to_string([@])",
		"regex_replace_all('.+', @, '$0$0')", "regex_replace_all_literal('', @, @)", "base64_encode(@)",
		"to_array(@)[*].[@, @]",
	} {
		_, err := mustCompile(t, "('ab'"+strings.Repeat(" | "+stage, 64)+")[]").Eval(newScope(t.Context()))
		if !scope.IsAbort(err) {
			t.Errorf("%s repeated: got %v, want an Abort", stage, err)
		}
	}
	aliases := "[&a " + strings.Repeat("x", testBudget/16) + strings.Repeat(", *a", 32) + "]"
	if _, err := mustCompile(t, "parse_yaml(@)").Search(newScope(t.Context()), value.String(aliases)); !scope.IsAbort(err) {
		t.Errorf("YAML aliases: got %v, want an Abort", err)
	}
}

func TestLoopsStopWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	nulls := value.Array(make([]value.Value, 1000)...)
	for _, text := range []string{"[*].a", "[?a][]", "map(&a, @)", "contains(@, 'x')"} {
		if _, err := mustCompile(t, text).Search(newScope(ctx), nulls); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want it cancelled", text, err)
		}
	}
}

func TestReads(t *testing.T) {
	for text, want := range map[string][]string{
		"'x'":                      nil,
		"keys(@)":                  {""},
		"a.b.c":                    {"a.b.c"},
		"a.b[0].c || a.b.d || e":   {"a.b", "e"},
		"a.[b, c][].d":             {"a.b", "a.c"},
		"a.{k: 'x'}":               {"a"},
		"a[?b == c].d | e":         {"a"},
		"sort_by(a.b, &c)[0].d":    {"a.b"},
		"a.*.b && !(c.d) && @.e.f": {"a", "c.d", "e.f"},
	} {
		var got []string
		for _, path := range mustCompile(t, text).Reads() {
			got = append(got, strings.Join(path, "."))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func TestTree(t *testing.T) {
	got, err := Tree("a[0] >= `1`")
	if want := "Comparator >=\n  IndexExpression\n    Field a\n    Index 0\n  Literal 1\n"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

var typical = []struct {
	name, text  string
	allocations float64
}{
	{"field", "request.operation || 'BACKGROUND'", 0},
	{"absorbed", "request.object.spec.securityContext.runAsUser || ~0~", 0},
	{"function", "starts_with(request.object.spec.containers[0].image, 'team/')", 0},
	{"nothing", "request.object.spec.volumes[].hostPath || ''", 0},
	{"containers", "request.object.spec.[ephemeralContainers, initContainers, containers][]", 1},
	{"capabilities", "request.object.spec.[ephemeralContainers, initContainers, containers][].securityContext.capabilities.add[]", 2},
}

func TestTypicalExpressionsAllocateOnlyTheirResults(t *testing.T) {
	for _, c := range typical {
		e, s := mustCompile(t, c.text), newScope(t.Context())
		if got := testing.AllocsPerRun(20, func() { _, _ = e.Eval(s) }); got > c.allocations {
			t.Errorf("%s: %v allocations, want at most %v", c.text, got, c.allocations)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	for _, c := range typical {
		b.Run(c.name, func(b *testing.B) {
			e, s := mustCompile(b, c.text), newScope(b.Context())
			b.ReportAllocs()
			for b.Loop() {
				s.Refund()
				if _, err := e.Eval(s); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
