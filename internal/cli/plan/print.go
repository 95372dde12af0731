package plan

import (
	"bytes"
	"fmt"
	"strings"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/pkg/engine"
)

var (
	operationWords = map[Operation]string{
		Create: "would be created", Update: "would be updated", Delete: "would be deleted", None: "would not change",
	}
	timings = []struct {
		when    When
		heading string
	}{
		{Now, "At once"},
		{NextPass, "At the next periodic pass"},
		{NextWrite, "Only when the trigger is next written"},
		{NextRun, "At the next run"},
	}
	actions = []Action{
		ActionCreate, ActionUpdate, ActionPatch, ActionPrune, ActionDelete,
		ActionAbandon, ActionKeep, ActionSkip, ActionFail,
	}
)

// Write writes a plan as text.
func Write(out *bytes.Buffer, report *Report, colour output.Palette) {
	for _, policy := range report.Policies {
		writePolicyPlan(out, policy, colour)
		out.WriteString("\n")
	}
	for _, exception := range report.Exceptions {
		writeExceptionPlan(out, exception, colour)
	}
	s := report.Summary
	for _, timing := range timings {
		if counts := s.Changes[timing.when]; len(counts) > 0 || timing.when == Now {
			fmt.Fprintf(out, "%s: %s\n", timing.heading, countActions(counts))
		}
	}
	fmt.Fprintf(out, "violations: %d, refused: %d, errors: %d\n", s.Violations, s.Refused, s.Errors)
}

func countActions(counts map[Action]int) string {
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

func writePolicyPlan(out *bytes.Buffer, p *Policy, colour output.Palette) {
	verdict := operationWords[p.Operation]
	if p.Refusal != "" {
		verdict = colour.Red("would be refused")
	}
	title := fmt.Sprintf("%s %s (%s:%d)", p.Kind, engine.Key{Namespace: p.Namespace, Name: p.Name}, p.File, p.Line)
	fmt.Fprintf(out, "%s %s\n", output.Printable(title), verdict)
	for line := range strings.Lines(p.Refusal) {
		fmt.Fprintln(out, strings.TrimRight("  "+output.Printable(strings.TrimSuffix(line, "\n")), " "))
	}
	for _, warning := range p.Warnings {
		fmt.Fprintf(out, "  %s %s\n", colour.Yellow("warning:"), output.Printable(warning))
	}
	for _, timing := range timings {
		heading := "\n  " + timing.heading + ":\n"
		for _, change := range p.Changes {
			if change.When == timing.when {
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
		mode := colour.Yellow("audit  ")
		if v.Enforced {
			mode = colour.Red("enforce")
		}
		fmt.Fprintf(out, "    %s  %s\n", mode, output.Printable(fmt.Sprintf("%s (rule %s): %s", Name(v.Object), v.Rule, v.Message)))
	}
	for _, message := range p.Errors {
		fmt.Fprintf(out, "  %s %s\n", colour.Red("error:"), output.Printable(message))
	}
}

func writeChange(out *bytes.Buffer, change Change, colour output.Palette) {
	action := fmt.Sprintf("%-7s", change.Action)
	switch change.Action {
	case ActionCreate:
		action = colour.Green(action)
	case ActionPrune, ActionDelete, ActionFail:
		action = colour.Red(action)
	case ActionUpdate, ActionPatch, ActionAbandon:
		action = colour.Yellow(action)
	}
	text := fmt.Sprintf("rule %s, for %s", change.Rule, Name(change.Trigger))
	if change.When == NextRun {
		text = Name(change.Object)
	} else if change.Object.Kind != "" {
		text = Name(change.Object) + " (" + text + ")"
	}
	if change.Message != "" {
		text += ": " + change.Message
	}
	fmt.Fprintf(out, "    %s  %s\n", action, output.Printable(text))
	for line := range strings.Lines(change.Diff) {
		line = output.Printable(strings.TrimSuffix(line, "\n"))
		switch {
		case strings.HasPrefix(line, "+"):
			line = colour.Green(line)
		case strings.HasPrefix(line, "-"):
			line = colour.Red(line)
		}
		fmt.Fprintf(out, "      %s\n", line)
	}
}
