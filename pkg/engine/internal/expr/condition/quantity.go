package condition

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// isQuantityField reports whether a source is a field that holds a Kubernetes quantity.
func isQuantityField(source jmespath.Source) bool {
	grandparent, parent, name := source.Path[0], source.Path[1], source.Path[2]
	isCPU := name == "cpu" || name == "requests.cpu" || name == "limits.cpu"
	return isCPU || grandparent == "resources" && (parent == "requests" || parent == "limits")
}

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

// preferQuantities makes a condition read a bare number as a quantity if an operand is
// taken from a quantity field, so that 100m is not taken for minutes. Two strings need
// no help, since they are in the same order as minutes and as thousandths.
func (c *condition) preferQuantities(flow jmespath.Flow) {
	accept, compares := quantitySigns[c.name]
	if !compares {
		return
	}
	sources := slices.Concat(c.key.template.Sources(flow), c.value.template.Sources(flow))
	if !slices.ContainsFunc(sources, isQuantityField) {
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
