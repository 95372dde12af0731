package main

import (
	"bytes"
	"fmt"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/cli/output"
)

// outputFlags choose between text for people and JSON for programs.
type outputFlags struct {
	output string
}

func (f *outputFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.output, "output", "o", "text", "Format of the output: text or json.")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *outputFlags) validate() error {
	if f.output != "text" && f.output != "json" {
		return fmt.Errorf("--output must be text or json, not %q", f.output)
	}
	return nil
}

// print writes a result as JSON, or else as text does.
func (f *outputFlags) print(cmd *cobra.Command, result any, text func(*bytes.Buffer)) error {
	var out bytes.Buffer
	if f.output != "json" {
		text(&out)
	} else if err := output.WriteJSON(&out, result); err != nil {
		return err
	}
	_, err := out.WriteTo(cmd.OutOrStdout())
	return err
}
