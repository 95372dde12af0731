package condition

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/resource"

	"sluice.dev/sluice/pkg/engine/internal/expr/numeric"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// operand is a key or a value after substitution. It can be read as a duration, a
// quantity, a number, a version or a set. A constant is parsed in all these ways
// when it is compiled, and any other operand on demand.
type operand struct {
	value.Value
	parsed *parsedForms // nil unless it is a constant
	// fromRequest is set if the requester wrote the operand's wildcards.
	fromRequest bool
}

// parsedForms holds the results of parsing a constant in each way.
type parsedForms struct {
	duration optional[time.Duration]
	quantity optional[resource.Quantity]
	number   optional[value.Value]
	version  optional[semver.Version]
	set      set
}

type optional[T any] struct {
	value T
	ok    bool
}

func maybe[T any](v T, ok bool) optional[T] { return optional[T]{v, ok} }

func (o *optional[T]) get() (T, bool) { return o.value, o.ok }

// constantOperand parses a constant in every way that an operator may read it.
func constantOperand(v value.Value) operand {
	o := operand{Value: v}
	parsed := &parsedForms{
		duration: maybe(o.duration()),
		quantity: maybe(o.quantity()),
		number:   maybe(o.number()),
		version:  maybe(o.version()),
		set:      o.set(),
	}
	parsed.set.index()
	return operand{Value: v, parsed: parsed}
}

// duration reads a duration string, or a number as whole seconds.
func (o operand) duration() (time.Duration, bool) {
	const maxSeconds = float64(math.MaxInt64 / time.Second)
	switch {
	case o.parsed != nil:
		return o.parsed.duration.get()
	case o.Kind() == value.KindNumber:
		return time.Duration(max(-maxSeconds, min(o.Float(), maxSeconds))) * time.Second, true
	default:
		return numeric.Duration(o.Str())
	}
}

// quantity reads a quantity string.
func (o operand) quantity() (resource.Quantity, bool) {
	if o.parsed != nil {
		q, ok := o.parsed.quantity.get()
		return q.DeepCopy(), ok // comparing a quantity may rewrite it
	}
	return numeric.Quantity(o.Str())
}

// number reads a number, or a string that holds one.
func (o operand) number() (value.Value, bool) {
	switch {
	case o.parsed != nil:
		return o.parsed.number.get()
	case !numeric.Plausible(o.Str()):
		return o.Value, o.Kind() == value.KindNumber
	}
	if n, err := strconv.ParseInt(o.Str(), 10, 64); err == nil {
		return value.Int(n), true
	}
	f, err := strconv.ParseFloat(o.Str(), 64)
	return value.Float(f), err == nil
}

// version reads a strict semantic version.
func (o operand) version() (semver.Version, bool) {
	if o.parsed != nil {
		return o.parsed.version.get()
	}
	return numeric.Version(o.Str())
}

// The comparisons below return the sign of key - val, and whether both can be
// read in their way. They try val first, because it is usually a constant.

func compareDurations(key, val operand) (int, bool) {
	b, ok := val.duration()
	if !ok {
		return 0, false
	}
	a, ok := key.duration()
	return cmp.Compare(a, b), ok
}

// compareExplicitDurations is compareDurations for operands of which at least one
// has a unit. Two numbers, or the string "0", are not taken for durations.
func compareExplicitDurations(key, val operand) (int, bool) {
	if key.Str() == "0" || val.Str() == "0" || key.Kind() == value.KindNumber && val.Kind() == value.KindNumber {
		return 0, false
	}
	return compareDurations(key, val)
}

func compareQuantities(key, val operand) (int, bool) {
	b, ok := val.quantity()
	if !ok {
		return 0, false
	}
	a, ok := key.quantity()
	return a.Cmp(b), ok
}

func compareNumbers(key, val operand) (int, bool) {
	b, ok := val.number()
	if !ok {
		return 0, false
	}
	a, ok := key.number()
	x, wholeA := a.Int()
	if y, wholeB := b.Int(); wholeA && wholeB {
		return cmp.Compare(x, y), ok
	}
	return cmp.Compare(a.Float(), b.Float()), ok
}

// compareQuantityWithNumber orders a quantity such as "2Gi" and a bare number, in either position.
func compareQuantityWithNumber(key, val operand) (int, bool) {
	if key.Kind() != value.KindNumber && val.Kind() != value.KindNumber {
		return 0, false
	}
	asText := func(o operand) operand {
		if o.Kind() == value.KindNumber {
			return operand{Value: value.String(o.Text())}
		}
		return o
	}
	return compareQuantities(asText(key), asText(val))
}

func compareVersions(key, val operand) (int, bool) {
	b, ok := val.version()
	if !ok {
		return 0, false
	}
	a, ok := key.version()
	return a.Compare(b), ok
}
