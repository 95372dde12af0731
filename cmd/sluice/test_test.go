package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTestCommand(t *testing.T) {
	const examples = "../../examples"
	empty, idle := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(idle, "kyverno-test.yaml"), []byte("name: idle\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		args           []string
		code           int
		stdout, stderr string
	}{
		"the examples pass strictly":  {[]string{examples, "--strict"}, 0, "Test Summary: 96 tests passed and 0 tests failed\n", ""},
		"a test without results":      {[]string{idle, "-o", "json"}, 0, "[]", "checked nothing: the test has no results"},
		"which fails strictly":        {[]string{idle, "-o", "json", "--strict"}, 1, `"Checked nothing"`, "Error: 1 tests failed"},
		"no tests":                    {[]string{empty}, 0, "0 tests passed", "Warning: no test was found"},
		"no tests, though required":   {[]string{empty, "--require-tests"}, 1, "", "Error: no test was found"},
		"a selector that picks none":  {[]string{examples, "-t", "policy=none", "--require-tests"}, 0, "", "Warning: no expectation matches"},
		"a selector that is misspelt": {[]string{examples, "-t", "polcy=a"}, 1, "", `"polcy=a" is not`},
		"a missing directory":         {[]string{filepath.Join(empty, "none")}, 1, "", "no such file"},
		"a git URL":                   {[]string{"https://git.invalid/policies"}, 1, "", "a git URL is not supported"},
		"a registry":                  {[]string{examples, "--registry"}, 1, "", "--registry is not supported"},
		"an unknown format":           {[]string{examples, "-o", "csv"}, 1, "", `"csv" is not one of`},
	} {
		var stdout, stderr strings.Builder
		code := run(t.Context(), "sluice", append([]string{"test"}, test.args...), strings.NewReader(""), &stdout, &stderr)
		if code != test.code || !strings.Contains(stdout.String(), test.stdout) ||
			!strings.Contains(stderr.String(), test.stderr) || test.stderr == "" && stderr.Len() > 0 {
			t.Errorf("%s: exit code %d\nstdout: %s\nstderr: %s", name, code, &stdout, &stderr)
		}
		if strings.Contains(strings.Join(test.args, " "), "-o json") && !json.Valid([]byte(stdout.String())) {
			t.Errorf("%s: stdout is not JSON: %s", name, &stdout)
		}
	}
}
