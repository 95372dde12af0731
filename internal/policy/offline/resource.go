package offline

import (
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/manifest"
)

// Resources checks that documents are Kubernetes objects, and prepares them. It
// learns the kinds that they define, and stores nothing. If there is an
// error, it still returns the valid objects.
func (c *Cluster) Resources(documents []manifest.Document) (resources []*unstructured.Unstructured, _ error) {
	var errs []error
	for _, d := range documents {
		_, hasMetadata := d.Object.Object["metadata"].(map[string]any)
		switch {
		case d.Object.GetKind() == "":
			errs = append(errs, faultOf(d, "the resource has no kind"))
		case d.Object.GroupVersionKind().Empty():
			errs = append(errs, faultOf(d, "apiVersion: %q is not group/version", d.Object.GetAPIVersion()))
		case !hasMetadata && d.Object.Object["metadata"] != nil:
			errs = append(errs, faultOf(d, "metadata: must be a map"))
		default:
			resources = append(resources, d.Object)
		}
	}
	c.Define(resources...)
	for _, resource := range resources {
		c.Prepare(resource)
	}
	return resources, errors.Join(errs...)
}

// Prepare changes an object as sending it would: it gets the default namespace
// if its kind needs one, and some null maps become empty. Its kind becomes known.
func (c *Cluster) Prepare(object *unstructured.Unstructured) {
	kind, known := c.describe(object.GroupVersionKind())
	if !known {
		c.kinds = append(c.kinds, kind)
	}
	if kind.Namespaced && object.GetNamespace() == "" {
		if object.Object["metadata"] == nil {
			delete(object.Object, "metadata")
		}
		object.SetNamespace(metav1.NamespaceDefault)
	}
	fillNullMaps(object.Object)
}

func fillNullMaps(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			fillNullMaps(item)
		}
	case map[string]any:
		for key, item := range node {
			switch key {
			case "labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData":
				if item == nil {
					node[key] = map[string]any{}
				}
			}
			fillNullMaps(item)
		}
	}
}
