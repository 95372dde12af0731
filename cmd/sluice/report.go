package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/internal/cli/htmlreport"
	"sluice.dev/sluice/internal/cli/output"
)

type reportOptions struct {
	cluster         clusterFlags
	file, namespace string
}

func newReportCommand() *cobra.Command {
	var o reportOptions
	cmd := &cobra.Command{
		Use:   "report --html FILE",
		Short: "Write a cluster's findings as one HTML page",
		Long: `Report writes the results of a cluster's reports, of wgpolicyk8s.io and openreports.io,
as one HTML page, with charts and a table to filter. The page needs no network.`,
		Example: `  sluice report --html findings.html
  sluice report --html shop.html --namespace shop`,
		Args: cobra.NoArgs,
		RunE: o.run,
	}
	o.cluster.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&o.file, "html", "", "File to write the page to, or - for standard output.")
	cmd.Flags().StringVarP(&o.namespace, "namespace", "n", "", "Only the reports of this namespace. The default is the whole cluster.")
	cobra.CheckErr(cmd.MarkFlagFilename("html", "html"))
	return cmd
}

func (o *reportOptions) validate(cmd *cobra.Command) error {
	switch {
	case o.file == "":
		return errors.New("give the file to write, as --html FILE")
	case o.file == "-" && output.IsTerminal(cmd.OutOrStdout()):
		return errors.New("--html -: the page is not for a terminal; redirect it, or name a file")
	case cmd.Flags().Changed("namespace"): // an unset shell variable must not widen a tenant's page
		return checkNamespace("namespace", o.namespace)
	}
	return nil
}

func (o *reportOptions) run(cmd *cobra.Command, _ []string) error {
	if err := o.validate(cmd); err != nil {
		return err
	}
	client, err := o.cluster.client()
	if err != nil {
		return err
	}
	page := htmlreport.Page{Cluster: o.cluster.contextName(), Namespace: o.namespace, Time: time.Now()}
	progress := progressTo(cmd.ErrOrStderr(), time.Now)
	unread, err := page.Read(cmd.Context(), client, func(results int) { progress("results read", results) })
	if apierrors.IsForbidden(err) && o.namespace == "" {
		return fmt.Errorf("%w; --namespace needs rights in one namespace only", err)
	} else if err != nil {
		return err
	}
	for _, err := range unread {
		printWarnings(cmd, []string{"the page leaves out some reports: " + err.Error()})
	}
	// The API server lists nothing for a mistyped namespace, which would pass for a clean one.
	if o.namespace != "" && page.Results() == 0 {
		if _, err := client.Namespace(cmd.Context(), o.namespace); apierrors.IsNotFound(err) {
			return fmt.Errorf("--namespace: %w", err)
		}
	}

	var out bytes.Buffer
	if err := page.Write(&out); err != nil {
		return err
	}
	if o.file == "-" {
		_, err := out.WriteTo(cmd.OutOrStdout())
		return err
	}
	if err := os.WriteFile(o.file, out.Bytes(), 0o600); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	cmd.PrintErrf("Wrote %s to %s\n", output.Plural(page.Results(), "result"), output.Printable(o.file))
	return nil
}
