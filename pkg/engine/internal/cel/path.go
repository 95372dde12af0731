package cel

import (
	"unique"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

func (f attributeFactory) AbsoluteAttribute(id int64, names ...string) interpreter.NamespacedAttribute {
	general := f.AttributeFactory.AbsoluteAttribute(id, names...)
	if len(names) != 1 {
		return general
	}
	return &fieldPath{NamespacedAttribute: general, root: unique.Make(names[0]), onlyFields: true}
}

// fieldPath is a name and the fields that are selected from it, as in
// container.?securityContext.privileged. It follows them through JSON objects in one loop,
// which reads a third of the memory that cel-go's attribute does. Any other value, and
// every error, is left to that attribute.
type fieldPath struct {
	interpreter.NamespacedAttribute
	root  unique.Handle[string]
	steps []pathStep
	// onlyFields says that steps are the whole path, which has no index and no test with has().
	onlyFields bool
}

type pathStep struct {
	name     unique.Handle[string]
	optional bool
}

func (p *fieldPath) AddQualifier(qualifier interpreter.Qualifier) (interpreter.Attribute, error) {
	if field, ok := qualifier.(*fieldQualifier); ok {
		p.steps = append(p.steps, pathStep{unique.Make(field.name), field.optional})
	} else {
		p.onlyFields = false
	}
	_, err := p.NamespacedAttribute.AddQualifier(qualifier)
	return p, err
}

func (p *fieldPath) Resolve(vars interpreter.Activation) (any, error) {
	if p.onlyFields {
		if v, ok := p.follow(vars); ok {
			return v, nil
		}
	}
	// Names and variables keep their values, so nothing is loaded or charged twice.
	return p.NamespacedAttribute.Resolve(vars)
}

// follow returns the value at the end of the path, if the way there is plain.
func (p *fieldPath) follow(vars interpreter.Activation) (_ any, ok bool) {
	from, found := vars.ResolveName(p.root.Value())
	if !found {
		return nil, false
	}
	steps := p.steps
	if declared, ok := from.(*variables); ok && len(steps) > 0 && !steps[0].optional {
		from, steps = declared.get(steps[0].name.Value()), steps[1:]
	}
	if len(steps) == 0 {
		switch from.(type) {
		case *types.Err, *types.Optional:
			return nil, false
		default:
			return from, true
		}
	}
	object, ok := from.(*objectView)
	if !ok {
		return nil, false
	}
	member, optional, ok := walk(object, steps)
	if member == nil {
		return types.OptionalNone, ok
	}
	if optional {
		return types.OptionalOf(View(member)), true
	}
	return View(member), true
}

// walk takes steps from an object. It returns the member at their end, or nil if an optional one is
// missing, and whether the result is optional. It is not ok where cel-go would give an error.
func walk(object *objectView, steps []pathStep) (member *value.Value, optional, ok bool) {
	member = (*value.Value)(object)
	for _, step := range steps {
		if member.Kind() != value.KindObject {
			return nil, false, false
		}
		optional = optional || step.optional
		if member = (*objectView)(member).member(step.name.Value()); member == nil {
			return nil, optional, optional
		}
	}
	return member, optional, true
}

// pathOrValue is orValue on a fieldPath, which is how policies read a field that may be
// missing. It makes no optional value in between.
type pathOrValue struct {
	optionalOr
	path *fieldPath
}

func (p *pathOrValue) Eval(vars interpreter.Activation) ref.Val {
	from, _ := vars.ResolveName(p.path.root.Value())
	object, ok := from.(*objectView)
	if !ok {
		return p.optionalOr.Eval(vars)
	}
	switch member, _, ok := walk(object, p.path.steps); {
	case !ok:
		return p.optionalOr.Eval(vars)
	case member == nil:
		return p.fallback.Eval(vars)
	default:
		return View(member)
	}
}
