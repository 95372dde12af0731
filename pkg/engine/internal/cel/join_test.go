package cel

import (
	"testing"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var joinEnv = Lazy(func() Dialect { return Dialect{Inputs: []Input{Object, Params}} })

// variableOf evaluates an expression as a variable of a unit of its own. The inputs replace the request's.
func variableOf(t *testing.T, s *eval.State, text string, inputs map[string]string) value.Value {
	t.Helper()
	c := joinEnv().NewCompilerWithVariables()
	c.Declare("first", "params")
	c.Declare("list", text)
	read := c.Compile("variables.list")
	a := c.Unit.Activate(s)
	defer a.Release()
	for name, input := range inputs {
		a.Rebind(name, View(new(value.MustParse(input))))
	}
	result, err := a.Eval(read)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	list, err := ToValue(result)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func stateOf(t *testing.T, object string) *eval.State {
	s := new(eval.State)
	s.Reset(t.Context(), 0)
	s.Start(nil, nil, &eval.Request{Object: value.MustParse(object)})
	return s
}

func TestPoliciesShareAJoin(t *testing.T) {
	s := stateOf(t, `{"a": [1], "b": [2]}`)
	first := variableOf(t, s, `object.a + object.?b.orValue([])`, nil)
	second := variableOf(t, s, "(object.a +\n (object.?b.orValue([])))", nil)
	if first.String() != "[1,2]" || !value.Same(first, second) {
		t.Errorf("got %s and %s, want [1,2] made once", first, second)
	}
}

func TestOnlyTheSameJoinOfTheSameObjectIsShared(t *testing.T) {
	s := stateOf(t, `{"a": [1], "b": [2], "a ": [3]}`)
	for _, c := range []struct {
		text   string
		inputs map[string]string
		want   string
	}{
		{`object.a + object.b`, nil, "[1,2]"},
		{`object.b + object.a`, nil, "[2,1]"},
		{`object["a"] + object.b`, nil, "[1,2]"},
		{`object["a "] + object.b`, nil, "[3,2]"},
		{`object.a + object.b`, map[string]string{"object": `{"a": [4], "b": [5]}`}, "[4,5]"},
		{`object.a + object.b`, nil, "[1,2]"},
		{`object.a + params`, map[string]string{"params": `[6]`}, "[1,6]"},
		{`object.a + params`, map[string]string{"params": `[7]`}, "[1,7]"},
		{`object.a + variables.first`, map[string]string{"params": `[8]`}, "[1,8]"},
		{`object.a + variables.first`, map[string]string{"params": `[9]`}, "[1,9]"},
	} {
		if got := variableOf(t, s, c.text, c.inputs); got.String() != c.want {
			t.Errorf("%s with %v: got %s, want %s", c.text, c.inputs, got, c.want)
		}
	}
}
