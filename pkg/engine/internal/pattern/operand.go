package pattern

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/resource"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Quantities are exact, so comparing 1e999999999 would take minutes. Beyond
// these limits, which every float64 is within, a value is only text.
const (
	maxQuantityLen    = 64
	maxExponentDigits = 3
)

// operand is what a term compares values with.
type operand struct {
	text    string
	measure *measure // nil if the text is only a glob
}

// measure holds the ordered readings of an operand.
type measure struct {
	duration time.Duration
	quantity resource.Quantity
	version  semver.Version

	isDuration, isQuantity, isVersion bool
}

func parseOperand(text string) operand {
	if !startsAsNumber(text) {
		return operand{text: text}
	}
	m := &measure{}
	m.duration, m.isDuration = parseDuration(text)
	m.quantity, m.isQuantity = parseQuantity(text)
	m.version, m.isVersion = parseVersion(text)
	return operand{text: text, measure: m}
}

// test reports whether "v op operand" is true, for any operator but a range.
func (o *operand) test(v value.Value, op operator) bool {
	ordering := op != equal && op != notEqual
	if o.measure != nil {
		if order, ok := o.measure.compare(v, ordering); ok {
			return op.accepts(order)
		}
	}
	if ordering || v.IsNull() {
		return false
	}
	if n, whole := v.Int(); whole {
		var digits [20]byte
		return glob.Match(o.text, string(strconv.AppendInt(digits[:0], n, 10))) == (op == equal)
	}
	return glob.Match(o.text, v.Text()) == (op == equal)
}

func (op operator) accepts(order int) bool {
	switch op {
	case notEqual:
		return order != 0
	case less:
		return order < 0
	case lessOrEqual:
		return order <= 0
	case greater:
		return order > 0
	case greaterOrEqual:
		return order >= 0
	default:
		return order == 0
	}
}

// compare orders v against the measure by the first reading that both have.
// Null counts as 0.
func (m *measure) compare(v value.Value, asVersion bool) (order int, ok bool) {
	if n, whole := v.Int(); whole || v.IsNull() {
		if n == 0 && m.isDuration {
			return cmp.Compare(0, m.duration), true
		}
		return resource.NewQuantity(n, resource.DecimalSI).Cmp(m.quantity), m.isQuantity
	}
	text := v.Text()
	if !startsAsNumber(text) {
		return 0, false
	}
	if m.isDuration {
		if d, ok := parseDuration(text); ok {
			return cmp.Compare(d, m.duration), true
		}
	}
	if m.isQuantity {
		if q, ok := parseQuantity(text); ok {
			return q.Cmp(m.quantity), true
		}
	}
	if m.isVersion && asVersion {
		if version, ok := parseVersion(text); ok {
			return version.Compare(m.version), true
		}
	}
	return 0, false
}

// The parsers rule out what they cheaply can, as a library's error allocates.

func parseDuration(text string) (time.Duration, bool) {
	if last := text[len(text)-1]; text != "0" && last != 's' && last != 'm' && last != 'h' {
		return 0, false
	}
	d, err := time.ParseDuration(text)
	return d, err == nil
}

func parseQuantity(text string) (resource.Quantity, bool) {
	if len(text) > maxQuantityLen {
		return resource.Quantity{}, false
	}
	if i := strings.IndexAny(text, "eE"); i >= 0 && len(trimSign(text[i+1:])) > maxExponentDigits {
		return resource.Quantity{}, false
	}
	q, err := resource.ParseQuantity(text)
	return q, err == nil
}

func parseVersion(text string) (semver.Version, bool) {
	if strings.Count(text, ".") < 2 {
		return semver.Version{}, false
	}
	version, err := semver.Parse(text)
	return version, err == nil
}

// startsAsNumber also keeps out a bare unit, which ParseQuantity reads as 0.
func startsAsNumber(text string) bool {
	text = strings.TrimPrefix(trimSign(text), ".")
	return text != "" && isDigit(text[0])
}

func trimSign(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func trimDigits(text string) string {
	for text != "" && isDigit(text[0]) {
		text = text[1:]
	}
	return text
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
