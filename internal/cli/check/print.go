package check

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/policy/manifest"
)

// Write writes a report as text.
func Write(out *bytes.Buffer, report *Report, colour output.Palette) {
	for _, o := range report.Objects {
		verdict := colour.Green("supported  ")
		if !o.Supported {
			verdict = colour.Red("unsupported")
		}
		title := o.title()
		if o.File != "" {
			title += fmt.Sprintf(" (%s:%d)", o.File, o.Line)
		}
		fmt.Fprintf(out, "%s  %s\n", verdict, output.Printable(title))
		for _, finding := range o.Errors {
			fmt.Fprintf(out, "  %s %s\n", colour.Red("error:"), findingText(finding))
		}
		for _, finding := range o.Warnings {
			fmt.Fprintf(out, "  %s %s\n", colour.Yellow("warning:"), findingText(finding))
		}
	}
	for _, finding := range report.Unreadable {
		fmt.Fprintf(out, "%s  %s\n", colour.Red("unreadable "), findingText(finding))
	}
	if report.Settings != nil {
		writeSettings(out, report.Settings)
	}
	writeChanges(out, report, colour)
	s := report.Summary
	fmt.Fprintf(out, "\nsupported: %d, unsupported: %d, unreadable: %d, warnings: %d, other documents: %d\n",
		s.Supported, s.Unsupported, s.Unreadable, s.Warnings, s.PassedOver)
}

func findingText(f Finding) string {
	text := f.Message
	if f.Field != "" {
		text = f.Field + ": " + text
	}
	if f.File != "" {
		text = (&manifest.Error{Path: f.File, Line: f.Line, Err: errors.New(text)}).Error()
	}
	return output.Printable(text)
}

func writeSettings(out *bytes.Buffer, settings *Settings) {
	if len(settings.Flags) > 0 {
		out.WriteString("\nFlags for sluice-webhook that equal this installation; --values prints them for Helm:\n")
	}
	for _, flag := range settings.Flags {
		name, value, _ := strings.Cut(flag, "=")
		fmt.Fprintf(out, "  %s=%s\n", name, shellWord(output.Printable(value)))
	}
	if len(settings.Notes) > 0 {
		out.WriteString("\nNotes:\n")
	}
	for _, note := range settings.Notes {
		fmt.Fprintf(out, "  %s\n", output.Printable(note.Subject+": "+note.Message))
	}
}

// writeChanges ends with what blocks, so that it is what the user sees last.
func writeChanges(out *bytes.Buffer, report *Report, colour output.Palette) {
	if len(report.NativePolicies) > 0 {
		out.WriteString("\nNative policies that Kyverno generated. sluice migrate deletes them, and Sluice's webhook enforces their sources:\n")
	}
	for _, name := range report.NativePolicies {
		fmt.Fprintf(out, "  %s\n", output.Printable(name))
	}
	if report.Roles != "" {
		out.WriteString("\nRights that Sluice would lack once Kyverno's release is gone. To grant them, apply:\n\n")
		for line := range strings.Lines(report.Roles) {
			fmt.Fprintln(out, output.Printable(strings.TrimSuffix(line, "\n")))
		}
	}
	if len(report.Blockers) > 0 {
		out.WriteString("\n")
	}
	for _, blocker := range report.Blockers {
		fmt.Fprintf(out, "%s %s\n", colour.Red("blocks:"), output.Printable(blocker.Message))
	}
}

var plainShellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text so that a POSIX shell reads it as it is.
func shellWord(text string) string {
	if plainShellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
