package main

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"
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
	} else if err := writeJSON(&out, result); err != nil {
		return err
	}
	_, err := out.WriteTo(cmd.OutOrStdout())
	return err
}

// writeJSON also escapes the controls that JSON allows in a string, such as U+009B.
func writeJSON(out *bytes.Buffer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r != '\n' && isControl(r) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return nil
}
