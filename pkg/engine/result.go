package engine

import (
	"time"
)

// Result is one evaluation of one rule.
type Result struct {
	Rule   *Rule
	Status Status
	// Blocks says that this result denies the request.
	Blocks bool
	// Warns says that this result is shown to the requester, if nothing blocks.
	Warns bool
	// Unchanged says that a mutate rule passed, but left the object as it was.
	Unchanged bool
	// Message, like Properties, quotes no Secret. See Verbatim.
	Message string
	// Properties are for reports. They may be shared, and are read-only.
	Properties map[string]string
	// Exceptions are those that made this result a Skip, or a Pass if a CEL
	// policy's exception asks for that, by namespace and name.
	Exceptions []*Exception
	Duration   time.Duration
	// Violations say where the object fails, as far as that is known. They quote no
	// Secret, and are set only after [Request.Diagnose].
	Violations []Violation
	// Cause is the error of a [Task.Patch] whose Status is Error, and is otherwise
	// nil. Its text is Message, and it wraps what a failed lookup returned.
	Cause error

	verbatim *string
	// inConditions says that an Error arose in a CEL policy's conditions or exceptions.
	inConditions bool
}

// Verbatim is Message with nothing withheld. It may quote a Secret, and is only
// for the answer to the requester.
func (r *Result) Verbatim() string {
	if r.verbatim != nil {
		return *r.verbatim
	}
	return r.Message
}

// Response is the verdict on one request.
type Response struct {
	// Results are in the order of evaluation, so those of a policy are adjacent.
	Results []Result
	// Denial is the message for a denied request, and empty for an allowed one.
	// It is for the requester alone, as are Warnings: both may quote a Secret.
	Denial string
	// Warnings are for an allowed request.
	Warnings []string
	// Patch is the JSON Patch that mutate rules made, if they changed anything.
	Patch []byte
	// Mutated is the request as mutate rules left it. Only Mutate sets it.
	Mutated *Request
	// Asked holds the policies that were asked, whether or not they had a result.
	Asked *Set

	room *resultRoom
}

// Denied reports whether the request must be refused.
func (r *Response) Denied() bool { return r.Denial != "" }

// LeftOut reports whether the result says only that the matchConditions of a
// ValidatingPolicy leave the object out. Reports have no entry for that.
func (r *Result) LeftOut() bool {
	return r.Status == Skip && r.Rule.Validates() && r.Rule.Traits.ConditionsAreLogic && len(r.Exceptions) == 0
}

// ReportedRule is what a report calls the result's rule. A CEL policy has no
// rules of its author's, so there it is mostly empty, or says what stopped it.
func (r *Result) ReportedRule() string {
	switch rule := r.Rule; {
	case !rule.code.SpeaksForPolicy:
		return rule.Name
	case len(r.Exceptions) > 0:
		return "exception"
	case rule.Type == Generate:
		return rule.Program.Key.Name
	case r.Status == Error && (!rule.Validates() || r.inConditions):
		return "evaluation"
	default:
		return ""
	}
}
