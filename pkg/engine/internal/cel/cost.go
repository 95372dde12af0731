package cel

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// cel-go's cost tracker observes every step, which takes several times as long
// as the steps do, and it charges for a call only after the call has run. But
// only two things make an expression do more work than its length: the turns of
// comprehensions, and calls on large values. So the meter charges for those
// alone, and before the work is done. The units and the limit are Kubernetes'.
const (
	// costLimit is where prices stop counting, so no one call may reach it.
	costLimit = celconfig.PerCallLimit
	// DefaultMaxCost is the limit of an expression, unless its state has another.
	DefaultMaxCost = costLimit
	// turnCost is the least that Kubernetes charges for a turn.
	turnCost = 3
	// bytesPerUnit is how much text one unit reads or writes.
	bytesPerUnit = 10
	// checkCost allows an expression two questions to the authorizer.
	checkCost = 350_000
	// getCost allows a read for each of ten thousand namespaces. What a lookup
	// loads is charged to the rule, not to the expression.
	getCost  = 50
	listCost = 80
	// postCost allows two hundred calls that may write.
	postCost = 5000
	// setupCost is for the tables and buffers that a codec needs for any input.
	setupCost = 200
	// deadlineEvery is some tens of microseconds of work.
	deadlineEvery = 1000
)

// MaxResultBytes is the longest result that an expression can pay for. A
// function that expands its argument must stop there.
const MaxResultBytes = costLimit * bytesPerUnit

var errCost = errors.New("operation cancelled: actual cost limit exceeded")

// charge stops the evaluation if it is over its limit or its deadline.
func (a *Activation) charge(cost int) {
	if a.spent += cost; a.spent > a.maxCost || cost >= costLimit {
		panic(halt{errCost})
	}
	if a.unchecked += cost; a.unchecked >= deadlineEvery {
		a.unchecked = 0
		if ctx := a.state.Context(); ctx.Err() != nil {
			Abort(fmt.Errorf("evaluation stopped: %w", context.Cause(ctx)))
		}
	}
}

// operands are the first arguments of a call, its receiver included. Those
// that it lacks are nil.
type operands [3]ref.Val

// price gives the cost of a call.
type price func(operands) int

// priceOf returns nil for a function whose work does not grow with its
// arguments. One that is not listed is taken to read them all, once.
func priceOf(function string) price {
	switch function {
	case operators.LogicalNot, operators.Negate, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo,
		"dyn", "type", "optional.of", "optional.ofNonZeroValue", "hasValue", "value", "first", "last":
		return nil
	case "size":
		return func(o operands) int { return length(o[0]) / (10 * bytesPerUnit) } // counts the characters
	case operators.Add:
		return priceAdd
	case operators.Equals, operators.NotEquals:
		return func(o operands) int { return priceEqual(o[0], o[1]) }
	case operators.In:
		return priceIn
	case "cel.@mapInsert":
		return func(o operands) int { return count(o[1]) }
	case "matches", "find", "findAll", "regex.extract", "regex.extractAll":
		return priceRegex
	case "regex.replace":
		return func(o operands) int { return priceRegex(o) + length(o[0])*length(o[2])/bytesPerUnit }
	case "replace":
		return priceReplace
	case "indexOf", "lastIndexOf":
		return func(o operands) int { return priceAll(o) + length(o[0])*length(o[1])/(bytesPerUnit*bytesPerUnit) }
	case "join":
		return func(o operands) int { return priceAll(o) + count(o[0])*length(o[1])/bytesPerUnit }
	case "sets.contains", "sets.intersects", "sets.equivalent":
		return func(o operands) int { return priceAll(o) + count(o[0])*count(o[1]) }
	case "distinct":
		return func(o operands) int { return priceAll(o) + count(o[0])*count(o[0]) }
	case "lists.range":
		return func(o operands) int {
			n, _ := o[0].(types.Int)
			return int(min(max(n, 0), costLimit))
		}
	case "Apply", "apply": // a generation has limits of its own, far above this one
		return func(o operands) int { return count(o[1]) + count(o[2]) }
	case "check":
		return func(operands) int { return checkCost }
	case "Get", "get", "ToGVR", "toGVR", "GetMetadata", "getMetadata":
		return priceAllPlus(getCost)
	case "List", "list":
		return priceAllPlus(listCost)
	case "Post", "post":
		return priceAllPlus(postCost)
	case "gzip.compress", "gzip.decompress", "x509.decode":
		return priceAllPlus(setupCost)
	case "yaml.parse", "random", "random.random", "image", "isImage", "parseImageReference":
		const slowBytesPerUnit = 2 // their parsers are that much slower than a scan
		return func(o operands) int { return length(o[0]) / slowBytesPerUnit }
	default:
		return priceAll
	}
}

// expands reports whether a function builds a result whose size its arguments
// do not tell.
func expands(function string) bool {
	switch function {
	case "gzip.decompress", "yaml.parse", "json.unmarshal", "json.marshal", "random", "random.random":
		return true
	default:
		return false
	}
}

// expandingCall also pays for its result. The rule's budget does too, since
// variables keep their values and each has a cost limit of its own.
type expandingCall struct{ meteredCall }

func (c *expandingCall) Eval(vars interpreter.Activation) ref.Val {
	result := c.meteredCall.Eval(vars)
	a, weight := root(vars), weigh(result, costLimit)
	a.charge(weight)
	if err := a.state.Spend(weight * bytesPerUnit); err != nil {
		panic(halt{err})
	}
	return result
}

func priceAllPlus(fixed int) price {
	return func(o operands) int { return fixed + priceAll(o) }
}

func priceAll(o operands) int {
	return weigh(o[0], costLimit) + weigh(o[1], costLimit) + weigh(o[2], costLimit)
}

func priceAdd(o operands) int {
	if _, accumulator := o[0].(traits.MutableLister); accumulator {
		return count(o[1])
	}
	return count(o[0]) + count(o[1]) + (length(o[0])+length(o[1]))/bytesPerUnit
}

func priceEqual(a, b ref.Val) int {
	// The size of a request bounds the work on one of its objects.
	if object, ok := a.(*objectView); ok {
		return len(object.json().Members()) / bytesPerUnit
	}
	return weigh(b, weigh(a, costLimit))
}

func priceIn(o operands) int {
	if _, list := o[1].(traits.Lister); !list {
		return length(o[0]) / bytesPerUnit
	}
	if _, nested := o[0].(traits.Iterable); nested {
		return count(o[1]) * (1 + priceEqual(o[0], o[0]))
	}
	return count(o[1])
}

func priceRegex(o operands) int {
	const patternBytesPerUnit = 4
	return (1 + length(o[0])/bytesPerUnit) * (1 + length(o[1])/patternBytesPerUnit)
}

func priceReplace(o operands) int {
	text, _ := o[0].(types.String)
	old, _ := o[1].(types.String)
	return (2*len(text) + strings.Count(string(text), string(old))*length(o[2])) / bytesPerUnit
}

// length returns the bytes in a text, and 0 for anything else.
func length(v ref.Val) int {
	switch v := v.(type) {
	case types.String:
		return len(v)
	case types.Bytes:
		return len(v)
	default:
		return 0
	}
}

// count returns the entries of a list or map, and 0 for anything else.
func count(v ref.Val) int {
	if c, ok := v.(interface {
		traits.Iterable
		traits.Sizer
	}); ok {
		n, _ := c.Size().(types.Int)
		return int(n)
	}
	return 0
}

// weigh returns the cost of reading all of v, up to limit. It must stop there,
// because lists that share their items can be exponentially large.
func weigh(v ref.Val, limit int) int {
	weight := 0
	switch v := v.(type) {
	case *objectView:
		weight = weighJSON(v.json(), limit)
	case *listView:
		weight = weighJSON(v.json(), limit)
	case *types.Optional:
		if v.HasValue() {
			weight = weigh(v.GetValue(), limit)
		}
	case traits.Iterable:
		entries, _ := v.(traits.Mapper)
		for it := v.Iterator(); weight < limit && it.HasNext() == types.True; {
			item := it.Next()
			weight += 1 + weigh(item, limit-weight-1)
			if entries != nil {
				weight += weigh(entries.Get(item), limit-weight)
			}
		}
	default:
		weight = length(v) / bytesPerUnit
	}
	return min(weight, limit)
}

func weighJSON(v value.Value, limit int) int { return v.Size(limit*bytesPerUnit) / bytesPerUnit }
