package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

// policy returns a ClusterPolicy with one rule, named rule, for Pods.
func policy(name, spec, rule string) string {
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s},
  spec: {%s rules: [{name: rule, match: {any: [{resources: {kinds: [Pod]}}]}, %s}]}}`, name, spec, rule))
	if err != nil {
		panic(err)
	}
	return string(text)
}

const (
	copyRule = `generate: {apiVersion: v1, kind: ConfigMap, name: copy, namespace: shop, data: {data: {a: b}}}`

	ownedPod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web","namespace":"shop","labels":{"owner":"ana"}}}`
	strayPod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web","namespace":"shop","labels":{"app":"web"}}}`
)

var (
	enforce = policy("owners", "", `validate: {failureAction: Enforce, message: Set an owner., pattern: {metadata: {labels: {owner: "?*"}}}}`)
	audit   = policy("advice", "emitWarning: true,", `validate: {failureAction: Audit, message: "Two\r\nlines", deny: {}}`)
	copies  = policy("copies", "", copyRule)
)

// review is the CREATE of an object. Extra is more members of the request.
func review(object, extra string) string {
	return `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{` + extra + `"uid":"42","operation":"CREATE",` +
		`"kind":{"version":"v1","kind":"Pod"},"resource":{"version":"v1","resource":"pods"},"name":"web","namespace":"shop",` +
		`"userInfo":{"username":"ana"},"object":` + object + `}}`
}

type emptyCluster struct{ engine.Cluster }

func (emptyCluster) Namespace(context.Context, string) (*corev1.Namespace, error) {
	return &corev1.Namespace{}, nil
}

func (emptyCluster) ResourceFor(context.Context, string, string) (engine.APIResource, error) {
	return engine.APIResource{Namespaced: true}, nil
}

// fixture is all of a Backend but the engine, which is real.
type fixture struct {
	engine *engine.Engine
	set    *engine.Set

	exempts          func(context.Context) (bool, error)
	routeErr         error
	dispatchErr      error
	dispatchWarnings []string

	path       string
	dispatched int
	kept       *engine.Request
	// observed is "allowed" or "denied", and the number of results.
	observed string
}

func newFixture(t testing.TB, policies ...string) *fixture {
	t.Helper()
	f := &fixture{engine: engine.New(emptyCluster{}, engine.Options{})}
	var programs []*engine.Program
	for _, text := range policies {
		var object unstructured.Unstructured
		if err := object.UnmarshalJSON([]byte(text)); err != nil {
			t.Fatal(err)
		}
		program, err := f.engine.Compile(&object)
		if err != nil {
			t.Fatal(err)
		}
		programs = append(programs, program)
	}
	f.set = engine.NewSet(programs...)
	return f
}

func (f *fixture) handler(options Options) http.Handler {
	return NewHandler(Backend{Engine: f.engine, Policies: f, Filter: f, Dispatcher: f, Observers: []Observer{f}}, options)
}

func (f *fixture) Route(_ context.Context, path string) (*engine.Set, error) {
	f.path = path
	return f.set, f.routeErr
}

func (f *fixture) Exempts(ctx context.Context, _ *engine.Request) (bool, error) {
	if f.exempts == nil {
		return false, nil
	}
	return f.exempts(ctx)
}

func (f *fixture) Dispatch(_ context.Context, request *engine.Request, work []engine.Work) ([]string, error) {
	f.kept = request
	f.dispatched += len(work)
	return f.dispatchWarnings, f.dispatchErr
}

func (f *fixture) Observe(_ context.Context, _ *engine.Request, response engine.Response) {
	word := "allowed"
	if response.Denied() {
		word = "denied"
	}
	f.observed += fmt.Sprint(word, " ", len(response.Results))
}

func newPost(target, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, target, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	return r
}

func send(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

// refusal returns the message of an HTTP error, which must be a Status.
func refusal(t *testing.T, w *httptest.ResponseRecorder) string {
	t.Helper()
	var status metav1.Status
	err := json.Unmarshal(w.Body.Bytes(), &status)
	if err != nil || status.Kind != "Status" || status.Status != metav1.StatusFailure || int(status.Code) != w.Code {
		t.Fatalf("got HTTP %d with a body that is no Status of that code: %s", w.Code, w.Body)
	}
	return status.Message
}

// decode reads an answer with the API server's own types.
func decode(t *testing.T, w *httptest.ResponseRecorder) admissionv1.AdmissionResponse {
	t.Helper()
	if w.Code != http.StatusOK || w.Header().Get("Content-Type") != "application/json" {
		t.Fatalf("got HTTP %d %v: %s", w.Code, w.Header(), w.Body)
	}
	var answer admissionv1.AdmissionReview
	decoder := json.NewDecoder(w.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&answer); err != nil {
		t.Fatal(err)
	}
	if answer.APIVersion != "admission.k8s.io/v1" || answer.Kind != "AdmissionReview" {
		t.Fatalf("got a %v", answer.TypeMeta)
	}
	return *answer.Response
}
