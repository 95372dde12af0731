// Package common holds what the kinds of policies.kyverno.io share: their
// environment, and the fields that decide whether a policy applies. It also holds
// the body of a ValidatingPolicy, which needs nothing more.
package common

import (
	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/cel/library"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Envs are the environments of one kind of policy and of its namespaced variant.
type Envs struct{ cluster, namespaced func() *cel.Env }

// NewEnvs returns environments with the declarations common to all kinds. The function more
// adds those of one kind, and may be nil. Each environment is built when it is first used.
func NewEnvs(more func(namespaced bool) cel.Dialect) *Envs {
	lazy := func(namespaced bool) func() *cel.Env {
		return cel.Lazy(func() cel.Dialect {
			dialect := commonDialect().With(library.Dialect(namespaced))
			if more != nil {
				dialect = dialect.With(more(namespaced))
			}
			return dialect
		})
	}
	return &Envs{lazy(false), lazy(true)}
}

// plainEnvs are for validations and exceptions.
var plainEnvs = NewEnvs(nil)

func (e *Envs) env(namespaced bool) *cel.Env {
	if namespaced {
		return e.namespaced()
	}
	return e.cluster()
}

func commonDialect() cel.Dialect {
	texts := apiservercel.NewListType(apiservercel.StringType, -1)
	return cel.Dialect{
		Inputs: []cel.Input{cel.Object, cel.OldObject, cel.Request, cel.NamespaceObject, exceptions},
		Types: []*apiservercel.DeclType{
			cel.RequestType(cel.Fields{"object": apiservercel.DynType, "oldObject": apiservercel.DynType}),
			cel.NamespaceType(),
			cel.ObjectType(exceptionsTypeName, cel.Fields{"allowedImages": texts, "allowedValues": texts}),
		},
		Libraries: []celgo.EnvOption{
			ext.Bindings(), ext.Encoders(), ext.Math(), ext.Protos(), ext.Regex(),
			// x.orValue(d) takes any x. An overload for that would overlap the
			// method's own, so the call becomes one of a function.
			celgo.Macros(celgo.ReceiverMacro("orValue", 1, expandOrValue)),
			celgo.Function("orValue", celgo.Overload("orValue_dyn_dyn", []*types.Type{types.DynType, types.DynType}, types.DynType)),
		},
	}
}

func expandOrValue(factory celgo.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
	return factory.NewCall("orValue", target, args[0]), nil
}

const exceptionsTypeName = "sluice.Exceptions"

// exceptions is what the partial exceptions that cover the request allow.
var exceptions = cel.Input{Name: "exceptions", Type: types.NewObjectType(exceptionsTypeName), Load: func(s *eval.State) (ref.Val, error) {
	var images, values []string
	var err error
	if s.Partial != nil {
		images, values, err = s.Partial.Allowances()
	}
	lists := value.Object(
		value.Member{Key: "allowedImages", Value: value.Strings(images)},
		value.Member{Key: "allowedValues", Value: value.Strings(values)})
	return cel.View(&lists), err
}}
