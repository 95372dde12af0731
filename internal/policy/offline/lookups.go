package offline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// Response is a canned answer to the calls of a URL, or of a path on the API server.
type Response struct {
	// An empty Method is any, and gives way to a response that names the call's.
	Method, URL string
	// Status is 200 if it is zero.
	Status int
	Body   any
}

// Respond adds a canned answer, which goes before the stored objects.
func (c *Cluster) Respond(response Response) {
	c.responses[response.URL] = append(c.responses[response.URL], response)
}

// Call answers from the canned responses, or gets or lists stored objects.
func (c *Cluster) Call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	method, address := cmp.Or(call.Method, http.MethodGet), cmp.Or(call.URL, call.Path)
	for _, wanted := range []string{method, ""} {
		for _, r := range c.responses[address] {
			if strings.EqualFold(r.Method, wanted) {
				return reply(cmp.Or(r.Status, http.StatusOK), r.Body)
			}
		}
	}
	if call.URL != "" || method != http.MethodGet {
		return engine.Reply{}, fmt.Errorf("%s %s is not sent offline; mock the entry's value", method, address)
	}
	body, err := c.serve(ctx, call.Path)
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return reply(int(status.ErrStatus.Code), status.ErrStatus)
	}
	if err != nil {
		return engine.Reply{}, err
	}
	return reply(http.StatusOK, body)
}

func reply(status int, body any) (engine.Reply, error) {
	encoded, err := json.Marshal(body)
	return engine.Reply{StatusCode: status, Body: encoded}, err
}

// serve answers a GET of an object or a collection, as an API server would.
func (c *Cluster) serve(ctx context.Context, path string) (map[string]any, error) {
	parsed, err := url.Parse(path)
	if err != nil {
		return nil, err
	}
	ref, err := c.locate(ctx, parsed.Path)
	if err != nil {
		return nil, err
	}
	if ref.Name != "" {
		object, err := c.Get(ctx, ref)
		if err != nil {
			return nil, err
		}
		return object.Object, nil
	}
	byLabel, labelErr := labels.Parse(parsed.Query().Get("labelSelector"))
	byField, fieldErr := fields.ParseSelector(parsed.Query().Get("fieldSelector"))
	if err := errors.Join(labelErr, fieldErr); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	found, err := c.List(ctx, ref, byLabel)
	items := []any{}
	for _, object := range found {
		if hasFields(object.Object, byField) {
			items = append(items, object.Object)
		}
	}
	return map[string]any{"apiVersion": ref.APIVersion, "kind": ref.Kind + "List", "metadata": map[string]any{}, "items": items}, err
}

// locate says what an API path names.
func (c *Cluster) locate(ctx context.Context, path string) (ref engine.Ref, _ error) {
	var api schema.GroupVersion
	rest := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case len(rest) > 2 && rest[0] == "api":
		api.Version, rest = rest[1], rest[2:]
	case len(rest) > 3 && rest[0] == "apis":
		api.Group, api.Version, rest = rest[1], rest[2], rest[3:]
	default:
		return ref, fmt.Errorf("only objects and lists can be read offline, not %s; mock the entry's value", path)
	}
	if len(rest) > 2 && rest[0] == "namespaces" && rest[2] != "status" {
		ref.Namespace, rest = rest[1], rest[2:]
	}
	resource, err := c.KindFor(ctx, api.WithResource(rest[0]))
	if err != nil {
		return ref, apierrors.NewGenericServerResponse(http.StatusNotFound, "get", api.WithResource(rest[0]).GroupResource(), "", "", 0, false)
	}
	ref.APIVersion, ref.Kind = api.String(), resource.Kind.Kind
	ref.Name, ref.Subresource, _ = strings.Cut(strings.Join(rest[1:], "/"), "/")
	return ref, nil
}

func hasFields(object map[string]any, selector fields.Selector) bool {
	set := fields.Set{}
	for _, requirement := range selector.Requirements() {
		if found, _, _ := unstructured.NestedFieldNoCopy(object, strings.Split(requirement.Field, ".")...); found != nil {
			set[requirement.Field] = fmt.Sprint(found)
		}
	}
	return selector.Matches(set)
}

// ConfigMap reads a stored ConfigMap.
func (c *Cluster) ConfigMap(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	return c.Get(ctx, engine.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: name})
}

// global stands in for a GlobalContextEntry.
type global struct {
	data        any
	projections map[string]string
}

// SetGlobal gives a GlobalContextEntry its data, and its projections their
// JMESPath expressions, by name.
func (c *Cluster) SetGlobal(name string, data any, projections map[string]string) {
	c.globals[name] = global{data, projections}
}

// Global returns the data that SetGlobal gave an entry, or a projection of it.
// As suites written for Kyverno expect, the whole of an entry with projections
// is an object that has each of them by name.
func (c *Cluster) Global(_ context.Context, name, projection string) (engine.Data, error) {
	entry, found := c.globals[name]
	if !found {
		return engine.Data{}, apierrors.NewNotFound(schema.GroupResource{Group: "kyverno.io", Resource: "globalcontextentries"}, name)
	}
	data, err := engine.NewData(entry.data)
	switch {
	case err != nil || projection == "" && len(entry.projections) == 0:
		return data, err
	case projection == "":
		return withProjections(data, entry.projections)
	}
	expression, found := entry.projections[projection]
	if !found {
		return engine.Data{}, fmt.Errorf("the global context entry %s has no projection %s", name, projection)
	}
	return data.Query(expression)
}

// AddImages stores what a registry would say of images, each named by its member "image".
func (c *Cluster) AddImages(images ...map[string]any) { c.images = append(c.images, images...) }

// Image returns the first stored image that is written like reference.
func (c *Cluster) Image(_ context.Context, reference string) (engine.Data, error) {
	for _, image := range c.images {
		if image["image"] == reference {
			return engine.NewData(image)
		}
	}
	return engine.Data{}, fmt.Errorf("no registry is asked without --registry; add %.300q to spec.images of a Context file", reference)
}

func withProjections(data engine.Data, projections map[string]string) (engine.Data, error) {
	whole, isObject := data.Any().(map[string]any)
	if !isObject {
		whole = map[string]any{}
	}
	for name, expression := range projections {
		projected, err := data.Query(expression)
		if err != nil {
			return engine.Data{}, fmt.Errorf("projection %s: %w", name, err)
		}
		whole[name] = projected.Any()
	}
	return engine.NewData(whole)
}

// Allowed fails, since there is no authorizer to ask.
func (c *Cluster) Allowed(context.Context, authorizationv1.SubjectAccessReviewSpec) (status authorizationv1.SubjectAccessReviewStatus, _ error) {
	return status, errors.New("rights cannot be checked without a cluster")
}
