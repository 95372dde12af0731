// Command sluice tests, applies and checks Kyverno policies without a webhook.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	_ "time/tzdata" // CEL names time zones, which the host may lack

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/version"
)

func main() {
	klog.SetLogger(logr.Discard()) // client-go also returns the errors that it logs
	os.Exit(run(context.Background(), filepath.Base(os.Args[0]), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run carries out one command line, and returns its exit code. The program is
// the name that it was called by.
func run(ctx context.Context, program string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	switch program {
	case pluginProgram:
		presentAsPlugin(root)
	case pluginCompleter:
		presentAsPlugin(root)
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(append([]string{}, args...)) // for nil, cobra reads os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	code := 1
	if exit, ok := errors.AsType[*exitError](err); ok {
		code, err = exit.code, exit.err
	}
	if err != nil {
		root.PrintErrln("Error:", output.PrintableLines(err.Error()))
	}
	return code
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Test, apply and check Kyverno policies",
		Long:  "Sluice tests, applies and checks Kyverno policies, with the engine that its webhook runs.",
		Example: `  sluice check policies/                     # can these policies move to Sluice?
  sluice test policies/                      # run their kyverno-test.yaml suites
  sluice apply policies/ -r pod.yaml         # what would they make of this Pod?
  sluice plan policies/                      # what would they do to the cluster?
  sluice status                              # what are the installed ones doing?
  sluice why pod.yaml                        # why is this Pod denied?
  sluice migrate                             # take over from Kyverno
  sluice jp query -i pod.yaml metadata.name  # try an expression`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("Version: {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newApplyCommand())
	root.AddCommand(newCheckCommand())
	root.AddCommand(newInventoryCommand())
	root.AddCommand(newJPCommand())
	root.AddCommand(newMigrateCommand())
	root.AddCommand(newPlanCommand())
	root.AddCommand(newReportCommand())
	root.AddCommand(newStatusCommand())
	root.AddCommand(newTestCommand())
	root.AddCommand(newVersionCommand())
	root.AddCommand(newWhyCommand())
	return root
}

// exitError ends the program with a chosen code. With a nil err, nothing is printed.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }
