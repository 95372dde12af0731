package generate

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// data renders one object from the rule's own text. Without a body it renders a bare one.
type data struct {
	ref  lookup.Ref
	body *template.Template
}

func compileData(b *build.Builder, in *kyvernov1.GeneratePattern, path *field.Path) *data {
	d := &data{ref: lookup.CompileRef(b, in.ResourceSpec, path)}
	if at := path.Child("data"); in.Data != nil {
		within := []string{"generate", "data"}
		body := b.References(value.Value{}.WithAt(within, b.JSON(in.Data, at)), at).At(within...)
		d.body = b.Template(body, "/generate/data", at)
	}
	return d
}

func (d *data) Generate(s *eval.State, into *Generation) error {
	ref, err := d.ref.Eval(s)
	if err != nil {
		return err
	}
	body, err := d.body.Eval(&s.Scope)
	if err != nil {
		return err
	}
	if d.body == nil {
		body = value.Object()
	}
	if body.Kind() != value.KindObject {
		return fmt.Errorf("data must give an object, not %s", body.Kind())
	}
	if metadata := body.At("metadata"); metadata.Kind() != value.KindObject {
		if !metadata.IsNull() {
			return fmt.Errorf("data.metadata must give an object, not %s", metadata.Kind())
		}
		body = body.Without("metadata")
	}
	if err := s.Spend(body.Size(s.Remaining())); err != nil {
		return err
	}
	ref.Kind = cmp.Or(body.At("kind").Str(), ref.Kind)
	return into.Add(s, ref, Generated{Object: Object(body)})
}

// Object converts a value to an unstructured object. Numbers and booleans among
// its labels and annotations become strings: a value that is a single {{ }} keeps
// the variable's type, and the API server would refuse it.
func Object(object value.Value) *unstructured.Unstructured {
	for _, key := range []string{"labels", "annotations"} {
		for _, m := range object.At("metadata", key).Members() {
			if kind := m.Value.Kind(); kind == value.KindNumber || kind == value.KindBool {
				object = object.WithAt([]string{"metadata", key, m.Key}, value.String(m.Value.Text()))
			}
		}
	}
	return &unstructured.Unstructured{Object: object.Map()}
}
