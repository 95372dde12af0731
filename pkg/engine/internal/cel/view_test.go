package cel

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var testEnv = Lazy(func() Dialect { return Dialect{Inputs: []Input{Object}} })

func randomJSON(r *rand.Rand, depth int) value.Value {
	kinds := 9
	if depth == 0 {
		kinds = 5
	}
	switch r.IntN(kinds) {
	case 0:
		return []value.Value{{}, value.Bool(true), value.Bool(false)}[r.IntN(3)]
	case 1:
		return value.Int(r.Int64N(3))
	case 2:
		return value.Float(float64(r.IntN(2)) + 0.5)
	case 3, 4:
		return value.String([]string{"", "a", "b", "a,b"}[r.IntN(4)])
	case 5, 6:
		items := make([]value.Value, r.IntN(4))
		for i := range items {
			items[i] = randomJSON(r, depth-1)
		}
		return value.Array(items...)
	default:
		var members []value.Member
		for range r.IntN(4) {
			members = append(members, value.Member{Key: string(rune('a' + r.IntN(3))), Value: randomJSON(r, depth-1)})
		}
		if r.IntN(8) == 0 { // large objects are searched differently
			for i := range 40 {
				members = append(members, value.Member{Key: "a" + strconv.Itoa(i), Value: value.Int(1)})
			}
		}
		return value.Object(members...)
	}
}

// The reference is a stock cel.Program on a converted copy, so this holds the
// planner's replacements to it as well as the views.
func TestViewsAgreeWithACopy(t *testing.T) {
	expressions := []string{
		`X`, `X.a`, `X.a.b`, `X[Y]`, `X[0]`, `X[-1]`, `X[?Y]`, `X.?a.?b`, `X.?a.b.orValue(Y)`, `X[?0].or(Y.?a)`, `X.orValue(Y)`,
		`X.?a.orValue(Y)`, `X.a.?b.orValue(1)`, `X.a.orValue(Y)`, `X.map(i, i.?a.?b.orValue(Y))`, `dyn(has(X.a)).orValue(Y)`, `X.?a.orValue(Y).b`,
		`[X.?a].all(o, o.?b.hasValue())`, `has(X.a)`, `has(X.a.b)`, `has(X.zz)`, `optional.ofNonZeroValue(X).hasValue()`,
		`X.map(i, i.a)`, `X.map(i, i.?a.b)`, `X.a.?b`, `(X == 1 ? X : Y).a`, `(X == 1 ? X : Y).?a`, `Y[X.a]`, `X['a']`, `X[?'a'].b`,
		`X == Y`, `X != Y`, `X == X`, `X == null`, `X == []`, `X == {}`, `X == [1.0]`, `[1] == X`, `X == {'a': Y}`, `{'a': Y} == X`,
		`X == X.map(i, i)`, `X == X.transformMap(k, v, v)`, `X < Y`, `X in Y`, `'a' in X`, `X in ['a', 'b']`, `X in [Y]`,
		`X + Y`, `X + [Y]`, `[Y] + X`, `X + []`, `(X + Y + X)[2]`, `X + Y == Y + X`, `size(X)`, `type(X) == type(Y)`, `string(X)`,
		`X.all(i, i != Y)`, `X.exists_one(i, i == Y)`, `X.filter(i, i == 'a')`, `X.exists(k, v, v == Y)`,
		`X.all(i, i)`, `X.exists(i, i)`, `X.all(i, i.a == 1)`, `X.exists(i, i.a == 1 || i < 1)`, `X.all(i, i.exists(j, j == Y || j == i))`,
		`X.all(i, i.exists(i, i == Y))`, `X.exists_one(i, Y.all(j, j != i))`, `X.exists(i, Y.exists_one(i, i == 1) && i != 1)`,
		`Y.exists_one(i, X.all(i, i == 1))`, `X.all(object, object != 1)`, `X.all(i, i == 1) ? X : Y`, `X.all(i, true) && X.exists(i, false)`, `[].all(i, i == X)`,
		`X.join(',')`, `X.split(',')`, `X.replace('a', Y)`, `X.replace('a', 'b', 1)`, `X.substring(0, 1)`, `X.startsWith(Y)`, `X.contains(Y)`,
		`X.matches('^a')`, `X.matches(Y)`, `X.find('[ab]')`, `X.findAll('[ab]', 1)`, `'%s'.format([X])`,
		`X.indexOf(Y)`, `X.isSorted()`, `X.sum()`, `X.max()`, `X.sort()`, `X.distinct()`, `X.flatten()`, `X.reverse()`, `X.slice(0, 1)`,
		`X.first()`, `sets.contains(X, Y)`, `sets.intersects(X, Y)`, `isQuantity(X)`, `lists.range(X)`,
	}
	env := testEnv()
	c := env.NewCompiler()
	for _, text := range expressions {
		text = strings.NewReplacer("X", "object.x", "Y", "object.y").Replace(text)
		expr := c.Compile(text)
		if expr.Err != nil {
			t.Fatalf("%s: %v", text, expr.Err)
		}
		checked, _ := env.checker.Compile(text)
		reference, err := env.checker.Program(checked)
		if err != nil {
			t.Fatal(err)
		}
		if agreed := compare(t, c.Unit, expr, reference); agreed == 0 && text != "object.x[-1]" {
			t.Errorf("%s never had a value", text)
		}
	}
}

// compare returns on how many objects both gave a value.
func compare(t *testing.T, unit *Unit, expr *Expr, reference celgo.Program) (agreed int) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		object := value.Object(value.Member{Key: "x", Value: randomJSON(r, 2)}, value.Member{Key: "y", Value: randomJSON(r, r.IntN(3))})
		s := new(eval.State)
		s.Reset(t.Context(), 0)
		s.Start(nil, nil, &eval.Request{Object: object})
		a := unit.Activate(s)
		got, err := a.Eval(expr)
		a.Release()
		want, _, wantErr := reference.Eval(map[string]any{"object": object.Any()})
		if (err == nil) != (wantErr == nil) || err == nil && (types.Equal(got, want) != types.True || types.Equal(want, got) != types.True) {
			t.Errorf("%s on %s: got %v (%v), want %v (%v)", expr.Text, object, got, err, want, wantErr)
			return 1
		}
		if err == nil {
			agreed++
		}
	}
	return agreed
}
