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
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

// disabledLabel, with any value, keeps a policy out of reports.
const disabledLabel = "reports.kyverno.io/disabled"

// Reportable leaves out Events, and reports: a rule for every kind would
// otherwise have each report cause another. Sluice's own kinds are always exempt.
func Reportable(kind schema.GroupVersionKind) bool {
	return kind.Group != wgpolicy.GroupName && kind.Group != sluicev1.GroupName && !events.IsEvent(kind)
}

// Reports says whether reports hold the results of a rule.
func (w *Writer) Reports(rule *engine.Rule) bool {
	_, disabled := rule.Program.Labels[disabledLabel]
	return w.options.Enabled && !disabled && slices.Contains(w.options.RuleTypes, rule.Type.String())
}

func (w *Writer) keeps(result engine.Result) bool {
	return slices.Contains(w.options.Results, string(finding.Status(result))) && w.Reports(result.Rule)
}

// source tells apart the families of policies, whose names may be the same.
func (w *Writer) source(policy *engine.Program) string {
	if family := kinds.Of(policy.Key.Kind).Family; family != "" {
		return strings.ToUpper(w.name[:1]) + w.name[1:] + family
	}
	return w.name
}

// catalog finds the rules of a snapshot that are reported.
type catalog struct {
	snapshot *policycache.Snapshot
	// rules has several under one ID for a policy of a CEL kind.
	rules map[ruleID][]*engine.Rule
}

func (w *Writer) catalog() *catalog {
	snapshot := w.policies.Snapshot()
	if c := w.lastCatalog.Load(); c != nil && c.snapshot == snapshot {
		return c
	}
	c := &catalog{snapshot, map[ruleID][]*engine.Rule{}}
	for _, program := range snapshot.All().Programs() {
		for _, rule := range program.Rules {
			if w.Reports(rule) {
				id := identify(w.source(program), program.Key.String(), rule.Name)
				c.rules[id] = append(c.rules[id], rule)
			}
		}
	}
	w.lastCatalog.Store(c)
	return c
}

// editOf words results. It drops none of a rule that this replica does not know:
// another may have loaded its policy first.
func (w *Writer) editOf(subject engine.Ref, results []engine.Result, owns func(*engine.Rule) bool, at time.Time) edit {
	e := edit{found: make([]entry, len(results))}
	for i, result := range results {
		worded := finding.New(result, w.source(result.Rule.Program), at)
		unexcepted := result.Status == engine.Skip && len(result.Exceptions) == 0
		if subject.APIVersion == "v1" && subject.Kind == "Secret" && (unexcepted || result.Status == engine.Error) {
			worded.Message = "the message is withheld, because it may quote the Secret"
		}
		worded.Message = clip.After(worded.Message, w.options.MaxTextBytes)
		for key, text := range worded.Properties {
			worded.Properties[key] = clip.After(text, w.options.MaxTextBytes)
		}
		e.found[i] = entry{
			mark: markOf(&worded), result: &worded, omitted: !w.keeps(result),
			idle: unexcepted && result.Rule.Traits.KeepsPass,
		}
	}
	if owns != nil {
		rules := w.catalog().rules
		e.drops = func(m mark) bool { return slices.ContainsFunc(rules[m.rule], owns) }
	}
	return e
}
