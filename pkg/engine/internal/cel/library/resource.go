package library

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var (
	resourcesType = newOpaqueType[*resources]("kyverno.Resources")
	gvrType       = newOpaqueType[schema.GroupVersionResource]("kyverno.GroupVersionResource")

	resourceInput = resourcesType.input("resource", func(s *eval.State) *resources { return &resources{s, map[query]ref.Val{}} })
)

// resources is the value of `resource`.
type resources struct {
	state *eval.State
	// seen caches the results of reads, so that a loop can repeat a read cheaply
	// and gets the same answer.
	seen map[query]ref.Val
}

// collection is what the first arguments of a call name. Its resource may end in /subresource.
type collection struct {
	resource  schema.GroupVersionResource
	namespace string
}

// query is a Get if it has a name, and otherwise a List.
type query struct {
	collection
	name, selector string
}

func resourceFunctions(namespaced bool) []celgo.EnvOption {
	options := method(resourcesType, "ToGVR", gvrType.Type, (*resources).toGVR, stringType, stringType)
	declare := func(name string, call func(*resources, collection, args) (ref.Val, error), params ...[]*types.Type) {
		// The result is dyn rather than a map, so that it can be compared with null.
		options = append(options, method(resourcesType, name, types.DynType, func(r *resources, a args) (ref.Val, error) {
			in, rest, err := r.locate(a, namespaced)
			if err != nil {
				return nil, err
			}
			return call(r, in, rest)
		}, slices.Concat(params...)...)...)
	}
	plural, gvr := []*types.Type{stringType, stringType}, []*types.Type{gvrType.Type}
	text, object := []*types.Type{stringType}, []*types.Type{mapType}
	var namespace []*types.Type
	if !namespaced {
		namespace = text
		declare("Post", (*resources).post, plural, object)
	}
	declare("Post", (*resources).post, plural, namespace, object)
	for _, resource := range [][]*types.Type{plural, gvr} {
		declare("Get", (*resources).get, resource, namespace, text)
		declare("List", (*resources).list, resource, namespace)
		declare("List", (*resources).list, resource, namespace, object)
	}
	return options
}

// locate takes the resource and the namespace off the front of the arguments.
func (r *resources) locate(a args, namespaced bool) (in collection, rest args, _ error) {
	if gvr, ok := a[0].(opaque[schema.GroupVersionResource]); ok {
		in.resource, rest = gvr.content, a[1:]
	} else {
		api, err := schema.ParseGroupVersion(a.text(0))
		if err != nil {
			return in, nil, err
		}
		in.resource, rest = api.WithResource(a.text(1)), a[2:]
	}
	if namespaced {
		in.namespace = r.state.PolicyNamespace
	} else if namespace, ok := rest[0].(types.String); ok {
		in.namespace, rest = string(namespace), rest[1:]
	}
	return in, rest, nil
}

func (r *resources) toGVR(a args) (ref.Val, error) {
	served, err := r.state.Cluster().ResourceFor(r.state.Context(), a.text(0), a.text(1))
	if err != nil {
		return nil, lookupFailed("failed to find the resource", err)
	}
	return gvrType.wrap(served.Resource), nil
}

func (r *resources) get(in collection, a args) (ref.Val, error) {
	q := query{collection: in, name: a.text(0)}
	if q.name == "" {
		return nil, errors.New("a name is required")
	}
	return r.cached(q, "get", func() (value.Value, error) {
		var subresource string
		in.resource.Resource, subresource, _ = strings.Cut(in.resource.Resource, "/")
		target, err := r.resolve(in)
		if meta.IsNoMatchError(err) && !r.state.ForCleanup {
			return value.Value{}, nil // the API server would answer 404
		}
		if err != nil {
			return value.Value{}, err
		}
		target.Name, target.Subresource = q.name, subresource
		object, err := r.state.Get(target)
		if apierrors.IsNotFound(err) && (!r.state.ForCleanup || namesObject(err)) {
			return value.Value{}, nil
		}
		if err != nil {
			return value.Value{}, err
		}
		return object.Value, r.account(object)
	})
}

// namesObject reports whether a NotFound error is about a missing object. The API server
// also answers 404 for a resource that it has stopped serving, but then names no object.
func namesObject(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name != "" && !apierrors.IsUnexpectedServerError(err)
}

func (r *resources) list(in collection, a args) (ref.Val, error) {
	wanted, err := a.texts(0)
	if err != nil {
		return nil, err
	}
	selector, err := labels.ValidatedSelectorFromSet(wanted)
	if err != nil {
		return nil, err
	}
	return r.cached(query{collection: in, selector: selector.String()}, "list", func() (value.Value, error) {
		target, err := r.resolve(in)
		if err != nil {
			return value.Value{}, err
		}
		objects, err := r.state.List(target, selector)
		if err != nil {
			return value.Value{}, err
		}
		return value.Object(
			value.Member{Key: "apiVersion", Value: value.String(target.APIVersion)},
			value.Member{Key: "items", Value: objects.Value},
			value.Member{Key: "kind", Value: value.String(target.Kind + "List")},
			value.Member{Key: "metadata", Value: value.Object()},
		), r.account(objects)
	})
}

func (r *resources) post(in collection, a args) (ref.Val, error) {
	object, err := encode(r.state, a[0])
	if err != nil {
		return nil, err
	}
	clear(r.seen)
	created, err := r.create(in, object)
	if err != nil {
		return nil, resourceFailed("create", err)
	}
	return view(created), nil
}

func (r *resources) create(in collection, object []byte) (value.Value, error) {
	served, err := r.state.Cluster().KindFor(r.state.Context(), in.resource)
	if err != nil {
		return value.Value{}, err
	}
	reply, err := r.state.Create(served, in.namespace, object)
	if err != nil {
		return value.Value{}, err
	}
	switch {
	case reply.StatusCode/100 != 2:
		return value.Value{}, eval.Rejection(http.MethodPost, reply.StatusCode, reply.Value)
	case !reply.IsJSON:
		return value.Value{}, errors.New("the reply is not JSON")
	default:
		return reply.Value, r.account(reply)
	}
}

func (r *resources) resolve(in collection) (eval.Ref, error) {
	served, err := r.state.Cluster().KindFor(r.state.Context(), in.resource)
	return eval.Ref{APIVersion: served.Kind.GroupVersion().String(), Kind: served.Kind.Kind, Namespace: in.namespace}, err
}

// cached returns the result of a query. It calls read only the first time.
func (r *resources) cached(q query, verb string, read func() (value.Value, error)) (ref.Val, error) {
	if _, found := r.seen[q]; !found {
		v, err := read()
		if err != nil {
			return nil, resourceFailed(verb, err)
		}
		r.seen[q] = view(v)
	}
	return r.seen[q], nil
}

// account charges the size of an object, or an array of them, to the rule's budget. If
// they are Secrets, it records that, so that their data is kept out of messages.
func (r *resources) account(loaded eval.Loaded) error {
	object := loaded.Value
	if items := object.Items(); len(items) > 0 {
		object = items[0]
	}
	if object.At("kind").Str() == "Secret" {
		r.state.Exposure.Load()
	}
	return r.state.Spend(loaded.Bytes)
}

func resourceFailed(verb string, cause error) error {
	if apierrors.IsForbidden(cause) || apierrors.IsUnauthorized(cause) {
		cause = fmt.Errorf("permission denied: %w", cause)
	}
	return lookupFailed("failed to "+verb+" resource", cause)
}

// encode returns the JSON of a value, within the budget of s.
func encode(s *eval.State, v ref.Val) ([]byte, error) {
	converted, err := cel.ToValue(v)
	if err == nil {
		err = s.Spend(converted.Size(s.Remaining()))
	}
	if err != nil {
		return nil, err
	}
	return converted.AppendJSON(nil), nil
}
