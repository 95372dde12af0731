package engine_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// loggingCluster notes each read and write that reaches it. Its global entries
// are named for their namespace, and a service's reply is its URL's fragment.
type loggingCluster struct {
	*fakeCluster
	log []string
}

func newLoggingCluster(t *testing.T) *loggingCluster {
	return &loggingCluster{fakeCluster: newCluster(t,
		configMap("labels: {tier: gold}", "colour: red"),
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: vault, namespace: bank}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop}, data: {pin: aHVudGVyMg==}}`)}
}

func (c *loggingCluster) note(format string, args ...any) {
	c.log = append(c.log, strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (c *loggingCluster) KindFor(ctx context.Context, resource schema.GroupVersionResource) (engine.APIResource, error) {
	found, err := c.fakeCluster.KindFor(ctx, resource)
	if err != nil {
		err = &meta.NoResourceMatchError{PartialResource: resource}
	}
	return found, err
}

func (c *loggingCluster) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	c.note("get %s %s", ref, ref.Subresource)
	if ref.Name == "locked" {
		return nil, apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, ref.Name, errors.New("no"))
	}
	return c.fakeCluster.Get(ctx, ref)
}

func (c *loggingCluster) List(ctx context.Context, ref engine.Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	c.note("list %s in %q %s", ref.Kind, ref.Namespace, selector)
	return c.fakeCluster.List(ctx, ref, selector)
}

func (c *loggingCluster) Call(_ context.Context, call engine.Call) (engine.Reply, error) {
	address, reply, _ := strings.Cut(call.URL, "#")
	switch {
	case call.URL != "":
		c.note("%s %s %v %s %s", call.Method, address, call.Headers, call.CABundle, call.Body)
		if reply == "down" {
			return engine.Reply{}, errors.New("no route")
		}
		return engine.Reply{StatusCode: http.StatusTeapot, Body: []byte(reply)}, nil
	case strings.HasSuffix(call.Path, "/secrets"):
		return engine.Reply{StatusCode: http.StatusForbidden, Body: []byte(`{"kind": "Status", "message": "no secrets"}`)}, nil
	default:
		c.note("%s %s", call.Method, call.Path)
		return engine.Reply{StatusCode: http.StatusCreated, Body: call.Body}, nil
	}
}

func (*loggingCluster) Global(_ context.Context, name, projection string) (engine.Data, error) {
	switch name {
	case "absent":
		return engine.Data{}, apierrors.NewNotFound(schema.GroupResource{}, name)
	case "stale":
		return engine.Data{}, errors.New("not ready")
	}
	data, err := engine.NewData(name + "/" + projection)
	return data.Within(strings.TrimPrefix(name, "everywhere")), err
}

func (*loggingCluster) Image(_ context.Context, reference string) (engine.Data, error) {
	return engine.NewData(map[string]any{"image": reference, "digest": "", "manifest": nil})
}

// lookupCase is an expression, a part of its verdict, and all that it may ask of the cluster.
type lookupCase struct{ expression, want, log string }

func runLookups(t *testing.T, policy func(spec string) string, cases []lookupCase) {
	t.Helper()
	for _, c := range cases {
		cluster := newLoggingCluster(t)
		got := verdictOf(t, engine.New(cluster, engine.Options{}), policy(asserting(c.expression)))
		if log := strings.Join(cluster.log, "; "); !strings.Contains(got, c.want) || log != c.log {
			t.Errorf("%s\ngot  %s, after %q\nwant %s, after %q", c.expression, got, log, c.want, c.log)
		}
	}
}

func TestCELLookups(t *testing.T) {
	runLookups(t, vpol, []lookupCase{
		{`[1, 2].all(i, resource.Get('v1', 'configmaps', 'shop', 'cart').data.colour == 'red')`, holds, "get ConfigMap shop/cart"},
		{`resource.get(dyn(resource.toGVR('v1', 'ConfigMap')), 'bank', 'vault') != null`, holds, "get ConfigMap bank/vault"},
		{`resource.Get('apps/v1', 'deployments/scale', 'shop', 'web') == null`, holds, "get Deployment shop/web scale"},
		{`resource.Get('example.com/v1', 'widgets', 'shop', 'a') == null`, holds, ""},
		{`resource.Get('v1', 'pods', 'shop', '') == null`, "Get: a name is required", ""},
		{`resource.Get('a/b/c', 'pods', 'shop', 'a') == null`, "unexpected GroupVersion string", ""},
		{`resource.Get('v1', 'pods', 'shop', 'locked') == null || true`, "error: failed to get resource: permission denied: pods", "get Pod shop/locked"},
		{`resource.ToGVR('v1', 'Widget') == resource.ToGVR('v1', 'Pod') || true`, "failed to find the resource: no kind Widget", ""},

		{`resource.List('v1', 'configmaps', '').items.map(o, o.metadata.name) == ['cart', 'vault']`, holds, `list ConfigMap in ""`},
		{`resource.list('v1', 'configmaps', '', {'tier': 'gold'}).items.size() == 1`, holds, `list ConfigMap in "" tier=gold`},
		{`cel.bind(l, resource.List(resource.ToGVR('v1', 'Pod'), 'shop'), l.kind == 'PodList' && l.items == [])`, holds, `list Pod in "shop"`},
		{`resource.List('v1', 'pods', '', {'a': 'b,c=d'}) == null`, "Invalid value", ""},
		{`resource.List('v1', 'pods', '', {'a': 1}) == null`, `the value of "a" must be a string`, ""},
		{`resource.List('v1', 'widgets', '') == null || true`, "error: failed to list resource: no matches", ""},

		{`resource.Post('apps/v1', 'deployments', 'bank', {'a': 1}).a == 1`, holds, "POST /apis/apps/v1/namespaces/bank/deployments"},
		{`resource.post('v1', 'namespaces', {'a': 1}).a == 1`, holds, "POST /api/v1/namespaces"},
		{`resource.Post('v1', 'pods', {}) == null`, "a Pod needs a valid namespace", ""},
		{`resource.Post('v1', 'pods', 'a/../b', {}) == null`, "a Pod needs a valid namespace", ""},
		{`resource.Post('v1', 'secrets', 'shop', {}) == null`, "failed to create resource: permission denied: no secrets", ""},
		{`[1, 2].all(i, resource.Get('v1', 'pods', 'shop', 'a') != resource.Post('v1', 'pods', 'shop', {}))`, holds,
			"get Pod shop/a; POST /api/v1/namespaces/shop/pods; get Pod shop/a; POST /api/v1/namespaces/shop/pods"},

		{`cel.bind(r, http.Get('https://a.test#{"n": 1}'), r.n / 2.0 == 0.5 && r.body.n == 1 && r.statusCode / 100 == 4)`, holds, "GET https://a.test map[]"},
		{`http.get('https://a.test#{"body": "own", "statusCode": 1}', {'A': 'b'}) == {'body': dyn('own'), 'statusCode': dyn(418)}`, holds, "GET https://a.test map[A:b]"},
		{`http.Client('PEM').Post('https://a.test#[1]', ['x'], {'A': 'b'}).body == [1.0]`, holds, `POST https://a.test map[A:b] PEM ["x"]`},
		{`http.post('https://a.test#plain', 1).body == null`, holds, "POST https://a.test map[]  1"},
		{`http.Get('https://a.test#down') == null || true`, "error: request failed: no route", "GET https://a.test map[]"},
		{`http.Get('') == null`, "the URL is empty", ""},

		{`globalContext.Get('bank') == 'bank/' && globalContext.get('a.b', 'c') == 'a.b/c' && globalContext.Get('absent', '') == null`, holds, ""},
		{`globalContext.Get('stale') == null || true`, "error: failed to get the global context entry: not ready", ""},
	})
}

func TestNamespacedCELFunctionsStayInTheirNamespace(t *testing.T) {
	const (
		noOverload  = "found no matching overload"
		clusterWide = "a policy in namespace shop cannot reach the cluster-wide kind Namespace"
		noHTTP      = "spec.validations[0].expression: Forbidden: http.* is not allowed in namespaced policies"
	)
	runLookups(t, shopVpol, []lookupCase{
		// Within it.
		{`resource.Get('v1', 'configmaps', 'cart').data.colour == 'red'`, holds, "get ConfigMap shop/cart"},
		{`resource.Get(resource.ToGVR('v1', 'ConfigMap'), 'vault') == null`, holds, "get ConfigMap shop/vault"},
		{`resource.Get('v1', 'pods/status', 'a') == null`, holds, "get Pod shop/a status"},
		{`resource.List('v1', 'configmaps').items.size() == 1`, holds, `list ConfigMap in "shop"`},
		{`resource.List(resource.ToGVR('v1', 'Pod'), {'a': 'b'}).items == []`, holds, `list Pod in "shop" a=b`},
		{`resource.Post('v1', 'pods', {'metadata': {'namespace': 'bank'}}) != null`, holds, "POST /api/v1/namespaces/shop/pods"},
		{`globalContext.Get('shop') == 'shop/'`, holds, ""},
		{`[{'get': 1}].all(http, http.get == 1)`, holds, ""},

		// By naming a namespace.
		{`resource.Get('v1', 'configmaps', 'bank', 'vault') != null`, noOverload, ""},
		{`dyn(resource).Get('v1', 'configmaps', 'bank', 'vault') != null`, noOverload, ""},
		{`resource.Get(resource.ToGVR('v1', 'ConfigMap'), 'bank', 'vault') != null`, noOverload, ""},
		{`resource.Get(dyn(resource.ToGVR('v1', 'ConfigMap')), 'bank', 'vault') != null`, "no such overload", ""},
		{`resource.List('v1', 'configmaps', '') != null`, noOverload, ""},
		{`resource.List('v1', 'configmaps', dyn('bank')) != null`, "no such overload", ""},
		{`resource.Post('v1', 'configmaps', 'bank', {}) != null`, noOverload, ""},

		// By a kind that has none.
		{`resource.Get('v1', 'namespaces', 'bank') != null || true`, clusterWide, ""},
		{`resource.Get(resource.ToGVR('v1', 'Namespace'), 'bank') != null`, clusterWide, ""},
		{`resource.List('v1', 'namespaces') != null || true`, clusterWide, ""},
		{`resource.Post('v1', 'namespaces', {}) != null || true`, clusterWide, ""},

		// By a path in place of a name.
		{`resource.Get('v1', 'configmaps', '../../bank/configmaps/vault') != null`, "is not a valid name", ""},
		{`resource.Get('v1', 'configmaps', '..') != null`, "is not a valid name", ""},
		{`resource.Get('v1', 'configmaps', '..%2Fvault') != null`, "is not a valid name", ""},
		{`resource.Get('v1', 'configmaps/../../../bank/configmaps', 'vault') != null`, "is not a valid name", ""},
		{`resource.Get('v1', '../bank/configmaps', 'vault') == null`, holds, ""},
		{`resource.Get('v1/namespaces/bank', 'configmaps', 'vault') != null`, "unexpected GroupVersion string", ""},
		{`resource.List('v1', '../bank/configmaps') != null`, "no matches", ""},
		{`resource.Post('v1', '../bank/configmaps', {}) != null`, "no matches", ""},

		// By a subresource that opens a connection, or acts on another object.
		{`resource.Get('v1', 'pods/proxy', 'a') != null`, "cannot reach the subresource proxy", ""},
		{`resource.Get('v1', 'pods/log', 'a') != null`, "cannot reach the subresource log", ""},
		{`resource.Post('v1', 'pods/a/exec', {}) != null`, "no matches", ""},

		// By another source.
		{`globalContext.Get('bank') != null || true`, "not limited to that namespace", ""},
		{`globalContext.Get('everywhere', 'names') != null`, "not limited to that namespace", ""},
		{`http.Get('https://a.test') != null`, noHTTP, ""},
		{`http.client('').post('https://a.test', 1) != null`, noHTTP, ""},
		{`[dyn(http)].all(h, h.Get('https://a.test') != null)`, noHTTP, ""},
		{`dyn(resource).Get('https://a.test') != null`, "no such overload", ""},
	})
}

func TestCELDryRunStoresNothing(t *testing.T) {
	cluster := newLoggingCluster(t)
	e := engine.New(cluster, engine.Options{})
	request, err := e.DecodeReview(strings.Replace(review{object: pod("nginx")}.body(t), `"request":{`, `"request":{"dryRun":true,`, 1))
	if err != nil {
		t.Fatal(err)
	}
	response, err := e.Validate(t.Context(), compile(t, e, shopVpol(asserting(`resource.Post('v1', 'pods', {}) == {}`))), request)
	const want = "POST /api/v1/namespaces/shop/pods?dryRun=All"
	if got := strings.Join(cluster.log, "; "); got != want || describe(response.Results) != holds || err != nil {
		t.Errorf("got %s and %v after %q, want %q", describe(response.Results), err, got, want)
	}
}

func TestCELExceptionCannotCreate(t *testing.T) {
	spec := ofVpol + `matchConditions: [{name: c, expression: "dyn(resource).post('v1', 'pods', 'bank', {}) != null"}]`
	if _, err := newEngine(t).CompileException(object(t, celException("name: a", spec))); err == nil || !strings.Contains(err.Error(), "cannot call resource.Post") {
		t.Errorf("got %v", err)
	}
}

func TestCELLookupsAreChargedToTheRule(t *testing.T) {
	for _, expression := range []string{
		`resource.Get('v1', 'configmaps', 'shop', 'cart') != null`,
		`resource.List('v1', 'configmaps', '') != null`,
		`http.Get('https://a.test#` + strings.Repeat("1", 60) + `') != null`,
		`http.Post('https://a.test', object) != null`,
	} {
		got := verdictOf(t, engine.New(newLoggingCluster(t), engine.Options{MaxRuleBytes: 50}), vpol(asserting(expression+" || true")))
		if !strings.Contains(got, "more than the limit of 50 bytes") {
			t.Errorf("%s: %s", expression, got)
		}
	}
}

func TestCELLookupsKeepSecretsOutOfResults(t *testing.T) {
	for _, pin := range []string{`resource.Get('v1', 'secrets', 'key').data.pin`, `resource.List('v1', 'secrets').items[0].data.pin`} {
		decoded := "string(base64.decode(" + pin + "))"
		for _, spec := range []string{
			asserting("object.spec[" + decoded + "] == 1"),
			vpolOnPods + fmt.Sprintf(`validations: [{expression: "false", messageExpression: %q}]`, decoded),
		} {
			if got := verdictOf(t, engine.New(newLoggingCluster(t), engine.Options{}), shopVpol(spec)); strings.Contains(got, "hunter2") || !strings.Contains(got, "withheld") {
				t.Errorf("%s: %s", spec, got)
			}
		}
	}
}

func TestImageMetadataFromAContextFile(t *testing.T) {
	for _, name := range []string{"GetMetadata", "getMetadata"} {
		policy := vpol(asserting(`image.` + name + `('redis') == {'image': 'redis'}`))
		if got := verdictOf(t, engine.New(newLoggingCluster(t), engine.Options{Mocked: true}), policy); got != holds {
			t.Errorf("%s offline: %s", name, got)
		}
	}
}
