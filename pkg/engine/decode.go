package engine

import (
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// DecodedSize estimates the memory that DecodeReview adds to body, at a small
// part of its cost. That can be many times the length of body.
func (e *Engine) DecodedSize(body string) int {
	return value.ParsedSize(body, e.options.MaxReviewValues)
}

// DecodeReview reads an admission.k8s.io/v1 AdmissionReview in one pass. The
// request shares memory with body. An error names what is wrong with the body.
func (e *Engine) DecodeReview(body string) (*Request, error) {
	if body == "" {
		return nil, errors.New("the body is empty")
	}
	review, arena, err := value.ParseInArena(body, e.options.MaxReviewDepth, e.options.MaxReviewValues)
	if err != nil {
		return nil, err
	}
	if review.Kind() != value.KindObject {
		return nil, fmt.Errorf("the body must be an AdmissionReview, not a JSON %s", review.Kind())
	}
	if got := review.At("apiVersion"); got.Str() != "admission.k8s.io/v1" {
		return nil, fmt.Errorf("apiVersion must be admission.k8s.io/v1, not %.64s", got)
	}
	if got := review.At("kind"); got.Str() != "AdmissionReview" {
		return nil, fmt.Errorf("kind must be AdmissionReview, not %.64s", got)
	}
	r, err := decodeRequest(review.At("request"))
	if err != nil {
		return nil, err
	}
	if r.data.UID == "" {
		return nil, errors.New("request.uid is required")
	}
	switch r.data.Operation {
	case admissionv1.Create, admissionv1.Update, admissionv1.Connect:
		if r.data.Object.IsNull() {
			return nil, fmt.Errorf("request.object is required for %s", r.data.Operation)
		}
	case admissionv1.Delete:
	default:
		return nil, fmt.Errorf("request.operation must be CREATE, UPDATE, DELETE or CONNECT, not %.64q", r.data.Operation)
	}
	// The API server names the items of a deleted collection only in oldObject.
	if r.data.Operation == admissionv1.Delete && r.data.Name == "" {
		name := r.data.OldObject.At("metadata", "name").Str()
		r.data.Name, r.data.Doc = name, r.data.Doc.With("name", value.String(name))
		r.data.Unscreened = true
	}
	if r.data.Subresource == "scale" || r.data.Subresource == "eviction" {
		r.data.Unscreened = true
	}
	r.arena = arena
	return r, nil
}

// Release lets a later review reuse the request's memory. It is optional. Neither
// the request nor a Response.Mutated of it may be used afterwards, but the strings
// and copies that they gave stay valid.
func (r *Request) Release() {
	if arena := r.arena; arena != nil {
		*r = Request{}
		arena.Release()
	}
}

func decodeRequest(doc value.Value) (*Request, error) {
	if doc.Kind() != value.KindObject {
		return nil, fmt.Errorf("request must be an object, not %s", doc.Kind())
	}
	f := fields{doc: doc}
	r := &Request{data: eval.Request{
		Attributes: Attributes{
			UID: f.text("uid"),
			Kind: schema.GroupVersionKind{
				Group: f.text("kind", "group"), Version: f.text("kind", "version"), Kind: f.text("kind", "kind"),
			},
			Resource: schema.GroupVersionResource{
				Group: f.text("resource", "group"), Version: f.text("resource", "version"), Resource: f.text("resource", "resource"),
			},
			Subresource: f.text("subResource"),
			Name:        f.text("name"),
			Namespace:   f.text("namespace"),
			Operation:   admissionv1.Operation(f.text("operation")),
			DryRun:      f.get(value.KindBool, "dryRun").Bool(),
			User: authenticationv1.UserInfo{
				Username: f.text("userInfo", "username"),
				Groups:   eval.Texts(f.get(value.KindArray, "userInfo", "groups")),
			},
		},
		Doc:       doc,
		Object:    f.get(value.KindObject, "object"),
		OldObject: f.get(value.KindObject, "oldObject"),
	}}
	if f.err != nil {
		return nil, f.err
	}
	if r.data.Kind.Kind == "" {
		return nil, errors.New("request.kind.kind is required")
	}
	if r.data.Subresource == "" {
		r.data.Parent = r.data.Kind
	}
	// The API server does not flag an Eviction that asks for a dry run itself.
	if r.data.Subresource == "eviction" && len(r.data.Object.At("deleteOptions", "dryRun").Items()) > 0 {
		r.data.DryRun = true
	}
	return r, nil
}

// fields reads optional, typed fields of a request, and keeps the first error.
type fields struct {
	doc value.Value
	err error
}

func (f *fields) text(path ...string) string { return f.get(value.KindString, path...).Str() }

func (f *fields) get(kind value.Kind, path ...string) value.Value {
	v := f.doc
	for i, key := range path {
		want := value.KindObject
		if i == len(path)-1 {
			want = kind
		}
		if v = v.At(key); v.Kind() != want && !v.IsNull() && f.err == nil {
			name := "request"
			for _, key := range path[:i+1] {
				name += "." + key
			}
			f.err = fmt.Errorf("%s must be of type %s, not %s", name, want, v.Kind())
		}
	}
	return v
}
