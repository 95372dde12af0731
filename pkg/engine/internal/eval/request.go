package eval

import (
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Request is what rules are evaluated on.
type Request struct {
	Attributes
	// Parent is the kind of Resource: Deployment, for deployments/scale.
	Parent schema.GroupVersionKind
	// Doc is the variable "request", and Object and OldObject are its members.
	Doc, Object, OldObject value.Value
	// Offline says that no API server sent the request. Doc then holds the requester's roles, if
	// there are any.
	Offline bool
	// Scanned says that the object is stored already, and that no mutating phase has prepared it.
	Scanned bool
	// Payload says that Object is any JSON, which no API server would send.
	Payload bool
	// Unscreened says that the API server may have left the match conditions to Sluice.
	Unscreened bool
	// Diagnosed says that a rule which fails is to say where.
	Diagnosed bool
	// Sent is the scale or eviction whose effect this request stands for, or nil.
	Sent *Request
	// Mocks is nil unless a test stands in for the cluster.
	Mocks *Mocks
}

// Mocks stand in for variables.
type Mocks struct {
	// Variables is an object of them, and ByRule holds more for some rules.
	Variables value.Value
	ByRule    map[string]value.Value
	// Live names the sources of context entries that are loaded all the same.
	Live []string
}

// Matched is the object that rules match on: the new one, or else the old.
func (r *Request) Matched() value.Value {
	if r.Object.IsNull() {
		return r.OldObject
	}
	return r.Object
}

// IsNamespace reports whether the request is for a Namespace.
func (r *Request) IsNamespace() bool { return r.Parent.Kind == "Namespace" && r.Parent.Group == "" }

// IsPod reports whether the request is for a Pod, or for a subresource of one.
func (r *Request) IsPod() bool { return r.Parent.Kind == "Pod" && r.Parent.Group == "" }

// ObjectNamespace is the namespace that holds the object: none, for a Namespace.
func (r *Request) ObjectNamespace() string {
	if r.IsNamespace() {
		return ""
	}
	return r.Namespace
}

// MatchNamespace is what the namespaces of a filter are compared with.
func (r *Request) MatchNamespace() string {
	if r.IsNamespace() {
		return r.Matched().At("metadata", "name").Str()
	}
	return r.Namespace
}

// WithObject returns the request with another new object.
func (r Request) WithObject(object value.Value) *Request {
	r.Object, r.Doc = object, r.Doc.With("object", object)
	return &r
}

// AsCreationOfOld returns an UPDATE as if its old object were being created,
// by a requester whom no policy names.
func (r Request) AsCreationOfOld() *Request {
	r.Operation, r.Subresource, r.Offline = admissionv1.Create, "", true
	r.User = authenticationv1.UserInfo{Username: "\x00"}
	r.Doc = r.Doc.With("operation", value.String(string(r.Operation))).With("oldObject", value.Value{}).
		Without("subResource").Without("roles").Without("clusterRoles")
	object := r.OldObject
	r.OldObject = value.Value{}
	return r.WithObject(object)
}

// AsDeletion returns the request as if it deleted its object, which is both the old and the new one.
func (r Request) AsDeletion() *Request {
	r.Operation, r.OldObject = admissionv1.Delete, r.Object
	r.Doc = r.Doc.With("operation", value.String(string(r.Operation))).With("oldObject", r.Object)
	return &r
}

// AsRequestOnParent returns a request on a subresource as if it were an operation
// on the object itself. The caller replaces its objects. Only requestKind and
// requestSubResource still say what was sent.
func (r *Request) AsRequestOnParent(operation admissionv1.Operation) *Request {
	on := *r
	on.Kind, on.Subresource, on.Operation, on.Sent = r.Parent, "", operation, r
	kind := value.FromStringMap(map[string]string{"group": on.Kind.Group, "version": on.Kind.Version, "kind": on.Kind.Kind})
	on.Doc = r.Doc.With("kind", kind).With("operation", value.String(string(operation))).Without("subResource")
	return &on
}

// WithMocked returns the request with what mocked variables say of it merged in.
func (r Request) WithMocked(variables value.Value) *Request {
	if mocked, found := variables.Get("request"); found {
		r.Doc = value.Overlay(r.Doc, mocked)
		r.Object, r.OldObject = r.Doc.At("object"), r.Doc.At("oldObject")
	}
	return &r
}

// Stored reports whether the request's object can be read back once it is
// admitted. That of an exec, an eviction or a scale cannot.
func (r *Request) Stored() bool {
	return r.Subresource == "" || r.Operation == admissionv1.Update && r.Kind.Kind != "Scale"
}
