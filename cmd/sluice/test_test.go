package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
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
		"the examples pass strictly":  {[]string{examples}, 0, "Test Summary: 96 tests passed and 0 tests failed\n", ""},
		"a test without results":      {[]string{idle, "-o", "json", "--strict=false"}, 0, "[]", "checked nothing: the test has no results"},
		"which fails by default":      {[]string{idle, "-o", "json"}, 1, "and so does --strict=false", "Error: 1 tests failed"},
		"no tests":                    {[]string{empty}, 1, "0 tests passed", "and so does --strict=false"},
		"no tests, leniently":         {[]string{empty, "--strict=false"}, 0, "0 tests passed", "Warning: no test was found"},
		"no tests, though required":   {[]string{empty, "--require-tests", "--strict=false"}, 1, "", "Error: no test was found"},
		"a selector that picks none":  {[]string{examples, "-t", "policy=none", "--require-tests", "--strict=false"}, 0, "", "Warning: no expectation matches"},
		"a selector that is misspelt": {[]string{examples, "-t", "polcy=a"}, 1, "", `"polcy=a" is not`},
		"a missing directory":         {[]string{filepath.Join(empty, "none")}, 1, "", "no such file"},
		"a missing repository":        {[]string{"file://" + empty}, 1, "", "clone branch main of file://"},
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

// shopFiles writes files beside a policy that wants an owner, and enters their directory.
func shopFiles(t *testing.T, files map[string]string) {
	t.Helper()
	policy, err := os.ReadFile("testdata/apply/owner.yaml")
	if err != nil {
		t.Fatal(err)
	}
	tree := fstest.MapFS{"owner.yaml": {Data: policy}}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", tree); err != nil {
		t.Fatal(err)
	}
}

const strayPod = "{apiVersion: v1, kind: Pod, metadata: {name: stray, namespace: shop}}"

func TestABrokenSuiteIsANamedFailure(t *testing.T) {
	const head = "apiVersion: cli.kyverno.io/v1alpha1\nkind: Test\n"
	shopFiles(t, map[string]string{
		"suites/cut/kyverno-test.yaml":      head + "policies: [",
		"suites/empty/kyverno-test.yaml":    "",
		"suites/misspelt/kyverno-test.yaml": head + "polices: []",
		"pods/BAD.YAML":                     strayPod,
		"linked/Kyverno-Test.YML": head + "policies: [../owner.yaml]\nresources: [../pods]\n" +
			"results: [{policy: need-owner, resources: [stray], result: fail}]",
	})
	if err := os.Symlink("../linked", "suites/sound"); err != nil {
		t.Fatal(err)
	}
	for _, format := range []string{"table", "json", "yaml", "markdown", "junit"} {
		var stdout, stderr strings.Builder
		code := run(t.Context(), "sluice", []string{"test", "suites", "-o", format}, strings.NewReader(""), &stdout, &stderr)
		if code != 1 || !strings.Contains(stdout.String()+stderr.String(), "1 tests passed and 3 tests failed") {
			t.Errorf("%s: exit code %d\nstdout: %s\nstderr: %s", format, code, &stdout, &stderr)
		}
		for _, want := range []string{"cut/kyverno-test.yaml", "not valid YAML", "empty/kyverno-test.yaml", "misspelt/kyverno-test.yaml", "polices", "shop/stray"} {
			if !strings.Contains(stdout.String(), want) {
				t.Errorf("%s: want %q in %s", format, want, &stdout)
			}
		}
	}
}

func TestDirectoriesAreReadOrWarnedOf(t *testing.T) {
	shopFiles(t, map[string]string{"pods/BAD.YAML": strayPod, "pods/more/a.yaml": strayPod, "other.yaml.txt": "",
		"empty.yaml": "", "lower.yaml": "{apiVersion: Kyverno.io/v1, kind: clusterpolicy, metadata: {name: lower}}"})
	for line, want := range map[string][]string{
		"apply owner.yaml -r pods":                                 {"fail: 1,", "Warning: pods/more: passed over"},
		"apply owner.yaml -r pods/BAD.YAML --target-resource pods": {"Warning: pods/more: passed over"},
		"apply . -r pods/BAD.YAML":                                 {"Warning: other.yaml.txt: passed over", "Warning: empty.yaml: holds no", "error: 1,"},
		"check .":                                                  {"Warning: other.yaml.txt: passed over", "Warning: empty.yaml: holds no", "unsupported: 1,"},
	} {
		var out strings.Builder
		run(t.Context(), "sluice", strings.Fields(line), strings.NewReader(""), &out, &out)
		for _, text := range want {
			if !strings.Contains(out.String(), text) {
				t.Errorf("%s: want %q in %s", line, text, &out)
			}
		}
	}
}
