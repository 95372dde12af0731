package main

import (
	"regexp"

	"github.com/spf13/cobra"
)

// The names that kubectl looks for on PATH, to run "kubectl sluice" and to
// complete its arguments.
const (
	pluginProgram   = "kubectl-sluice"
	pluginCompleter = "kubectl_complete-sluice"
)

// invocation matches the program's name at the start of a line or after a pipe.
var invocation = regexp.MustCompile(`(?m)(^ *|\| )sluice `)

// presentAsPlugin makes usage, examples and hints say "kubectl sluice".
func presentAsPlugin(root *cobra.Command) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl sluice"}
	root.CompletionOptions.DisableDefaultCmd = true // kubectl's own script covers plugins
	prefixExamples(root)
}

func prefixExamples(cmd *cobra.Command) {
	cmd.Example = invocation.ReplaceAllString(cmd.Example, "${1}kubectl sluice ")
	for _, child := range cmd.Commands() {
		prefixExamples(child)
	}
}
