package engine

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Request is what policies are evaluated on. It is immutable.
type Request struct {
	data    eval.Request
	explain func(Step)
	// arena is set if the request was decoded from a review.
	arena *value.Arena
}

// Attributes returns the request's description, which is read-only.
func (r *Request) Attributes() *Attributes { return &r.data.Attributes }

// Object returns a copy of the new object, or nil.
func (r *Request) Object() *unstructured.Unstructured { return toUnstructured(r.data.Object) }

// OldObject returns a copy of the old object, or nil.
func (r *Request) OldObject() *unstructured.Unstructured { return toUnstructured(r.data.OldObject) }

// Ref names the new object, or else the old. Its strings are safe to keep.
func (r *Request) Ref() Ref {
	metadata := r.data.Matched().At("metadata")
	name := metadata.At("name").Str()
	if name == "" {
		name = r.data.Name
	}
	ref := Ref{
		APIVersion:  r.data.Kind.GroupVersion().String(),
		Kind:        r.data.Kind.Kind,
		Subresource: r.data.Subresource,
		Namespace:   r.data.ObjectNamespace(),
		Name:        name,
		UID:         types.UID(metadata.At("uid").Str()),
	}
	cloneAll(&ref.APIVersion, &ref.Kind, &ref.Subresource, &ref.Namespace, &ref.Name, (*string)(&ref.UID))
	return ref
}

// cloneAll replaces each string with a copy. The copies share one allocation.
func cloneAll(texts ...*string) {
	size := 0
	for _, text := range texts {
		size += len(*text)
	}
	var all strings.Builder
	all.Grow(size)
	for _, text := range texts {
		start := all.Len()
		all.WriteString(*text)
		*text = all.String()[start:]
	}
}

// ControlledBy reports whether the new or the old object names an owner of this kind as its controller.
func (r *Request) ControlledBy(kind schema.GroupKind) bool {
	for _, object := range [...]value.Value{r.data.Object, r.data.OldObject} {
		for _, owner := range object.At("metadata", "ownerReferences").Items() {
			if owner.At("controller").Bool() && schema.FromAPIVersionAndKind(owner.At("apiVersion").Str(), owner.At("kind").Str()).GroupKind() == kind {
				return true
			}
		}
	}
	return false
}

// HasAnnotation reports whether the new object has an annotation that is not empty.
func (r *Request) HasAnnotation(key string) bool {
	return r.data.Object.At("metadata", "annotations", key).Str() != ""
}

// OldResourceVersion is the version that an UPDATE or DELETE would replace.
func (r *Request) OldResourceVersion() string {
	return strings.Clone(r.data.OldObject.At("metadata", "resourceVersion").Str())
}

// Outline is the metadata by which a stored object can be told to be a request's.
type Outline struct {
	GenerateName string
	Generation   int64
	Labels       map[string]string
}

// Outline describes the new object. It is safe to keep.
func (r *Request) Outline() Outline {
	metadata := r.data.Object.At("metadata")
	o := Outline{GenerateName: strings.Clone(metadata.At("generateName").Str())}
	o.Generation, _ = metadata.At("generation").Int()
	if labels := metadata.At("labels").Members(); len(labels) > 0 {
		o.Labels = make(map[string]string, len(labels))
		for _, label := range labels {
			o.Labels[strings.Clone(label.Key)] = strings.Clone(label.Value.Str())
		}
	}
	return o
}

func toUnstructured(object value.Value) *unstructured.Unstructured {
	if object.Kind() != value.KindObject {
		return nil
	}
	return &unstructured.Unstructured{Object: object.Map()}
}

func fromUnstructured(object *unstructured.Unstructured) (value.Value, error) {
	if object == nil {
		return value.Value{}, nil
	}
	return value.From(object.Object)
}
