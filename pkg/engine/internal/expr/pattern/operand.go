package pattern

import (
	"cmp"
	"strconv"
	"time"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/resource"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/expr/numeric"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// operand is what a term compares values with.
type operand struct {
	text    string
	measure *measure // nil if the text is only a glob
}

// measure holds an operand parsed as a duration, a quantity and a version, as far
// as it is one.
type measure struct {
	duration time.Duration
	quantity resource.Quantity
	version  semver.Version

	isDuration, isQuantity, isVersion bool
}

func parseOperand(text string) operand {
	if !numeric.Plausible(text) {
		return operand{text: text}
	}
	m := &measure{}
	m.duration, m.isDuration = numeric.Duration(text)
	m.quantity, m.isQuantity = numeric.Quantity(text)
	m.version, m.isVersion = numeric.Version(text)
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

// compare compares v with the measure as durations, quantities or versions,
// whichever is the first that both are. Null counts as 0.
func (m *measure) compare(v value.Value, asVersion bool) (order int, ok bool) {
	if n, whole := v.Int(); whole || v.IsNull() {
		if n == 0 && m.isDuration {
			return cmp.Compare(0, m.duration), true
		}
		return resource.NewQuantity(n, resource.DecimalSI).Cmp(m.quantity), m.isQuantity
	}
	text := v.Text()
	if !numeric.Plausible(text) {
		return 0, false
	}
	if m.isDuration {
		if d, ok := numeric.Duration(text); ok {
			return cmp.Compare(d, m.duration), true
		}
	}
	if m.isQuantity {
		if q, ok := numeric.Quantity(text); ok {
			return q.Cmp(m.quantity), true
		}
	}
	if m.isVersion && asVersion {
		if version, ok := numeric.Version(text); ok {
			return version.Compare(m.version), true
		}
	}
	return 0, false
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
