package jmespath

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"gopkg.in/inf.v0"
	"k8s.io/apimachinery/pkg/api/resource"

	"sluice.dev/sluice/pkg/engine/internal/expr/numeric"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var arithmeticFunctions = []definition{
	{signature: "add(a number|string, b number|string) number|string", note: "Adds two of a kind, or a number to a quantity or (as seconds) to a duration.", call: arithmetic(add)},
	{signature: "divide(a number|string, b number|string) number|string", note: "The ratio of two of a kind, or a quantity or duration divided by a number.", call: arithmetic(divide)},
	{signature: "modulo(a number|string, b number|string) number|string", note: "The remainder of two of a kind, with the sign of a. Numbers and quantities must be whole.", call: arithmetic(modulo)},
	{signature: "multiply(a number|string, b number|string) number|string", note: "Multiplies a number, quantity or duration by a number.", call: arithmetic(multiply)},
	{signature: "round(n number, places number) number", note: "Rounds to decimal places. A half goes away from zero.", call: round},
	{signature: "subtract(a number|string, b number|string) number|string", note: "Subtracts two of a kind.", call: arithmetic(subtract)},
	{signature: "sum(array) number|string", note: "Adds the items as add does. There must be at least one.", call: sum},
}

//nolint:staticcheck,revive // capitalized, as users know them
var (
	errMismatch    = errors.New("Types mismatch")
	errZeroDivisor = errors.New("Zero divisor passed")
)

var (
	errOperand  = errors.New("an operand must be a number, a quantity or a duration")
	errNotWhole = errors.New("the operands must be whole")
	errRange    = errors.New("the result is out of range")
)

type unit uint8

const (
	plainNumber unit = iota
	quantity
	duration
)

// operand is an exact amount: of units for a quantity, of seconds for a duration.
type operand struct {
	unit   unit
	amount *inf.Dec
	format resource.Format // of a quantity
}

// These are numbers of decimal places. A quotient has at least thousandths, and
// no quantity or duration has less than billionths.
const (
	milliScale = 3
	nanoScale  = 9
)

func newOperand(v value.Value) (operand, error) {
	if n, whole := v.Int(); whole {
		return operand{amount: inf.NewDec(n, 0)}, nil
	}
	if v.Kind() == value.KindNumber {
		amount, _ := new(inf.Dec).SetString(strconv.FormatFloat(v.Float(), 'f', -1, 64))
		return operand{amount: amount}, nil
	}
	if q, ok := parseQuantity(v.Str()); ok {
		return operand{quantity, q.AsDec(), q.Format}, nil
	}
	if d, err := time.ParseDuration(v.Str()); err == nil {
		return operand{unit: duration, amount: inf.NewDec(int64(d), nanoScale)}, nil
	}
	return operand{}, errOperand
}

// parseQuantity parses a Kubernetes quantity. It refuses huge exponents such as
// 1e-999999999, which take hours to expand, and a unit without a number, which the
// library reads as 0.
func parseQuantity(text string) (resource.Quantity, bool) {
	const maxQuantityLength, maxExponentLength = 128, len("e-99")
	if i := strings.IndexAny(text, "eE"); len(text) > maxQuantityLength || i >= 0 && len(text)-i > maxExponentLength {
		return resource.Quantity{}, false
	}
	return numeric.Quantity(text)
}

// with returns an amount in the operand's unit and format.
func (o operand) with(amount *inf.Dec) (value.Value, error) {
	amount = new(inf.Dec).Round(amount, nanoScale, inf.RoundDown)
	if o.unit == quantity {
		exact := resource.NewDecimalQuantity(*amount, o.format)
		text := exact.String()
		// The library leaves out the suffix of an amount that is too large for any.
		if written, ok := parseQuantity(text); !ok || written.Cmp(*exact) != 0 {
			return null, errRange
		}
		return value.String(text), nil
	}
	nanoseconds, fits := amount.Unscaled()
	if !fits {
		return null, errRange
	}
	return durationValue(time.Duration(nanoseconds)), nil
}

// operation is an arithmetic operator. numbers applies it to two numbers, and
// operands to a pair that includes a quantity or a duration.
type operation struct {
	numbers  func(a, b value.Value) (value.Value, error)
	operands func(a, b operand) (value.Value, error)
}

func (op operation) apply(a, b value.Value) (value.Value, error) {
	if a.Kind() == value.KindNumber && b.Kind() == value.KindNumber {
		return op.numbers(a, b)
	}
	x, err := newOperand(a)
	if err != nil {
		return null, err
	}
	y, err := newOperand(b)
	if err != nil {
		return null, err
	}
	return op.operands(x, y)
}

func arithmetic(op operation) body {
	return func(_ *scope.Scope, a args) (value.Value, error) { return op.apply(a[0], a[1]) }
}

// onNumbers computes exactly where the operands and the result are int64s.
func onNumbers(approximate func(x, y float64) float64, exact func(x, y int64) int64) func(a, b value.Value) (value.Value, error) {
	return func(a, b value.Value) (value.Value, error) {
		f := approximate(a.Float(), b.Float())
		if x, y, whole := wholePair(a, b); whole && math.Abs(f) < 1<<62 {
			return value.Int(exact(x, y)), nil
		}
		return number(f)
	}
}

var add = operation{
	onNumbers(func(x, y float64) float64 { return x + y }, func(x, y int64) int64 { return x + y }),
	func(a, b operand) (value.Value, error) {
		if a.unit == plainNumber {
			a, b = b, a
		}
		if b.unit != a.unit && b.unit != plainNumber {
			return null, errMismatch
		}
		return a.with(new(inf.Dec).Add(a.amount, b.amount))
	},
}

var subtract = operation{
	onNumbers(func(x, y float64) float64 { return x - y }, func(x, y int64) int64 { return x - y }),
	func(a, b operand) (value.Value, error) {
		if b.unit != a.unit {
			return null, errMismatch
		}
		return a.with(new(inf.Dec).Sub(a.amount, b.amount))
	},
}

var multiply = operation{
	onNumbers(func(x, y float64) float64 { return x * y }, func(x, y int64) int64 { return x * y }),
	func(a, b operand) (value.Value, error) {
		if a.unit == plainNumber {
			a, b = b, a
		}
		if b.unit != plainNumber {
			return null, errMismatch
		}
		return a.with(new(inf.Dec).Mul(a.amount, b.amount))
	},
}

var divide = operation{
	func(a, b value.Value) (value.Value, error) {
		if b.Float() == 0 {
			return null, errZeroDivisor
		}
		return number(a.Float() / b.Float())
	},
	func(a, b operand) (value.Value, error) {
		switch {
		case b.unit != a.unit && b.unit != plainNumber:
			return null, errMismatch
		case b.amount.Sign() == 0:
			return null, errZeroDivisor
		case b.unit == a.unit:
			x, _ := new(big.Rat).SetString(a.amount.String())
			y, _ := new(big.Rat).SetString(b.amount.String())
			ratio, _ := x.Quo(x, y).Float64()
			return number(ratio)
		default:
			scale := max(milliScale, a.amount.Scale(), b.amount.Scale())
			return a.with(new(inf.Dec).QuoRound(a.amount, b.amount, scale, inf.RoundDown))
		}
	},
}

var modulo = operation{
	func(a, b value.Value) (value.Value, error) {
		x, y, whole := wholePair(a, b)
		if !whole {
			return null, errNotWhole
		}
		if y == 0 {
			return null, errZeroDivisor
		}
		return value.Int(x % y), nil
	},
	func(a, b operand) (value.Value, error) {
		switch {
		case b.unit != a.unit:
			return null, errMismatch
		case a.unit == quantity && (!isWhole(a.amount) || !isWhole(b.amount)):
			return null, errNotWhole
		case b.amount.Sign() == 0:
			return null, errZeroDivisor
		default:
			quotient := new(inf.Dec).QuoRound(a.amount, b.amount, 0, inf.RoundDown)
			return a.with(new(inf.Dec).Sub(a.amount, quotient.Mul(quotient, b.amount)))
		}
	},
}

func isWhole(amount *inf.Dec) bool { return new(inf.Dec).Round(amount, 0, inf.RoundExact) != nil }

func sum(s *scope.Scope, a args) (total value.Value, err error) {
	items := a[0].Items()
	if len(items) == 0 {
		return null, errors.New("at least one element in the array is required")
	}
	total = items[0]
	if _, err := newOperand(total); err != nil {
		return null, err
	}
	for _, item := range items[1:] {
		if err := s.Step(); err != nil {
			return null, err
		}
		if total, err = add.apply(total, item); err != nil {
			return null, err
		}
	}
	return total, nil
}

func round(_ *scope.Scope, a args) (value.Value, error) {
	places, whole := a[1].Int()
	if !whole || places < 0 {
		return null, errors.New("places must be a whole number, 0 or more")
	}
	if _, whole := a[0].Int(); whole {
		return a[0], nil // as a float it could lose digits
	}
	return number(Round(a[0].Float(), places))
}

// Round rounds to a number of decimal places, which may be negative. Halves go
// away from zero.
func Round(f float64, places int64) float64 {
	shift := math.Pow(10, math.Abs(float64(places)))
	switch {
	case places < 0 && math.IsInf(shift, 0):
		return 0
	case places < 0:
		return math.Round(f/shift) * shift
	case math.Abs(f*shift) < 1<<53:
		return math.Round(f*shift) / shift
	default:
		return f // it has no digits that far down
	}
}
