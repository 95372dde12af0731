package migrate

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/results/reportapi"
	"sluice.dev/sluice/pkg/engine"
)

// holdsPolicies reports whether a resource holds what users wrote: policies, exceptions
// or global context. Kyverno's other resources hold its unfinished work.
func holdsPolicies(resource schema.GroupResource) bool {
	return resource.Group == "policies.kyverno.io" || resource.Group == "kyverno.io" && resource.Resource != "updaterequests"
}

// isNeeded reports whether Sluice needs the CRD of a name.
func isNeeded(definition string) bool {
	resource := schema.ParseGroupResource(definition)
	_, holdsReports := reportapi.Of(resource.Group)
	return holdsPolicies(resource) || holdsReports
}

// neededDefinitions returns the metadata of the CRDs that Sluice needs.
func (m *mover) neededDefinitions(ctx context.Context) ([]metav1.PartialObjectMetadata, error) {
	list, err := m.client.Metadata().Resource(cluster.Definitions).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the CRDs: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(crd metav1.PartialObjectMetadata) bool { return !isNeeded(crd.Name) }), nil
}

// backUp writes the CRDs apart from the policies, because they must be established before those can be applied.
func (m *mover) backUp(ctx context.Context, dir string) error {
	definitions, policies, err := m.readPolicies(ctx)
	if err != nil {
		return err
	}
	found, err := m.findNative(ctx)
	if err != nil {
		return err
	}
	var native []unstructured.Unstructured
	for _, object := range found {
		native = append(native, *object.Unstructured)
	}
	files := map[string][]unstructured.Unstructured{"crds.yaml": definitions, "policies.yaml": policies, "native-policies.yaml": native}
	if err := writeBackup(dir, files); err != nil {
		return fmt.Errorf("write the backup: %w; choose another place with --backup-dir", err)
	}
	return nil
}

func (m *mover) readPolicies(ctx context.Context) (definitions, policies []unstructured.Unstructured, err error) {
	needed, err := m.neededDefinitions(ctx)
	if err != nil {
		return nil, nil, err
	}
	catalog, err := m.client.Catalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, crd := range needed {
		definition, err := m.client.Dynamic().Resource(cluster.Definitions).Get(ctx, crd.Name, metav1.GetOptions{})
		if err != nil {
			return nil, nil, fmt.Errorf("read the CRD %s: %w", crd.Name, err)
		}
		definitions = append(definitions, *definition)

		resource := schema.ParseGroupResource(crd.Name)
		kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
		served := catalog.Resolve(engine.KindSelector{Group: resource.Group, Version: "*", Kind: kind})
		if !holdsPolicies(resource) || len(served) == 0 {
			continue
		}
		for policy, err := range cluster.Objects(ctx, m.client.Dynamic().Resource(served[0].Resource), cluster.PageSize) {
			if err != nil {
				return nil, nil, fmt.Errorf("list %s: %w", crd.Name, err)
			}
			policies = append(policies, *policy)
		}
	}
	return definitions, policies, nil
}

// writeBackup makes the directory appear whole or not at all, and never replaces an earlier backup.
// Only the user can read it, since a policy may hold a secret.
func writeBackup(dir string, files map[string][]unstructured.Unstructured) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	partial, err := os.MkdirTemp(filepath.Dir(dir), filepath.Base(dir)+".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	for name, objects := range files {
		if len(objects) == 0 {
			continue // kubectl refuses an empty file
		}
		var text bytes.Buffer
		for _, object := range objects {
			document, err := yaml.Marshal(appliable(&object).Object)
			if err != nil {
				return err
			}
			text.WriteString("---\n")
			text.Write(document)
		}
		if err := os.WriteFile(filepath.Join(partial, name), text.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return os.Rename(partial, dir)
}

// appliable returns an object without what ties it to the stored one. With its old
// resourceVersion or UID it would be refused, and with an owner that is gone it would be collected.
func appliable(stored *unstructured.Unstructured) *unstructured.Unstructured {
	object := stored.DeepCopy()
	delete(object.Object, "status")
	delete(object.Object, "metadata")
	object.SetName(stored.GetName())
	object.SetNamespace(stored.GetNamespace())
	object.SetLabels(stored.GetLabels())
	object.SetAnnotations(stored.GetAnnotations())
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return object
}
