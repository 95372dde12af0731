package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cli/plan"
)

// The exit codes of plan. Code 1 is for a plan that is missing or incomplete.
const (
	exitChanges = 2
	exitRefused = 3
)

// progressInterval is also the time before the first line, so a small cluster gets none.
const progressInterval = 2 * time.Second

// sessionFlags are those of the commands that work on an installed Sluice.
type sessionFlags struct {
	outputFlags
	cluster clusterFlags
	options plan.Options
}

func (f *sessionFlags) addFlags(cmd *cobra.Command) {
	f.cluster.addFlags(cmd.Flags())
	f.options.AddFlags(cmd.Flags())
	f.outputFlags.addFlags(cmd)
}

func (f *sessionFlags) connect(cmd *cobra.Command) (*plan.Session, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	config, err := f.cluster.config()
	if err != nil {
		return nil, err
	}
	session, err := plan.Connect(cmd.Context(), config, &f.options)
	if err != nil {
		return nil, err
	}
	session.Progress = progressTo(cmd.ErrOrStderr(), time.Now)
	return session, nil
}

func progressTo(w io.Writer, now func() time.Time) func(task string, done int) {
	last := now()
	return func(task string, done int) {
		if at := now(); at.Sub(last) >= progressInterval {
			last = at
			_, _ = fmt.Fprintf(w, "%s: %d so far\n", output.Printable(task), done)
		}
	}
}

func printWarnings(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		cmd.PrintErrln("Warning:", output.Printable(warning))
	}
}

type planOptions struct {
	sessionFlags
	remove, diffs, detailedExit bool
}

func newPlanCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan POLICY...",
		Short: "Show what applying policies would do to a cluster",
		Long: `Plan lists what policies would create, update, patch, prune and abandon in a live
cluster, and which stored objects would violate them. It tells what applying does
at once from what waits for a trigger's next write. For a cleanup or deleting
policy, it lists what the next run would delete. A POLICY is a file, a directory,
or - for standard input.

It stores nothing: each write is sent as a dry run, with Sluice's rights. For a
PolicyException, it lists the stored objects that it would except.

Exit codes: 0 planned; 1 the plan is incomplete, or a change would fail; 3 a
policy would be refused; and with --detailed-exit-code, 2 for changes or violations.`,
		Example: `  sluice plan baseline.yaml
  sluice plan --delete baseline.yaml
  sluice plan policies/ --context production -o json`,
		RunE: o.run,
	}
	o.addFlags(cmd)
	flags := cmd.Flags()
	o.options.AddSettings(flags)
	o.options.UseSluicesRights()
	flags.BoolVar(&o.remove, "delete", false, "Plan the removal of the policies instead.")
	flags.BoolVar(&o.diffs, "diff", true, "Show how each object would change. --diff=false only lists the objects.")
	flags.BoolVar(&o.detailedExit, "detailed-exit-code", false, "Exit with 2 if an object would change, or violates a policy.")
	return cmd
}

func (o *planOptions) run(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return errors.New("give the policies to plan")
	}
	library, err := plan.Load(cmd.Context(), paths, cmd.InOrStdin())
	if err != nil {
		return err
	}
	session, err := o.connect(cmd)
	if err != nil {
		return err
	}
	defer session.Close()
	report := session.Plan(cmd.Context(), library, o.remove)
	if !o.diffs {
		for _, policy := range report.Policies {
			for i := range policy.Changes {
				policy.Changes[i].Diff = ""
			}
		}
	}
	printWarnings(cmd, report.Warnings)
	if err := o.print(cmd, report, func(out *bytes.Buffer) { plan.Write(out, report, output.PaletteFor(cmd.OutOrStdout())) }); err != nil {
		return err
	}
	if code := planExitCode(report.Summary, o.detailedExit); code != 0 {
		return &exitError{code: code}
	}
	return nil
}

func planExitCode(s plan.Summary, detailed bool) int {
	switch {
	case s.Refused > 0:
		return exitRefused
	case s.Errors > 0:
		return 1
	case detailed && (s.Changed() || s.Violations > 0 || s.Excepted > 0):
		return exitChanges
	}
	return 0
}
