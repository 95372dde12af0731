package engine_test

import (
	"context"
	"errors"
	"net/http"
	"path"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// doubtfulCluster answers a call as the last segment of its path says, and has no global context.
type doubtfulCluster struct{ *fakeCluster }

func (doubtfulCluster) Call(_ context.Context, call engine.Call) (engine.Reply, error) {
	switch path.Base(call.Path + call.URL) {
	case "missing":
		return engine.Reply{StatusCode: http.StatusNotFound, Body: []byte(`{"kind": "Status", "details": {"name": "missing"}}`)}, nil
	case "unserved":
		return engine.Reply{StatusCode: http.StatusNotFound, Body: []byte(`{"kind": "Status", "details": {}}`)}, nil
	case "forbidden":
		return engine.Reply{StatusCode: http.StatusForbidden, Body: []byte(`{"kind": "Status", "details": {"name": "forbidden"}}`)}, nil
	default:
		return engine.Reply{}, errors.New("the server is down")
	}
}

func (c doubtfulCluster) KindFor(ctx context.Context, resource schema.GroupVersionResource) (engine.APIResource, error) {
	found, err := c.fakeCluster.KindFor(ctx, resource)
	if err != nil {
		return found, &meta.NoResourceMatchError{PartialResource: resource}
	}
	return found, nil
}

// Get answers for the name "unserved" as the API server does for a resource that it has just dropped.
func (c doubtfulCluster) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	if ref.Name == "unserved" {
		return nil, apierrors.NewGenericServerResponse(http.StatusNotFound, "get", schema.GroupResource{}, ref.Name, "404 page not found", 0, true)
	}
	return c.fakeCluster.Get(ctx, ref)
}

func (doubtfulCluster) Global(_ context.Context, name, _ string) (engine.Data, error) {
	return engine.Data{}, apierrors.NewNotFound(schema.GroupResource{Resource: "globalcontextentries"}, name)
}

func TestOnlyAMissingOwnerMakesAnOrphan(t *testing.T) {
	calling := func(target string) string {
		return cleanupPolicy(cleaning(`kinds: [Pod]`) + `, context: [{name: owner, apiCall: {` + target + `, default: gone}}],
			conditions: {all: [{key: "{{ owner }}", operator: Equals, value: gone}]}`)
	}
	getting := func(lookup string) string {
		return deletingPolicy(deletingOf("pods", "") + `, conditions: [{name: a, expression: "` + lookup + ` == null"}]`)
	}
	const deployments = "urlPath: /apis/apps/v1/namespaces/shop/deployments/"
	for policy, want := range map[string]bool{
		calling(deployments + "missing"):                                      true,
		calling(deployments + "unserved"):                                     false,
		calling(deployments + "forbidden"):                                    false,
		calling(deployments + "down"):                                         false,
		calling(`service: {url: "https://owners.example/unserved"}`):          true,
		calling(`service: {url: "https://owners.example/down"}`):              false,
		getting("resource.Get('apps/v1', 'deployments', 'shop', 'cart')"):     true,
		getting("resource.Get('apps/v1b1', 'deployments', 'shop', 'cart')"):   false,
		getting("resource.Get('apps/v1', 'deployments', 'shop', 'unserved')"): false,
		getting("globalContext.Get('owners')"):                                false,
	} {
		e := engine.New(doubtfulCluster{newCluster(t)}, engine.Options{})
		set := compile(t, e, policy)
		deletes, err := e.Deletes(t.Context(), set, set.Programs()[0], apiResource("v1", "Pod", true).Resource, object(t, pod("a")))
		if deletes != want || (err == nil) != want {
			t.Errorf("%s\ngot %t and %v", policy, deletes, err)
		}
	}
}
