package engine

import (
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Input describes a request that no API server sent: a scan, a background
// pass, or a test.
type Input struct {
	// Operation may be empty. A generate or mutate-existing rule then matches the
	// object if it would on a CREATE or an UPDATE. In a validate or mutate rule of
	// a ClusterPolicy or Policy, no filter that lists operations holds.
	Operation         admissionv1.Operation
	Object, OldObject *unstructured.Unstructured
	// Resource is the object's, or its parent's. The CEL kinds match by it, and ask
	// the Cluster if it is empty.
	Resource schema.GroupVersionResource
	// Parent and Subresource are set for a request on a subresource.
	Parent      schema.GroupVersionKind
	Subresource string
	// User, Roles and ClusterRoles describe the requester, if there is one.
	User                authenticationv1.UserInfo
	Roles, ClusterRoles []string
	// Scanned says that Object is stored already. An image is then judged by what its tag
	// names now, and does not fail for lack of the digest that admission would add.
	Scanned bool
	// Mocks, if set, stand in for what context entries would load.
	Mocks *Mocks
	// Explain, if set, is told of each step that each rule takes, in words.
	Explain func(rule *Rule, step string)
}

// NewRequest builds a request. It keeps no reference to the objects.
func NewRequest(in Input) (*Request, error) {
	object, err := fromUnstructured(in.Object)
	oldObject, oldErr := fromUnstructured(in.OldObject)
	if err := errors.Join(err, oldErr); err != nil {
		return nil, fmt.Errorf("the object is not JSON: %w", err)
	}
	r := eval.Request{Object: object, OldObject: oldObject, Parent: in.Parent, Offline: true, Scanned: in.Scanned}
	if r.Mocks, err = in.Mocks.convert(); err != nil {
		return nil, err
	}
	subject := r.Matched()
	if subject.IsNull() {
		return nil, errors.New("a request needs an object or an old object")
	}
	r.Attributes = Attributes{
		Kind:        schema.FromAPIVersionAndKind(subject.At("apiVersion").Str(), subject.At("kind").Str()),
		Resource:    in.Resource,
		Subresource: in.Subresource,
		Name:        subject.At("metadata", "name").Str(),
		Namespace:   subject.At("metadata", "namespace").Str(),
		Operation:   in.Operation,
		User:        in.User,
	}
	if r.Parent.Empty() {
		r.Parent = r.Kind
	}
	user, err := value.From(in.User)
	if err != nil {
		return nil, err
	}
	members := []value.Member{
		{Key: "namespace", Value: value.String(r.Namespace)},
		{Key: "object", Value: object},
		{Key: "oldObject", Value: oldObject},
		{Key: "operation", Value: value.String(string(in.Operation))},
		{Key: "userInfo", Value: user},
	}
	for key, names := range map[string][]string{"roles": in.Roles, "clusterRoles": in.ClusterRoles} {
		if len(names) > 0 {
			members = append(members, value.Member{Key: key, Value: value.Strings(names)})
		}
	}
	r.Doc = value.Object(members...)
	if r.Mocks != nil {
		r = *r.WithMocked(r.Mocks.Variables)
	}
	return &Request{data: r, explain: textOnly(in.Explain)}, nil
}

// NewPayloadRequest builds a request for any JSON value. Only policies in JSON
// mode judge it. explain is as in Input.
func NewPayloadRequest(payload any, explain func(rule *Rule, step string)) (*Request, error) {
	object, err := value.From(payload)
	if err != nil {
		return nil, fmt.Errorf("the payload is not JSON: %w", err)
	}
	doc := value.Object(value.Member{Key: "object", Value: object})
	return &Request{data: eval.Request{Doc: doc, Object: object, Offline: true, Payload: true}, explain: textOnly(explain)}, nil
}
