package report

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/clip"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/results/events"
	"sluice.dev/sluice/internal/results/finding"
	"sluice.dev/sluice/internal/results/reportapi"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// disabledLabel, with any value, keeps a policy out of reports.
const disabledLabel = "reports.kyverno.io/disabled"

// Reportable reports whether objects of a kind get reports. Events, Sluice's own kinds
// and reports do not: a rule for every kind would otherwise have each report cause
// another.
func Reportable(kind schema.GroupVersionKind) bool {
	_, isReport := reportapi.Of(kind.Group)
	return !isReport && kind.Group != sluicev1.GroupName && !events.IsEvent(kind)
}

// Reports says whether reports hold the results of a rule.
func (w *Writer) Reports(rule *engine.Rule) bool {
	_, disabled := rule.Program.Labels[disabledLabel]
	return w.options.Enabled && !disabled && slices.Contains(w.options.RuleTypes, rule.Type.String())
}

// holds says whether reports hold a result.
func (w *Writer) holds(result engine.Result) bool {
	return slices.Contains(w.options.Results, string(finding.Status(result))) && w.Reports(result.Rule)
}

// source returns the source field of a policy's results. It tells apart policies of
// different kinds, whose names may be the same.
func (w *Writer) source(policy *engine.Program) string {
	if family := kinds.Of(policy.Key.Kind).Family; family != "" {
		return strings.ToUpper(w.name[:1]) + w.name[1:] + family
	}
	return w.name
}

// reportedRules indexes the rules of a snapshot whose results are reported.
type reportedRules struct {
	snapshot *policycache.Snapshot
	// rules has several under one ID if a policy reports all its rules as one result.
	rules map[ruleID][]*engine.Rule
}

func (w *Writer) reportedRules() *reportedRules {
	snapshot := w.policies.Snapshot()
	if c := w.lastRules.Load(); c != nil && c.snapshot == snapshot {
		return c
	}
	c := &reportedRules{snapshot, map[ruleID][]*engine.Rule{}}
	for _, program := range snapshot.All().Programs() {
		for _, rule := range program.Rules {
			if w.Reports(rule) {
				id := ruleIDOf(w.source(program), program.Key.String(), rule.Name)
				c.rules[id] = append(c.rules[id], rule)
			}
		}
	}
	w.lastRules.Store(c)
	return c
}

// editOf returns the edit that enters results, and removes those of the other rules
// that owns picks. It never removes the result of a rule that this replica does not
// know, since another replica may have loaded its policy first.
func (w *Writer) editOf(subject engine.Ref, results []engine.Result, owns func(*engine.Rule) bool, at time.Time) edit {
	e := edit{found: make([]entry, len(results))}
	for i, result := range results {
		converted := finding.New(result, w.source(result.Rule.Program), at)
		unexcepted := result.Status == engine.Skip && len(result.Exceptions) == 0
		if subject.APIVersion == "v1" && subject.Kind == "Secret" && (unexcepted || result.Status == engine.Error) {
			converted.Message = "the message is withheld, because it may quote the Secret"
		}
		converted.Message = clip.After(converted.Message, w.options.MaxTextBytes)
		for key, text := range converted.Properties {
			converted.Properties[key] = clip.After(text, w.options.MaxTextBytes)
		}
		e.found[i] = entry{
			resultDigest: digestOf(&converted), result: &converted, omitted: !w.holds(result),
			noChange: unexcepted && result.Rule.Traits.KeepsPass,
		}
	}
	if owns != nil {
		rules := w.reportedRules().rules
		e.drops = func(m resultDigest) bool { return slices.ContainsFunc(rules[m.rule], owns) }
	}
	return e
}
