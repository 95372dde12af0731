package apply

import (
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
)

// Files gather mutated and generated objects. The zero value is empty.
type Files struct{ objects []outputObject }

type outputObject struct {
	file   string
	object *unstructured.Unstructured
}

// Add takes the resource as the last mutating policy left it, the patched
// targets and the generated objects.
func (f *Files) Add(outcome Outcome) {
	for _, e := range slices.Backward(outcome.Evaluations) {
		if Mutates(e) {
			f.add(e.Object.GetName(), "mutated", e.Object)
			break
		}
	}
	for _, e := range outcome.Evaluations {
		for _, result := range e.Results {
			if result.Patched != nil {
				f.add(result.Patched.GetName(), "mutated", result.Patched)
			}
			for _, object := range result.Generated {
				f.add(e.Policy.Key.Name, "generated", object)
			}
		}
	}
}

// add escapes the name, which is untrusted, so that it is one element of a path.
func (f *Files) add(name, suffix string, object *unstructured.Unstructured) {
	f.objects = append(f.objects, outputObject{url.QueryEscape(name) + "-" + suffix + ".yaml", object})
}

// Write puts all objects into one file if path ends in .yaml or .yml, and else
// into files in that directory. They may hold Secrets, so only their owner reads them.
func (f *Files) Write(path string) (err error) {
	single := slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
	contents := map[string][]byte{}
	for _, o := range f.objects {
		document, err := yaml.Marshal(o.object.Object)
		if err != nil {
			return fmt.Errorf("encode %s: %w", Path(o.object), err)
		}
		if single {
			o.file = path
		}
		if len(contents[o.file]) > 0 {
			contents[o.file] = append(contents[o.file], "---\n"...)
		}
		contents[o.file] = append(contents[o.file], document...)
	}
	if single {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		return os.WriteFile(path, contents[path], 0o600)
	}
	if err := os.MkdirAll(path, 0o750); err != nil {
		return err
	}
	// A root also refuses a link that leads out of the directory.
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		err = errors.Join(err, root.WriteFile(name, contents[name], 0o600))
	}
	return errors.Join(err, root.Close())
}
