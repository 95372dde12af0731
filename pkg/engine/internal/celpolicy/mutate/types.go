package mutate

import (
	"fmt"
	"maps"
	"slices"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	celcommon "k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/cel/library"
	"k8s.io/apiserver/pkg/cel/mutation"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
)

// Envs are the environments of MutatingPolicies, which also have Object{},
// JSONPatch{} and jsonpatch.escapeKey.
var Envs = common.NewEnvs(func(bool) cel.Dialect {
	return cel.Dialect{Libraries: []celgo.EnvOption{library.JSONPatch()}, Literals: &resolver{}}
})

var (
	objectType    = types.NewObjectType(mutation.ObjectTypeName)
	anyList       = types.NewListType(types.DynType)
	jsonPatchType = types.NewObjectType(mutation.JSONPatchTypeName)
)

// resolver gives the types of a MutatingAdmissionPolicy.
type resolver struct{ mutation.DynamicTypeResolver }

func (r *resolver) Resolve(name string) (celcommon.ResolvedType, bool) {
	resolved, found := r.DynamicTypeResolver.Resolve(name)
	switch {
	case !found:
		return nil, false
	case name == mutation.JSONPatchTypeName:
		return operationType{resolved}, true
	default:
		return partType{resolved}, true
	}
}

// operationType is JSONPatch. Kubernetes' own declares any field, without a type.
type operationType struct{ celcommon.ResolvedType }

func (t operationType) Field(name string) (*types.FieldType, bool) {
	field, found := t.ResolvedType.Field(name)
	return field, found && field.Type != nil
}

// partType is Object, or the type of one of its fields.
type partType struct{ celcommon.ResolvedType }

func (t partType) Val(fields map[string]ref.Val) ref.Val {
	native := make(map[string]any, len(fields))
	for name, field := range fields {
		native[name] = field
	}
	return &part{types.NewStringInterfaceMap(types.DefaultTypeAdapter, native), t.Type(), fields}
}

// part is an Object{} or one nested in it. It is a map, so that it is priced and converted
// within the same bounds as any other. Kubernetes' own value copies all that it holds whenever
// it is read, at no cost to the expression.
type part struct {
	traits.Mapper
	typ    *types.Type
	fields map[string]ref.Val
}

func (p *part) Type() ref.Type    { return p.typ }
func (p *part) IsZeroValue() bool { return len(p.fields) == 0 }

func (p *part) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return p.typ
	}
	return types.NewErr("type conversion error from '%s' to '%s'", p.typ, to)
}

// checkNames returns an error unless the type name of each part in v is the
// path to it. Where name is expected, a part may also be called alias[name].
func checkNames(v ref.Val, name string, alias map[string]string) error {
	if p, ok := v.(*part); ok {
		if got := p.typ.TypeName(); got != name && got != alias[name] {
			return fmt.Errorf("type mismatch: unexpected type name %q, expected %q, which matches field name path from root Object type", got, name)
		}
		for _, field := range slices.Sorted(maps.Keys(p.fields)) {
			if err := checkNames(p.fields[field], name+"."+field, alias); err != nil {
				return err
			}
		}
		return nil
	}
	// Like Kubernetes, this looks only into the lists and maps that an expression spells out or maps.
	var items []ref.Val
	switch held := v.Value().(type) {
	case []ref.Val:
		items = held
	case map[ref.Val]ref.Val:
		items = slices.Collect(maps.Values(held))
	}
	for _, item := range items {
		if err := checkNames(item, name, alias); err != nil {
			return err
		}
	}
	return nil
}
