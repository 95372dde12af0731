package cel

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

const variablesName = "variables"

var variablesType = types.NewObjectType("kubernetes.variables")

type variable struct {
	name string
	expr *Expr
}

// Declare compiles a variable. An activation evaluates it at most once, when
// it is first read.
func (c *Compiler) Declare(name, text string) *Expr {
	expr := c.Compile(text)
	c.Unit.variables = append(c.Unit.variables, variable{name, expr})
	return expr
}

// find returns the position of the last variable of that name, or -1.
func (u *Unit) find(name string) int {
	for i, v := range slices.Backward(u.variables) {
		if v.name == name {
			return i
		}
	}
	return -1
}

// variableTypes tells the checker of a unit's variables.
type variableTypes struct {
	types.Provider
	unit *Unit
}

func (p variableTypes) FindStructType(name string) (*types.Type, bool) {
	if name == variablesType.TypeName() {
		return types.NewTypeTypeWithParam(variablesType), true
	}
	return p.Provider.FindStructType(name)
}

func (p variableTypes) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if name != variablesType.TypeName() {
		return p.Provider.FindStructFieldType(name, field)
	}
	i := p.unit.find(field)
	if i < 0 {
		return nil, false
	}
	return &types.FieldType{Type: declared(p.unit.variables[i].expr.Type)}, true
}

// declared is the type that Kubernetes gives a variable: whatever is not a
// scalar, a list or a map is dyn.
func declared(t *types.Type) *types.Type {
	switch t.Kind() {
	case types.BoolKind, types.BytesKind, types.DoubleKind, types.DurationKind, types.IntKind,
		types.NullTypeKind, types.StringKind, types.TimestampKind, types.UintKind:
		return t
	case types.ListKind:
		return types.NewListType(declared(t.Parameters()[0]))
	case types.MapKind:
		return types.NewMapType(declared(t.Parameters()[0]), declared(t.Parameters()[1]))
	default:
		return types.DynType
	}
}

// variables is the CEL value of `variables`. It is the Activation under another
// type, and evaluates each variable when it is first selected.
type variables Activation

// Get evaluates a variable.
func (v *variables) Get(name ref.Val) ref.Val {
	if text, ok := name.(types.String); ok {
		return v.get(string(text))
	}
	return types.NewErr("no such key: %v", name)
}

func (v *variables) get(name string) ref.Val {
	i := v.unit.find(name)
	if i < 0 {
		return types.NewErr("no such key: %s", name)
	}
	if v.values[i] == nil {
		// Through dyn(variables), or a repeated name, a variable can reach itself.
		v.values[i] = errCycle
		v.values[i] = (*Activation)(v).evalVariable(v.unit.variables[i])
	}
	if v.values[i] == errCycle {
		return types.NewErr("variable %q depends on itself", name)
	}
	return v.values[i]
}

// errCycle marks a variable that is being evaluated. It is never handed to the
// interpreter, which writes to errors.
var errCycle = types.NewErr("cycle")

func (a *Activation) evalVariable(v variable) ref.Val {
	if v.expr.Err != nil {
		return types.NewErr("composited variable %q fails to compile: %v", v.name, v.expr.Err)
	}
	result, err := a.evalShared(v.expr)
	if err != nil {
		return types.NewErr("composited variable %q fails to evaluate: %w", v.name, err)
	}
	if a.state.Trace != nil {
		if shown, err := ToValue(result); err == nil {
			a.state.Trace(variablesName+"."+v.name, shown, nil)
		}
	}
	return result
}

// IsSet reports whether a variable is declared.
func (v *variables) IsSet(name ref.Val) ref.Val {
	text, _ := name.(types.String)
	return types.Bool(v.unit.find(string(text)) >= 0)
}

func (v *variables) Type() ref.Type              { return variablesType }
func (v *variables) Value() any                  { return v }
func (v *variables) Equal(other ref.Val) ref.Val { return types.Bool(other == ref.Val(v)) }
func (v *variables) ConvertToType(t ref.Type) ref.Val {
	return convertToType(v, variablesType, t)
}

func (v *variables) ConvertToNative(t reflect.Type) (any, error) {
	return nil, fmt.Errorf("variables cannot be converted to %v", t)
}
