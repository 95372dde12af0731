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
	warnings, err := readFiles(paths, stdin, func(name string, source io.Reader) (int, error) {
		data, err := readAll(name, source)
		if err != nil {
			return 0, err
		}
		found, err := Parse(name, data)
		documents = append(documents, found...)
		return len(found), err
	})
	return documents, warnings, err
}

// readFiles calls read for each file that the paths stand for.
func readFiles(paths []string, stdin io.Reader, read func(name string, source io.Reader) (objects int, _ error)) (warnings []string, _ error) {
	var faults []error
	for _, path := range paths {
		listing, err := List(path)
		warnings = append(warnings, listing.Warnings...)
		faults = append(faults, err)
		for _, file := range listing.Files {
			faults = append(faults, withFile(file, stdin, func(name string, source io.Reader) error {
				objects, err := read(name, source)
				if objects == 0 && err == nil {
					warnings = append(warnings, name+": holds no resources")
				}
				return err
			}))
		}
	}
	return warnings, errors.Join(faults...)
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
	name = path
	err = withFile(path, stdin, func(called string, source io.Reader) (err error) {
		name = called
		data, err = readAll(name, source)
		return err
	})
	return name, data, err
}

// withFile calls use with a file, or with stdin for "-", and the name to call it by.
func withFile(path string, stdin io.Reader, use func(name string, source io.Reader) error) error {
	if path == "-" && stdin != nil {
		return use(Stdin, stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return fileError(path, err)
	}
	defer func() { _ = file.Close() }()
	return use(path, file)
}

func readAll(name string, source io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, MaxSize+1))
	if err != nil {
		return nil, fileError(name, err)
	}
	return data, nil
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
