// Package jmespath compiles and evaluates the JMESPath dialect of policies.
//
// The dialect is the original JMESPath with more functions and one change:
// selecting a key that an object lacks is an error, which most constructs turn
// into null. An expression is parsed once and compiled into closures.
package jmespath

import (
	"errors"
	"fmt"
	"sync"
	"unique"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

const failurePrefix = "JMESPath query failed: "

// Expr is a compiled expression. It is immutable and safe for concurrent use.
type Expr struct {
	text  string
	tree  syntax
	depth int
	eval  node
	// ofRequest is set if the result depends on the request alone. Such expressions with one text have one id.
	ofRequest bool
	id        unique.Handle[string]
	// search is compiled on first use, since few expressions are ever given data.
	search func() (node, error)
}

// Compile parses text. An unknown function or a wrong number of arguments is
// an error here; a wrong type is one when the expression is evaluated.
func Compile(text string) (*Expr, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, invalid(text, err)
	}
	eval, err := compile(tree, onVariables)
	if err != nil {
		return nil, invalid(text, err)
	}
	search := sync.OnceValues(func() (node, error) { return compile(tree, onData) })
	e := &Expr{text: text, tree: tree, depth: depthOf(tree), eval: eval, search: search}
	if e.ofRequest = dependsOnRequestAlone(tree); e.ofRequest {
		e.id = unique.Make(text)
	}
	return e, nil
}

func invalid(text string, err error) error {
	return fmt.Errorf("incorrect query %.200s: %w", text, err)
}

// String returns the text that was compiled.
func (e *Expr) String() string { return e.text }

// Within returns an error if the expression is past a limit.
func (e *Expr) Within(limits scope.ExpressionLimits) error {
	switch {
	case limits.Bytes > 0 && len(e.text) > limits.Bytes:
		return tooLong(limits.Bytes)
	case limits.Depth > 0 && e.depth > limits.Depth:
		return tooDeep(limits.Depth)
	default:
		return nil
	}
}

// Eval evaluates the expression with the scope's variables as its root.
func (e *Expr) Eval(s *scope.Scope) (value.Value, error) {
	if err := e.Within(s.ExpressionLimits); err != nil {
		return value.Value{}, &scope.Abort{Err: err}
	}
	var v value.Value
	var err error
	if e.ofRequest && !s.SkipsUnreadable {
		v, err = s.Memoized(e.id, e.eval)
	} else {
		v, err = e.eval(s, value.Value{})
	}
	if err != nil {
		return value.Value{}, failure(err)
	}
	return v, nil
}

// Search evaluates the expression with data as its root. The scope gives only
// the budget and the settings.
func (e *Expr) Search(s *scope.Scope, data value.Value) (value.Value, error) {
	if err := e.Within(s.ExpressionLimits); err != nil {
		return value.Value{}, &scope.Abort{Err: err}
	}
	search, err := e.search()
	if err != nil {
		return value.Value{}, err
	}
	v, err := search(s, data)
	if err != nil {
		return value.Value{}, failure(err)
	}
	return v, nil
}

func failure(err error) error {
	if isMissing(err) || scope.IsAbort(err) {
		return err
	}
	return fmt.Errorf(failurePrefix+"%w", err)
}

// missingKeyError is the error of selecting a key that an object lacks. It is
// allocated when the key is compiled, so returning it allocates nothing.
type missingKeyError struct{ key string }

func (e *missingKeyError) Error() string {
	return failurePrefix + `Unknown key "` + e.key + `" in path`
}

// MissingKey returns the error of selecting a key that an object lacks.
func MissingKey(key string) error { return &missingKeyError{key} }

// IsMissingKey reports whether an expression failed by selecting a key that an
// object lacks. A variable that failed to load for that reason does not count.
func IsMissingKey(err error) bool {
	_, missing := errors.AsType[*missingKeyError](err)
	return missing && !scope.IsAbort(err)
}

func isMissing(err error) bool {
	_, missing := err.(*missingKeyError) //nolint:errorlint // one wrapped in an Abort must not match
	return missing
}
