package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

func newJPCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jp",
		Short: "Try JMESPath expressions, with the functions that policies have",
		Example: `  sluice jp query -i pod.yaml 'spec.containers[].image'
  sluice jp function split`,
		// Without these, cobra answers a misspelt subcommand with help and success.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newJPQueryCommand(), newJPParseCommand(), newJPFunctionCommand())
	return cmd
}

type queryOptions struct {
	input             string
	files             []string
	compact, unquoted bool
}

func newJPQueryCommand() *cobra.Command {
	var o queryOptions
	cmd := &cobra.Command{
		Use:   "query [EXPRESSION]...",
		Short: "Evaluate expressions on a JSON or YAML document",
		Long: `Query prints each expression as a comment, and then its result as JSON. The
document is --input, or else standard input. With --input and no expression, the
expression is read from standard input.`,
		Example: `  sluice jp query -i pod.yaml 'spec.containers[].image'
  kubectl get pod cart -o json | sluice jp query -u 'to_upper(metadata.name)'
  sluice jp query -i pod.yaml -q expression.txt`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&o.input, "input", "i", "-", "JSON or YAML file to query, or - for standard input.")
	flags.StringSliceVarP(&o.files, "query", "q", nil, "File that holds an expression. Repeatable.")
	flags.BoolVarP(&o.compact, "compact", "c", false, "Print each result on one line.")
	flags.BoolVarP(&o.unquoted, "unquoted", "u", false, "Print a result that is a string without quotes.")
	return cmd
}

func (o *queryOptions) run(cmd *cobra.Command, args []string) error {
	if o.input == "-" && (len(args)+len(o.files) == 0 || slices.Contains(o.files, "-")) {
		return errors.New("give an expression or --input; standard input cannot hold both")
	}
	expressions, err := readExpressions(cmd, args, o.files)
	if err != nil {
		return err
	}
	data, err := o.readInput(cmd)
	if err != nil {
		return err
	}
	return printEach(cmd, expressions, func(expression string) (string, error) {
		result, err := data.Query(expression)
		if err != nil {
			return "", err
		}
		if text, isText := result.Any().(string); isText && o.unquoted {
			return text, nil
		}
		encoded, err := json.MarshalIndent(result, "", "  ")
		if o.compact {
			encoded, err = json.Marshal(result)
		}
		return string(encoded), err
	})
}

func (o *queryOptions) readInput(cmd *cobra.Command) (engine.Data, error) {
	name, raw, err := loadWithHint(cmd, o.input, "the document")
	if err != nil {
		return engine.Data{}, err
	}
	values, err := manifest.ParseValues(name, raw)
	if err != nil {
		return engine.Data{}, err
	}
	if len(values) == 0 {
		return engine.Data{}, fmt.Errorf("%s holds no document", name)
	}
	if len(values) > 1 {
		cmd.PrintErrf("Warning: %s holds %d documents; only the first is queried\n", output.Printable(name), len(values))
	}
	return engine.NewData(values[0])
}

func newJPParseCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "parse [EXPRESSION]...",
		Short: "Print the syntax trees of expressions",
		Long:  "Parse prints the syntax tree of each expression. With none, it reads one from standard input.",
		Example: `  sluice jp parse 'request.object.spec.containers[0].image'
  sluice jp parse -f expression.txt`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			expressions, err := readExpressions(cmd, args, files)
			if err != nil {
				return err
			}
			return printEach(cmd, expressions, func(expression string) (string, error) {
				tree, err := engine.QueryTree(expression)
				return strings.TrimSuffix(tree, "\n"), err
			})
		},
	}
	cmd.Flags().StringSliceVarP(&files, "file", "f", nil, "File that holds an expression. Repeatable.")
	return cmd
}

// readExpressions returns args and the contents of files, or else standard input.
func readExpressions(cmd *cobra.Command, args, files []string) ([]string, error) {
	if len(args)+len(files) == 0 {
		files = []string{"-"}
	}
	expressions := slices.Clone(args)
	for _, file := range files {
		name, raw, err := loadWithHint(cmd, file, "an expression")
		if err != nil {
			return nil, err
		}
		text, err := manifest.Text(name, raw)
		if err != nil {
			return nil, err
		}
		text = strings.TrimSpace(text)
		if text == "" {
			return nil, fmt.Errorf("%s holds no expression", name)
		}
		expressions = append(expressions, text)
	}
	return expressions, nil
}

// loadWithHint tells someone at a terminal what the program is waiting for.
func loadWithHint(cmd *cobra.Command, path, what string) (name string, data []byte, err error) {
	if path == "-" && output.IsTerminal(cmd.InOrStdin()) {
		cmd.PrintErrf("Type %s, then Ctrl+D.\n", what)
	}
	return manifest.Load(path, cmd.InOrStdin())
}

// printEach prints each expression and its answer, up to the first error. A pipe
// gets the answer exactly, and a terminal gets it made printable.
func printEach(cmd *cobra.Command, expressions []string, answer func(expression string) (string, error)) error {
	out := cmd.OutOrStdout()
	for _, expression := range expressions {
		text, err := answer(expression)
		if err != nil {
			return err
		}
		if output.IsTerminal(out) {
			text = output.PrintableLines(text)
		}
		if _, err := fmt.Fprintf(out, "# %s\n%s\n", strings.ReplaceAll(output.PrintableLines(expression), "\n", "\n# "), text); err != nil {
			return err
		}
	}
	return nil
}

func newJPFunctionCommand() *cobra.Command {
	functions := engine.QueryFunctions()
	var names []string
	for _, f := range functions {
		names = append(names, f.Name)
	}
	return &cobra.Command{
		Use:   "function [NAME]...",
		Short: "Describe the named functions, or all of them",
		Example: `  sluice jp function
  sluice jp function split time_since`,
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range args {
				if !slices.Contains(names, name) {
					cmd.PrintErrf("Warning: there is no function %q\n", name)
				}
			}
			var out bytes.Buffer
			for _, f := range functions {
				if len(args) > 0 && !slices.Contains(args, f.Name) {
					continue
				}
				fmt.Fprintf(&out, "Name: %s\n  Signature: %s\n", f.Name, f.Signature)
				if f.Note != "" {
					fmt.Fprintf(&out, "  Note: %s\n", f.Note)
				}
				out.WriteString("\n")
			}
			_, err := out.WriteTo(cmd.OutOrStdout())
			return err
		},
	}
}
