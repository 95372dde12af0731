package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"sluice.dev/sluice/internal/version"
)

// commandCase is a command line with all that it should print.
type commandCase struct {
	args                  []string
	stdin, stdout, stderr string
	code                  int
}

func runCommandCases(t *testing.T, cases map[string]commandCase) {
	t.Helper()
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			var stdout, stderr strings.Builder
			got := want
			got.code = run(t.Context(), "sluice", want.args, strings.NewReader(want.stdin), &stdout, &stderr)
			got.stdout, got.stderr = stdout.String(), stderr.String()
			if diff := cmp.Diff(want, got, cmp.AllowUnexported(want)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestRootCommand(t *testing.T) {
	runCommandCases(t, map[string]commandCase{
		"version":      {args: []string{"version"}, stdout: "Version: " + version.String() + "\n"},
		"unknown flag": {args: []string{"check", "--fast"}, code: 1, stderr: "Error: unknown flag: --fast; see sluice check --help\n"},
		"completion": {
			args:   []string{"__complete", "check", "-o", ""},
			stdout: "text\njson\n:4\n", stderr: "Completion ended with directive: ShellCompDirectiveNoFileComp\n",
		},
	})
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(newRootCommand())
}
