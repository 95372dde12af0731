package lookup

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// variable is a value, an expression over all variables, or an expression over a value.
type variable struct {
	name            string
	value, fallback *template.Template
	query           *query
}

func compileVariable(b *build.Builder, name string, in *kyvernov1.Variable, path *field.Path) *variable {
	v := &variable{name: name, query: compileQuery(b, in.JMESPath, in.Value == nil, path.Child("jmesPath"))}
	if in.Value != nil {
		v.value = b.Template(b.JSON(in.Value, path.Child("value")), "", path.Child("value"))
	}
	if in.Default != nil {
		v.fallback = b.Template(b.JSON(in.Default, path.Child("default")), "", path.Child("default"))
	}
	switch {
	case in.Value == nil && in.JMESPath == "":
		b.Invalid(path, "a variable must define a value or a jmesPath expression")
	case in.Default != nil && in.JMESPath == "":
		b.Invalid(path.Child("default"), "a variable must define a default value only when a jmesPath expression is defined")
	}
	return v
}

func (v *variable) load(s *eval.State) (value.Value, error) {
	result, err := v.compute(s)
	return result, permanent(err)
}

func (v *variable) compute(s *eval.State) (value.Value, error) {
	result, err := v.value.Eval(&s.Scope)
	if err != nil {
		return result, err
	}
	if v.query != nil {
		expr, err := v.query.expr(s)
		if err != nil {
			return result, err
		}
		if v.value == nil {
			result, err = expr.Eval(&s.Scope)
		} else {
			result, err = expr.Search(&s.Scope, result)
		}
		if err != nil && (v.fallback == nil || scope.IsAbort(err)) {
			return result, err
		}
	}
	if result.IsNull() {
		if result, err = v.fallback.Eval(&s.Scope); err == nil && result.IsNull() {
			err = fmt.Errorf("failed to add context entry for variable %s since it evaluated to nil", v.name)
		}
	}
	return result, err
}

// query is a jmesPath field. Only one that holds {{ }} is parsed per request.
type query struct {
	static  *jmespath.Expr
	dynamic *template.Template
}

// compileQuery gives nil for an empty text. overVariables says that the
// expression's root is the variables rather than some loaded data.
func compileQuery(b *build.Builder, text string, overVariables bool, path *field.Path) *query {
	t := b.Text(text, path)
	if t == nil {
		return nil
	}
	static, isStatic := t.Static()
	switch {
	case !isStatic:
		if overVariables {
			b.Uses = append(b.Uses, build.Use{Field: path, Text: text, Reads: [][]string{{}}, InLoop: b.Loops > 0})
		}
		return &query{dynamic: t}
	case overVariables:
		return &query{static: b.Expr(static.Str(), path)}
	}
	expr, err := jmespath.Compile(static.Str())
	if err == nil {
		err = expr.Within(b.Limits)
	}
	if err != nil {
		b.Invalid(path, "%v", err)
	}
	return &query{static: expr}
}

func (q *query) expr(s *eval.State) (*jmespath.Expr, error) {
	if q.dynamic == nil {
		return q.static, nil
	}
	text, err := s.Text(q.dynamic)
	if err != nil {
		return nil, err
	}
	return jmespath.Compile(text)
}

// sources returns the sources of what the query gives for an input. A nil query gives the input.
func (q *query) sources(flow jmespath.Flow, input jmespath.Sources) jmespath.Sources {
	switch {
	case q == nil:
		return input
	case q.dynamic != nil:
		return q.dynamic.QuerySources(flow, input)
	default:
		return flow.Sources(q.static, input)
	}
}

// ErrQueryOnSecret stands in for the error of a jmesPath whose data is a Secret.
var ErrQueryOnSecret = errors.New("jmesPath failed on a Secret; the cause is withheld, since it may quote a value")

// apply runs the query on loaded data. A nil query gives the data.
func (q *query) apply(s *eval.State, data value.Value) (value.Value, error) {
	if holdsSecrets(data) {
		s.Exposure.Load()
	}
	if q == nil {
		return data, nil
	}
	expr, err := q.expr(s)
	if err != nil {
		return value.Value{}, permanent(err)
	}
	result, err := expr.Search(&s.Scope, data)
	if err != nil && holdsSecrets(data) && !scope.IsAbort(err) && !jmespath.IsMissingKey(err) {
		err = ErrQueryOnSecret
	}
	return result, permanent(err)
}

func holdsSecrets(data value.Value) bool {
	if items := data.Items(); len(items) > 0 {
		data = items[0]
	}
	kind := data.At("kind").Str()
	return kind == "Secret" || kind == "SecretList"
}
