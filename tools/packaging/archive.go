package packaging

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"maps"
	"path"
	"slices"
)

// A file is one entry of an archive.
type file struct {
	mode    int64
	content []byte
}

// readTree returns the files below the directory root, by their paths in fsys.
func readTree(fsys fs.FS, root string) (map[string]file, error) {
	files := map[string]file{}
	err := fs.WalkDir(fsys, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(fsys, name)
		files[name] = file{mode: 0o644, content: content}
		return err
	})
	return files, err
}

// withDirectories adds the directories that hold the files. Their names end in a slash.
func withDirectories(files map[string]file) map[string]file {
	all := maps.Clone(files)
	for name := range files {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			all[dir+"/"] = file{mode: 0o755}
		}
	}
	return all
}

// archive returns a tar archive that says nothing of the machine that made it: the
// files are sorted, belong to root, and date from 1970.
func archive(files map[string]file) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f := files[name]
		if err := w.WriteHeader(&tar.Header{Name: name, Mode: f.mode, Size: int64(len(f.content))}); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
