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

// This package limits the cost of an expression itself, in Kubernetes' units and
// with its limit. cel-go's cost tracker observes every step, which takes several
// times as long as the steps do, and it charges for a call only after the call has
// run.
//
// Only two things make an expression do more work than its length: the iterations
// of comprehensions, and calls on large values. So only those are charged, and
// before the work is done.
const (
	// costLimit is the cost at which estimates stop counting. A single call that
	// reaches it is always refused, since its real cost is unknown.
	costLimit = celconfig.PerCallLimit
	// DefaultMaxCost is the limit of an expression, unless its state has another.
	DefaultMaxCost = costLimit
	// iterationCost is the least that Kubernetes charges for one iteration of a
	// comprehension.
	iterationCost = 3
	// bytesPerUnit is how much text one unit reads or writes.
	bytesPerUnit = 10
	// authorizerCost lets an expression ask the authorizer twice.
	authorizerCost = 350_000
	// getCost allows a read for each of ten thousand namespaces. What a lookup
	// loads is charged to the rule, not to the expression.
	getCost  = 50
	listCost = 80
	// postCost allows two hundred calls that may write.
	postCost = 5000
	// registryCost allows a thousand images to be looked up, and verifyCost five
	// hundred to be verified. Each may take several calls to a registry.
	registryCost = 1000
	verifyCost   = 2000
	// setupCost is for the tables and buffers that a codec needs for any input.
	setupCost = 200
	// deadlineEvery is the cost between two checks of the deadline, which is some
	// tens of microseconds of work.
	deadlineEvery = 1000
)

// MaxResultBytes is the longest result that fits within the cost limit. A function
// that expands its argument, such as gzip.decompress, must stop there.
const MaxResultBytes = costLimit * bytesPerUnit

var errCost = errors.New("operation cancelled: actual cost limit exceeded")

// charge adds to the cost of the current expression. It stops the evaluation if
// that exceeds the limit, or if the deadline has passed.
func (a *Activation) charge(cost int) {
	a.spent += cost
	if a.spent > a.maxCost || cost >= costLimit {
		panic(halt{errCost})
	}
	a.sinceDeadlineCheck += cost
	if a.sinceDeadlineCheck >= deadlineEvery {
		a.sinceDeadlineCheck = 0
		if ctx := a.state.Context(); ctx.Err() != nil {
			Abort(fmt.Errorf("evaluation stopped: %w", context.Cause(ctx)))
		}
	}
}

// operands are the first arguments of a call, its receiver included. Those
// that it lacks are nil.
type operands [3]ref.Val

// costFunc estimates the cost of a call from its arguments.
type costFunc func(operands) int

// costFuncFor returns the estimate for a function, or nil if the function's work
// does not grow with its arguments. A function that is not listed is assumed to
// read all its arguments once.
func costFuncFor(function string) costFunc {
	switch function {
	case operators.LogicalNot, operators.Negate, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo,
		"dyn", "type", "optional.of", "optional.ofNonZeroValue", "hasValue", "value", "first", "last":
		return nil
	case "size":
		return func(o operands) int { return length(o[0]) / (10 * bytesPerUnit) } // counts the characters
	case operators.Add:
		return addCost
	case operators.Equals, operators.NotEquals:
		return func(o operands) int { return equalCost(o[0], o[1]) }
	case operators.In:
		return inCost
	case "cel.@mapInsert":
		return func(o operands) int { return count(o[1]) }
	case "matches", "find", "findAll", "regex.extract", "regex.extractAll":
		return regexCost
	case "regex.replace":
		return func(o operands) int { return regexCost(o) + length(o[0])*length(o[2])/bytesPerUnit }
	case "replace":
		return replaceCost
	case "indexOf", "lastIndexOf":
		return func(o operands) int { return readAllCost(o) + length(o[0])*length(o[1])/(bytesPerUnit*bytesPerUnit) }
	case "join":
		return func(o operands) int { return readAllCost(o) + count(o[0])*length(o[1])/bytesPerUnit }
	case "sets.contains", "sets.intersects", "sets.equivalent":
		return func(o operands) int { return readAllCost(o) + count(o[0])*count(o[1]) }
	case "distinct":
		return func(o operands) int { return readAllCost(o) + count(o[0])*count(o[0]) }
	case "lists.range":
		return func(o operands) int {
			n, _ := o[0].(types.Int)
			return int(min(max(n, 0), costLimit))
		}
	case "Apply", "apply": // a generation has limits of its own, far above this one
		return func(o operands) int { return count(o[1]) + count(o[2]) }
	case "check":
		return func(operands) int { return authorizerCost }
	case "Get", "get", "ToGVR", "toGVR", "extractPayload":
		return readAllCostPlus(getCost)
	case "GetMetadata", "getMetadata", "getImageData":
		return readAllCostPlus(registryCost)
	case "verifyImageSignatures", "verifyAttestationSignatures":
		return readAllCostPlus(verifyCost)
	case "List", "list":
		return readAllCostPlus(listCost)
	case "Post", "post":
		return readAllCostPlus(postCost)
	case "gzip.compress", "gzip.decompress", "x509.decode":
		return readAllCostPlus(setupCost)
	case "yaml.parse", "random", "random.random", "image", "isImage", "parseImageReference":
		const slowBytesPerUnit = 2 // their parsers are that much slower than a scan
		return func(o operands) int { return length(o[0]) / slowBytesPerUnit }
	default:
		return readAllCost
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

// expandingCall is a call that is also charged for the size of its result. That
// size counts against the rule's byte budget too, because variables keep their
// values and each has a cost limit of its own.
type expandingCall struct{ meteredCall }

func (c *expandingCall) Eval(vars interpreter.Activation) ref.Val {
	result := c.meteredCall.Eval(vars)
	a := rootActivation(vars)
	cost := readCost(result, costLimit)
	a.charge(cost)
	if err := a.state.Spend(cost * bytesPerUnit); err != nil {
		panic(halt{err})
	}
	return result
}

func readAllCostPlus(fixed int) costFunc {
	return func(o operands) int { return fixed + readAllCost(o) }
}

func readAllCost(o operands) int {
	return readCost(o[0], costLimit) + readCost(o[1], costLimit) + readCost(o[2], costLimit)
}

func addCost(o operands) int {
	if _, accumulator := o[0].(traits.MutableLister); accumulator {
		return count(o[1])
	}
	return count(o[0]) + count(o[1]) + (length(o[0])+length(o[1]))/bytesPerUnit
}

func equalCost(a, b ref.Val) int {
	// The size of a request bounds the work on one of its objects.
	if object, ok := a.(*objectView); ok {
		return len(object.json().Members()) / bytesPerUnit
	}
	return readCost(b, readCost(a, costLimit))
}

func inCost(o operands) int {
	if _, list := o[1].(traits.Lister); !list {
		return length(o[0]) / bytesPerUnit
	}
	if _, nested := o[0].(traits.Iterable); nested {
		return count(o[1]) * (1 + equalCost(o[0], o[0]))
	}
	return count(o[1])
}

func regexCost(o operands) int {
	const patternBytesPerUnit = 4
	return (1 + length(o[0])/bytesPerUnit) * (1 + length(o[1])/patternBytesPerUnit)
}

func replaceCost(o operands) int {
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
	if list, ok := v.(*listView); ok {
		return len(list.json().Items())
	}
	if c, ok := v.(interface {
		traits.Iterable
		traits.Sizer
	}); ok {
		n, _ := c.Size().(types.Int)
		return int(n)
	}
	return 0
}

// readCost returns the cost of reading all of v, up to limit. It must stop there,
// because lists that share their items can be exponentially large.
func readCost(v ref.Val, limit int) int {
	cost := 0
	switch v := v.(type) {
	case *objectView:
		cost = readJSONCost(v.json(), limit)
	case *listView:
		cost = readJSONCost(v.json(), limit)
	case *types.Optional:
		if v.HasValue() {
			cost = readCost(v.GetValue(), limit)
		}
	case traits.Iterable:
		entries, _ := v.(traits.Mapper)
		for it := v.Iterator(); cost < limit && it.HasNext() == types.True; {
			item := it.Next()
			cost += 1 + readCost(item, limit-cost-1)
			if entries != nil {
				cost += readCost(entries.Get(item), limit-cost)
			}
		}
	default:
		cost = length(v) / bytesPerUnit
	}
	return min(cost, limit)
}

func readJSONCost(v value.Value, limit int) int { return v.Size(limit*bytesPerUnit) / bytesPerUnit }
