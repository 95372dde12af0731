package jmespath

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	library "github.com/kyverno/go-jmespath"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// In these forms E stands for an expression and K for a key. They avoid what the
// library leaves to map order, and its faults: it gives NaN for the mean of
// nothing, sort_by reorders its input, and x.* projects spurious nulls.
var (
	leaves = strings.Split("K;K;K;K;K.K;@;'a';'';`1`;`0`;`-1.5`;`null`;`[]`;`[2,1]`;`false`", ";")
	forms  = strings.Split("E.K;E.K;E[0];E[-1];E[1:];E[:-1];E[::-1];E[3:0:-2];E[-9:9:2];E[*];E[*].K;E[];E[].K;E[?E];E[?E].K;"+
		"E.[K, K][];E.[E, E][].K;[E, E];E.{a: E, b: E};{b: E, a: E};E | E;E || E;E && E;!E;(E);E == E;E != E;E < E;E >= E;"+
		"length(E.*);length(E.*.K || '');abs(E);ceil(E);floor(E);contains(E, 'a');contains(E, `1`);starts_with(E, E);"+
		"ends_with(E, E);join('-', E);sort(keys(E));length(values(E));length(E);map(&E, E);max(E);min(E);max_by(E, &E);"+
		"min_by(E, &E);sort_by(E[*], &E);merge({a: E} || `{}`, `{\"b\":1}`);not_null(E, E);reverse(E);sort(E);to_array(E);"+
		"to_number(E);to_string(E);type(E)", ";")
	someKeys = []string{"a", "b", "c"}
)

func oneOf(r *rand.Rand, choices []string) string { return choices[r.IntN(len(choices))] }

func randomExpression(r *rand.Rand, depth int) string {
	form := oneOf(r, leaves)
	if depth > 0 && r.IntN(5) > 0 {
		form = oneOf(r, forms)
	}
	var out strings.Builder
	for _, c := range form {
		switch c {
		case 'E':
			out.WriteString(randomExpression(r, depth-1))
		case 'K':
			out.WriteString(oneOf(r, someKeys))
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}

func randomObject(r *rand.Rand, depth int) map[string]any {
	object := map[string]any{}
	for range 4 {
		object[oneOf(r, someKeys)] = randomData(r, depth-1)
	}
	return object
}

func randomData(r *rand.Rand, depth int) any {
	switch n := r.IntN(5); {
	case depth <= 0 || n == 0:
		return []any{nil, true, false, 0.0, 1.0, 2.5, "", "a", "ba", "7"}[r.IntN(10)]
	case n <= 2:
		return randomObject(r, depth)
	default:
		list := make([]any, r.IntN(5))
		for i := range list {
			list[i] = randomData(r, depth-1)
		}
		return list
	}
}

// restrict keeps only what lies on or under the paths.
func restrict(v value.Value, paths [][]string) value.Value {
	below := map[string][][]string{}
	for _, path := range paths {
		if len(path) == 0 || v.Kind() != value.KindObject {
			return v
		}
		below[path[0]] = append(below[path[0]], path[1:])
	}
	kept := value.Object()
	for key, paths := range below {
		if member, found := v.Get(key); found {
			kept = kept.With(key, restrict(member, paths))
		}
	}
	return kept
}

func TestAgreesWithTheLibrary(t *testing.T) {
	const rounds = 30000
	r := rand.New(rand.NewPCG(1, 2))
	informative := 0
	for range rounds {
		text, data := randomExpression(r, 1+r.IntN(3)), randomObject(r, 4)
		e, err := Compile(text)
		if err != nil {
			if _, libraryErr := library.Compile(text); libraryErr == nil {
				t.Fatalf("only the library compiles %s: %v", text, err)
			}
			continue
		}
		root, _ := value.From(data)
		result, wantErr := library.Search(text, data)
		encoded, _ := json.Marshal(result)
		want := value.MustParse(strings.ReplaceAll(string(encoded), `"-0"`, `"0"`))
		_, wantMissing := errors.AsType[library.NotFoundError](wantErr)
		if truthy(want) {
			informative++
		}

		s := scope.New(t.Context(), testBudget)
		for _, m := range root.Members() {
			s.Bind(m.Key, m.Value, scope.FromPolicy)
		}
		agree := func(how string, got value.Value, err error) {
			if (err == nil) != (wantErr == nil) || IsMissingKey(err) != wantMissing || !value.Equal(got, want) {
				t.Fatalf("%s of %s on %v:\n got %v, %v\nwant %v, %v", how, text, root, got, err, want, wantErr)
			}
		}
		got, err := e.Eval(s)
		agree("Eval", got, err)
		got, err = e.Search(s, root)
		agree("Search", got, err)
		got, err = e.Search(s, restrict(root, e.Reads()))
		agree("Search within Reads", got, err)
	}
	if informative < rounds/10 {
		t.Errorf("only %d of %d expressions gave something", informative, rounds)
	}
}

func FuzzEval(f *testing.F) {
	for _, c := range typical {
		f.Add(strings.ReplaceAll(c.text, "~", "`"))
	}
	for _, seed := range []string{
		"divide('1Gi', `3`)", "modulo('1h', '7m0s')", "semver_compare('1.2.3', '>1.x || <0.1.0 !1.0.0')", "random('[^a]+|b{2,}')",
		"regex_replace_all('(a)', 'aa', '$1')", "parse_yaml('a: &x [1]')", "sort_by(o.list, &a)[::-1]", "items(o, 'k', 'v')",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Compile(text)
		if err != nil || strings.Contains(text, "is_external_url") { // it would query DNS
			return
		}
		if _, err := Tree(text); err != nil {
			t.Errorf("it compiles but has no tree: %v", err)
		}
		e.Reads()
		if v, err := e.Eval(newScope(t.Context())); err == nil && !json.Valid(v.AppendJSON(nil)) {
			t.Errorf("the result is not JSON: %v", v)
		}
	})
}
