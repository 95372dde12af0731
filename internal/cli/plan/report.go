// Package plan works out what a change of policies would do to a live cluster,
// and what Sluice has made there, for sluice plan and sluice inventory.
package plan

import (
	"cmp"
	"slices"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Report is a plan. It holds no Secret values.
type Report struct {
	Policies   []*Policy    `json:"policies"`
	Exceptions []*Exception `json:"exceptions,omitempty"`
	// Warnings are about the inputs and the installation.
	Warnings []string `json:"warnings,omitempty"`
	Summary  Summary  `json:"summary"`
}

// Operation is what happens to a policy itself.
type Operation string

// The operations.
const (
	Create Operation = "create"
	Update Operation = "update"
	Delete Operation = "delete"
	// None is applying the stored spec again, or deleting a policy that is not stored.
	None Operation = "none"
)

// Policy is the plan for one policy.
type Policy struct {
	Kind      string    `json:"kind"`
	Namespace string    `json:"namespace,omitempty"`
	Name      string    `json:"name"`
	File      string    `json:"file"`
	Line      int       `json:"line"`
	Operation Operation `json:"operation"`
	// Refusal says why the policy would not be accepted. Nothing else is planned then.
	Refusal    string      `json:"refusal,omitempty"`
	Warnings   []string    `json:"warnings,omitempty"`
	Changes    []Change    `json:"changes,omitempty"`
	Violations []Violation `json:"violations,omitempty"`
	// Errors are what could not be read or evaluated, so the plan may lack something.
	Errors []string `json:"errors,omitempty"`
}

// When says when a change would be made.
type When string

// The values of When.
const (
	Now When = "now"
	// NextPass is for a policy whose spec stays as it is: applying it starts nothing.
	NextPass  When = "nextPass"
	NextWrite When = "nextWrite"
	// NextRun is for a policy that deletes on a schedule.
	NextRun When = "nextRun"
)

// Change is what would happen to one object.
type Change struct {
	When   When   `json:"when"`
	Action Action `json:"action"`
	// Object is zero if the rule failed before it named one.
	Object sluicev1.ObjectReference `json:"object,omitzero"`
	// Rule and Trigger are zero for a policy that deletes on a schedule.
	Rule    string                   `json:"rule"`
	Trigger sluicev1.ObjectReference `json:"trigger,omitzero"`
	Message string                   `json:"message,omitempty"`
	Diff    string                   `json:"diff,omitempty"`
}

// Violation is a stored object that fails a rule.
type Violation struct {
	Object sluicev1.ObjectReference `json:"object"`
	Rule   string                   `json:"rule"`
	// Enforced says that the object could not be created again as it is.
	Enforced bool   `json:"enforced"`
	Message  string `json:"message"`
}

// Summary counts over all policies.
type Summary struct {
	Changes    map[When]map[Action]int `json:"changes"`
	Violations int                     `json:"violations"`
	Refused    int                     `json:"refused"`
	// Excepted counts the violations that exceptions would end.
	Excepted int `json:"excepted,omitempty"`
	// Errors include the changes that would fail.
	Errors int `json:"errors"`
}

// add sorts a policy's plan, and counts it.
func (r *Report) add(p *Policy) {
	slices.SortStableFunc(p.Changes, func(a, b Change) int {
		return cmp.Or(-cmp.Compare(a.When, b.When), compareObjects(a.Object, b.Object), cmp.Compare(a.Rule, b.Rule), compareObjects(a.Trigger, b.Trigger))
	})
	slices.SortStableFunc(p.Violations, func(a, b Violation) int { return compareObjects(a.Object, b.Object) })
	slices.Sort(p.Errors)
	p.Errors = slices.Compact(p.Errors)
	r.Policies = append(r.Policies, p)

	s := &r.Summary
	for _, change := range p.Changes {
		if s.Changes[change.When] == nil {
			s.Changes[change.When] = map[Action]int{}
		}
		s.Changes[change.When][change.Action]++
		if change.Action == ActionFail {
			s.Errors++
		}
	}
	s.Violations += len(p.Violations)
	s.Errors += len(p.Errors)
	if p.Refusal != "" {
		s.Refused++
	}
}

// Changed reports whether any object would be written.
func (s Summary) Changed() bool {
	for _, counts := range s.Changes {
		for action := range counts {
			if action != ActionKeep && action != ActionSkip {
				return true
			}
		}
	}
	return false
}

func compareObjects(a, b sluicev1.ObjectReference) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Subresource, b.Subresource))
}

// Name returns an object's kind, namespace and name.
func Name(object sluicev1.ObjectReference) string {
	if object.Subresource != "" {
		object.Kind += "/" + object.Subresource
	}
	return engine.Ref(object).String()
}
