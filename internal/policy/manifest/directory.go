package manifest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Listing is what a path stands for.
type Listing struct {
	// Files are in order of name.
	Files []string
	// Warnings name what was passed over, although it may hold objects.
	Warnings []string
}

// List returns the YAML and JSON files under a directory, at any depth, or any
// other path itself. Names that start with a dot are passed over. Links are
// followed, to each directory once.
func List(path string) (Listing, error) { return list(path, true) }

// ListShallow is List without the subdirectories, like kubectl's -f.
func ListShallow(path string) (Listing, error) { return list(path, false) }

func list(path string, recursive bool) (Listing, error) {
	if path == "-" {
		return Listing{Files: []string{path}}, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return Listing{}, fileError(path, err)
	}
	if !info.IsDir() {
		return Listing{Files: []string{path}}, nil
	}
	var listing Listing
	passOver := func(path, why string) {
		listing.Warnings = append(listing.Warnings, fmt.Sprintf("%s: passed over, because %s", path, why))
	}
	err = Walk(path, func(path string, info os.FileInfo) (enter bool) {
		name := filepath.Base(path)
		isDir := info != nil && info.IsDir()
		switch {
		case toolEntry.MatchString(name):
		case strings.HasPrefix(name, "."):
			if isDir && holdsManifests(path) || !isDir && isManifest(name) {
				passOver(path, "its name starts with a dot; name it to have it read")
			}
		case isDir && recursive:
			return true
		case isDir:
			if holdsManifests(path) {
				passOver(path, "it is a subdirectory; name it to have it read")
			}
		case isManifest(name):
			listing.Files = append(listing.Files, path)
		case info == nil:
			passOver(path, "it is a broken link")
		case info.Mode().IsRegular() && isMisnamed(path):
			passOver(path, "its name does not end in .yaml, .yml or .json")
		}
		return false
	})
	return listing, err
}

// Walk calls visit for each entry of a directory, in order of name, and goes into
// the subdirectories for which it returns true. Links are followed, to each directory
// once, and info is nil for a broken one. Walk goes on after a fault, and joins the errors.
func Walk(dir string, visit func(path string, info os.FileInfo) (enter bool)) error {
	return walk(dir, visit, map[string]bool{})
}

func walk(dir string, visit func(string, os.FileInfo) bool, seen map[string]bool) error {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil || seen[resolved] {
		return fileError(dir, err)
	}
	seen[resolved] = true
	entries, err := os.ReadDir(dir)
	faults := []error{fileError(dir, err)}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, _ := os.Stat(path) // Visit learns of a failure from the nil info.
		if visit(path, info) && info != nil && info.IsDir() {
			faults = append(faults, walk(path, visit, seen))
		}
	}
	return errors.Join(faults...)
}

var (
	// toolEntry matches the hidden names that other tools are known to own: those of
	// git, of test suites, of the kubelet's volumes and of macOS's file attributes.
	toolEntry = regexp.MustCompile(`^\.(git.*|kyverno-test|chainsaw-test|[._].*)$`)
	// innerExtension matches names such as pod.yaml.txt and pods.jsonl.
	innerExtension = regexp.MustCompile(`(?i)\.(ya?ml|json)`)
	objectKey      = regexp.MustCompile(`(?m)(^|")apiVersion"?\s*:`)
)

func isManifest(name string) bool {
	return isYAML(name) || strings.EqualFold(filepath.Ext(name), ".json")
}

// isYAML reports whether a name ends in .yaml or .yml, in any case.
func isYAML(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

func holdsManifests(dir string) (found bool) {
	err := Walk(dir, func(path string, _ os.FileInfo) bool {
		found = found || isManifest(path)
		return !found
	})
	return found || err != nil
}

// isMisnamed reports whether a file that lacks the extension of a manifest seems to be one.
func isMisnamed(path string) bool {
	if innerExtension.MatchString(filepath.Base(path)) {
		return true
	}
	if extension := filepath.Ext(path); extension != "" && !strings.EqualFold(extension, ".txt") {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer func() { _ = file.Close() }()
	const room = 8 << 10 // for a licence and comments before the first key
	start, err := io.ReadAll(io.LimitReader(file, room))
	return err != nil || objectKey.Match(start)
}
