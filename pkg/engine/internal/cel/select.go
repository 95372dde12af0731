package cel

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/interpreter"
)

// attributeFactory makes cel-go's attributes, with a shorter way to select a field.
// Selecting is most of what a typical expression does.
type attributeFactory struct{ interpreter.AttributeFactory }

func (f attributeFactory) NewQualifier(of *types.Type, id int64, key any, optional bool) (interpreter.Qualifier, error) {
	qualifier, err := f.AttributeFactory.NewQualifier(of, id, key, optional)
	if general, ok := qualifier.(interpreter.ConstantQualifier); ok && err == nil {
		if name, ok := general.Value().(types.String); ok {
			return &fieldQualifier{general, string(name), optional}, nil
		}
	}
	return qualifier, err
}

// fieldQualifier selects a field of a JSON object directly. It leaves other values, and
// all errors, to cel-go's qualifier, which first tries a dozen Go types.
type fieldQualifier struct {
	interpreter.ConstantQualifier
	name     string
	optional bool
}

func (q *fieldQualifier) IsOptional() bool { return q.optional }

func (q *fieldQualifier) Qualify(vars interpreter.Activation, from any) (any, error) {
	if object, ok := from.(*objectView); ok {
		if member := object.member(q.name); member != nil {
			return View(member), nil
		}
	}
	return q.ConstantQualifier.Qualify(vars, from)
}

func (q *fieldQualifier) QualifyIfPresent(vars interpreter.Activation, from any, presenceOnly bool) (any, bool, error) {
	object, ok := from.(*objectView)
	if !ok {
		return q.ConstantQualifier.QualifyIfPresent(vars, from, presenceOnly)
	}
	if member := object.member(q.name); member != nil {
		return View(member), true, nil
	}
	return nil, false, nil
}
