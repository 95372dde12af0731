package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/cli/gitclone"
)

// maxVerbosity is the highest level at which client-go logs no headers or bodies, which may hold secrets.
const maxVerbosity = 6

// refusal is a flag of Kyverno's CLI that Sluice lacks, with what to do instead.
type refusal struct{ name, advice string }

// klogFlags are the flags for logging that each of Kyverno's commands takes, apart from -v.
var klogFlags = []string{
	"add_dir_header", "alsologtostderr", "log_backtrace_at", "log_dir", "log_file", "log_file_max_size",
	"logtostderr", "one_output", "skip_headers", "skip_log_headers", "stderrthreshold", "vmodule",
}

// ciFlags are the flags that apply and test share, so that jobs written for Kyverno's CLI run.
type ciFlags struct {
	clones    gitclone.Clones
	verbosity uint
	refusals  []refusal
}

func (c *ciFlags) addFlags(flags *pflag.FlagSet, refusals ...refusal) {
	flags.StringVarP(&c.clones.Branch, "git-branch", "b", "", "Branch or tag to read from a Git URL. What follows the repository in the URL is then a directory.")
	flags.StringVar(&c.clones.Username, "username", "", "User name for a Git URL over HTTP.")
	flags.StringVar(&c.clones.Password, "password", "", "Password or token for a Git URL over HTTP.")
	flags.UintVarP(&c.verbosity, "v", "v", 0, "Log level. From 1, progress is logged to standard error.")
	c.refusals = slices.Clone(refusals)
	for _, name := range klogFlags {
		c.refusals = append(c.refusals, refusal{name, "logs go to standard error, and -v sets their level"})
	}
	for _, refusal := range c.refusals {
		flag := flags.VarPF(new(anyValue), refusal.name, "", "")
		flag.Hidden, flag.NoOptDefVal = true, "true"
	}
}

// anyValue takes the value of a flag that is refused, and keeps nothing.
type anyValue struct{}

func (*anyValue) Set(string) error { return nil }
func (*anyValue) String() string   { return "" }
func (*anyValue) Type() string     { return "" }

// around wraps a command that takes paths. It refuses flags, sets up logging, and
// removes the clones that the command makes, even if it is interrupted.
func (c *ciFlags) around(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, paths []string) error {
		for _, refusal := range c.refusals {
			if cmd.Flags().Changed(refusal.name) {
				return fmt.Errorf("--%s is not supported; %s", refusal.name, refusal.advice)
			}
		}
		ctx := cmd.Context()
		if c.verbosity > 0 {
			level := -slog.Level(min(c.verbosity, maxVerbosity))
			ctx = logr.NewContext(ctx, logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level})))
		}
		if slices.ContainsFunc(paths, gitclone.IsURL) {
			var stop context.CancelFunc
			ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // A second signal ends the program at once.
		} else {
			for _, name := range []string{"git-branch", "username", "password"} {
				if cmd.Flags().Changed(name) {
					cmd.PrintErrf("Warning: --%s has no effect without a Git URL\n", name)
				}
			}
		}
		cmd.SetContext(ctx)
		defer c.removeClones(cmd)
		return c.renameClones(run(cmd, paths))
	}
}

// renameClones returns err as it is, unless it names the temporary directory of a clone.
func (c *ciFlags) renameClones(err error) error {
	if err == nil {
		return nil
	}
	if renamed := c.clones.Rename(err.Error()); renamed != err.Error() {
		return errors.New(renamed)
	}
	return err
}

// removeClones is also called before results are printed, since a closed pipe ends the program at once.
func (c *ciFlags) removeClones(cmd *cobra.Command) {
	if err := c.clones.Remove(); err != nil {
		cmd.PrintErrln("Warning: a clone was not removed:", err)
	}
}
