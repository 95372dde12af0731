package main

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/cli/migrate"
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
	if err := o.print(cmd, report, func(out *bytes.Buffer) { writeCheckReport(out, report, paletteFor(cmd.OutOrStdout())) }); err != nil {
		return err
	}
	if !report.CanMove() {
		return &exitError{code: 1}
	}
	return nil
}

func (o *checkOptions) check(cmd *cobra.Command, paths []string) (*migrate.Report, error) {
	if !o.inCluster {
		documents, warnings, err := manifest.Read(paths, cmd.InOrStdin())
		printWarnings(cmd, warnings)
		report := migrate.CheckDocuments(documents, err)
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
	return migrate.CheckCluster(cmd.Context(), client, types.NamespacedName{Namespace: namespace, Name: name})
}

func writeCheckReport(out *bytes.Buffer, report *migrate.Report, colour palette) {
	for _, o := range report.Objects {
		verdict := colour.green("supported  ")
		if !o.Supported {
			verdict = colour.red("unsupported")
		}
		title := o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
		if o.File != "" {
			title += fmt.Sprintf(" (%s:%d)", o.File, o.Line)
		}
		fmt.Fprintf(out, "%s  %s\n", verdict, printable(title))
		for _, finding := range o.Errors {
			fmt.Fprintf(out, "  %s %s\n", colour.red("error:"), findingText(finding))
		}
		for _, finding := range o.Warnings {
			fmt.Fprintf(out, "  %s %s\n", colour.yellow("warning:"), findingText(finding))
		}
	}
	for _, finding := range report.Unreadable {
		fmt.Fprintf(out, "%s  %s\n", colour.red("unreadable "), findingText(finding))
	}
	if report.Settings != nil {
		writeSettings(out, report.Settings)
	}
	s := report.Summary
	fmt.Fprintf(out, "\nsupported: %d, unsupported: %d, unreadable: %d, warnings: %d, other documents: %d\n",
		s.Supported, s.Unsupported, s.Unreadable, s.Warnings, s.PassedOver)
}

func findingText(f migrate.Finding) string {
	text := f.Message
	if f.Field != "" {
		text = f.Field + ": " + text
	}
	if f.File != "" {
		text = (&manifest.Error{Path: f.File, Line: f.Line, Err: errors.New(text)}).Error()
	}
	return printable(text)
}

func writeSettings(out *bytes.Buffer, settings *migrate.Settings) {
	if settings.ConfigMap != "" {
		fmt.Fprintf(out, "\nFlags for sluice-webhook that equal ConfigMap %s:\n", printable(settings.ConfigMap))
	}
	for _, flag := range settings.Flags {
		name, value, _ := strings.Cut(flag, "=")
		fmt.Fprintf(out, "  %s=%s\n", name, shellWord(printable(value)))
	}
	if len(settings.Notes) > 0 {
		out.WriteString("\nNotes:\n")
	}
	for _, note := range settings.Notes {
		fmt.Fprintf(out, "  %s\n", printable(note.Subject+": "+note.Message))
	}
}

var plainShellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text so that a POSIX shell reads it as it is.
func shellWord(text string) string {
	if plainShellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
