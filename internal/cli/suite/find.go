package suite

import (
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/policy/manifest"
)

// DefaultFileName is what test files are usually called.
const DefaultFileName = "kyverno-test.yaml"

// Find reads the tests in every file of that name below paths, in lexical order.
// A path may also be a test file. The error is for a path that cannot be searched
// at all. Whatever below it does not load becomes a test that fails when it is run.
func Find(paths []string, fileName string) ([]*Test, error) {
	var tests []*Test
	seen := map[string]bool{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		files := []string{filepath.Clean(path)}
		if info.IsDir() {
			if files, err = testFiles(path, fileName); err != nil {
				tests = append(tests, &Test{source: manifest.Document{Path: path}, spec: testSpec{Metadata: metav1.ObjectMeta{Name: path}}, fault: err})
			}
		}
		for _, file := range files {
			if !seen[file] {
				seen[file] = true
				tests = append(tests, readTests(file)...)
			}
		}
	}
	return tests, nil
}

// readTests returns at least one test, so that an empty or broken file shows in the report.
func readTests(file string) (tests []*Test) {
	documents, err := manifest.ReadFile(file)
	for _, document := range documents {
		tests = append(tests, parse(document))
	}
	if err != nil || len(documents) == 0 {
		tests = append(tests, &Test{source: manifest.Document{Path: file, Line: 1}, fault: err})
	}
	return tests
}

// testFiles also searches hidden directories, since suites are often in .kyverno-test.
func testFiles(root, fileName string) (files []string, _ error) {
	err := manifest.Walk(root, func(path string, info os.FileInfo) bool {
		if (info == nil || !info.IsDir()) && foldName(filepath.Base(path)) == foldName(fileName) {
			files = append(files, path)
		}
		return true
	})
	return files, err
}

// foldName makes names equal that differ only in case, or as .yml does from .yaml.
func foldName(name string) string {
	name = strings.ToLower(name)
	if stem, found := strings.CutSuffix(name, ".yml"); found {
		return stem + ".yaml"
	}
	return name
}

func isURL(path string) bool { return strings.Contains(path, "://") }
