package eval

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/model"
)

// Exception is a PolicyException, as the gates of the rules that it names see it.
type Exception struct {
	Key model.Key
	// Confined keeps the lookups of its conditions within its own namespace.
	Confined bool
	// Index is its position among the exceptions of the set.
	Index int
	Code  ExceptionCode
}

// ExceptionCode is what a front end compiles an exception to. It names only
// rules of the same front end, whose gates know its concrete type.
type ExceptionCode interface {
	// PolicyNames lists the names of the policies for which Names can be true.
	PolicyNames() []string
	// Names reports whether the exception is for a rule of a policy.
	Names(policy model.Key, rule string) bool
	// ObjectNames lists the names of all objects that the exception can cover. If it is empty, any name may be covered.
	ObjectNames() []string
	// References lists the exception's entries.
	References() []Reference
}

// Reference is one entry of an exception, which names a policy.
type Reference struct {
	Path *field.Path
	// Policy is as written. Names reports whether the entry is for a policy.
	Policy model.Key
	Names  func(policy model.Key) bool
	// ByRule says that the entry is only for the rules that match one of the globs in Rules.
	ByRule bool
	Rules  []string
}

// Explain says whether the exception applies. An empty mismatch means that it does.
func (e *Exception) Explain(mismatch string) string {
	if mismatch == "" {
		return "exception " + e.Key.String() + " applies"
	}
	return "exception " + e.Key.String() + " does not apply: " + mismatch
}

// Excepted returns a skip that these exceptions cause. Its message is prefix and their keys.
func (s *State) Excepted(prefix string, exceptions []*Exception) Outcome {
	keys := make([]string, len(exceptions))
	for i, exception := range exceptions {
		keys[i] = exception.Key.String()
	}
	s.applied = append(s.applied, exceptions)
	return Outcome{Status: Skip, Message: prefix + strings.Join(keys, ", "), Exceptions: int32(len(s.applied))}
}

// ExceptionsOf returns the exceptions that caused an outcome of this evaluation.
func (s *State) ExceptionsOf(outcome Outcome) []*Exception {
	if outcome.Exceptions == 0 {
		return nil
	}
	return s.applied[outcome.Exceptions-1]
}
