package apply

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/internal/policy/spool"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

// printer writes the text of sluice apply. Its headings are Kyverno's,
// because scripts search for them.
type printer struct {
	RunOptions
	job *Job
	// out keeps a write error until it is flushed.
	out    *bufio.Writer
	stderr io.Writer
	colour output.Palette
	// rows wait until the widths of the columns are known. Their cells are printable, and joined by line breaks.
	rows    spool.Spool
	columns output.Columns
}

func (p *printer) renamed(text string) string {
	if p.Rename == nil {
		return text
	}
	return p.Rename(text)
}

func (p *printer) printf(format string, args ...any) {
	_, _ = p.out.WriteString(p.renamed(fmt.Sprintf(format, args...)))
}

func (p *printer) warn(text string) {
	_, _ = fmt.Fprintln(p.stderr, "Warning:", output.Printable(p.renamed(text))) // there is nowhere else to say that this failed
}

func (p *printer) paint(status wgpolicy.Status, text string) string {
	switch status {
	case wgpolicy.Pass:
		return p.colour.Green(text)
	case wgpolicy.Fail, wgpolicy.Error:
		return p.colour.Red(text)
	case wgpolicy.Warn:
		return p.colour.Yellow(text)
	default:
		return text
	}
}

// message makes a result's message printable, and indents its continuation lines.
func (p *printer) message(text, indent string) string {
	if p.job.evaluator.Explain {
		text = p.job.mask.Text(text)
	}
	return strings.ReplaceAll(output.PrintableLines(strings.TrimSpace(text)), "\n", "\n"+indent)
}

func (p *printer) begin() {
	for _, warning := range p.job.Warnings {
		p.warn(warning)
	}
	if !p.Piped && !p.Report {
		p.printf("\nApplying %d policy rule(s) to %d resource(s)", p.job.Rules(), len(p.job.resources)+len(p.job.Payloads))
		if n := len(p.job.Library.Exceptions); n > 0 {
			p.printf(" with %d exception(s)", n)
		}
		p.printf("...\n")
	}
	skipped := 0
	for _, policy := range p.job.Library.Policies {
		if policy.Err == nil {
			continue
		}
		skipped++
		if skipped == 1 {
			p.printf("Policies Skipped:\n")
		}
		p.printf("%d. %s\n", skipped, output.Printable(policy.Key.String()))
		for _, problem := range policy.Problems() {
			p.printf("   %s\n", output.Printable(problem))
		}
	}
}

func (p *printer) outcome(outcome Outcome) error {
	if p.job.evaluator.Explain {
		p.explain(outcome)
	}
	for _, e := range outcome.Evaluations {
		for _, result := range e.Results {
			if result.Err != nil {
				p.warn(fmt.Sprintf("policy %s, rule %s, resource %s: not everything was generated: %s",
					e.Policy.Key, result.Rule.Name, Path(outcome.Resource), p.job.mask.Text(result.Err.Error())))
			}
		}
		if p.Report {
			continue
		}
		if err := p.objects(e); err != nil {
			return err
		}
		if p.Table {
			p.addRows(outcome.Resource, e)
		} else if !p.job.evaluator.Explain {
			p.violations(outcome.Resource, e)
		}
	}
	return nil
}

func (p *printer) violations(resource *unstructured.Unstructured, e offline.Evaluation) {
	warned := "failed as warning"
	if p.job.auditWarn {
		warned = "failed as audit warning"
	}
	headings := map[wgpolicy.Status]string{wgpolicy.Fail: "failed", wgpolicy.Warn: warned, wgpolicy.Error: "could not be evaluated"}
	for _, status := range []wgpolicy.Status{wgpolicy.Fail, wgpolicy.Warn, wgpolicy.Error} {
		n := 0
		for _, result := range e.Results {
			if p.job.Status(result) != status {
				continue
			}
			n++
			if n == 1 {
				p.printf("policy %s -> resource %s %s:\n", output.Printable(e.Policy.Key.Name), output.Printable(Path(resource)), p.paint(status, headings[status]))
			}
			p.printf("%d - %s %s\n", n, output.Printable(result.Rule.Name), p.message(result.Message, "    "))
		}
	}
}

// objects prints what an evaluation mutated or generated, unless that goes to files.
func (p *printer) objects(e offline.Evaluation) error {
	var objects []*unstructured.Unstructured
	// An explanation has said already that a policy changed nothing.
	applied := slices.ContainsFunc(e.Results, func(r offline.Result) bool { return r.Status == engine.Pass && r.Rule.Type == engine.Mutate })
	if applied || e.Changed || Mutates(e) && !p.job.evaluator.Explain {
		objects = append(objects, e.Object)
	}
	for _, result := range e.Results {
		objects = append(objects, result.Generated...)
		if result.Patched != nil {
			objects = append(objects, result.Patched)
		}
	}
	for _, object := range objects {
		if p.Path != "" {
			break // The objects go to files instead.
		}
		if p.job.evaluator.Explain {
			object = output.MaskSecret(object)
		}
		document, err := yaml.Marshal(object.Object)
		if err != nil {
			return fmt.Errorf("encode %s: %w", Path(object), err)
		}
		if !p.Piped {
			subject := object
			if e.Phase == offline.Generate {
				subject = e.Object
			}
			p.printf("\npolicy %s applied to %s:\n", output.Printable(e.Policy.Key.Name), output.Printable(Path(subject)))
		}
		p.printf("%s---\n", document)
	}
	switch {
	case len(objects) == 0, p.job.evaluator.Explain:
	case slices.ContainsFunc(e.Results, func(r offline.Result) bool { return r.Status == engine.Error || r.Err != nil }):
	case e.Phase == offline.Generate:
		p.printf("\nGenerate:\nGeneration completed successfully.\n")
	default:
		p.printf("\nMutation:\nMutation has been applied successfully.\n")
	}
	return nil
}

// explain prints what each rule did, under its policy.
func (p *printer) explain(outcome Outcome) {
	p.printf("\nresource %s\n", output.Printable(Path(outcome.Resource)))
	var previous *offline.Policy
	for _, e := range outcome.Evaluations {
		if e.Policy != previous {
			p.printf("  policy %s (%s:%d)\n", output.Printable(e.Policy.Key.String()), output.Printable(e.Policy.Source.Path), e.Policy.Source.Line)
		}
		previous = e.Policy
		for _, explanation := range p.job.Explanations(e) {
			p.printRule(explanation, e.Phase)
		}
	}
}

func (p *printer) printRule(explanation Explanation, phase offline.Phase) {
	const indent = "      "
	p.printf("    rule %s", output.Printable(explanation.Rule.Name))
	if explanation.Mismatch != "" {
		p.printf(": not matched: %s\n", output.Printable(explanation.Mismatch))
		return
	}
	p.printf("\n")
	for _, step := range explanation.Steps {
		p.printf(indent+"%s\n", output.Printable(step))
	}
	for _, result := range explanation.Results {
		status := p.job.Status(result)
		p.printf(indent+"%s", p.paint(status, strings.ToUpper(string(status))))
		if result.Target != nil {
			p.printf(" for %s", output.Printable(Path(result.Target)))
		}
		if result.Message != "" {
			p.printf(": %s", p.message(result.Message, indent+"  "))
		}
		p.printf("\n")
	}
	switch {
	case len(explanation.Results) > 0:
	case phase == offline.Pin:
		p.printf(indent + "the verdict follows, in the validating phase\n")
	default:
		p.printf(indent + "no result\n")
	}
}

// The positions of two columns of the table.
const resultColumn, messageColumn = 4, 5

func (p *printer) addRows(resource *unstructured.Unstructured, e offline.Evaluation) {
	for _, result := range e.Results {
		status := p.job.Status(result)
		row := []string{strconv.Itoa(p.rows.Len() + 1), e.Policy.Key.String(), result.Rule.Name, Path(resource),
			strings.ToUpper(string(status[:1])) + string(status[1:]), ""}
		if p.Detailed || status == wgpolicy.Error {
			row[messageColumn] = strings.Join(strings.Fields(p.message(result.Message, "")), " ")
		}
		for i, cell := range row {
			row[i] = output.Printable(cell)
		}
		p.columns.Fit(row)
		p.rows.Add([]byte(strings.Join(row, "\n")))
	}
}

func (p *printer) end(s wgpolicy.Summary) {
	switch {
	case p.Report:
	case p.Table:
		p.printTable()
	default:
		p.printf("\npass: %d, fail: %d, warn: %d, error: %d, skip: %d \n", s.Pass, s.Fail, s.Warn, s.Error, s.Skip)
	}
}

func (p *printer) printTable() {
	colour := func(column int, cell string) string {
		if column != resultColumn {
			return cell
		}
		return p.paint(wgpolicy.Status(strings.ToLower(cell)), cell)
	}
	heading := []string{"ID", "POLICY", "RULE", "RESOURCE", "RESULT", "REASON"}
	p.columns.Fit(heading)
	p.printf("\n%s", p.columns.Line(heading, colour))
	for _, row := range p.rows.All() {
		p.printf("%s", p.columns.Line(strings.Split(string(row), "\n"), colour))
	}
}
