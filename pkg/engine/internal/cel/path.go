package cel

import (
	"unique"

	"github.com/google/cel-go/common/types"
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
	current, optional := (*value.Value)(object), false
	for _, step := range steps {
		if current.Kind() != value.KindObject {
			return nil, false
		}
		optional = optional || step.optional
		if current = (*objectView)(current).member(step.name.Value()); current == nil {
			return types.OptionalNone, optional
		}
	}
	if optional {
		return types.OptionalOf(View(current)), true
	}
	return View(current), true
}
