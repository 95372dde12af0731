// Package scope holds the variables of one evaluation, and its budget: the
// deadline, and the number of bytes that a rule may compute. It also tracks which
// values come from the request, and which may come from a Secret.
package scope

import (
	"context"
	"errors"
	"fmt"

	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Loader computes a variable when it is first read. The scope that it gets
// shows only the variables bound before its own.
type Loader interface {
	Load(s *Scope) (value.Value, error)
}

// Origin says who wrote the text in a variable: the policy's author or the
// requester. Text from the request is never scanned for {{ }}, and nor is anything
// computed from it, so that a requester cannot inject an expression.
type Origin bool

// The origins of a variable.
const (
	FromPolicy  Origin = false
	FromRequest Origin = true
)

// Abort is an error that ends the evaluation: a variable failed to load, or the
// evaluation ran out of time or bytes. Operators that turn other errors into a
// default, such as ||, must pass it on.
type Abort struct{ Err error }

func (a *Abort) Error() string { return a.Err.Error() }
func (a *Abort) Unwrap() error { return a.Err }

// IsAbort reports whether err is or wraps an *Abort.
func IsAbort(err error) bool {
	_, ok := errors.AsType[*Abort](err)
	return ok
}

// ExpressionLimits lower the parser's limits on the length and the nesting of a
// JMESPath expression. A field that is zero leaves the parser's limit in place.
type ExpressionLimits struct{ Bytes, Depth int }

type binding struct {
	name   string
	value  value.Value
	origin Origin
	loader Loader // nil once it has run
	err    error
}

// Scope is a stack of variables, in which later ones shadow earlier ones. It
// belongs to one goroutine.
type Scope struct {
	// Deleting makes {{ }} read request.object as request.oldObject.
	Deleting bool
	// Subject is the object in which {{ @ }} looks up its own position.
	Subject value.Value
	// Draft, if set, stands in for Subject. It is an object that is being patched.
	Draft *draft.Node
	// DefaultRegistry completes image references that name no registry.
	DefaultRegistry string
	// ExpressionLimits also hold for the expressions that an evaluation builds.
	ExpressionLimits ExpressionLimits
	// Trace, if set, is told what each {{ }} resolved to.
	Trace func(expression string, result value.Value, err error)
	// SkipsUnreadable makes a projection leave out an item that has a field of the wrong
	// type, instead of failing. It does not hold for the variables that are loaded meanwhile.
	SkipsUnreadable bool
	// Exposure belongs to the rule that is being evaluated.
	Exposure Exposure

	ctx          context.Context
	bindings     []binding
	memos        []memo
	requestReads int
	spent, limit int
	steps        uint
}

// New returns an empty scope that may compute up to maxBytes of data.
func New(ctx context.Context, maxBytes int) *Scope {
	s := new(Scope)
	s.Reset(ctx, maxBytes)
	return s
}

// Reset makes s like a new scope, but keeps its memory.
func (s *Scope) Reset(ctx context.Context, maxBytes int) {
	s.Release(0)
	clear(s.memos)
	*s = Scope{ctx: ctx, limit: maxBytes, bindings: s.bindings, memos: s.memos[:0], DefaultRegistry: "docker.io"}
}

// Context bounds the evaluation in time.
func (s *Scope) Context() context.Context { return s.ctx }

// Bind adds a variable.
func (s *Scope) Bind(name string, v value.Value, origin Origin) {
	// A literal would be built on the stack and copied, which is slower.
	s.bindings = append(s.bindings, binding{})
	b := &s.bindings[len(s.bindings)-1]
	b.name, b.value, b.origin = name, v, origin
}

// BindLazy adds a variable that is loaded at most once, when it is read. It
// counts as from the request if origin says so, or if loading it reads one that is.
func (s *Scope) BindLazy(name string, loader Loader, origin Origin) {
	s.bindings = append(s.bindings, binding{name: name, loader: loader, origin: origin})
}

// Mark returns the current height of the stack of variables, to pass to Release.
func (s *Scope) Mark() int { return len(s.bindings) }

// Release removes the variables that were bound since mark.
func (s *Scope) Release(mark int) {
	clear(s.bindings[mark:])
	s.bindings = s.bindings[:mark]
}

// Lookup returns a variable, and whether there is one. An error is an *Abort.
func (s *Scope) Lookup(name string) (value.Value, bool, error) {
	for i := len(s.bindings) - 1; i >= 0; i-- {
		b := &s.bindings[i]
		if b.name != name {
			continue
		}
		if b.loader != nil {
			s.load(i)
		}
		if b.origin == FromRequest {
			s.requestReads++
		}
		return b.value, true, b.err
	}
	return value.Value{}, false, nil
}

// load runs the loader of the variable at position i. While it runs, that variable
// and all later ones are hidden, so a variable cannot depend on itself.
func (s *Scope) load(i int) {
	all, reads, skips := s.bindings, s.requestReads, s.SkipsUnreadable
	s.bindings, s.SkipsUnreadable = all[:i:i], false
	defer func() {
		// If the loader bound variables of its own, append has copied the stack.
		// Copy it back, to keep the earlier variables that were loaded meanwhile.
		copy(all[:i], s.bindings)
		s.bindings, s.SkipsUnreadable = all, skips
	}()
	b := &all[i]
	v, err := b.loader.Load(s)
	b.value, b.loader = v, nil
	if s.requestReads != reads {
		b.origin = FromRequest
	}
	if err != nil {
		b.err = &Abort{err}
	}
}

// Root returns all variables as one object, for an expression that uses the
// root itself. It loads nothing, so variables not yet read are left out.
func (s *Scope) Root() value.Value {
	s.requestReads++
	members := make([]value.Member, 0, len(s.bindings))
	for _, b := range s.bindings {
		if b.loader == nil && b.err == nil {
			members = append(members, value.Member{Key: b.name, Value: b.value})
		}
	}
	return value.Object(members...)
}

// RequestReads counts the reads of variables from the request. A result is
// derived from the request if the count rose while it was computed.
func (s *Scope) RequestReads() int { return s.requestReads }

// Remaining returns how many bytes may still be spent.
func (s *Scope) Remaining() int { return s.limit - s.spent }

// Spend takes bytes that are about to be allocated out of the budget. It returns
// an *Abort if the budget is too small or the deadline has passed.
func (s *Scope) Spend(bytes int) error {
	if bytes < 0 || bytes > s.Remaining() {
		return &Abort{fmt.Errorf("the rule computes more than the limit of %d bytes", s.limit)}
	}
	s.spent += bytes
	return s.Step()
}

// Refund restores the whole byte budget, so that one rule cannot starve the next.
func (s *Scope) Refund() { s.spent = 0 }

// Step is called once per turn of a loop whose length depends on data, and
// checks the deadline now and then. An error is an *Abort.
func (s *Scope) Step() error {
	const checkEvery = 256
	s.steps++
	if s.steps%checkEvery != 0 {
		return nil
	}
	return s.checkDeadline()
}

func (s *Scope) checkDeadline() error {
	if s.ctx.Err() != nil {
		s.steps-- // the next step checks, and fails, again
		return &Abort{fmt.Errorf("evaluation stopped: %w", context.Cause(s.ctx))}
	}
	return nil
}
