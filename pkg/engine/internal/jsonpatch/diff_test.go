package jsonpatch

import (
	"math/rand/v2"
	"testing"

	library "github.com/evanphx/json-patch/v5"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

func TestDiffIsSmall(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":1}`, `{"a":1}`, ``},
		{`{"a/b":1,"c":1}`, `{"a/b":2}`, `[{"op":"replace","path":"/a~1b","value":2},{"op":"remove","path":"/c"}]`},
		{`[1,2]`, `[0,1,2]`, `[{"op":"add","path":"/0","value":0}]`},
		{`[1,2]`, `[1,2,3]`, `[{"op":"add","path":"/2","value":3}]`},
		{`[1,2,3]`, `[1,3]`, `[{"op":"remove","path":"/1"}]`},
		{`[{"name":"a"}]`, `[{"name":"b"},{"name":"a","x":1}]`, `[{"op":"add","path":"/0","value":{"name":"b"}},{"op":"add","path":"/1/x","value":1}]`},
	} {
		if got := string(Diff(value.MustParse(c[0]), value.MustParse(c[1]))); got != c[2] {
			t.Errorf("%s to %s:\ngot  %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

func TestDiffApplies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		from, to := randomValue(random, 3).With("z", value.Int(0)), randomValue(random, 3).With("z", value.Int(1))
		patch, err := library.DecodePatch(Diff(from, to))
		if err != nil {
			t.Fatal(err)
		}
		got, err := patch.Apply(from.AppendJSON(nil))
		if err != nil || !value.Equal(value.MustParse(string(got)), to) {
			t.Fatalf("%s to %s gave %s, %v", from, to, got, err)
		}
	}
}

// randomValue gives an object at the top, and few enough keys that two values overlap.
func randomValue(random *rand.Rand, depth int) value.Value {
	switch depth {
	case 0:
		return value.String([]string{"a", "b", "c"}[random.IntN(3)])
	case 2:
		items := make([]value.Value, random.IntN(5))
		for i := range items {
			items[i] = randomValue(random, random.IntN(2))
		}
		return value.Array(items...)
	}
	object := value.Object()
	for range random.IntN(4) {
		object = object.With([]string{"name", "a/b", "~"}[random.IntN(3)], randomValue(random, depth-1))
	}
	return object
}
