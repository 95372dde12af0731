// Package pattern compares resources with the patterns of validate rules.
//
// Variables are substituted before a pattern is compiled. Matching gives only
// the outcome; a Result explains itself, when asked, by repeating the same
// walk with a trace.
package pattern

import "sluice.dev/sluice/pkg/engine/internal/value"

// Outcome is the verdict of a comparison.
type Outcome uint8

// The outcomes, which a rule reports as pass, fail, skip and error.
const (
	Holds Outcome = iota
	Fails
	NotApplicable
	// Error is a failure that suggests a pattern written for another shape of
	// resource: a list shorter than its positional pattern, or a mismatch
	// beside a () or ^() key that was found nowhere.
	Error
)

func (o Outcome) String() string {
	return [...]string{"holds", "fails", "not applicable", "error"}[o]
}

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	root node
	// expectsKeys is set if there is a () or ^() key, whose absence can turn a
	// failure into an error.
	expectsKeys bool
}

// Compile prepares a pattern. It accepts any value; use Check to find the mistakes
// for which a policy should be refused.
func Compile(v value.Value) *Pattern {
	c := newCompiler(v)
	root := c.compile(v, elsewhere)
	return &Pattern{root: root, expectsKeys: c.expectsKeys}
}

// Holds reports whether Match would give Holds.
func (p *Pattern) Holds(resource value.Value) bool {
	return p.root.match(resource, nil, 0) == matched
}

// Match compares a resource with the pattern.
func (p *Pattern) Match(resource value.Value) Result {
	r := Result{pattern: p, resource: resource}
	switch p.root.match(resource, nil, 0) {
	case matched:
		r.Outcome = Holds
	case skipped, skippedGlobally, unselected:
		r.Outcome = NotApplicable
	case forbidden:
		r.Outcome = Fails
	case tooShort:
		r.Outcome = Error
	case failed:
		r.Outcome = Fails
		if p.expectsKeys && r.explain().missedKey() {
			r.Outcome = Error
		}
	}
	return r
}

// Result is the outcome of a match, with the means to explain it.
type Result struct {
	Outcome Outcome

	pattern  *Pattern
	resource value.Value
}

// Path returns where the resource fails, as in /spec/volumes/1/name/. It is
// empty for every outcome but Fails.
func (r Result) Path() string {
	if r.Outcome != Fails {
		return ""
	}
	return r.explain().failedAt
}

// Detail says why the pattern does not hold. For NotApplicable it is the whole
// message of the skipped rule.
func (r Result) Detail() string {
	if r.Outcome == Holds {
		return ""
	}
	return r.explain().detail
}

func (r Result) explain() *trace {
	t := &trace{path: append(make([]byte, 0, 96), '/')}
	r.pattern.root.match(r.resource, t, len(t.path))
	return t
}
