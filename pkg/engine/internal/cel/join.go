package cel

import (
	"slices"
	"unique"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types/ref"
)

// A join is an expression that selects lists of the object and adds them up. Most policies
// for Pods have the same one as a variable, for all the containers. So within a request, only
// the first of them evaluates it. A variable has a cost limit of its own, and so no outcome
// depends on which is the first.

// maxJoinItems bounds the lists that a request keeps from policy to policy.
const maxJoinItems = 128

var joinFunctions = []string{operators.Add, operators.Index, operators.OptIndex, operators.OptSelect, "or", "orValue"}

// joinKey returns what identifies a join however it is laid out. It is zero for any other expression.
func joinKey(e *Expr, checked *celgo.Ast) (key unique.Handle[string]) {
	readsMore := func(path []string) bool { return path[0] != Object.Name }
	doesMore := func(function string) bool { return !slices.Contains(joinFunctions, function) }
	if !e.Uses(operators.Add) || !e.Uses(Object.Name) {
		return key
	}
	if e.ReadsVariables || slices.ContainsFunc(e.Reads, readsMore) || slices.ContainsFunc(e.calls, doesMore) {
		return key
	}
	text, err := celgo.AstToString(checked)
	if err != nil {
		return key
	}
	return unique.Make("CEL " + text)
}

// evalShared is like Eval, but does not evaluate a join twice on one object.
func (a *Activation) evalShared(e *Expr) (ref.Val, error) {
	if e.join == (unique.Handle[string]{}) {
		return a.Eval(e)
	}
	input, _ := a.ResolveName(Object.Name)
	object, ok := input.(*objectView)
	if !ok {
		return a.Eval(e)
	}
	if list := a.state.Recall(e.join, object.json()); list != nil {
		return View(list), nil
	}
	result, err := a.Eval(e)
	if list, ok := result.(*listView); ok && count(list) <= maxJoinItems {
		a.state.Remember(e.join, object.json(), list.json())
	}
	return result, err
}
