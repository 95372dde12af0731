package main

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/cli/apply"
	"sluice.dev/sluice/internal/policy/offline"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

// applyPrinter writes the text of sluice apply. Its headings are Kyverno's,
// because scripts search for them.
type applyPrinter struct {
	*applyOptions
	job *apply.Job
	// out keeps a write error until it is flushed.
	out    *bufio.Writer
	stderr io.Writer
	colour palette
	rows   [][]string
}

func (p *applyPrinter) printf(format string, args ...any) { _, _ = fmt.Fprintf(p.out, format, args...) }

func (p *applyPrinter) warn(text string) {
	_, _ = fmt.Fprintln(p.stderr, "Warning:", printable(text)) // there is nowhere else to say that this failed
}

func (p *applyPrinter) paint(status wgpolicy.Status, text string) string {
	switch status {
	case wgpolicy.Pass:
		return p.colour.green(text)
	case wgpolicy.Fail, wgpolicy.Error:
		return p.colour.red(text)
	case wgpolicy.Warn:
		return p.colour.yellow(text)
	default:
		return text
	}
}

// message is a result's message, for continuation lines with an indent.
func (p *applyPrinter) message(text, indent string) string {
	if p.inputs.Explain {
		text = p.job.Mask(text)
	}
	return strings.ReplaceAll(printableLines(strings.TrimSpace(text)), "\n", "\n"+indent)
}

func (p *applyPrinter) begin() {
	for _, warning := range p.job.Warnings {
		p.warn(warning)
	}
	if !p.piped && !p.report {
		p.printf("\nApplying %d policy rule(s) to %d resource(s)", p.job.Rules(), len(p.job.Resources)+len(p.job.Payloads))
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
		if skipped++; skipped == 1 {
			p.printf("Policies Skipped:\n")
		}
		p.printf("%d. %s\n", skipped, printable(policy.Key.String()))
		for _, problem := range policy.Problems() {
			p.printf("   %s\n", printable(problem))
		}
	}
}

func (p *applyPrinter) outcome(outcome apply.Outcome) error {
	if p.inputs.Explain {
		p.explain(outcome)
	}
	for _, e := range outcome.Evaluations {
		for _, result := range e.Results {
			if result.Err != nil {
				p.warn(fmt.Sprintf("policy %s, rule %s, resource %s: not everything was generated: %s",
					e.Policy.Key, result.Rule.Name, apply.Path(outcome.Resource), p.job.Mask(result.Err.Error())))
			}
		}
		if p.report {
			continue
		}
		if err := p.objects(e); err != nil {
			return err
		}
		if p.table {
			p.addRows(outcome.Resource, e)
		} else if !p.inputs.Explain {
			p.violations(outcome.Resource, e)
		}
	}
	return nil
}

func (p *applyPrinter) violations(resource *unstructured.Unstructured, e offline.Evaluation) {
	warned := "failed as warning"
	if p.inputs.AuditWarn {
		warned = "failed as audit warning"
	}
	headings := map[wgpolicy.Status]string{wgpolicy.Fail: "failed", wgpolicy.Warn: warned, wgpolicy.Error: "could not be evaluated"}
	for _, status := range []wgpolicy.Status{wgpolicy.Fail, wgpolicy.Warn, wgpolicy.Error} {
		n := 0
		for _, result := range e.Results {
			if p.job.Status(result) != status {
				continue
			}
			if n++; n == 1 {
				p.printf("policy %s -> resource %s %s:\n", printable(e.Policy.Key.Name), printable(apply.Path(resource)), p.paint(status, headings[status]))
			}
			p.printf("%d - %s %s\n", n, printable(result.Rule.Name), p.message(result.Message, "    "))
		}
	}
}

// objects prints what an evaluation mutated or generated, unless that goes to files.
func (p *applyPrinter) objects(e offline.Evaluation) error {
	var objects []*unstructured.Unstructured
	// An explanation has said already that a policy changed nothing.
	changed := slices.ContainsFunc(e.Results, func(r offline.Result) bool { return r.Status == engine.Pass && r.Rule.Type == engine.Mutate })
	if changed || apply.Mutates(e) && !p.inputs.Explain {
		objects = append(objects, e.Object)
	}
	for _, result := range e.Results {
		if objects = append(objects, result.Generated...); result.Patched != nil {
			objects = append(objects, result.Patched)
		}
	}
	for _, object := range objects {
		if p.output != "" {
			break
		}
		if p.inputs.Explain {
			object = apply.MaskObject(object)
		}
		document, err := yaml.Marshal(object.Object)
		if err != nil {
			return fmt.Errorf("encode %s: %w", apply.Path(object), err)
		}
		if !p.piped {
			subject := object
			if e.Phase == offline.Generate {
				subject = e.Object
			}
			p.printf("\npolicy %s applied to %s:\n", printable(e.Policy.Key.Name), printable(apply.Path(subject)))
		}
		p.printf("%s---\n", document)
	}
	switch {
	case len(objects) == 0, p.inputs.Explain:
	case slices.ContainsFunc(e.Results, func(r offline.Result) bool { return r.Status == engine.Error || r.Err != nil }):
	case e.Phase == offline.Generate:
		p.printf("\nGenerate:\nGeneration completed successfully.\n")
	default:
		p.printf("\nMutation:\nMutation has been applied successfully.\n")
	}
	return nil
}

// explain prints the story of each rule, under its policy.
func (p *applyPrinter) explain(outcome apply.Outcome) {
	p.printf("\nresource %s\n", printable(apply.Path(outcome.Resource)))
	var previous *offline.Policy
	for _, e := range outcome.Evaluations {
		if e.Policy != previous {
			p.printf("  policy %s (%s:%d)\n", printable(e.Policy.Key.String()), printable(e.Policy.Source.Path), e.Policy.Source.Line)
		}
		previous = e.Policy
		for _, story := range p.job.Stories(e) {
			p.story(story)
		}
	}
}

func (p *applyPrinter) story(story apply.Story) {
	const indent = "      "
	p.printf("    rule %s", printable(story.Rule.Name))
	if story.Mismatch != "" {
		p.printf(": not matched: %s\n", printable(story.Mismatch))
		return
	}
	p.printf("\n")
	for _, step := range story.Steps {
		p.printf(indent+"%s\n", printable(step))
	}
	for _, result := range story.Results {
		status := p.job.Status(result)
		p.printf(indent+"%s", p.paint(status, strings.ToUpper(string(status))))
		if result.Target != nil {
			p.printf(" for %s", printable(apply.Path(result.Target)))
		}
		if result.Message != "" {
			p.printf(": %s", p.message(result.Message, indent+"  "))
		}
		p.printf("\n")
	}
	if len(story.Results) == 0 {
		p.printf(indent + "no result\n")
	}
}

// The positions of two columns of the table.
const applyResultColumn, applyMessageColumn = 4, 5

func (p *applyPrinter) addRows(resource *unstructured.Unstructured, e offline.Evaluation) {
	for _, result := range e.Results {
		status := p.job.Status(result)
		row := []string{strconv.Itoa(len(p.rows) + 1), e.Policy.Key.String(), result.Rule.Name, apply.Path(resource),
			strings.ToUpper(string(status[:1])) + string(status[1:]), ""}
		if p.detailed || status == wgpolicy.Error {
			row[applyMessageColumn] = strings.Join(strings.Fields(p.message(result.Message, "")), " ")
		}
		for i := range row {
			row[i] = printable(row[i])
		}
		p.rows = append(p.rows, row)
	}
}

func (p *applyPrinter) end(s wgpolicy.Summary) {
	switch {
	case p.report:
	case p.table:
		p.printTable()
	default:
		p.printf("\npass: %d, fail: %d, warn: %d, error: %d, skip: %d \n", s.Pass, s.Fail, s.Warn, s.Error, s.Skip)
	}
}

func (p *applyPrinter) printTable() {
	rows := append([][]string{{"ID", "POLICY", "RULE", "RESOURCE", "RESULT", "REASON"}}, p.rows...)
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	p.printf("\n")
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)+2)
			if i == applyResultColumn {
				cell = p.paint(wgpolicy.Status(strings.ToLower(cell)), cell)
			}
			line.WriteString(cell + padding)
		}
		p.printf("%s\n", strings.TrimRight(line.String(), " "))
	}
}
