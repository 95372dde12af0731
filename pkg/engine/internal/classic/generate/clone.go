package generate

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
)

// clone copies one object of the downstream's kind.
type clone struct{ to, from lookup.Ref }

func compileClone(b *build.Builder, in *kyvernov1.GeneratePattern, path *field.Path) *clone {
	if in.Clone.Name == "" {
		b.Add(field.Required(path.Child("clone", "name"), "name can not be empty"))
	}
	return &clone{
		to:   lookup.CompileRef(b, in.ResourceSpec, path),
		from: lookup.CompileRef(b, kyvernov1.ResourceSpec{Namespace: in.Clone.Namespace, Name: in.Clone.Name}, path.Child("clone")),
	}
}

func (c *clone) Generate(s *eval.State, into *Generation) error {
	to, err := c.to.Eval(s)
	from, fromErr := c.from.Eval(s)
	if err := errors.Join(err, fromErr); err != nil {
		return err
	}
	from.APIVersion, from.Kind = to.APIVersion, to.Kind
	if from == to {
		return nil
	}
	source, err := s.Cluster().Get(s.Context(), from)
	missing := apierrors.IsNotFound(err)
	if err == nil || missing {
		into.Sources = append(into.Sources, Source{Ref: from, Missing: missing})
	}
	switch {
	case missing:
		return nil
	case err != nil:
		return fmt.Errorf("failed to read the source %s: %w", from, err)
	default:
		return into.Add(s, to, Copy(source, to.Namespace))
	}
}

// cloneList copies the objects of some kinds that a selector picks.
type cloneList struct {
	to       lookup.Ref
	from     []lookup.Ref
	selector lookup.Selector
}

func compileCloneList(b *build.Builder, in *kyvernov1.GeneratePattern, path *field.Path) *cloneList {
	at := path.Child("cloneList")
	c := &cloneList{
		to:       lookup.CompileRef(b, kyvernov1.ResourceSpec{Namespace: in.Namespace}, path),
		selector: lookup.CompileSelector(b, in.CloneList.Selector, at.Child("selector")),
	}
	for _, text := range in.CloneList.Kinds {
		from := kyvernov1.ResourceSpec{Namespace: in.CloneList.Namespace}
		from.APIVersion, from.Kind = SplitKind(text)
		c.from = append(c.from, lookup.CompileRef(b, from, at))
	}
	return c
}

func (c *cloneList) Generate(s *eval.State, into *Generation) error {
	errs := make([]error, len(c.from))
	for i := range c.from {
		errs[i] = c.copyKind(s, &c.from[i], into)
		if errors.Is(errs[i], errTooLarge) {
			break
		}
	}
	return errors.Join(errs...)
}

func (c *cloneList) copyKind(s *eval.State, kind *lookup.Ref, into *Generation) error {
	to, err := c.to.Eval(s)
	from, fromErr := kind.Eval(s)
	selector, selectorErr := c.selector.Eval(s)
	if err := errors.Join(err, fromErr, selectorErr); err != nil || from.Namespace == to.Namespace {
		return err
	}
	resource, err := s.Cluster().ResourceFor(s.Context(), from.APIVersion, from.Kind)
	if err != nil {
		return err
	}
	from.APIVersion = resource.Kind.GroupVersion().String()
	var refused error
	for source, err := range s.Objects(from, selector) {
		if err != nil {
			return fmt.Errorf("failed to list the sources of kind %s: %w", from.Kind, err)
		}
		to.APIVersion, to.Kind, to.Name = from.APIVersion, from.Kind, source.GetName()
		generated := Copy(source, to.Namespace)
		generated.Listed = true
		if refused = into.Add(s, to, generated); refused != nil {
			break
		}
	}
	// A list that cannot be copied whole is a source too, so that the rule runs again when it changes.
	into.Sources = append(into.Sources, Source{Ref: from, Selector: selector})
	return refused
}

// Copy returns a copy of a stored object for a namespace. It drops the metadata
// that the API server assigns, and also the owner references if the namespace
// differs.
func Copy(source *unstructured.Unstructured, namespace string) Generated {
	object := source.DeepCopy()
	for _, name := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields", "selfLink",
		"generation", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(object.Object, "metadata", name)
	}
	if namespace != source.GetNamespace() {
		object.SetOwnerReferences(nil)
	}
	return Generated{Object: object, Source: &eval.Ref{
		APIVersion: source.GetAPIVersion(), Kind: source.GetKind(),
		Namespace: source.GetNamespace(), Name: source.GetName(), UID: source.GetUID(),
	}}
}
