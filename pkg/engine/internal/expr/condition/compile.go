package condition

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/strict"
	"sluice.dev/sluice/pkg/engine/internal/expr/declared"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Options say where a block of conditions stands.
type Options struct {
	// Lenient is for the inside of a foreach, where a key or a value may be missing or null.
	Lenient bool
	// Variables are the context variables and elements that the conditions can read.
	Variables declared.Variables
}

// Compile compiles {any, all}, or a bare list that means all. Null gives a nil
// Block, and so does a fault. It resolves $( ) within each key, value and
// message, so raw must be as the policy has it.
func Compile(raw value.Value, path *field.Path, options Options) (*Block, field.ErrorList) {
	return (&compiler{Options: options}).block(raw, path)
}

type compiler struct {
	Options
	faults field.ErrorList
}

func (c *compiler) fault(err *field.Error) { c.faults = append(c.faults, err) }

func (c *compiler) block(raw value.Value, path *field.Path) (*Block, field.ErrorList) {
	var b *Block
	switch raw.Kind() {
	case value.KindNull:
	case value.KindArray:
		b = &Block{allOf: c.list(raw, path), separator: ";"}
	case value.KindObject:
		c.onlyFields(raw, path, "any", "all")
		b = &Block{
			anyOf:     c.list(raw.At("any"), path.Child("any")),
			allOf:     c.list(raw.At("all"), path.Child("all")),
			hasAny:    !raw.At("any").IsNull(),
			separator: "; ",
		}
	default:
		c.fault(field.TypeInvalid(path, raw.Any(), "must be a list of conditions, or an object with any or all"))
	}
	if len(c.faults) > 0 {
		return nil, c.faults
	}
	return b, nil
}

func (c *compiler) onlyFields(raw value.Value, path *field.Path, known ...string) {
	for _, m := range raw.Members() {
		if !slices.Contains(known, m.Key) {
			c.fault(field.Forbidden(path.Child(m.Key), "unknown field, expected one of: "+strings.Join(known, ", ")).WithOrigin(strict.OriginUnknown))
		}
	}
}

func (c *compiler) list(raw value.Value, path *field.Path) []condition {
	if !raw.IsNull() && raw.Kind() != value.KindArray {
		c.fault(field.TypeInvalid(path, raw.Any(), "must be a list of conditions"))
	}
	conditions := make([]condition, len(raw.Items()))
	for i, item := range raw.Items() {
		conditions[i] = c.condition(item, path.Index(i))
	}
	return conditions
}

func (c *compiler) condition(raw value.Value, path *field.Path) condition {
	if raw.Kind() != value.KindObject {
		c.fault(field.TypeInvalid(path, raw.Any(), "must be an object with key, operator and value"))
		return condition{}
	}
	c.onlyFields(raw, path, "key", "operator", "value", "message")
	name, message := raw.At("operator"), raw.At("message")
	compiled := condition{
		key:        c.side(raw.At("key"), path.Child("key")),
		name:       name.Str(),
		operator:   c.operator(name, path.Child("operator")),
		value:      c.side(raw.At("value"), path.Child("value")),
		rawMessage: message.Str(),
		message:    c.template(message, path.Child("message")),
	}
	if !message.IsNull() && message.Kind() != value.KindString {
		c.fault(field.TypeInvalid(path.Child("message"), message.Any(), "must be a string"))
	}
	if raw.At("key").Str() == "{{request.operation}}" {
		c.operations(raw.At("value"), path.Child("value"))
	}
	compiled.preferQuantities(c.Variables.Flow())
	return compiled
}

func (c *compiler) operator(name value.Value, path *field.Path) operator {
	op, known := operators[name.Str()]
	if name.IsNull() {
		c.fault(field.Required(path, ""))
	} else if !known {
		supported := strings.Join(slices.Sorted(maps.Keys(operators)), ", ")
		c.fault(field.Invalid(path, name.Any(), "entered value of `operator` is invalid; use one of "+supported))
	}
	return op
}

func (c *compiler) side(raw value.Value, path *field.Path) side {
	if raw.IsNull() && !c.Lenient {
		c.fault(field.Required(path, ""))
	}
	t := c.template(raw, path)
	if v, static := t.Static(); static {
		return side{constant: constantOperand(v)}
	}
	return side{template: t, ofRequest: c.Variables.CopiesRequest(t)}
}

func (c *compiler) template(raw value.Value, path *field.Path) *template.Template {
	var t *template.Template
	resolved, err := template.ResolveReferences(raw)
	if err == nil {
		t, err = template.Compile(resolved, "")
	}
	if err != nil {
		c.fault(field.Invalid(path, raw.Any(), err.Error()))
	}
	return t
}

// operations checks the value that request.operation is compared with, and refuses
// a literal that is not an admission operation.
func (c *compiler) operations(raw value.Value, path *field.Path) {
	known := []string{"CREATE", "UPDATE", "DELETE", "CONNECT"}
	switch {
	case raw.Kind() == value.KindArray:
		for i, item := range raw.Items() {
			c.operations(item, path.Index(i))
		}
	case !raw.IsNull() && !strings.Contains(raw.Str(), "{{") && !slices.Contains(known, raw.Str()):
		c.fault(field.NotSupported(path, raw.Any(), known))
	}
}
