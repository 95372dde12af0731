package suite

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/cli/output"
)

// Formats are the values of Output.Format. The first is the default.
var Formats = []string{"table", "json", "yaml", "markdown", "junit"}

// Output says how reports are written.
type Output struct {
	Format string
	// FailOnly leaves out the rows that did not fail.
	FailOnly bool
	// Detailed adds the message of every row to a table. Other formats always have it.
	Detailed bool
}

// HasSummary reports whether the document ends with the summary line.
func (o Output) HasSummary() bool { return o.Format == "table" || o.Format == "markdown" }

// Write writes all reports as one document.
func (o Output) Write(w io.Writer, reports []Report) error {
	summary := Summarize(reports).Line(o.FailOnly)
	if o.FailOnly {
		reports = onlyFailures(reports)
	}
	rows := []Row{}
	for _, report := range reports {
		rows = append(rows, report.Rows...)
	}
	var (
		out bytes.Buffer
		err error
	)
	switch o.Format {
	case "table":
		o.table(&out, reports, summary)
	case "markdown":
		o.markdown(&out, reports, summary)
	case "junit":
		err = junit(&out, reports)
	case "json":
		err = output.WriteJSON(&out, rows)
	case "yaml":
		var text []byte
		text, err = yaml.Marshal(rows)
		out.Write(text)
	default:
		err = fmt.Errorf("unknown output format %q", o.Format)
	}
	if err == nil {
		_, err = out.WriteTo(w)
	}
	return err
}

func onlyFailures(reports []Report) (failures []Report) {
	for _, report := range reports {
		report.Rows = slices.DeleteFunc(slices.Clone(report.Rows), func(row Row) bool { return row.Verdict != Failed })
		if len(report.Rows) > 0 {
			failures = append(failures, report)
		}
	}
	return failures
}

// cells returns a heading and then the rows, with each cell passed through escape.
func (o Output) cells(rows []Row, escape func(string) string) [][]string {
	lines := [][]string{{"ID", "POLICY", "RULE", "RESOURCE", "RESULT", "REASON", "MESSAGE"}}
	for _, row := range rows {
		lines = append(lines, []string{strconv.Itoa(row.ID), row.Policy, row.Rule, row.Resource, string(row.Verdict), row.Reason, row.Message})
	}
	for i, line := range lines {
		for j := range line {
			line[j] = escape(line[j])
		}
		if !o.Detailed {
			lines[i] = line[:len(line)-1]
		}
	}
	return lines
}

func (o Output) table(out *bytes.Buffer, reports []Report, summary string) {
	for _, report := range reports {
		fmt.Fprintf(out, "Test %s (%s)\n", oneLine(report.Name), oneLine(report.File))
		out.WriteString(output.Table(o.cells(report.Rows, oneLine)))
		for _, row := range report.Rows {
			if row.Verdict == Failed {
				fmt.Fprintf(out, "\n%s\n", oneLine(row.headline()))
				row.writeDetails(out)
			}
		}
		out.WriteByte('\n')
	}
	fmt.Fprintln(out, summary)
}

func (o Output) markdown(out *bytes.Buffer, reports []Report, summary string) {
	for _, report := range reports {
		fmt.Fprintf(out, "## %s (%s)\n\n", markdownText(report.Name), markdownText(report.File))
		for i, line := range o.cells(report.Rows, markdownText) {
			fmt.Fprintf(out, "| %s |\n", strings.Join(line, " | "))
			if i == 0 {
				fmt.Fprintf(out, "|%s\n", strings.Repeat(" --- |", len(line)))
			}
		}
		for _, row := range report.Rows {
			if row.Verdict == Failed {
				// Unlike a fence, an indented block cannot be closed by what it holds.
				fmt.Fprintf(out, "\n%s\n\n", markdownText(row.headline()))
				row.writeDetails(out)
			}
		}
		out.WriteByte('\n')
	}
	fmt.Fprintln(out, summary)
}

func (r Row) headline() string {
	return fmt.Sprintf("%s:%d: row %d failed: %s", r.File, r.Line, r.ID, r.Reason)
}

func (r Row) details() string {
	return strings.TrimSpace(r.Message + "\n" + r.Diff)
}

// oneLine keeps text from breaking a table or steering a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func markdownText(text string) string {
	var b strings.Builder
	for _, r := range oneLine(text) {
		if strings.ContainsRune("\\`*_[]<>|&~#$", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// writeDetails writes the row's message and diff, indented.
func (r Row) writeDetails(out *bytes.Buffer) {
	for line := range strings.Lines(r.details()) {
		fmt.Fprintf(out, "    %s\n", strings.TrimRight(oneLine(line), " "))
	}
}
