package condition

import (
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// quantityField matches a single {{ }} whose path leads to a Kubernetes quantity,
// with or without a default.
var quantityField = regexp.MustCompile(`^\{\{-?\s*(?:[\w.\[\]"/-]+\.)?` +
	`(?:cpu|"(?:requests\.|limits\.)?cpu"|resources\.(?:requests|limits)\.(?:\w+|"[^"]+"))` +
	`\s*(?:\|\|[^|{}]+)*\}\}$`)

// quantitySigns holds the operators that compare quantities, and the signs that they accept.
var quantitySigns = map[string]func(sign int) bool{
	"Equals":              same,
	"Equal":               same,
	"NotEquals":           different,
	"NotEqual":            different,
	"GreaterThan":         greater,
	"GreaterThanOrEquals": greaterOrEqual,
	"LessThan":            less,
	"LessThanOrEquals":    lessOrEqual,
}

func same(sign int) bool      { return sign == 0 }
func different(sign int) bool { return sign != 0 }

// preferQuantities makes a condition over a quantity field read a bare number as a
// quantity, so that 100m beside it is not taken for minutes. Two strings need no
// help, since they are in the same order as minutes and as thousandths.
func (c *condition) preferQuantities(rawKey, rawValue value.Value) {
	accept, compares := quantitySigns[c.name]
	if !compares || !quantityField.MatchString(rawKey.Str()) && !quantityField.MatchString(rawValue.Str()) {
		return
	}
	otherwise := c.operator
	keyConstant, valConstant := maybe(numberAsQuantity(c.key.constant)), maybe(numberAsQuantity(c.value.constant))
	c.operator = func(s *scope.Scope, key, val operand) (bool, error) {
		if (key.Kind() == value.KindNumber) != (val.Kind() == value.KindNumber) {
			a, okA := asQuantity(key, keyConstant)
			b, okB := asQuantity(val, valConstant)
			if okA && okB {
				return accept(a.Cmp(b)), nil
			}
		}
		return otherwise(s, key, val)
	}
}

// asQuantity reads a string or a number as a quantity. A constant number is already parsed.
func asQuantity(o operand, constant optional[resource.Quantity]) (resource.Quantity, bool) {
	switch {
	case constant.ok:
		return constant.value.DeepCopy(), true
	case o.Kind() == value.KindNumber:
		return numberAsQuantity(o)
	default:
		return o.quantity()
	}
}

func numberAsQuantity(o operand) (resource.Quantity, bool) {
	if o.Kind() != value.KindNumber {
		return resource.Quantity{}, false
	}
	return operand{Value: value.String(o.Text())}.quantity()
}
