package cel

import (
	"fmt"
	"testing"
)

func TestAQuantifiersFirstErrorCountsUnlessAnItemDecides(t *testing.T) {
	c := testEnv().NewCompiler()
	s := stateOf(t, `{"flags": {"on": true, "off": false, "number": 1}}`)
	for text, want := range map[string]string{
		`['on', 'x', 'y'].all(key, object.flags[key])`:     "no such key: x",
		`['x', 'y', 'off'].all(key, object.flags[key])`:    "false",
		`['off', 'x', 'y'].exists(key, object.flags[key])`: "no such key: x",
		`['x', 'y', 'on'].exists(key, object.flags[key])`:  "true",
		`['number', 'x'].all(key, object.flags[key])`:      "no such overload",
		`object.x.all(key, true)`:                          "no such key: x",
	} {
		expr := c.Compile(text)
		a := c.Unit.Activate(s)
		result, err := a.Eval(expr)
		a.Release()
		got := fmt.Sprint(result)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
