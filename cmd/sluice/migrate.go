package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/cli/migrate"
	"sluice.dev/sluice/internal/cli/output"
)

type migrateOptions struct {
	migrate.Options
	cluster           clusterFlags
	back, yes, dryRun bool
}

func newMigrateCommand() *cobra.Command {
	var o migrateOptions
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Move a cluster from Kyverno to Sluice, or back",
		Long: `Migrate hands a cluster over from Kyverno to the Sluice that stands by beside it,
with no moment in which requests go unjudged. It shows its plan and asks first.

It backs the policies up, protects their CRDs from Argo CD, Flux and Helm, stops
Kyverno, removes its webhooks and generated native policies, and waits until Sluice
has caught up and every policy is Ready. --back reverses that. Either can be
interrupted and run again.

The exit code is 1 if something blocks the move, if it did not finish, or if
--back lists work that neither Sluice nor Kyverno will do.`,
		Example: `  sluice migrate --dry-run
  sluice migrate
  sluice migrate --back --yes`,
		Args: cobra.NoArgs,
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.back, "back", false, "Move from Sluice to Kyverno.")
	flags.BoolVarP(&o.yes, "yes", "y", false, "Go ahead without asking.")
	flags.BoolVar(&o.dryRun, "dry-run", false, "Only show the plan, and what blocks it.")
	flags.StringVar(&o.BackupDir, "backup-dir", ".", "Directory in which to make the backup, as sluice-backup-TIME.")
	flags.StringVar(&o.Namespace, "sluice-namespace", "sluice", "Namespace that Sluice is installed in.")
	flags.DurationVar(&o.Timeout, "timeout", 5*time.Minute, "Longest wait for Kyverno or Sluice in one step.")
	o.cluster.addFlags(flags)
	return cmd
}

func (o *migrateOptions) run(cmd *cobra.Command, _ []string) error {
	if o.Timeout <= 0 {
		return errors.New("--timeout must be positive")
	}
	if err := checkNamespace("sluice-namespace", o.Namespace); err != nil {
		return err
	}
	client, err := o.cluster.client()
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	o.Progress = out
	makePlan, direction := migrate.ToSluice, "from Kyverno to Sluice"
	if o.back {
		makePlan, direction = migrate.ToKyverno, "from Sluice to Kyverno"
	}
	plan, err := makePlan(cmd.Context(), client, o.Options)
	if err != nil {
		return err
	}
	if plan.Empty() {
		if plan.Leftover == nil {
			fmt.Fprint(out, "Nothing is left to do. ")
		}
		fmt.Fprint(out, output.PrintableLines(plan.Outcome))
		if o.dryRun {
			return nil
		}
		return plan.Leftover
	}

	fmt.Fprintf(out, "To move %s %s:\n%s\n", output.Printable(cmp.Or(o.cluster.contextName(), "this cluster")), direction, plan)
	if len(plan.Blockers) > 0 {
		return errors.New("the move is blocked, and nothing was changed:\n  " + strings.Join(plan.Blockers, "\n  "))
	}
	if o.dryRun {
		return nil
	}
	if !o.yes {
		if err := confirm(cmd, output.IsTerminal(cmd.InOrStdin()), "nothing was changed"); err != nil {
			return err
		}
	}
	err = plan.Run(cmd.Context())
	if err != nil && !errors.Is(err, migrate.ErrNotInstalled) {
		return fmt.Errorf("%w\nThe move is not finished. Run the command again to go on, or in the other direction to turn round", err)
	}
	if err != nil {
		return err
	}
	fmt.Fprint(out, "\n", output.PrintableLines(plan.Outcome))
	return plan.Leftover
}
