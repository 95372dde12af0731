package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cli/suite"
	"sluice.dev/sluice/internal/registry"
)

// testCommand holds the flags of sluice test.
type testCommand struct {
	options                   suite.Options
	output                    suite.Output
	fileName, selector        string
	requireTests, removeColor bool
	registry                  registry.Options
	ci                        ciFlags
}

func newTestCommand() *cobra.Command {
	c := testCommand{registry: registry.CommandLineOptions()}
	cmd := &cobra.Command{
		Use:   "test {DIR | GIT-URL}...",
		Short: "Run kyverno-test.yaml suites, without a cluster",
		Long: `Test finds the kyverno-test.yaml files below each directory, evaluates their
policies on their resources, and compares the outcome with their results.

An expectation that checked nothing, such as one for a misspelt rule, fails. With
--strict=false it passes with a warning, as it passes in Kyverno's CLI.`,
		Example: `  sluice test .
  sluice test policies/ --fail-only
  sluice test policies/ -t 'policy=require-*, resource=web'
  sluice test policies/ -o junit > report.xml`,
		RunE: c.ci.around(c.run),
	}
	flags := cmd.Flags()
	flags.StringVarP(&c.fileName, "file-name", "f", suite.DefaultFileName, "the name of the test files")
	flags.StringVarP(&c.selector, "test-case-selector", "t", "policy=*,rule=*,resource=*", "judge only these expectations; wildcards are allowed")
	flags.StringVarP(&c.output.Format, "output-format", "o", suite.Formats[0], "one of "+strings.Join(suite.Formats, ", "))
	flags.BoolVar(&c.options.Strict, "strict", true, "fail each expectation that checked nothing, and a run without any; --strict=false only warns")
	flags.BoolVar(&c.output.FailOnly, "fail-only", false, "show only the rows that failed")
	flags.BoolVar(&c.output.Detailed, "detailed-results", false, "add each rule's message to the table")
	flags.BoolVar(&c.requireTests, "require-tests", false, "fail if no test is found, even with --strict=false")
	flags.BoolVar(&c.removeColor, "remove-color", false, "do not colour the output")
	flags.DurationVar(&c.options.FetchTimeout, "fetch-timeout", 30*time.Second, "how long to wait for a file that a test names by URL")
	flags.BoolVar(&c.options.Registry, "registry", false, registryUsage)
	c.registry.AddTUFFlags(flags)
	c.ci.addFlags(flags, refusal{"kubeconfig", "tests use no cluster"})
	_ = cmd.RegisterFlagCompletionFunc("output-format", cobra.FixedCompletions(suite.Formats, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (c *testCommand) checkFlags(args []string) (err error) {
	switch {
	case len(args) == 0:
		return errors.New("name a directory to search for tests, as in: sluice test policies/")
	case !slices.Contains(suite.Formats, c.output.Format):
		return fmt.Errorf("--output-format: %q is not one of %s", c.output.Format, strings.Join(suite.Formats, ", "))
	}
	if c.options.Selector, err = suite.ParseSelector(c.selector); err != nil {
		return fmt.Errorf("--test-case-selector: %w", err)
	}
	return nil
}

func (c *testCommand) run(cmd *cobra.Command, args []string) error {
	if err := c.checkFlags(args); err != nil {
		return err
	}
	paths, err := c.ci.clones.Resolve(cmd.Context(), args)
	if err != nil {
		return err
	}
	tests, err := suite.Find(paths, c.fileName)
	if err != nil {
		return err
	}
	images, err := registry.New(c.registry)
	if err != nil {
		return err
	}
	defer images.Close()
	c.options.Images = images
	colors := output.PaletteFor(cmd.ErrOrStderr()) && output.Palette(!c.removeColor)
	warn := func(text string) {
		cmd.PrintErrln(colors.Yellow("Warning:"), output.Printable(c.ci.clones.Rename(text)))
	}

	var reports []suite.Report
	for _, test := range tests {
		if !test.Selected(c.options.Selector) {
			continue
		}
		test.Confine(c.ci.clones.Roots())
		report, err := test.Run(cmd.Context(), c.options)
		if interrupted := context.Cause(cmd.Context()); interrupted != nil {
			return interrupted
		}
		for _, warning := range report.Warnings {
			warn(warning)
		}
		if err != nil {
			cmd.PrintErrln(colors.Red("Error:"), output.PrintableLines(c.ci.clones.Rename(err.Error())))
		}
		report.Rename(c.ci.clones.Rename)
		reports = append(reports, report)
	}
	c.ci.removeClones(cmd)
	if err := c.output.Write(cmd.OutOrStdout(), reports); err != nil {
		return err
	}
	summary := suite.Summarize(reports)
	if !c.output.HasSummary() {
		cmd.PrintErrln(summary.Line(c.output.FailOnly))
	}

	var empty error
	if len(tests) == 0 {
		empty = fmt.Errorf("no test was found: no file below %s is named %s and holds one", strings.Join(paths, ", "), c.fileName)
	} else if len(reports) == 0 {
		empty = fmt.Errorf("no expectation matches the selector %q", c.selector)
	}
	switch {
	case c.requireTests && len(tests) == 0:
		return empty
	case empty != nil && c.options.Strict:
		return fmt.Errorf("%w\n%s", empty, suite.LeniencyHint)
	case empty != nil:
		warn(empty.Error())
	case summary.Unchecked > 0:
		warn(fmt.Sprintf("without --strict=false this run would fail: %d of the warnings are about something that was not checked", summary.Unchecked))
	}
	if summary.Failed > 0 {
		return fmt.Errorf("%d tests failed", summary.Failed)
	}
	return nil
}
