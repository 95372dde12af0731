package lookup

import (
	"encoding/json"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Ref is a reference whose fields may hold variables.
type Ref struct {
	apiVersion, kind, namespace, name *template.Template
}

// CompileRef compiles the fields of in, which lie directly under path.
func CompileRef(b *build.Builder, in kyvernov1.ResourceSpec, path *field.Path) Ref {
	if in.UID != "" {
		b.Unsupported(path.Child("uid"))
	}
	return Ref{
		b.Text(in.APIVersion, path.Child("apiVersion")),
		b.Text(in.Kind, path.Child("kind")),
		b.Text(in.Namespace, path.Child("namespace")),
		b.Text(in.Name, path.Child("name")),
	}
}

// Eval substitutes the variables.
func (r *Ref) Eval(s *eval.State) (ref eval.Ref, _ error) {
	var errs [4]error
	ref.APIVersion, errs[0] = s.Text(r.apiVersion)
	ref.Kind, errs[1] = s.Text(r.kind)
	ref.Namespace, errs[2] = s.Text(r.namespace)
	ref.Name, errs[3] = s.Text(r.name)
	return ref, errors.Join(errs[:]...)
}

// Selector is a label selector that may hold variables.
type Selector struct {
	template *template.Template
}

// CompileSelector compiles a selector. A nil one selects everything.
func CompileSelector(b *build.Builder, in *metav1.LabelSelector, path *field.Path) Selector {
	if in == nil {
		return Selector{}
	}
	v, err := value.From(in)
	t := b.Template(v, "", path)
	if _, static := t.Static(); static && err == nil {
		_, err = metav1.LabelSelectorAsSelector(in)
	}
	if err != nil {
		b.Invalid(path, "%v", err)
	}
	return Selector{t}
}

// Eval substitutes the variables.
func (l Selector) Eval(s *eval.State) (labels.Selector, error) {
	v, err := l.template.Eval(&s.Scope)
	if err == nil {
		err = s.Spend(v.Size(s.Remaining()))
	}
	if err != nil {
		return nil, err
	}
	var selector metav1.LabelSelector
	if err := json.Unmarshal(v.AppendJSON(nil), &selector); err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(&selector)
}
