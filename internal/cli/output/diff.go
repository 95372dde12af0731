// Package output has what the commands share in showing results: tables, colour,
// diffs, the escaping of untrusted text, and the masking of Secrets.
package output

import (
	"fmt"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"
)

// contextLines is enough to show which container or list item a change is in.
const contextLines = 3

// Diff returns a unified diff of two JSON values, written as YAML with sorted
// keys. It is empty if they read the same.
func Diff(fromName string, from any, toName string, to any) (string, error) {
	var lines [2][]string
	for i, side := range []any{from, to} {
		text, err := yaml.Marshal(side)
		if err != nil {
			return "", fmt.Errorf("comparing %s with %s: %w", fromName, toName, err)
		}
		lines[i] = difflib.SplitLines(strings.TrimSuffix(string(text), "\n"))
	}
	return difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
		A: lines[0], FromFile: fromName,
		B: lines[1], ToFile: toName,
		Context: contextLines,
	})
}
