package offline

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	smdschema "sigs.k8s.io/structured-merge-diff/v6/schema"

	"sluice.dev/sluice/pkg/engine"
)

// objectMetaModel is the name of ObjectMeta among the built-in types.
const objectMetaModel = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"

// Schema returns how the fields of a kind merge: by its definition, or as
// client-go knows it. Any other kind takes any field, and its lists are atomic.
func (c *Cluster) Schema(_ context.Context, kind schema.GroupVersionKind) (*engine.Schema, error) {
	if known, found := c.schemas.Load(kind); found {
		return known.(*engine.Schema), nil
	}
	model := c.openAPISchemas[kind]
	found := builtInSchema(kind)
	if model != nil || found == nil {
		var err error
		if found, err = customSchema(model); err != nil {
			return nil, fmt.Errorf("the definition of %s %s has an invalid schema: %w", kind.GroupVersion(), kind.Kind, err)
		}
	}
	c.schemas.Store(kind, found)
	return found, nil
}

// storeOpenAPISchemas keeps the openAPIV3Schema of each version of a definition.
func (c *Cluster) storeOpenAPISchemas(kind schema.GroupKind, definition *unstructured.Unstructured) {
	listed, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "versions")
	versions, _ := listed.([]any)
	for _, item := range versions {
		version, _ := item.(map[string]any)
		name, _ := version["name"].(string)
		c.openAPISchemas[kind.WithVersion(name)], _, _ = unstructured.NestedFieldNoCopy(version, "schema", "openAPIV3Schema")
	}
}

// builtInSchema returns nil for a kind that client-go does not describe.
func builtInSchema(kind schema.GroupVersionKind) *engine.Schema {
	var empty unstructured.Unstructured
	empty.SetGroupVersionKind(kind)
	typed, err := applyconfigurations.NewTypeConverter(scheme.Scheme).ObjectToTyped(&empty)
	if err != nil {
		return nil
	}
	return &engine.Schema{Schema: typed.Schema(), TypeRef: typed.TypeRef()}
}

// customSchema converts the openAPIV3Schema of a definition, which may be nil.
func customSchema(written any) (*engine.Schema, error) {
	var model spec.Schema
	text, err := json.Marshal(written)
	if err == nil && written != nil {
		err = json.Unmarshal(text, &model)
	}
	if err != nil {
		return nil, err
	}
	completeModel(&model, true)
	name := "custom"
	converted, err := schemaconv.ToSchemaFromOpenAPI(map[string]*spec.Schema{name: &model}, written == nil)
	if err != nil {
		return nil, err
	}
	builtIn := builtInSchema(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}).Schema // for ObjectMeta
	return &engine.Schema{
		Schema:  &smdschema.Schema{Types: slices.Concat(builtIn.Types, converted.Types)},
		TypeRef: smdschema.TypeRef{NamedType: &name},
	}, nil
}

// completeModel adds the fields that the API server gives every resource,
// embedded ones included.
func completeModel(model *spec.Schema, root bool) {
	for name, property := range model.Properties {
		completeModel(&property, false)
		model.Properties[name] = property
	}
	if model.Items != nil && model.Items.Schema != nil {
		completeModel(model.Items.Schema, false)
	}
	if model.AdditionalProperties != nil && model.AdditionalProperties.Schema != nil {
		completeModel(model.AdditionalProperties.Schema, false)
	}
	if embedded, _ := model.Extensions.GetBool("x-kubernetes-embedded-resource"); root || embedded {
		model.SetProperty("apiVersion", *spec.StringProperty()).SetProperty("kind", *spec.StringProperty()).
			SetProperty("metadata", *spec.RefSchema("#/components/schemas/" + objectMetaModel))
	}
}
