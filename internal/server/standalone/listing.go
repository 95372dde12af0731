package standalone

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"

	"sluice.dev/sluice/internal/policy/manifest"
)

// listing is the content of the directory at one moment.
type listing struct {
	files map[string]content
	// warnings name what was passed over.
	warnings []string
	// err says why files may be incomplete.
	err error
}

// content is a file's bytes, or why they cannot be read.
type content struct {
	data []byte
	err  error
}

func list(dir string) listing {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return listing{err: fmt.Errorf("%s: not a directory", dir)}
	}
	found, err := manifest.List(dir)
	l := listing{files: make(map[string]content, len(found.Files)), warnings: found.Warnings, err: err}
	for _, path := range found.Files {
		l.files[path] = read(path)
	}
	return l
}

func read(path string) content {
	// Opening a pipe would block, and with it every later reload.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return content{err: fmt.Errorf("%s: not a regular file", path)}
	}
	_, data, err := manifest.Load(path, nil)
	return content{data, err}
}

func (l listing) equal(other listing) bool {
	return sameError(l.err, other.err) && slices.Equal(l.warnings, other.warnings) && maps.EqualFunc(l.files, other.files, content.equal)
}

func (c content) equal(other content) bool {
	return sameError(c.err, other.err) && bytes.Equal(c.data, other.data)
}

func sameError(a, b error) bool { return fmt.Sprint(a) == fmt.Sprint(b) }
