package apply

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"sluice.dev/sluice/internal/cli/output"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

// RunOptions say how a job's results are shown.
type RunOptions struct {
	// Path is the file or directory for mutated and generated objects. If it is empty, they are printed.
	Path string
	// Report prints a policy report in ReportFormat, which is yaml or json.
	Report       bool
	ReportFormat string
	// KyvernoNames names kyverno as the source of the report's results.
	KyvernoNames bool
	// Table prints the results as a table, and Detailed adds their messages to it.
	Table, Detailed bool
	// Piped leaves out the banner and the headings of objects.
	Piped    bool
	NoColour bool
	// KeepGoing counts a resource that cannot be evaluated as an error, instead of stopping.
	KeepGoing bool
	// Rename, if it is set, replaces the names of files in the text that is printed.
	Rename func(string) string
}

// Run evaluates the job's resources, prints the results, and counts them.
func (j *Job) Run(ctx context.Context, options RunOptions, stdout, stderr io.Writer) (wgpolicy.Summary, error) {
	// A report has standard output to itself.
	text := stdout
	if options.Report {
		text = stderr
	}
	p := &printer{RunOptions: options, job: j, out: bufio.NewWriter(text), stderr: stderr}
	if !options.NoColour {
		p.colour = output.PaletteFor(text)
	}
	reports := Reports{JSON: options.ReportFormat == "json"}
	summary, err := p.evaluate(ctx, &reports)
	err = errors.Join(err, p.out.Flush())
	if err != nil || !options.Report {
		return summary, err
	}
	return summary, reports.Write(stdout)
}

// evaluate prints the outcome of each resource, and writes the objects for --output.
func (p *printer) evaluate(ctx context.Context, reports *Reports) (summary wgpolicy.Summary, _ error) {
	source := "sluice"
	if p.KyvernoNames {
		source = "kyverno"
	}
	var files Files
	p.begin()
	for _, policy := range p.job.Library.Policies {
		if policy.Err != nil {
			summary.Error++
		}
	}
	for outcome, err := range p.job.Outcomes(ctx) {
		if err != nil {
			if !p.KeepGoing {
				return summary, err
			}
			p.warn(err.Error())
			summary.Error++
			continue
		}
		for _, e := range outcome.Evaluations {
			for _, result := range e.Results {
				if counts(e, result) {
					summary.Add(p.job.Status(result))
				}
			}
		}
		if err := p.outcome(outcome); err != nil {
			return summary, err
		}
		if p.Report {
			if err := reports.Add(p.job, outcome, source); err != nil {
				return summary, err
			}
		}
		if p.Path != "" {
			if err := files.Add(outcome); err != nil {
				return summary, fmt.Errorf("--output %s: %w", p.Path, err)
			}
		}
	}
	p.end(summary)
	if p.Path != "" {
		if err := files.Write(p.Path); err != nil {
			return summary, fmt.Errorf("--output %s: %w", p.Path, err)
		}
	}
	return summary, nil
}
