package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cli/plan"
)

type inventoryOptions struct {
	sessionFlags
	policy, trigger string
	yes, dryRun     bool
}

func (o *inventoryOptions) addFlags(cmd *cobra.Command) {
	o.sessionFlags.addFlags(cmd)
	cmd.Flags().StringVar(&o.policy, "policy", "", "Only this policy, as NAME or NAMESPACE/NAME.")
	cmd.Flags().StringVar(&o.trigger, "trigger", "", "Only this trigger, as KIND/NAME or KIND/NAMESPACE/NAME.")
}

func (o *inventoryOptions) open(cmd *cobra.Command) (*plan.Session, plan.Selection, error) {
	// An unset shell variable must not widen a prune to everything.
	for name, value := range map[string]string{"policy": o.policy, "trigger": o.trigger} {
		if value == "" && cmd.Flags().Changed(name) {
			return nil, plan.Selection{}, fmt.Errorf("--%s is empty", name)
		}
	}
	selection, err := plan.Select(o.policy, o.trigger)
	if err != nil {
		return nil, selection, err
	}
	session, err := o.connect(cmd)
	if err == nil {
		printWarnings(cmd, session.Warnings)
	}
	return session, selection, err
}

func newInventoryCommand() *cobra.Command {
	var o inventoryOptions
	cmd := &cobra.Command{
		Use:   "inventory",
		Short: "List the objects that policies have generated",
		Long: `Inventory lists what Sluice has generated, for each policy and trigger, with the
state that it recorded and the one that a live read finds. It never writes.`,
		Example: `  sluice inventory --policy baseline
  sluice inventory --trigger Namespace/shop -o json`,
		Args: cobra.NoArgs,
		RunE: o.list,
	}
	o.addFlags(cmd)
	cmd.AddCommand(newPruneCommand())
	return cmd
}

func (o *inventoryOptions) list(cmd *cobra.Command, _ []string) error {
	session, selection, err := o.open(cmd)
	if err != nil {
		return err
	}
	defer session.Close()
	objects, err := session.Inventory(cmd.Context(), selection)
	if err != nil {
		return err
	}
	result := struct {
		Objects []plan.GeneratedObject `json:"objects"`
	}{objects}
	return o.print(cmd, result, func(out *bytes.Buffer) { plan.WriteInventory(out, objects) })
}

func newPruneCommand() *cobra.Command {
	var o inventoryOptions
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove the generated objects that Sluice holds back",
		Long: `Sluice deletes only after a change that it could confirm. Prune removes what that
leaves: the synchronized objects of a policy that vanished with its CRD, of a
trigger that is gone, excepted or no longer matched, and those that a rule no
longer renders.

It lists them first, and goes on only with --yes or your confirmation. It deletes
by UID, and never an object that Sluice did not make.`,
		Example: `  sluice inventory prune --dry-run
  sluice inventory prune --policy baseline --yes`,
		Args: cobra.NoArgs,
		RunE: o.prune,
	}
	o.addFlags(cmd)
	o.options.AddSettings(cmd.Flags())
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Remove the objects without asking.")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Only list the objects.")
	cmd.MarkFlagsMutuallyExclusive("yes", "dry-run")
	return cmd
}

func (o *inventoryOptions) prune(cmd *cobra.Command, _ []string) error {
	session, selection, err := o.open(cmd)
	if err != nil {
		return err
	}
	defer session.Close()
	var result struct {
		// Done says whether Objects tell what happened, or only what would.
		Done    bool            `json:"done"`
		Objects []plan.Leftover `json:"objects"`
	}
	listed, incomplete := session.Leftovers(cmd.Context(), selection)
	if len(listed) == 0 && incomplete != nil {
		return incomplete
	}
	var listing bytes.Buffer
	plan.WriteLeftovers(&listing, listed)
	shownOn := cmd.OutOrStdout()
	if o.output == "json" {
		shownOn = cmd.ErrOrStderr()
	}
	if _, err := listing.WriteTo(shownOn); err != nil {
		return err
	}

	result.Objects = listed
	if len(listed) > 0 && !o.dryRun {
		if !o.yes {
			err = confirm(cmd, output.IsTerminal(cmd.InOrStdin()), "nothing was removed")
		}
		if err == nil {
			result.Done = true
			result.Objects, err = session.Prune(cmd.Context(), listed)
		}
	}
	failed := slices.DeleteFunc(slices.Concat(listed, result.Objects), func(l plan.Leftover) bool { return l.Action != plan.ActionFail })
	if len(failed) > 0 {
		err = errors.Join(err, errors.New("not all objects can be removed"))
	}
	return errors.Join(incomplete, err, o.print(cmd, result, func(out *bytes.Buffer) {
		if result.Done {
			plan.WritePruned(out, result.Objects)
		}
	}))
}
