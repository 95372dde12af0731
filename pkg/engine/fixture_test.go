package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

// fakeCluster serves a few kinds and objects. Its namespace "shop" is labelled
// tier=gold, reading the namespace "broken" fails, and ann is an admin.
type fakeCluster struct {
	engine.Cluster // for the methods that a test does not reach

	objects []*unstructured.Unstructured
}

var served = []engine.APIResource{
	apiResource("v1", "Pod", true), apiResource("v1", "ConfigMap", true), apiResource("v1", "Secret", true),
	apiResource("v1", "Namespace", false), apiResource("apps/v1", "Deployment", true),
}

func apiResource(apiVersion, kind string, namespaced bool) engine.APIResource {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	return engine.APIResource{Kind: gvk, Resource: gvk.GroupVersion().WithResource(strings.ToLower(kind) + "s"), Namespaced: namespaced}
}

func (*fakeCluster) ResourceFor(_ context.Context, _, kind string) (engine.APIResource, error) {
	for _, r := range served {
		if r.Kind.Kind == kind {
			return r, nil
		}
	}
	return engine.APIResource{}, fmt.Errorf("no kind %s", kind)
}

func (*fakeCluster) KindFor(_ context.Context, resource schema.GroupVersionResource) (engine.APIResource, error) {
	for _, r := range served {
		if r.Resource == resource {
			return r, nil
		}
	}
	return engine.APIResource{}, fmt.Errorf("no resource %s", resource.Resource)
}

func (c *fakeCluster) Get(_ context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	for _, o := range c.objects {
		if o.GetKind() == ref.Kind && o.GetNamespace() == ref.Namespace && o.GetName() == ref.Name {
			return o, nil
		}
	}
	return nil, apierrors.NewNotFound(schema.GroupResource{Resource: ref.Kind}, ref.Name)
}

func (c *fakeCluster) List(_ context.Context, ref engine.Ref, selector labels.Selector) (found []unstructured.Unstructured, _ error) {
	for _, o := range c.objects {
		if o.GetKind() == ref.Kind && (ref.Namespace == "" || o.GetNamespace() == ref.Namespace) && selector.Matches(labels.Set(o.GetLabels())) {
			found = append(found, *o)
		}
	}
	return found, nil
}

func (*fakeCluster) Namespace(_ context.Context, name string) (*corev1.Namespace, error) {
	switch name {
	case "broken":
		return nil, errors.New("the server is down")
	case "panic":
		panic("boom")
	case "shop":
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"tier": "gold"}}}, nil
	default:
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil
	}
}

func (*fakeCluster) Roles(_ context.Context, user authenticationv1.UserInfo, _ string) (roles, clusterRoles []string, _ error) {
	if user.Username == "ann" {
		return []string{"shop:editor"}, []string{"admin"}, nil
	}
	return nil, nil, nil
}

const self = "system:serviceaccount:sluice:sluice"

func newEngine(t testing.TB, objects ...string) *engine.Engine {
	return engine.New(newCluster(t, objects...), engine.Options{Username: self})
}

func newCluster(t testing.TB, objects ...string) *fakeCluster {
	cluster := new(fakeCluster)
	for _, text := range objects {
		cluster.objects = append(cluster.objects, object(t, text))
	}
	return cluster
}

func object(t testing.TB, text string) *unstructured.Unstructured {
	t.Helper()
	if text == "" {
		return nil
	}
	o := new(unstructured.Unstructured)
	data, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(data, &o.Object)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return o
}

// clusterPolicy returns the ClusterPolicy "p", given the inside of its spec in flow style.
func clusterPolicy(spec string) string {
	return `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {` + spec + `}}`
}

// shopPolicy is clusterPolicy for a Policy in the namespace "shop".
func shopPolicy(spec string) string {
	return `{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: p, namespace: shop}, spec: {` + spec + `}}`
}

// configMap returns the ConfigMap shop/cart, with more metadata and with data.
func configMap(metadata, data string) string {
	return `{apiVersion: v1, kind: ConfigMap, data: {` + data + `}, metadata: {name: cart, namespace: shop, uid: u1, ` + metadata + `}}`
}

// pod returns the Pod shop/cart, whose container "app" runs image.
func pod(image string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop}, spec: {containers: [{name: app, image: "` + image + `"}]}}`
}

const onConfigMaps = `match: {any: [{resources: {kinds: [ConfigMap]}}]}`

func compile(t testing.TB, e *engine.Engine, policies ...string) *engine.Set {
	t.Helper()
	var programs []*engine.Program
	for _, text := range policies {
		program, err := e.Compile(object(t, text))
		if err != nil {
			t.Fatalf("compiling %s: %v", text, err)
		}
		programs = append(programs, program)
	}
	return engine.NewSet(programs...)
}

// review describes an AdmissionReview. Its objects imply the operation.
type review struct {
	object, old string
	user        string
	// resource and subresource are set for a request on a subresource of a v1 kind.
	resource, subresource string
	operation             string
}

func (r review) body(t testing.TB) string {
	t.Helper()
	now, old := object(t, r.object), object(t, r.old)
	request := map[string]any{"uid": "r1", "object": nil, "oldObject": nil, "operation": "UPDATE"}
	subject := now
	switch {
	case now == nil:
		subject, request["operation"] = old, "DELETE"
	case old == nil:
		request["operation"] = "CREATE"
	}
	for key, o := range map[string]*unstructured.Unstructured{"object": now, "oldObject": old} {
		if o != nil {
			request[key] = o.Object
		}
	}
	kind := subject.GroupVersionKind()
	resource := metav1.GroupVersionResource(apiResource(subject.GetAPIVersion(), kind.Kind, true).Resource)
	if r.subresource != "" {
		resource, request["subResource"] = metav1.GroupVersionResource{Version: "v1", Resource: r.resource}, r.subresource
	}
	if r.operation != "" {
		request["operation"] = r.operation
	}
	request["kind"], request["resource"] = metav1.GroupVersionKind(kind), resource
	request["name"], request["namespace"] = subject.GetName(), subject.GetNamespace()
	request["userInfo"] = authenticationv1.UserInfo{Username: "bob", Groups: []string{"dev"}}
	if r.user != "" {
		request["userInfo"] = authenticationv1.UserInfo{Username: r.user}
	}
	body, err := json.Marshal(map[string]any{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func (r review) decode(t testing.TB, e *engine.Engine) *engine.Request {
	t.Helper()
	request, err := e.DecodeReview(r.body(t))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func validate(t testing.TB, e *engine.Engine, r review, policies ...string) engine.Response {
	t.Helper()
	response, err := e.Validate(t.Context(), compile(t, e, policies...), r.decode(t, e))
	if err != nil {
		t.Fatal(err)
	}
	return response
}

// describe gives one line per result: "status: message".
func describe(results []engine.Result) string {
	lines := make([]string, len(results))
	for i, r := range results {
		lines[i] = r.Status.String() + ": " + r.Message
	}
	return strings.Join(lines, "\n")
}
