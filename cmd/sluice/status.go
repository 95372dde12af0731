package main

import (
	"bytes"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cli/status"
)

type statusOptions struct {
	outputFlags
	cluster   clusterFlags
	namespace string
	top       int
}

func newStatusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what a cluster's policies are doing",
		Long: `Status shows each policy's readiness, counts and cost, the most violated rules,
the background work that is pending or has failed, with its cause, and the triggers
that Sluice missed and could not catch up. It never writes.

While Sluice stands by beside Kyverno, status says whether the two agree. After the
move, it also shows anything of Kyverno's that nothing enforces.

The exit code is 1 if there is any such thing, if a policy is not Ready, or if
something could not be read.`,
		Example: `  sluice status
  sluice status --context production -o json`,
		Args: cobra.NoArgs,
		RunE: o.run,
	}
	o.addFlags(cmd)
	o.cluster.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&o.namespace, "sluice-namespace", "sluice", "Namespace that Sluice is installed in.")
	cmd.Flags().IntVar(&o.top, "top", 5, "Most rules, entries of work, causes of each, and missed writes to show; 0 for all. JSON has all.")
	return cmd
}

func (o *statusOptions) run(cmd *cobra.Command, _ []string) error {
	if o.top < 0 {
		return errors.New("--top must not be negative")
	}
	if err := errors.Join(o.validate(), checkNamespace("sluice-namespace", o.namespace)); err != nil {
		return err
	}
	client, err := o.cluster.client()
	if err != nil {
		return err
	}
	state, err := status.Read(cmd.Context(), client, o.namespace, time.Now())
	if err != nil {
		return err
	}
	state.ReadHandover(cmd.Context(), client)
	if err := o.print(cmd, state, func(out *bytes.Buffer) { status.Write(out, state, o.top, output.PaletteFor(cmd.OutOrStdout())) }); err != nil {
		return err
	}
	if len(state.Errors) > 0 {
		return errors.New("the status is incomplete:\n  " + strings.Join(state.Errors, "\n  "))
	}
	if !state.Enforced() {
		return &exitError{code: 1}
	}
	return nil
}
