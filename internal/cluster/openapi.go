package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	smdschema "sigs.k8s.io/structured-merge-diff/v6/schema"

	"sluice.dev/sluice/pkg/engine"
)

// readSchema returns the schema of one kind in an OpenAPI v3 document, or nil.
//
// A decoded document is many times the size of its text, and most of the text
// is about paths. So it is read as a stream, and only the models that the kind
// refers to are decoded, one at a time.
func readSchema(document io.Reader, kind schema.GroupVersionKind) (*engine.Schema, error) {
	models, err := readModels(json.NewDecoder(document))
	if err != nil {
		return nil, err
	}
	for name, text := range models {
		var model struct {
			Kinds []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
		}
		if json.Unmarshal(text, &model) != nil || !slices.Contains(model.Kinds, metav1.GroupVersionKind(kind)) {
			continue
		}
		c := converter{models: models, seen: map[string]bool{}}
		root := smdschema.TypeRef{NamedType: &name}
		c.follow(root)
		return &engine.Schema{Schema: &smdschema.Schema{Types: c.types}, TypeRef: root}, c.err
	}
	return nil, nil
}

func readModels(d *json.Decoder) (map[string]json.RawMessage, error) {
	models := map[string]json.RawMessage{}
	var skipped json.RawMessage
	skip := func(string) error { return d.Decode(&skipped) }
	return models, eachMember(d, func(section string) error {
		if section == "paths" {
			return eachMember(d, skip)
		}
		if section != "components" {
			return skip(section)
		}
		return eachMember(d, func(part string) error {
			if part != "schemas" {
				return skip(part)
			}
			return eachMember(d, func(name string) error {
				var text json.RawMessage
				err := d.Decode(&text)
				models[name] = text
				return err
			})
		})
	})
}

// eachMember reads an object, or null. read must consume the value of each key.
func eachMember(d *json.Decoder, read func(key string) error) error {
	token, err := d.Token()
	if err != nil || token == nil {
		return err
	}
	if token != json.Delim('{') {
		return fmt.Errorf("found %v where an object belongs", token)
	}
	for d.More() {
		if token, err = d.Token(); err != nil {
			return err
		}
		key, _ := token.(string)
		if err := read(key); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}

// converter collects the types that a reference leads to.
type converter struct {
	models map[string]json.RawMessage
	seen   map[string]bool
	types  []smdschema.TypeDef
	err    error
}

func (c *converter) follow(ref smdschema.TypeRef) {
	if ref.NamedType == nil {
		c.followParts(ref.Inlined)
		return
	}
	name := *ref.NamedType
	if c.seen[name] || c.err != nil {
		return
	}
	// Each conversion also defines the types for untyped fields, which have no model.
	one := map[string]*spec.Schema{}
	if text, found := c.models[name]; found {
		one[name] = new(spec.Schema)
		if err := json.Unmarshal(text, one[name]); err != nil {
			c.err = fmt.Errorf("model %s: %w", name, err)
			return
		}
	}
	var converted *smdschema.Schema
	if converted, c.err = schemaconv.ToSchemaFromOpenAPI(one, false); c.err != nil {
		return
	}
	c.seen[name] = true
	if definition, found := converted.FindNamedType(name); found {
		c.types = append(c.types, definition)
		c.followParts(definition.Atom)
	}
}

func (c *converter) followParts(atom smdschema.Atom) {
	if atom.List != nil {
		c.follow(atom.List.ElementType)
	}
	if atom.Map != nil {
		c.follow(atom.Map.ElementType)
		for _, field := range atom.Fields {
			c.follow(field.Type)
		}
	}
}
