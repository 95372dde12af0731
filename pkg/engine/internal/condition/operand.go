package condition

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/resource"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// operand is a key or a value after substitution. Each way to read it is parsed
// on demand, or once and for all if it is a constant.
type operand struct {
	value.Value
	known *readings // nil unless it is a constant
}

type readings struct {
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

func prepare(v value.Value) operand {
	o := operand{Value: v}
	known := &readings{
		duration: maybe(o.duration()),
		quantity: maybe(o.quantity()),
		number:   maybe(o.number()),
		version:  maybe(o.version()),
		set:      o.set(),
	}
	known.set.index()
	return operand{v, known}
}

// maxNumericLength is far above any real number, quantity, duration or version.
// Parsing a quantity takes quadratic time.
const maxNumericLength = 256

// numeric reports whether o is a string that starts like a number. It spares
// ordinary text the parsers, whose errors allocate.
func (o operand) numeric() bool {
	text := strings.TrimLeft(o.Str(), "+-.")
	return text != "" && '0' <= text[0] && text[0] <= '9' && len(text) <= maxNumericLength
}

// duration reads a duration string, or a number as whole seconds.
func (o operand) duration() (time.Duration, bool) {
	const maxSeconds = float64(math.MaxInt64 / time.Second)
	switch text := o.Str(); {
	case o.known != nil:
		return o.known.duration.get()
	case o.Kind() == value.KindNumber:
		return time.Duration(max(-maxSeconds, min(o.Float(), maxSeconds))) * time.Second, true
	case !o.numeric() || text != "0" && !strings.ContainsAny(text, "smh"):
		return 0, false
	default:
		d, err := time.ParseDuration(text)
		return d, err == nil
	}
}

// quantity reads a quantity string.
func (o operand) quantity() (resource.Quantity, bool) {
	if o.known != nil {
		q, ok := o.known.quantity.get()
		return q.DeepCopy(), ok // comparing a quantity may rewrite it
	}
	if !o.numeric() || hugeExponent(o.Str()) {
		return resource.Quantity{}, false
	}
	q, err := resource.ParseQuantity(o.Str())
	return q, err == nil
}

// hugeExponent spots text such as 1e999999999, which as a quantity would be
// expanded to all its digits.
func hugeExponent(text string) bool {
	i := strings.IndexAny(text, "eE")
	return i >= 0 && len(strings.TrimLeft(text[i+1:], "+-0")) > 3
}

// number reads a number, or a string that holds one.
func (o operand) number() (value.Value, bool) {
	switch {
	case o.known != nil:
		return o.known.number.get()
	case !o.numeric():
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
	switch {
	case o.known != nil:
		return o.known.version.get()
	case !o.numeric():
		return semver.Version{}, false
	}
	v, err := semver.Parse(o.Str())
	return v, err == nil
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

// compareDurationPair is compareDurations where a unit shows that durations are meant.
func compareDurationPair(key, val operand) (int, bool) {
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

func compareVersions(key, val operand) (int, bool) {
	b, ok := val.version()
	if !ok {
		return 0, false
	}
	a, ok := key.version()
	return a.Compare(b), ok
}
