package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
)

// Stdin is the Path of what was read from standard input.
const Stdin = "<stdin>"

// filepath.Join leaves a URL one slash, and may put a directory before it.
var urlPattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]+://|^git@|(^|/)https?:/`)

// Read reads files, directories and "-", which is stdin. It goes on after a
// fault, and returns the objects that it could read with all the errors, joined.
// The warnings are those of [List], and one for each file that holds no object,
// which is often the output of a step that failed.
func Read(paths []string, stdin io.Reader) (documents []Document, warnings []string, _ error) {
	var faults []error
	for _, path := range paths {
		listing, err := List(path)
		warnings = append(warnings, listing.Warnings...)
		faults = append(faults, err)
		for _, file := range listing.Files {
			name, data, err := Load(file, stdin)
			if err == nil {
				var found []Document
				found, err = Parse(name, data)
				documents = append(documents, found...)
				if len(found) == 0 && err == nil {
					warnings = append(warnings, name+": holds no resources")
				}
			}
			faults = append(faults, err)
		}
	}
	return documents, warnings, errors.Join(faults...)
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
