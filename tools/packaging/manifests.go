package packaging

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	yamlutil "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// kustomization has the fields that deploy/ uses. Any other is refused, and an
// end-to-end test keeps install.yaml equal to what kustomize gives.
type kustomization struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Resources  []string `json:"resources"`
	Labels     []struct {
		Pairs map[string]string `json:"pairs"`
	} `json:"labels"`
	// Images is not applied, since the release names its own.
	Images []map[string]string `json:"images"`
}

// buildManifests returns the objects of deploy/ as one file, with the given image.
func buildManifests(deploy fs.FS, image string) ([]byte, error) {
	objects, err := readKustomization(deploy, ".")
	if err != nil {
		return nil, err
	}
	var out []byte
	for _, obj := range objects {
		if obj.GetKind() == "Deployment" {
			if err := setImage(obj, image); err != nil {
				return nil, err
			}
		}
		document, err := yaml.Marshal(obj.Object)
		if err != nil {
			return nil, err
		}
		out = fmt.Appendf(out, "---\n%s", document)
	}
	return out, nil
}

func readKustomization(deploy fs.FS, dir string) ([]*unstructured.Unstructured, error) {
	name := path.Join(dir, "kustomization.yaml")
	source, err := fs.ReadFile(deploy, name)
	if err != nil {
		return nil, err
	}
	var k kustomization
	if err := yaml.UnmarshalStrict(source, &k); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var objects []*unstructured.Unstructured
	for _, resource := range k.Resources {
		read := readKustomization
		if path.Ext(resource) == ".yaml" {
			read = readObjects
		}
		more, err := read(deploy, path.Join(dir, resource))
		if err != nil {
			return nil, err
		}
		objects = append(objects, more...)
	}
	for _, obj := range objects {
		for _, added := range k.Labels {
			labels := map[string]string{}
			maps.Copy(labels, obj.GetLabels())
			maps.Copy(labels, added.Pairs)
			obj.SetLabels(labels)
		}
	}
	return objects, nil
}

func readObjects(deploy fs.FS, name string) ([]*unstructured.Unstructured, error) {
	source, err := fs.ReadFile(deploy, name)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	decoder := yamlutil.NewYAMLToJSONDecoder(bytes.NewReader(source))
	for {
		var obj *unstructured.Unstructured
		switch err := decoder.Decode(&obj); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case obj != nil:
			objects = append(objects, obj)
		}
	}
}

// setImage gives the image to the container whose image is the placeholder "sluice".
func setImage(deployment *unstructured.Unstructured, image string) error {
	field := []string{"spec", "template", "spec", "containers"}
	containers, _, err := unstructured.NestedSlice(deployment.Object, field...)
	if err != nil {
		return err
	}
	for _, entry := range containers {
		if container, ok := entry.(map[string]any); ok && container["image"] == "sluice" {
			container["image"] = image
			return unstructured.SetNestedSlice(deployment.Object, containers, field...)
		}
	}
	return fmt.Errorf(`the Deployment %s has no container with the image "sluice"`, deployment.GetName())
}
