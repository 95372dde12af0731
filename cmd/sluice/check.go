package main

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/cli/check"
	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/policy/manifest"
)

type checkOptions struct {
	outputFlags
	inCluster bool
	cluster   clusterFlags
	configMap string
	namespace string
	values    bool
}

func newCheckCommand() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check {PATH... | --cluster}",
		Short: "Say whether policies can move to Sluice",
		Long: `Check says, for each policy and exception, whether Sluice supports it, and names
the file, line and field of every fault. A PATH is a file, a directory, or - for
standard input.

With --cluster it reads the stored policies instead, and says all that a move from
Kyverno would change: the rights that Sluice would lack, the hosts that it must be
allowed to call, and the flags that equal Kyverno's. It never writes.

The exit code is 1 if anything is unsupported, could not be read, or blocks the move.`,
		Example: `  sluice check policies/
  helm template ./chart | sluice check -
  sluice check --cluster --context staging -o json
  sluice check --cluster --values > values.yaml`,
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.inCluster, "cluster", "c", false, "Check the policies that a cluster stores.")
	flags.StringVar(&o.configMap, "kyverno-configmap", "", "Kyverno's ConfigMap for --cluster, as NAMESPACE/NAME. The default is the one that its Deployment names.")
	flags.StringVar(&o.namespace, "sluice-namespace", "sluice", "Namespace that Sluice is installed in, or will be.")
	flags.BoolVar(&o.values, "values", false, "With --cluster, print only the Helm values that equal Kyverno's installation.")
	o.addFlags(cmd)
	o.cluster.addFlags(flags)
	return cmd
}

func (o *checkOptions) run(cmd *cobra.Command, paths []string) error {
	if err := errors.Join(o.validate(), checkNamespace("sluice-namespace", o.namespace)); err != nil {
		return err
	}
	if o.inCluster == (len(paths) > 0) {
		return errors.New("give either paths to check or --cluster")
	}
	if o.values && (!o.inCluster || cmd.Flags().Changed("output")) {
		return errors.New("--values needs --cluster, and takes no --output")
	}
	report, err := o.check(cmd, paths)
	if err != nil {
		return err
	}
	if o.values {
		return printValues(cmd, report)
	}
	if err := o.print(cmd, report, func(out *bytes.Buffer) { check.Write(out, report, output.PaletteFor(cmd.OutOrStdout())) }); err != nil {
		return err
	}
	if !report.CanMove() {
		return &exitError{code: 1}
	}
	return nil
}

// printValues keeps standard output to the values, and fails if something blocks even with them.
func printValues(cmd *cobra.Command, report *check.Report) error {
	values, err := report.Values()
	if err != nil {
		return err
	}
	if _, err := cmd.OutOrStdout().Write(values); err != nil {
		return err
	}
	for _, note := range report.Settings.Notes {
		printWarnings(cmd, []string{note.Subject + ": " + note.Message})
	}
	if blocking := report.Blocking(true); len(blocking) > 0 {
		return errors.New("the move is blocked, even with these values:\n  " + strings.Join(blocking, "\n  "))
	}
	return nil
}

func (o *checkOptions) check(cmd *cobra.Command, paths []string) (*check.Report, error) {
	if !o.inCluster {
		documents, warnings, err := manifest.Read(paths, cmd.InOrStdin())
		printWarnings(cmd, warnings)
		report := check.Documents(documents, err)
		if len(report.Objects)+len(report.Unreadable) == 0 {
			return nil, fmt.Errorf("found no policies in %s", strings.Join(paths, ", "))
		}
		return report, nil
	}
	namespace, name, _ := strings.Cut(o.configMap, "/")
	if o.configMap != "" && (namespace == "" || name == "") {
		return nil, fmt.Errorf("--kyverno-configmap must be NAMESPACE/NAME, not %q", o.configMap)
	}
	client, err := o.cluster.client()
	if err != nil {
		return nil, err
	}
	return check.Cluster(cmd.Context(), client, check.Options{Namespace: o.namespace, ConfigMap: types.NamespacedName{Namespace: namespace, Name: name}})
}
