package lookup

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

func requiredText(b *build.Builder, text string, path *field.Path) *template.Template {
	if text == "" {
		b.Add(field.Required(path, ""))
	}
	return b.Text(text, path)
}

// configMap gives the data and metadata of a ConfigMap.
type configMap struct {
	entry           string
	name, namespace *template.Template
}

func compileConfigMap(b *build.Builder, entry string, in *kyvernov1.ConfigMapReference, path *field.Path) *configMap {
	return &configMap{entry, requiredText(b, in.Name, path.Child("name")), requiredText(b, in.Namespace, path.Child("namespace"))}
}

func (c *configMap) load(s *eval.State) (value.Value, error) {
	name, err := s.Text(c.name)
	if err != nil {
		return value.Value{}, permanent(err)
	}
	namespace, err := s.Text(c.namespace)
	if err != nil {
		return value.Value{}, permanent(err)
	}
	object, err := s.ConfigMap(cmp.Or(namespace, s.PolicyNamespace, metav1.NamespaceDefault), name)
	if err != nil {
		return value.Value{}, fmt.Errorf("failed to retrieve config map for context entry %s: %w", c.entry, err)
	}
	v := value.Object(
		value.Member{Key: "data", Value: object.Value.At("data")},
		value.Member{Key: "metadata", Value: object.Value.At("metadata")},
	)
	return v, charge(s, v.Size(s.Remaining()))
}

// global gives the data of a GlobalContextEntry. That is shared, and so costs
// the rule nothing.
type global struct {
	name  *template.Template
	query *query
}

func compileGlobal(b *build.Builder, in *kyvernov1.GlobalReference, path *field.Path) *global {
	return &global{requiredText(b, in.Name, path.Child("name")), compileQuery(b, in.JMESPath, false, path.Child("jmesPath"))}
}

func (g *global) load(s *eval.State) (value.Value, error) {
	written, err := s.Text(g.name)
	if err != nil {
		return value.Value{}, permanent(err)
	}
	name, projection, _ := strings.Cut(written, ".")
	data, err := Global(s, name, projection)
	if err != nil {
		return value.Value{}, err
	}
	return g.query.apply(s, data)
}

// Global reads a GlobalContextEntry, and notes if it was made from Secrets.
func Global(s *eval.State, name, projection string) (value.Value, error) {
	data, err := s.Cluster().Global(s.Context(), name, projection)
	if eval.IsConfidential(data) {
		s.Exposure.Load()
	}
	return eval.ValueOf(data), err
}
