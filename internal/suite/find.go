package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sluice.dev/sluice/internal/manifest"
)

// DefaultFileName is what test files are usually called.
const DefaultFileName = "kyverno-test.yaml"

// Find reads the tests in every file of that name below paths, in lexical order.
// A path may also be a test file. The error names the faults of all the files.
func Find(paths []string, fileName string) ([]*Test, error) {
	var (
		tests []*Test
		errs  []error
		seen  = map[string]bool{}
	)
	for _, path := range paths {
		files, err := testFiles(path, fileName)
		errs = append(errs, err)
		for _, file := range files {
			if seen[file] {
				continue
			}
			seen[file] = true
			documents, err := manifest.ReadFile(file)
			errs = append(errs, err)
			for _, document := range documents {
				test, err := parse(document)
				tests, errs = append(tests, test), append(errs, err)
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return tests, nil
}

func testFiles(root, fileName string) (files []string, err error) {
	if isURL(root) || strings.HasPrefix(root, "git@") {
		return nil, fmt.Errorf("%s: a git URL is not supported: clone the repository, and name its directory", root)
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{filepath.Clean(root)}, nil
	}
	// The separator makes WalkDir follow a root that is a symbolic link.
	err = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() == fileName {
			files = append(files, path)
		}
		return err
	})
	return files, err
}

func isURL(path string) bool { return strings.Contains(path, "://") }
