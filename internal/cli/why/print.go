package why

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cli/plan"
	"sluice.dev/sluice/internal/clip"
)

// These keep an answer to one screen.
const (
	maxFields       = 6
	maxValueBytes   = 80
	maxMessageBytes = 300
)

// Write writes an answer as text. Unless all is set, it cuts long lists and values short, and only counts audited violations.
func Write(out *bytes.Buffer, answer *Answer, all bool, colour output.Palette) {
	p := printer{out: out, all: all, colour: colour}
	verdict := colour.Green("would be admitted")
	switch answer.Verdict {
	case Denied:
		verdict = colour.Red("would be denied")
	case Undecided:
		verdict = colour.Yellow("cannot be judged from here")
	case Exempt:
		verdict += ", since it is exempt from all policies by " + answer.Exemption
	case Admitted:
	}
	fmt.Fprintf(out, "%s of %s %s\n", answer.Operation, output.Printable(plan.Name(answer.Object)), verdict)
	for _, reason := range answer.Reasons {
		if all || reason.Effect != Audits {
			p.writeReason(reason)
		}
	}
	if audited := len(answer.with(Audits)); audited > 0 && !all {
		fmt.Fprintf(out, "\n  It also fails %s in Audit mode; --all shows more.\n", output.Plural(audited, "rule"))
	}
}

type printer struct {
	out    *bytes.Buffer
	all    bool
	colour output.Palette
}

// title names the policy and its rules.
func (r Reason) title() string {
	title := r.Kind + " " + r.key().String()
	if len(r.Rules) > 0 {
		title += ", rule " + strings.Join(r.Rules, ", ")
	}
	return title
}

// boilerplate matches the parts of a message that the title and the fields say better.
var boilerplate = regexp.MustCompile(strings.Join([]string{
	`^(validation failure: )*(validation error: )?(Validation rule '[^']*' failed\. |CEL expression validation failed at index \d+$)?`,
	` ?rule \S+ failed at path \S+`,
	`: \(Forbidden reason: .*`,
}, "|"))

func (p printer) writeReason(r Reason) {
	paint := p.colour.Yellow
	if r.Effect == Denies {
		paint = p.colour.Red
	}
	fmt.Fprintf(p.out, "\n  %s  %s\n", paint(fmt.Sprintf("%-7s", r.Effect)), output.Printable(r.title()))
	message := r.Message
	if len(r.Fields) > 0 {
		message = boilerplate.ReplaceAllString(message, "")
	}
	if message != "" {
		p.writeLine(p.clip(strings.Join(strings.Fields(message), " "), maxMessageBytes))
	}
	for i, field := range r.Fields {
		if i == maxFields && !p.all {
			p.writeLine(fmt.Sprintf("... and %d more; --all shows them", len(r.Fields)-i))
			break
		}
		p.writeLine(p.describe(r.Effect, field))
	}
}

func (p printer) describe(effect Effect, f Field) string {
	path, value := p.clip(f.Path, maxMessageBytes), p.clip(cmp.Or(f.Value, "not set"), maxValueBytes)
	switch {
	case effect == Changes:
		return path + ": " + value + " → " + p.clip(cmp.Or(f.NewValue, "removed"), maxValueBytes)
	case f.Fix != "":
		return path + " is " + value + ": " + p.clip(f.Fix, maxMessageBytes)
	default:
		return path + " is " + value
	}
}

func (p printer) writeLine(text string) {
	fmt.Fprintf(p.out, "           %s\n", output.Printable(text))
}

func (p printer) clip(text string, limit int) string {
	if p.all {
		return text
	}
	return clip.After(text, limit)
}
