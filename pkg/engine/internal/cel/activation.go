package cel

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Activation evaluates a unit's expressions on one request, and remembers the
// inputs and variables that they have read. It belongs to one goroutine.
type Activation struct {
	unit           *Unit
	state          *eval.State
	inputs, values []ref.Val
	// spent is the cost of the current expression so far. sinceDeadlineCheck is the
	// cost since the deadline was last checked.
	spent, sinceDeadlineCheck int
	maxCost                   int
	// aborted holds a *scope.Abort that an expression met. It fails the enclosing
	// and later expressions too, so that || cannot discard it as it does other
	// errors.
	aborted error
}

var activations = sync.Pool{New: func() any { return new(Activation) }}

// Activate returns an activation, which the caller must Release.
func (u *Unit) Activate(s *eval.State) *Activation {
	a := activations.Get().(*Activation)
	a.unit, a.state, a.maxCost = u, s, cmp.Or(s.MaxCost, DefaultMaxCost)
	a.inputs = slices.Grow(a.inputs, len(u.env.inputs))[:len(u.env.inputs)]
	a.values = slices.Grow(a.values, len(u.variables))[:len(u.variables)]
	return a
}

// Release ends the use of the activation.
func (a *Activation) Release() {
	clear(a.inputs)
	clear(a.values)
	*a = Activation{inputs: a.inputs[:0], values: a.values[:0]}
	activations.Put(a)
}

// Note records text that an expression computed. If the rule has read a Secret,
// the text may quote it, and is kept out of messages.
func (a *Activation) Note(text string) { a.state.Exposure.Note("an expression", value.String(text)) }

// Set gives an input its value, and forgets the variables' values.
func (a *Activation) Set(name string, v ref.Val) {
	a.Rebind(name, v)
	clear(a.values)
}

// Rebind gives an input its value. Variables that have been read keep theirs.
func (a *Activation) Rebind(name string, v ref.Val) { a.inputs[a.unit.env.find(name)] = v }

func (e *Env) find(name string) int {
	for i := range e.inputs {
		if e.inputs[i].Name == name {
			return i
		}
	}
	return -1
}

// Eval evaluates an expression of the activation's unit. The error is a
// *CompileError, a *scope.Abort if an input failed to load or time ran out, or
// else the expression's own.
func (a *Activation) Eval(e *Expr) (result ref.Val, err error) {
	if e.Err != nil {
		return nil, e.Err
	}
	outer := a.spent
	a.spent = 0
	defer func() {
		a.spent = outer
		switch p := recover().(type) {
		case nil:
		case halt:
			result, err = nil, p.error
			if scope.IsAbort(err) {
				a.aborted = err
			}
		default:
			result, err = nil, fmt.Errorf("internal error: %v", p)
		}
		if a.aborted != nil {
			result, err = nil, a.aborted
		}
		if err != nil && a.state.Exposure.Active {
			a.state.Exposure.NoteText(err.Error())
		}
	}()
	result = e.plan.Eval(a)
	if failure, failed := result.(*types.Err); failed {
		return nil, failure
	}
	return result, nil
}

// halt is the value of the panic that stops an evaluation. cel-go's interpreter
// has no other way to be stopped.
type halt struct{ error }

// Abort ends the evaluation in progress with an error that || and && cannot
// discard.
func Abort(err error) { panic(halt{&scope.Abort{Err: err}}) }

// ResolveName implements interpreter.Activation.
func (a *Activation) ResolveName(name string) (any, bool) {
	switch name {
	case "#interrupted": // cel-go asks this after each iteration. A quantifier charges by itself.
		a.charge(iterationCost)
		return nil, false
	case variablesName:
		return (*variables)(a), true
	}
	i := a.unit.env.find(name)
	if i < 0 {
		return nil, false
	}
	if a.inputs[i] == nil {
		load := a.unit.env.inputs[i].Load
		if load == nil {
			return types.NullValue, true
		}
		v, err := load(a.state)
		if err != nil {
			Abort(err)
		}
		a.inputs[i] = v
	}
	return a.inputs[i], true
}

// Parent implements interpreter.Activation.
func (a *Activation) Parent() interpreter.Activation { return nil }

// rootActivation returns this package's Activation, which is wrapped in another
// for each comprehension or quantifier in progress.
func rootActivation(vars interpreter.Activation) *Activation {
	for {
		if a, ok := vars.(*Activation); ok {
			return a
		}
		vars = vars.Parent()
	}
}
