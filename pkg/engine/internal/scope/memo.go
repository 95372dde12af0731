package scope

import (
	"unique"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// RequestVariable is the name of the variable that holds the request.
const RequestVariable = "request"

// A scope remembers only a few small results. Searching them is then quicker than
// computing one again, and they take no memory to speak of beyond a rule's budget.
const (
	maxMemos     = 32
	maxMemoBytes = 4 << 10
)

// memo is the result of an expression on an input, with what computing it took.
type memo struct {
	expression    unique.Handle[string]
	input, result value.Value
	spent, reads  int
}

// Remember keeps, if there is room, the result of an expression that depends only on
// input and spends nothing of the scope's budget.
func (s *Scope) Remember(expression unique.Handle[string], input, result value.Value) {
	s.remember(memo{expression: expression, input: input, result: result})
}

// Recall returns the result that Remember has kept, or nil.
func (s *Scope) Recall(expression unique.Handle[string], input value.Value) *value.Value {
	if m := s.recall(expression, input); m != nil {
		return &m.result
	}
	return nil
}

// Memoized evaluates an expression that depends on the request and on nothing else.
// Many rules have the same ones, such as the list of a Pod's containers, so only the
// first computes the result. Each is charged for it, so that no rule's outcome depends
// on the rules before it.
func (s *Scope) Memoized(expression unique.Handle[string], evaluate func(*Scope, value.Value) (value.Value, error)) (value.Value, error) {
	request, loaded := s.loadedRequest()
	if !loaded {
		return evaluate(s, value.Value{})
	}
	if m := s.recall(expression, request); m != nil && m.spent <= s.Remaining() {
		s.requestReads += m.reads
		return m.result, s.Spend(m.spent)
	}
	spent, reads := s.spent, s.requestReads
	result, err := evaluate(s, value.Value{})
	if err == nil && s.spent-spent <= maxMemoBytes {
		s.remember(memo{expression, request, result, s.spent - spent, s.requestReads - reads})
	}
	return result, err
}

func (s *Scope) remember(m memo) {
	if len(s.memos) < maxMemos {
		s.memos = append(s.memos, m)
	}
}

func (s *Scope) recall(expression unique.Handle[string], input value.Value) *memo {
	for i := range s.memos {
		if m := &s.memos[i]; m.expression == expression && value.Same(m.input, input) {
			return m
		}
	}
	return nil
}

// loadedRequest returns the request, if it is at hand and counts as the requester's.
func (s *Scope) loadedRequest() (value.Value, bool) {
	for i := len(s.bindings) - 1; i >= 0; i-- {
		if b := &s.bindings[i]; b.name == RequestVariable {
			return b.value, b.loader == nil && b.err == nil && b.origin == FromRequest
		}
	}
	return value.Value{}, false
}
