package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Stdin is the Path of what was read from standard input.
const Stdin = "<stdin>"

var (
	extensions = []string{".yaml", ".yml", ".json"}
	// filepath.Join leaves a URL one slash, and may put a directory before it.
	urlPattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]+://|^git@|(^|/)https?:/`)
)

// Read reads files, directories and "-", which is stdin. It goes on after a
// fault, and returns the objects that it could read with all the errors, joined.
func Read(paths []string, stdin io.Reader) ([]Document, error) {
	var documents []Document
	var faults []error
	for _, path := range paths {
		files, err := Files(path)
		faults = append(faults, err)
		for _, file := range files {
			name, data, err := Load(file, stdin)
			if err == nil {
				var found []Document
				found, err = Parse(name, data)
				documents = append(documents, found...)
			}
			faults = append(faults, err)
		}
	}
	return documents, errors.Join(faults...)
}

// ReadFile reads the objects in one file, as Parse does.
func ReadFile(path string) ([]Document, error) {
	_, data, err := Load(path, nil)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Load returns the bytes of a file, or of stdin for "-", and the name to call it
// by. It stops reading just beyond MaxSize, which Parse and Text refuse.
func Load(path string, stdin io.Reader) (name string, data []byte, err error) {
	name, source := Stdin, stdin
	if path != "-" || stdin == nil {
		file, err := os.Open(path)
		if err != nil {
			return path, nil, fileError(path, err)
		}
		defer func() { _ = file.Close() }()
		name, source = path, file
	}
	if data, err = io.ReadAll(io.LimitReader(source, MaxSize+1)); err != nil {
		return name, nil, fileError(name, err)
	}
	return name, data, nil
}

// Files returns the YAML and JSON files under a directory, in order of name, or
// any other path itself. Names that start with a dot are passed over. Links are
// followed, to each directory once.
func Files(path string) ([]string, error) {
	if path == "-" {
		return []string{path}, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	return filesUnder(path, map[string]bool{})
}

func filesUnder(dir string, seen map[string]bool) ([]string, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil || seen[resolved] {
		return nil, fileError(dir, err)
	}
	seen[resolved] = true
	entries, err := os.ReadDir(dir)
	faults := []error{fileError(dir, err)}
	var files []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			found, err := filesUnder(path, seen)
			files, faults = append(files, found...), append(faults, err)
		} else if slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) {
			files = append(files, path)
		}
	}
	return files, errors.Join(faults...)
}

func fileError(path string, err error) error {
	if err == nil {
		return nil
	}
	if urlPattern.MatchString(path) {
		return errorAt(path, 0, "URLs are not supported; download or clone it, and give the local path")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &Error{Path: path, Err: err}
}
