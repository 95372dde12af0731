package plan

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

// Exception is the plan for one exception.
type Exception struct {
	APIVersion string    `json:"apiVersion"`
	Namespace  string    `json:"namespace"`
	Name       string    `json:"name"`
	Operation  Operation `json:"operation"`
	Warnings   []string  `json:"warnings,omitempty"`
	// Excepted are the violations that it would end, and Exposed those that it would no longer cover.
	Excepted []PolicyViolation `json:"excepted,omitempty"`
	Exposed  []PolicyViolation `json:"exposed,omitempty"`
	Errors   []string          `json:"errors,omitempty"`
}

// PolicyViolation is a violation, with its policy.
type PolicyViolation struct {
	Policy string `json:"policy"`
	Violation
}

// planExceptions says what applying or removing each of a library's exceptions would change for stored objects.
func (s *Session) planExceptions(ctx context.Context, report *Report, library *offline.Library, remove bool) {
	honoured := slices.DeleteFunc(slices.Clone(library.Exceptions), func(e *engine.Exception) bool {
		return !s.loader.ExceptionNamespace.Honours(e.Key.Namespace)
	})
	if len(honoured) == 0 {
		return
	}
	policies, err := s.policiesAfter(ctx, library, remove)
	for _, exception := range honoured {
		plan := &Exception{APIVersion: exception.APIVersion, Namespace: exception.Key.Namespace, Name: exception.Key.Name, Operation: None}
		if err != nil {
			plan.Errors = []string{err.Error()}
		} else {
			s.planException(ctx, plan, exception, policies, remove)
		}
		report.Exceptions = append(report.Exceptions, plan)
		report.Summary.Excepted += len(plan.Excepted)
		report.Summary.Violations += len(plan.Exposed)
		report.Summary.Errors += len(plan.Errors)
	}
}

// policiesAfter returns the cluster's policies as they would be once a library is applied or removed.
func (s *Session) policiesAfter(ctx context.Context, library *offline.Library, remove bool) (map[engine.Key]*engine.Program, error) {
	policies, err := s.loader.StoredPolicies(ctx, s.client.Dynamic())
	if err != nil {
		return nil, err
	}
	for _, policy := range library.Policies {
		if remove {
			delete(policies, policy.Key)
		} else {
			policies[policy.Key], _ = s.loader.Policy(policy.Source.Object) // its own plan has the faults
		}
	}
	return policies, nil
}

func (s *Session) planException(ctx context.Context, plan *Exception, exception *engine.Exception, policies map[engine.Key]*engine.Program, remove bool) {
	// versions are the stored exception and the proposed one, as far as they exist.
	versions := slices.DeleteFunc(slices.Clone(s.exceptions), func(e *engine.Exception) bool { return !sameException(e, exception) })
	after := slices.DeleteFunc(slices.Clone(s.exceptions), func(e *engine.Exception) bool { return sameException(e, exception) })
	switch stored := len(versions) > 0; {
	case remove && !stored:
		plan.Errors = []string{"the cluster has no such exception"}
		return
	case remove:
		plan.Operation = Delete
	case stored:
		plan.Operation = Update
	default:
		plan.Operation = Create
	}
	if !remove {
		versions, after = append(versions, exception), append(after, exception)
		for _, warning := range exception.Check(policies) {
			plan.Warnings = append(plan.Warnings, warning.Field+": "+warning.Message)
		}
	}
	for _, program := range engine.NewSet(slices.DeleteFunc(slices.Collect(maps.Values(policies)), func(p *engine.Program) bool { return p == nil })...).Programs() {
		if !slices.ContainsFunc(versions, func(e *engine.Exception) bool { return e.NamesPolicy(program.Key) }) {
			continue
		}
		now, then := s.violationsWith(ctx, program, s.exceptions), s.violationsWith(ctx, program, after)
		plan.Excepted = append(plan.Excepted, onlyIn(program.Key, now.Violations, then.Violations)...)
		plan.Exposed = append(plan.Exposed, onlyIn(program.Key, then.Violations, now.Violations)...)
		plan.Errors = append(plan.Errors, then.Errors...)
	}
}

func (s *Session) violationsWith(ctx context.Context, program *engine.Program, exceptions []*engine.Exception) *Policy {
	p := &policyPlanner{Session: s, key: program.Key, Policy: &Policy{}}
	p.findViolations(ctx, engine.NewSet(program).WithExceptions(exceptions...), program)
	return p.Policy
}

// onlyIn returns the violations for which others has none of the same object and rule.
func onlyIn(policy engine.Key, violations, others []Violation) (only []PolicyViolation) {
	known := map[Violation]bool{}
	for _, v := range others {
		known[Violation{Object: v.Object, Rule: v.Rule}] = true
	}
	for _, v := range violations {
		if !known[Violation{Object: v.Object, Rule: v.Rule}] {
			only = append(only, PolicyViolation{policy.String(), v})
		}
	}
	return only
}

func writeExceptionPlan(out *bytes.Buffer, e *Exception, colour output.Palette) {
	fmt.Fprintf(out, "%s %s\n", output.Printable(fmt.Sprintf("PolicyException %s/%s (%s)", e.Namespace, e.Name, e.APIVersion)), operationWords[e.Operation])
	for _, warning := range e.Warnings {
		fmt.Fprintf(out, "  %s %s\n", colour.Yellow("warning:"), output.Printable(warning))
	}
	list := func(heading string, violations []PolicyViolation) {
		if len(violations) > 0 {
			fmt.Fprintf(out, "\n  %s:\n", heading)
		}
		for _, v := range violations {
			fmt.Fprintf(out, "    %s\n", output.Printable(fmt.Sprintf("%s (policy %s, rule %s)", Name(v.Object), v.Policy, v.Rule)))
		}
	}
	list("Stored objects that it would except", e.Excepted)
	list("Stored objects that would be in violation again", e.Exposed)
	if len(e.Excepted)+len(e.Exposed)+len(e.Errors) == 0 {
		out.WriteString("  No stored object would start or cease to violate a policy.\n")
	}
	for _, message := range e.Errors {
		fmt.Fprintf(out, "  %s %s\n", colour.Red("error:"), output.Printable(message))
	}
	out.WriteString("\n")
}
