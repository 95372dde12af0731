package cel_test

import (
	"fmt"
	"testing"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var looseEnv = cel.Lazy(func() cel.Dialect {
	return cel.Dialect{Inputs: []cel.Input{cel.Object, cel.OldObject}, Libraries: []celgo.EnvOption{ext.Bindings()}, Loose: true}
})

func TestToValue(t *testing.T) {
	for text, want := range map[string]string{
		`{'a': [1, 2u, 1.5, 'x', null, true], 'b': object.spec, 'c': []}`: `{"a":[1,2,1.5,"x",null,true],"b":{"n":[1]},"c":[]}`,
		`object.spec.n + [2]`: `[1,2]`,
		`[b'a', timestamp('2020-01-01T01:00:00+01:00'), duration('90s')]`: `["YQ==","2020-01-01T00:00:00Z","90s"]`,
		`[object.?spec.n, object.?missing, ?object.?missing, 1 < 1.5]`:    `[[1],null,true]`,
		`{1: 2}`:         "the keys of an object must be strings, not int",
		`1.0 / 0.0`:      "+Inf has no JSON form",
		`quantity('1k')`: "a value of type kubernetes.Quantity has no JSON form",
		`cel.bind(a, lists.range(200), cel.bind(b, a.map(x, a), a.map(x, b)))`: "the value is too large, or nested too deeply",
	} {
		s := &eval.State{Scope: *scope.New(t.Context(), eval.DefaultMaxBytes), Request: &eval.Request{Object: value.MustParse(`{"spec":{"n":[1]}}`)}}
		c := looseEnv().NewCompiler()
		e := c.Compile(text)
		a := c.Unit.Activate(s)
		result, err := a.Eval(e)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		converted, err := cel.ToValue(result)
		got := converted.String()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
		a.Release()
	}
}

func TestReads(t *testing.T) {
	for text, want := range map[string]string{
		`object.spec.a`: "[[object spec a]] true",
		`has(oldObject.data.a) && object.?b.c['d'][?'e'].hasValue()`: "[[oldObject data a] [object b c d e]] false",
		`object.data[oldObject.key].a == 1`:                          "[[object data] [oldObject key]] false",
		`object.list[0].a == 1`:                                      "[[object list]] false",
		`object.list.all(object, object.a == oldObject)`:             "[[object list] [oldObject]] false",
		`cel.bind(object, object.a, object.b)`:                       "[[object a]] false",
	} {
		e := looseEnv().NewCompiler().Compile(text)
		if got := fmt.Sprint(e.Reads, e.Bare); got != want || e.Err != nil {
			t.Errorf("%s: got %s and %v, want %s", text, got, e.Err, want)
		}
	}
}
