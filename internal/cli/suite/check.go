package suite

import (
	"fmt"
	"slices"
	"strings"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/internal/results/finding"
	"sluice.dev/sluice/pkg/engine"
)

// check adds the rows of one expectation.
func (r *run) check(e *expectation, loaded *subjects) {
	var valid, refused []*offline.Policy
	for _, policy := range r.evaluator.Library.Policies {
		switch {
		case policy.Key.Name != withoutNamespace(e.Policy):
		case policy.Program != nil:
			valid = append(valid, policy)
		default:
			refused = append(refused, policy)
		}
	}
	if len(valid) == 0 && len(refused) > 0 {
		r.checkInvalidPolicy(e, refused[0])
		return
	}
	if len(loaded.all) == 0 {
		r.unchecked(e.row(strings.Join(e.Resources, ", ")), "no resources were loaded")
		return
	}
	if e.Policy != withoutNamespace(e.Policy) && len(valid) > 0 && !slices.ContainsFunc(valid, func(p *offline.Policy) bool { return p.Key.String() == e.Policy }) {
		r.warn(e.line, "the namespace in %s is ignored: the policy is %s", e.Policy, valid[0].Key)
	}
	chosen := r.choose(e, loaded)
	for _, s := range chosen.all {
		if s.isTarget() {
			if !isAboutResource(e, s, chosen) {
				r.checkTarget(e, s)
			}
			continue
		}
		evaluated, hasResult := r.checkResource(e, s)
		switch {
		case hasResult:
		case evaluated:
			r.checkExcluded(e, s, valid, chosen)
		case s.isPayload() && len(r.resources) > 0 && !slices.Contains(e.Resources, s.object.GetName()):
			// The payload is there for other policies.
		case slices.ContainsFunc(chosen.sameAs(s), (*subject).isTarget):
			// The resource is no trigger, and is judged as a target.
		default:
			r.add(e.row(identify(s.object)), Failed, reasonNotFound, r.whyNotFound(e, s, valid))
		}
	}
}

// checkInvalidPolicy handles a policy that did not load. An invalid ClusterPolicy or
// Policy passes, as it does under Kyverno. No other does.
func (r *run) checkInvalidPolicy(e *expectation, policy *offline.Policy) {
	problems := strings.Join(policy.Problems(), "; ")
	names := e.Resources
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		switch {
		case policy.Unsupported():
			r.add(e.row(name), Failed, reasonUnsupported, problems)
		case policy.Conventions().InvalidFailsTest:
			r.add(e.row(name), Failed, reasonInvalid, problems)
		case r.unchecked(e.row(name), "policy %s is invalid: %s", e.Policy, problems):
			r.add(e.row(name), Skipped, reasonInvalid, problems)
		}
	}
}

// checkResource adds a row for each result of the expectation's rule. It reports
// whether the policy was evaluated at all, and whether the rule gave a result.
func (r *run) checkResource(e *expectation, s *subject) (evaluated, hasResult bool) {
	for i := range s.evaluations {
		evaluation := &s.evaluations[i]
		if evaluation.Policy.Key.Name != withoutNamespace(e.Policy) || len(evaluation.Results) == 0 && !passesAsExcluded(evaluation) {
			continue
		}
		evaluated = true
		for _, result := range evaluation.Results {
			// A MutatingPolicy that patches the resource itself is judged on that, and its targets by their own names.
			if !e.coversRule(result.Rule) || result.Target != nil && evaluation.Policy.PatchesAtAdmission() {
				continue
			}
			hasResult = true
			if evaluation.Phase == offline.Generate {
				r.checkGenerated(e, e.row(identify(s.object)), evaluation, result)
			} else {
				r.checkObject(e, s.after(evaluation), result)
			}
		}
	}
	return evaluated, hasResult
}

// passesAsExcluded reports whether an evaluation without results passes as Excluded. For
// a CEL policy, Kyverno's CLI allows that only if it does more than name resources.
func passesAsExcluded(evaluation *offline.Evaluation) bool {
	program := evaluation.Policy.Program
	switch c := program.MatchConstraints; {
	case evaluation.Phase == offline.Generate:
		return false
	case c == nil || program.Key.Namespace != "":
		return true
	default:
		return c.NamespaceSelector != nil || c.ObjectSelector != nil || len(c.ExcludeResourceRules) > 0 ||
			len(c.ResourceRules) != 1 || len(c.ResourceRules[0].ResourceNames) > 0
	}
}

// checkExcluded handles a rule that gave no result, which passes whatever was expected.
func (r *run) checkExcluded(e *expectation, s *subject, policies []*offline.Policy, chosen choice) {
	var known []string
	exists := false
	for _, policy := range policies {
		for _, rule := range policy.Rules() {
			known = append(known, rule.Name)
			exists = exists || e.coversRule(rule)
		}
	}
	row := e.row(identify(s.object))
	tolerated := true
	switch {
	case !exists:
		tolerated = r.unchecked(row, "policy %s has no rule %s%s", e.Policy, e.Rule, suggest(e.Rule, known))
	case e.Result == "skip":
		// This is how a suite says "does not match", and it fails if the rule judges the resource.
	case !e.onlySharesName(s, chosen):
		tolerated = r.unchecked(row, "%s gave no result for %s, so %q was not tested; expect skip if it should not apply", e.subjectName(), row.Resource, e.Result)
	}
	if tolerated {
		r.add(row, Passed, reasonExcluded, "")
	}
}

func (e *expectation) subjectName() string {
	if e.Rule == "" {
		return "policy " + e.Policy
	}
	return "rule " + e.Rule
}

func (r *run) whyNotFound(e *expectation, s *subject, policies []*offline.Policy) string {
	switch {
	case len(policies) == 0:
	case s.isPayload():
		return fmt.Sprintf("policy %s judges no payload: it is not a ValidatingPolicy with evaluation.mode: JSON", e.Policy)
	case !slices.ContainsFunc(policies[0].Program.Rules, func(rule *engine.Rule) bool { return rule.Traits.Named }):
		return fmt.Sprintf("policy %s does not match the resource or the operation", e.Policy)
	default:
		return fmt.Sprintf("no rule of policy %s applies to the resource", e.Policy)
	}
	var known []string
	for _, policy := range r.evaluator.Library.Policies {
		known = append(known, policy.Key.Name)
	}
	return fmt.Sprintf("no policy is named %q%s", e.Policy, suggest(withoutNamespace(e.Policy), known))
}

// isAboutResource reports whether a target is also a resource, and the expectation is
// about a rule that judged it as one rather than about a rule that patched it.
func isAboutResource(e *expectation, target *subject, chosen choice) bool {
	named := func(result offline.Result) bool { return e.coversRule(result.Rule) }
	return !slices.ContainsFunc(target.patches, named) && slices.ContainsFunc(chosen.sameAs(target), func(s *subject) bool {
		return slices.ContainsFunc(s.evaluations, func(ev offline.Evaluation) bool { return slices.ContainsFunc(ev.Results, named) })
	})
}

// checkTarget checks a target as the first rule that changed it left it, whatever
// rule is named. The named rule's own patch is accepted too.
func (r *run) checkTarget(e *expectation, s *subject) {
	result := s.patches[0]
	for _, patch := range s.patches {
		if e.coversRule(patch.Rule) && r.matchesPatched(e, patch.Patched) {
			result = patch
			break
		}
	}
	if rule := result.Rule; !e.coversRule(rule) && !r.unchecked(e.row(identify(s.object)),
		"%s was not tested: %s is judged as rule %s of policy %s patched it", e.subjectName(), identify(s.object), rule.Name, rule.Program.Key) {
		return
	}
	r.checkObject(e, result.Patched, result)
}

func (r *run) checkStatus(e *expectation, row Row, result offline.Result) {
	got := string(finding.Status(result.Result))
	if got == e.Result {
		r.add(row, Passed, reasonOK, result.Message)
		return
	}
	message := result.Message
	if !slices.Contains(results, e.Result) {
		message = "result must be one of " + strings.Join(results, ", ")
	}
	r.add(row, Failed, fmt.Sprintf("Want %s, got %s", e.Result, got), message)
}
