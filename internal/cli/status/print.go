package status

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cli/plan"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// printer holds the state of one Write.
type printer struct {
	*Overview
	out    *bytes.Buffer
	colour output.Palette
	top    int
	// sameName counts the policies of each name, whatever their kind.
	sameName map[engine.Key]int
}

// Write writes an overview as text. It shows the first top entries of each list, or all for 0.
func Write(out *bytes.Buffer, state *Overview, top int, colour output.Palette) {
	s := printer{Overview: state, out: out, colour: colour, top: top, sameName: map[engine.Key]int{}}
	for _, p := range s.Policies {
		s.sameName[engine.Key{Namespace: p.Namespace, Name: p.Name}]++
	}
	if s.leaderless() {
		fmt.Fprintf(out, "%s no replica leads in the namespace %s, so readiness may be out of date, and background work waits.\n\n", colour.Red("Warning:"), s.Namespace)
	}
	if s.standsBy() {
		s.writeComparison()
		return
	}
	s.writePolicies()
	s.writeCleanup()
	s.writeRules()
	s.writeExceptions()
	s.writeWork()
	s.writeMissed()
	s.writeHandover()
}

func (s printer) leaderless() bool { return s.Leader != nil && *s.Leader == "" }

// name gives a policy's kind only where its name is not enough.
func (s printer) name(policy Key) string {
	key := engine.Key{Namespace: policy.Namespace, Name: policy.Name}
	if s.sameName[key] > 1 {
		return key.String() + " (" + policy.Kind + ")"
	}
	return key.String()
}

// shown is how many of a list's entries fit.
func (s printer) shown(entries int) int { return min(entries, cmp.Or(s.top, entries)) }

func (s printer) writeRest(indent string, entries int) {
	if rest := entries - s.shown(entries); rest > 0 {
		fmt.Fprintf(s.out, "%s... and %d more; --top 0 shows all\n", indent, rest)
	}
}

// writeNone claims nothing about what could not be read.
func (s printer) writeNone(title string) {
	if len(s.Errors) > 0 {
		fmt.Fprintf(s.out, "%s: none that could be read\n", title)
	} else {
		fmt.Fprintf(s.out, "%s: none\n", title)
	}
}

func (s printer) writePolicies() {
	if len(s.Policies) == 0 {
		s.writeNone("Policies")
		return
	}
	ready := 0
	rows := [][]string{{"POLICY", "READY", "APPLIED", "VIOLATIONS", "BLOCKED", "MUTATED", "GENERATED", "ERRORS", "AVERAGE", "TOTAL"}}
	for _, p := range s.Policies {
		if p.Ready == metav1.ConditionTrue {
			ready++
		}
		if p.Cleanup != nil {
			continue // it has a table of its own
		}
		rows = append(rows, []string{
			s.name(p.Key), string(p.Ready), output.Count(p.RulesAppliedCount), output.Count(p.ViolationCount), output.Count(p.ResourcesBlockedCount),
			output.Count(p.ResourcesMutatedCount), output.Count(p.ResourcesGeneratedCount), output.Count(p.RulesFailedCount),
			output.Duration(p.ExecutionNanoseconds / max(p.EvaluationCount, 1)), output.Duration(p.ExecutionNanoseconds),
		})
	}
	fmt.Fprintf(s.out, "Policies: %d of %d ready\n", ready, len(s.Policies))
	if len(rows) > 1 {
		s.out.WriteString(output.Table(rows))
	}
	if unready := s.unreadyLines(); len(unready) > 0 {
		fmt.Fprintf(s.out, "\nNot ready:\n  %s\n", strings.Join(unready, "\n  "))
	}
}

func (s printer) writeRules() {
	s.out.WriteString("\n")
	if len(s.ViolatedRules) == 0 {
		s.writeNone("Violated rules")
		return
	}
	rows := [][]string{{"POLICY", "RULE", "VIOLATIONS", "BLOCKED", "EVALUATIONS"}}
	for _, r := range s.ViolatedRules[:s.shown(len(s.ViolatedRules))] {
		rows = append(rows, []string{s.name(r.Policy), cmp.Or(r.Name, "-"), output.Count(r.ViolationCount), output.Count(r.ResourcesBlockedCount), output.Count(r.EvaluationCount)})
	}
	s.out.WriteString("Most violated rules:\n")
	s.out.WriteString(output.Table(rows))
	s.writeRest("", len(s.ViolatedRules))
}

func (s printer) writeWork() {
	s.out.WriteString("\n")
	if len(s.Work) == 0 {
		s.writeNone("Unfinished background work")
		return
	}
	s.out.WriteString("Unfinished background work:\n")
	for _, work := range s.Work[:s.shown(len(s.Work))] {
		paint := s.colour.Yellow
		if work.State == sluicev1.Failed {
			paint = s.colour.Red
		}
		age := "for " + duration.HumanDuration(max(s.Time.Sub(work.Since), 0))
		if work.Triggers > 0 {
			age = output.Plural(work.Triggers, "trigger") + ", " + age
		}
		fmt.Fprintf(s.out, "  %s  %s: %s\n", paint(fmt.Sprintf("%-7s", output.Printable(string(work.State)))), output.Printable(s.name(work.Policy)), age)
		for _, cause := range work.Causes[:s.shown(len(work.Causes))] {
			fmt.Fprintf(s.out, "    %s\n", output.Printable(s.describe(cause)))
		}
		s.writeRest("    ", len(work.Causes))
	}
	s.writeRest("  ", len(s.Work))
}

func (s printer) describe(cause Cause) string {
	if cause.Triggers == 0 {
		return cause.Message
	}
	subject := plan.Name(cause.Trigger)
	if cause.Attempts > 0 {
		subject += " (" + output.Plural(int(cause.Attempts), "attempt") + ")"
	}
	if cause.Triggers > 1 {
		subject += " and " + output.Count(int64(cause.Triggers-1)) + " more"
	}
	waiting := "waiting for its turn, or for the write to be stored"
	if s.leaderless() {
		waiting = "waiting for a leader"
	}
	return subject + ": " + cmp.Or(cause.Message, waiting)
}

// writeMissed lists the work that could not be caught up, if there is any.
func (s printer) writeMissed() {
	if s.CatchUp == nil {
		return
	}
	if s.CatchUp.Error != "" {
		fmt.Fprintf(s.out, "\n%s %s\n", s.colour.Red("Catching up is failing:"), output.Printable(s.CatchUp.Error))
	}
	missed := s.CatchUp.Missed
	if len(missed) == 0 {
		return
	}
	s.out.WriteString("\nAdmitted without Sluice, and not caught up:\n")
	for _, m := range missed[:s.shown(len(missed))] {
		policy := s.name(Key{Kind: m.Policy.Kind, Namespace: m.Policy.Namespace, Name: m.Policy.Name})
		subject := "any " + cmp.Or(m.Trigger.Kind, "trigger")
		if m.Trigger.Name != "" {
			subject = fmt.Sprintf("%s of %s", m.Operation, plan.Name(m.Trigger))
		}
		age := duration.HumanDuration(max(s.Time.Sub(m.Time), 0))
		fmt.Fprintf(s.out, "  %s\n", output.Printable(fmt.Sprintf("%s, rule %s: %s, %s ago: %s", policy, m.Rule, subject, age, m.Reason)))
	}
	s.writeRest("  ", len(missed))
	if s.CatchUp.Truncated {
		s.out.WriteString("  Older entries did not fit. The leader has logged each one.\n")
	}
}
