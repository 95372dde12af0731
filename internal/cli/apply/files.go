package apply

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/policy/spool"
)

// Files gather mutated and generated objects. The zero value is empty.
type Files struct {
	documents spool.Spool
	// byFile has the positions of the documents of each file, for writing to a directory.
	byFile map[string][]int
}

// Add takes the resource as the last mutating policy left it, the patched
// targets and the generated objects.
func (f *Files) Add(outcome Outcome) (err error) {
	for _, e := range slices.Backward(outcome.Evaluations) {
		if Mutates(e) {
			err = f.add(e.Object.GetName(), "mutated", e.Object)
			break
		}
	}
	for _, e := range outcome.Evaluations {
		for _, result := range e.Results {
			if result.Patched != nil {
				err = errors.Join(err, f.add(result.Patched.GetName(), "mutated", result.Patched))
			}
			for _, object := range result.Generated {
				err = errors.Join(err, f.add(e.Policy.Key.Name, "generated", object))
			}
		}
	}
	return err
}

// add escapes the name, which is untrusted, so that it is one element of a path.
func (f *Files) add(name, suffix string, object *unstructured.Unstructured) error {
	document, err := yaml.Marshal(object.Object)
	if err != nil {
		return fmt.Errorf("encode %s: %w", Path(object), err)
	}
	if f.byFile == nil {
		f.byFile = map[string][]int{}
	}
	file := url.QueryEscape(name) + "-" + suffix + ".yaml"
	f.byFile[file] = append(f.byFile[file], f.documents.Add(document))
	return nil
}

// Write puts all objects into one file if path ends in .yaml or .yml, and else
// into files in that directory.
func (f *Files) Write(path string) error {
	if slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))) {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		all := make([]int, f.documents.Len())
		for i := range all {
			all[i] = i
		}
		return f.writeFile(os.OpenFile, path, all)
	}
	if err := os.MkdirAll(path, 0o750); err != nil {
		return err
	}
	// A root also refuses a link that leads out of the directory.
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	// In the order of their first documents, each block of the spool is unpacked about once.
	byPosition := func(a, b string) int { return f.byFile[a][0] - f.byFile[b][0] }
	var errs []error
	for _, name := range slices.SortedFunc(maps.Keys(f.byFile), byPosition) {
		errs = append(errs, f.writeFile(root.OpenFile, name, f.byFile[name]))
	}
	return errors.Join(append(errs, root.Close())...)
}

// writeFile lets only its owner read the file, since it may hold Secrets.
func (f *Files) writeFile(open func(string, int, os.FileMode) (*os.File, error), name string, positions []int) error {
	file, err := open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file) // it keeps a write error until it is flushed
	for i, position := range positions {
		if i > 0 {
			_, _ = out.WriteString("---\n")
		}
		_, _ = out.Write(f.documents.At(position))
	}
	return errors.Join(out.Flush(), file.Close())
}
