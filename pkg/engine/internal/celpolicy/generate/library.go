package generate

import (
	"fmt"
	"reflect"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"sluice.dev/sluice/pkg/engine/internal/cel"
)

const generatorName = "generator"

var generatorType = types.NewOpaqueType("sluice.Generator")

// dialect declares generator.Apply, which in a namespaced policy takes no namespace.
func dialect(namespaced bool) cel.Dialect {
	objects := types.NewListType(types.DynType)
	parameters := []*types.Type{generatorType, types.StringType, objects}
	if namespaced {
		parameters = []*types.Type{generatorType, objects}
	}
	d := cel.Dialect{Inputs: []cel.Input{{Name: generatorName, Type: generatorType}}, Loose: true}
	for _, name := range []string{"Apply", "apply"} {
		d.Libraries = append(d.Libraries, celgo.Function(name,
			celgo.MemberOverload("generator_"+name, parameters, types.BoolType, celgo.FunctionBinding(apply))))
	}
	return d
}

func apply(args ...ref.Val) ref.Val {
	g, ok := args[0].(*generator)
	if !ok {
		return types.NewErr("generator.Apply cannot be called here")
	}
	namespace := g.state.PolicyNamespace
	if given, ok := args[1].(types.String); ok {
		namespace = string(given)
	}
	if g.err == nil {
		objects, err := cel.ToValue(args[len(args)-1])
		if err == nil {
			err = g.add(objects, namespace)
		}
		if err == nil {
			return types.True
		}
		g.err = fmt.Errorf("failed to generate resources: %w", err)
	}
	return types.WrapErr(g.err)
}

func (g *generator) Type() ref.Type              { return generatorType }
func (g *generator) Value() any                  { return g }
func (g *generator) Equal(other ref.Val) ref.Val { return types.Bool(other == ref.Val(g)) }

func (g *generator) ConvertToType(t ref.Type) ref.Val {
	if t == types.TypeType {
		return generatorType
	}
	return types.NewErr("generator cannot be converted to %s", t.TypeName())
}

func (g *generator) ConvertToNative(t reflect.Type) (any, error) {
	return nil, fmt.Errorf("generator cannot be converted to %v", t)
}
