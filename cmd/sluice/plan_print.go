package main

import (
	"bytes"
	"fmt"
	"strings"

	"sluice.dev/sluice/internal/cli/plan"
	"sluice.dev/sluice/pkg/engine"
)

var (
	operationWords = map[plan.Operation]string{
		plan.Create: "would be created", plan.Update: "would be updated", plan.Delete: "would be deleted", plan.None: "would not change",
	}
	moments = []struct {
		when    plan.When
		heading string
	}{
		{plan.Now, "At once"},
		{plan.NextPass, "At the next periodic pass"},
		{plan.NextWrite, "Only when the trigger is next written"},
	}
	actions = []plan.Action{
		plan.ActionCreate, plan.ActionUpdate, plan.ActionPatch, plan.ActionPrune,
		plan.ActionAbandon, plan.ActionKeep, plan.ActionSkip, plan.ActionFail,
	}
)

func writePlan(out *bytes.Buffer, report *plan.Report, colour palette) {
	for _, policy := range report.Policies {
		writePolicyPlan(out, policy, colour)
		out.WriteString("\n")
	}
	s := report.Summary
	for _, moment := range moments {
		if counts := s.Changes[moment.when]; len(counts) > 0 || moment.when == plan.Now {
			fmt.Fprintf(out, "%s: %s\n", moment.heading, countActions(counts))
		}
	}
	fmt.Fprintf(out, "violations: %d, refused: %d, errors: %d\n", s.Violations, s.Refused, s.Errors)
}

func countActions(counts map[plan.Action]int) string {
	var words []string
	for _, action := range actions {
		if counts[action] > 0 {
			words = append(words, fmt.Sprintf("%s %d", action, counts[action]))
		}
	}
	if len(words) == 0 {
		return "no object changes"
	}
	return strings.Join(words, ", ")
}

func writePolicyPlan(out *bytes.Buffer, p *plan.Policy, colour palette) {
	verdict := operationWords[p.Operation]
	if p.Refusal != "" {
		verdict = colour.red("would be refused")
	}
	title := fmt.Sprintf("%s %s (%s:%d)", p.Kind, engine.Key{Namespace: p.Namespace, Name: p.Name}, p.File, p.Line)
	fmt.Fprintf(out, "%s %s\n", printable(title), verdict)
	for line := range strings.Lines(p.Refusal) {
		fmt.Fprintln(out, strings.TrimRight("  "+printable(strings.TrimSuffix(line, "\n")), " "))
	}
	for _, warning := range p.Warnings {
		fmt.Fprintf(out, "  %s %s\n", colour.yellow("warning:"), printable(warning))
	}
	for _, moment := range moments {
		heading := "\n  " + moment.heading + ":\n"
		for _, change := range p.Changes {
			if change.When == moment.when {
				out.WriteString(heading)
				heading = ""
				writeChange(out, change, colour)
			}
		}
	}
	if len(p.Violations) > 0 {
		out.WriteString("\n  Stored objects that violate it, and stay as they are:\n")
	}
	for _, v := range p.Violations {
		mode := colour.yellow("audit  ")
		if v.Enforced {
			mode = colour.red("enforce")
		}
		fmt.Fprintf(out, "    %s  %s\n", mode, printable(fmt.Sprintf("%s (rule %s): %s", plan.Name(v.Object), v.Rule, v.Message)))
	}
	for _, message := range p.Errors {
		fmt.Fprintf(out, "  %s %s\n", colour.red("error:"), printable(message))
	}
}

func writeChange(out *bytes.Buffer, change plan.Change, colour palette) {
	action := fmt.Sprintf("%-7s", change.Action)
	switch change.Action {
	case plan.ActionCreate:
		action = colour.green(action)
	case plan.ActionPrune, plan.ActionFail:
		action = colour.red(action)
	case plan.ActionUpdate, plan.ActionPatch, plan.ActionAbandon:
		action = colour.yellow(action)
	}
	text := fmt.Sprintf("rule %s, for %s", change.Rule, plan.Name(change.Trigger))
	if change.Object.Kind != "" {
		text = plan.Name(change.Object) + " (" + text + ")"
	}
	if change.Message != "" {
		text += ": " + change.Message
	}
	fmt.Fprintf(out, "    %s  %s\n", action, printable(text))
	for line := range strings.Lines(change.Diff) {
		switch line = printable(strings.TrimSuffix(line, "\n")); {
		case strings.HasPrefix(line, "+"):
			line = colour.green(line)
		case strings.HasPrefix(line, "-"):
			line = colour.red(line)
		}
		fmt.Fprintf(out, "      %s\n", line)
	}
}
