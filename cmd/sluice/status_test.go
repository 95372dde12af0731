package main

import (
	"testing"
)

func TestStatusAndReportRefuseBadInput(t *testing.T) {
	runCommandCases(t, map[string]commandCase{
		"format":          {args: []string{"status", "-o", "xml"}, code: 1, stderr: "Error: --output must be text or json, not \"xml\"\n"},
		"top":             {args: []string{"status", "--top", "-1"}, code: 1, stderr: "Error: --top must not be negative\n"},
		"namespace":       {args: []string{"status", "--sluice-namespace", "a/b"}, code: 1, stderr: "Error: --sluice-namespace must be a namespace's name, not \"a/b\"\n"},
		"no file":         {args: []string{"report"}, code: 1, stderr: "Error: give the file to write, as --html FILE\n"},
		"empty namespace": {args: []string{"report", "--html", "-", "-n", ""}, code: 1, stderr: "Error: --namespace must be a namespace's name, not \"\"\n"},
	})
}
