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
}

func newCheckCommand() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check {PATH... | --cluster}",
		Short: "Say whether policies can move to Sluice",
		Long: `Check says, for each policy and exception, whether Sluice supports it, and names
the file, line and field of every fault. A PATH is a file, a directory, or - for
standard input. With --cluster it reads the stored policies instead, and also
prints the sluice-webhook flags that equal Kyverno's ConfigMap. It never writes.

The exit code is 1 if anything is unsupported or could not be read.`,
		Example: `  sluice check policies/
  helm template ./chart | sluice check -
  sluice check --cluster --context staging -o json`,
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.inCluster, "cluster", "c", false, "Check the policies that a cluster stores.")
	flags.StringVar(&o.configMap, "kyverno-configmap", "kyverno/kyverno", "Kyverno's ConfigMap for --cluster, as NAMESPACE/NAME.")
	o.addFlags(cmd)
	o.cluster.addFlags(flags)
	return cmd
}

func (o *checkOptions) run(cmd *cobra.Command, paths []string) error {
	if err := o.validate(); err != nil {
		return err
	}
	if o.inCluster == (len(paths) > 0) {
		return errors.New("give either paths to check or --cluster")
	}
	report, err := o.check(cmd, paths)
	if err != nil {
		return err
	}
	if err := o.print(cmd, report, func(out *bytes.Buffer) { check.Write(out, report, output.PaletteFor(cmd.OutOrStdout())) }); err != nil {
		return err
	}
	if !report.CanMove() {
		return &exitError{code: 1}
	}
	return nil
}

func (o *checkOptions) check(cmd *cobra.Command, paths []string) (*check.Report, error) {
	if !o.inCluster {
		documents, warnings, err := manifest.Read(paths, cmd.InOrStdin())
		printWarnings(cmd, warnings)
		report := check.CheckDocuments(documents, err)
		if len(report.Objects)+len(report.Unreadable) == 0 {
			return nil, fmt.Errorf("found no policies in %s", strings.Join(paths, ", "))
		}
		return report, nil
	}
	namespace, name, _ := strings.Cut(o.configMap, "/")
	if namespace == "" || name == "" {
		return nil, fmt.Errorf("--kyverno-configmap must be NAMESPACE/NAME, not %q", o.configMap)
	}
	client, err := o.cluster.client()
	if err != nil {
		return nil, err
	}
	return check.CheckCluster(cmd.Context(), client, types.NamespacedName{Namespace: namespace, Name: name})
}
