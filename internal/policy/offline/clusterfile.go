package offline

import (
	"errors"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/policy/manifest"
)

// clusterFile is a Context, or a ClusterResource.
type clusterFile struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		Resources []map[string]any `json:"resources"`
		CRDs      []string         `json:"crds"`
		Images    []map[string]any `json:"images"`
	} `json:"spec"`
}

func (f *clusterFile) check() (problems field.ErrorList) {
	spec := field.NewPath("spec")
	for i, object := range f.Spec.Resources {
		if o := (unstructured.Unstructured{Object: object}); o.GetAPIVersion() == "" || o.GetKind() == "" {
			problems = append(problems, field.Required(spec.Child("resources").Index(i), "an object needs an apiVersion and a kind"))
		}
	}
	for i, image := range f.Spec.Images {
		if name, _ := image["image"].(string); name == "" {
			problems = append(problems, field.Required(spec.Child("images").Index(i).Child("image"), "the reference that policies ask for"))
		}
	}
	return problems
}

// AddFile stores the content of a Context or ClusterResource file, and returns its objects.
func (c *Cluster) AddFile(path string) (objects []*unstructured.Unstructured, warnings []string, _ error) {
	documents, err := manifest.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	if len(documents) == 0 {
		warnings = append(warnings, emptyFile(path))
	}
	for _, d := range documents {
		var file clusterFile
		if err := Decode(d, &file); err != nil {
			return nil, nil, err
		}
		passedOver, err := c.defineFrom(filepath.Dir(path), file.Spec.CRDs)
		if err := errors.Join(Locate(d, file.check()), err); err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, passedOver...)
		for _, object := range file.Spec.Resources {
			objects = append(objects, &unstructured.Unstructured{Object: object})
		}
		c.AddImages(file.Spec.Images...)
	}
	c.Add(objects...)
	return objects, warnings, nil
}

// defineFrom learns the kinds that files define. Relative paths start at dir.
func (c *Cluster) defineFrom(dir string, paths []string) (warnings []string, _ error) {
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			paths[i] = filepath.Join(dir, path)
		}
	}
	documents, warnings, err := manifest.Read(paths, nil)
	if err == nil {
		_, err = c.Resources(documents)
	}
	return warnings, err
}
