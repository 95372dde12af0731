package library

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var (
	stringType = types.StringType
	mapType    = types.NewMapType(types.StringType, types.DynType)
	listType   = types.NewListType(types.DynType)
)

// args are the arguments of a call, after any receiver. cel-go has checked
// their types, but not those of what a list or map holds.
type args []ref.Val

// text returns a string argument, or "" for an optional one that is left out.
func (a args) text(i int) string {
	if i >= len(a) {
		return ""
	}
	return string(a[i].(types.String))
}

// texts returns a map of strings, or nil for an optional one that is left out.
func (a args) texts(i int) (map[string]string, error) {
	if i >= len(a) {
		return nil, nil
	}
	object, err := cel.ToValue(a[i])
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for _, m := range object.Members() {
		if m.Value.Kind() != value.KindString {
			return nil, fmt.Errorf("the value of %.100q must be a string, not %s", m.Key, m.Value.Kind())
		}
		texts[m.Key] = m.Value.Str()
	}
	return texts, nil
}

// body implements a function. An error that is a *scope.Abort ends the evaluation.
// Any other becomes a CEL error value, which || and && may discard.
type body func(a args) (ref.Val, error)

// function declares an overload under each of the names, which spaces separate.
func function(names string, result *types.Type, call body, params ...*types.Type) []celgo.EnvOption {
	var options []celgo.EnvOption
	for name := range strings.FieldsSeq(names) {
		options = append(options, celgo.Function(name, celgo.Overload(overloadID(name, params), params, result, bind(name, call))))
	}
	return options
}

// method declares an overload on an opaque type, in each spelling of its name.
func method[T comparable](on opaqueType[T], name string, result *types.Type, call func(T, args) (ref.Val, error), params ...*types.Type) []celgo.EnvOption {
	params = slices.Concat([]*types.Type{on.Type}, params)
	onReceiver := func(a args) (ref.Val, error) { return call(a[0].(opaque[T]).content, a[1:]) }
	var options []celgo.EnvOption
	for _, name := range spellings(name) {
		options = append(options, celgo.Function(name, celgo.MemberOverload(overloadID(name, params), params, result, bind(name, onReceiver))))
	}
	return options
}

// spellings returns a method's name, also with a lower-case first letter.
func spellings(name string) []string {
	return slices.Compact([]string{name, strings.ToLower(name[:1]) + name[1:]})
}

func overloadID(name string, params []*types.Type) string { return fmt.Sprint(name, params) }

func bind(name string, call body) celgo.OverloadOpt {
	return celgo.FunctionBinding(func(a ...ref.Val) ref.Val {
		result, err := call(a)
		if abort, ok := errors.AsType[*scope.Abort](err); ok {
			cel.Abort(abort.Err)
		}
		if err != nil {
			return types.WrapErr(fmt.Errorf("%s: %w", name, err))
		}
		return result
	})
}

// lookupFailed returns an error that ends the evaluation. A failed lookup says
// nothing about what exists, so || and && must not turn it into a verdict.
func lookupFailed(what string, cause error) error {
	err := fmt.Errorf("%s: %w", what, cause)
	if errors.Is(cause, eval.ErrRefused) {
		err = &eval.ExpressionError{Err: err} // a retry would be refused too
	}
	return &scope.Abort{Err: err}
}
