package main

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"sluice.dev/sluice/internal/cli/plan"
	"sluice.dev/sluice/internal/cli/status"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// statusScreen writes an overview as text.
type statusScreen struct {
	*status.Overview
	out    *bytes.Buffer
	colour palette
	top    int
	// namesakes counts the policies of each name, whatever their kind.
	namesakes map[engine.Key]int
}

func writeStatus(out *bytes.Buffer, state *status.Overview, top int, colour palette) {
	s := statusScreen{Overview: state, out: out, colour: colour, top: top, namesakes: map[engine.Key]int{}}
	for _, p := range s.Policies {
		s.namesakes[engine.Key{Namespace: p.Namespace, Name: p.Name}]++
	}
	if s.leaderless() {
		fmt.Fprintf(out, "%s no replica leads in the namespace %s, so readiness may be out of date, and background work waits.\n\n", colour.red("Warning:"), s.Namespace)
	}
	s.writePolicies()
	s.writeRules()
	s.writeWork()
	s.writeMissed()
}

func (s statusScreen) leaderless() bool { return s.Leader != nil && *s.Leader == "" }

// name gives a policy's kind only where its name is not enough.
func (s statusScreen) name(policy status.Key) string {
	key := engine.Key{Namespace: policy.Namespace, Name: policy.Name}
	if s.namesakes[key] > 1 {
		return key.String() + " (" + policy.Kind + ")"
	}
	return key.String()
}

// shown is how many of a list's entries fit.
func (s statusScreen) shown(entries int) int { return min(entries, cmp.Or(s.top, entries)) }

func (s statusScreen) writeRest(indent string, entries int) {
	if rest := entries - s.shown(entries); rest > 0 {
		fmt.Fprintf(s.out, "%s... and %d more; --top 0 shows all\n", indent, rest)
	}
}

// writeNone claims nothing about what could not be read.
func (s statusScreen) writeNone(title string) {
	if len(s.Errors) > 0 {
		fmt.Fprintf(s.out, "%s: none that could be read\n", title)
	} else {
		fmt.Fprintf(s.out, "%s: none\n", title)
	}
}

func (s statusScreen) writePolicies() {
	if len(s.Policies) == 0 {
		s.writeNone("Policies")
		return
	}
	var unready []string
	rows := [][]string{{"POLICY", "READY", "APPLIED", "VIOLATIONS", "BLOCKED", "MUTATED", "GENERATED", "ERRORS", "AVERAGE", "TOTAL"}}
	for _, p := range s.Policies {
		if p.Ready != metav1.ConditionTrue {
			unready = append(unready, s.colour.red(printable(s.name(p.Key)))+": "+printable(p.Message))
		}
		rows = append(rows, []string{
			s.name(p.Key), string(p.Ready), grouped(p.RulesAppliedCount), grouped(p.ViolationCount), grouped(p.ResourcesBlockedCount),
			grouped(p.ResourcesMutatedCount), grouped(p.ResourcesGeneratedCount), grouped(p.RulesFailedCount),
			roughly(p.ExecutionNanoseconds / max(p.EvaluationCount, 1)), roughly(p.ExecutionNanoseconds),
		})
	}
	fmt.Fprintf(s.out, "Policies: %d of %d ready\n", len(s.Policies)-len(unready), len(s.Policies))
	writeColumns(s.out, rows)
	if len(unready) > 0 {
		fmt.Fprintf(s.out, "\nNot ready:\n  %s\n", strings.Join(unready, "\n  "))
	}
}

func (s statusScreen) writeRules() {
	s.out.WriteString("\n")
	if len(s.ViolatedRules) == 0 {
		s.writeNone("Violated rules")
		return
	}
	rows := [][]string{{"POLICY", "RULE", "VIOLATIONS", "BLOCKED", "EVALUATIONS"}}
	for _, r := range s.ViolatedRules[:s.shown(len(s.ViolatedRules))] {
		rows = append(rows, []string{s.name(r.Policy), cmp.Or(r.Name, "-"), grouped(r.ViolationCount), grouped(r.ResourcesBlockedCount), grouped(r.EvaluationCount)})
	}
	s.out.WriteString("Most violated rules:\n")
	writeColumns(s.out, rows)
	s.writeRest("", len(s.ViolatedRules))
}

func (s statusScreen) writeWork() {
	s.out.WriteString("\n")
	if len(s.Work) == 0 {
		s.writeNone("Unfinished background work")
		return
	}
	s.out.WriteString("Unfinished background work:\n")
	for _, work := range s.Work[:s.shown(len(s.Work))] {
		paint := s.colour.yellow
		if work.State == sluicev1.Failed {
			paint = s.colour.red
		}
		age := "for " + duration.HumanDuration(max(s.Time.Sub(work.Since), 0))
		if work.Triggers > 0 {
			age = plural(work.Triggers, "trigger") + ", " + age
		}
		fmt.Fprintf(s.out, "  %s  %s: %s\n", paint(fmt.Sprintf("%-7s", printable(string(work.State)))), printable(s.name(work.Policy)), age)
		for _, cause := range work.Causes[:s.shown(len(work.Causes))] {
			fmt.Fprintf(s.out, "    %s\n", printable(s.describe(cause)))
		}
		s.writeRest("    ", len(work.Causes))
	}
	s.writeRest("  ", len(s.Work))
}

func (s statusScreen) describe(cause status.Cause) string {
	if cause.Triggers == 0 {
		return cause.Message
	}
	subject := plan.Name(cause.Trigger)
	if cause.Attempts > 0 {
		subject += " (" + plural(int(cause.Attempts), "attempt") + ")"
	}
	if cause.Triggers > 1 {
		subject += " and " + grouped(int64(cause.Triggers-1)) + " more"
	}
	waiting := "waiting for its turn, or for the write to be stored"
	if s.leaderless() {
		waiting = "waiting for a leader"
	}
	return subject + ": " + cmp.Or(cause.Message, waiting)
}

// writeMissed lists the work that could not be caught up, if there is any.
func (s statusScreen) writeMissed() {
	if s.CatchUp == nil {
		return
	}
	if s.CatchUp.Error != "" {
		fmt.Fprintf(s.out, "\n%s %s\n", s.colour.red("Catching up is failing:"), printable(s.CatchUp.Error))
	}
	missed := s.CatchUp.Missed
	if len(missed) == 0 {
		return
	}
	s.out.WriteString("\nAdmitted without Sluice, and not caught up:\n")
	for _, m := range missed[:s.shown(len(missed))] {
		policy := s.name(status.Key{Kind: m.Policy.Kind, Namespace: m.Policy.Namespace, Name: m.Policy.Name})
		subject := "any " + cmp.Or(m.Trigger.Kind, "trigger")
		if m.Trigger.Name != "" {
			subject = fmt.Sprintf("%s of %s", m.Operation, plan.Name(m.Trigger))
		}
		age := duration.HumanDuration(max(s.Time.Sub(m.Time), 0))
		fmt.Fprintf(s.out, "  %s\n", printable(fmt.Sprintf("%s, rule %s: %s, %s ago: %s", policy, m.Rule, subject, age, m.Reason)))
	}
	s.writeRest("  ", len(missed))
	if s.CatchUp.Truncated {
		s.out.WriteString("  Older entries did not fit. The leader has logged each one.\n")
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(int64(n)) + " " + noun
}

// grouped writes a count with commas between its thousands.
func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

// roughly writes a time to three digits, and in whole seconds from a minute on.
func roughly(nanoseconds int64) string {
	d, unit := time.Duration(nanoseconds), time.Nanosecond
	if d <= 0 {
		return "-"
	}
	for d/unit >= 1000 && unit < time.Second {
		unit *= 10
	}
	if d >= time.Minute {
		unit = time.Second
	}
	return d.Round(unit).String()
}
