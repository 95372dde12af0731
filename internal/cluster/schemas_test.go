package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

var widget = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}

// widgetDocument describes a Widget whose parts have one field, and may nest.
func widgetDocument(field string) string {
	return `{"openapi": "3.0.0", "paths": {"/a": {"get": {}}}, "components": {"securitySchemes": {}, "schemas": {
		"Widget": {"type": "object", "properties": {"part": {"allOf": [{"$ref": "#/components/schemas/Part"}]}},
			"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Widget"}]},
		"Part": {"type": "object", "properties": {"` + field + `": {"type": "object"},
			"parts": {"type": "array", "items": {"$ref": "#/components/schemas/Part"}}}},
		"Unused": {"type": "nonsense"}}}}`
}

func TestReadSchemaKeepsOnlyWhatTheKindRefersTo(t *testing.T) {
	found, err := readSchema(strings.NewReader(widgetDocument("size")), widget)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, definition := range found.Schema.Types {
		names = append(names, definition.Name)
	}
	if want := []string{"Widget", "Part", "__untyped_deduced_", "__untyped_atomic_"}; !slices.Equal(names, want) {
		t.Errorf("the types are %q, want %q", names, want)
	}
	for _, broken := range []string{"", "[]", `{"paths": 1}`, widgetDocument("size")[:200]} {
		if _, err := readSchema(strings.NewReader(broken), widget); err == nil {
			t.Errorf("%q was read without an error", broken)
		}
	}
}

func TestSchemasFollowTheCluster(t *testing.T) {
	var mu sync.Mutex
	var script []string // what to answer next: a status, or the field of a document
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.URL.Path != "/openapi/v3/apis/example.com/v1" || len(script) == 0 {
			t.Errorf("unexpected request for %s", r.URL)
			return
		}
		next := script[0]
		switch script = script[1:]; next {
		case "404":
			w.WriteHeader(http.StatusNotFound)
		case "503":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "304":
			if got := r.Header.Get("If-None-Match"); got != `"size"` {
				t.Errorf("If-None-Match is %q", got)
			}
			w.WriteHeader(http.StatusNotModified)
		default:
			w.Header().Set("Etag", `"`+next+`"`)
			fmt.Fprint(w, widgetDocument(next))
		}
	}))
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL}, Options{DiscoveryInterval: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		name         string
		changed      bool
		answers      []string
		field, fault string
	}{
		{name: "a failure is an error", answers: []string{"503"}, fault: "503 Service Unavailable"},
		{name: "a missing schema is an error", answers: []string{"404"}, fault: "publishes no OpenAPI schema for example.com/v1 Widget"},
		{name: "which is remembered", fault: "publishes no OpenAPI schema"},
		{name: "a new CRD is waited for", changed: true, answers: []string{"404", "size"}, field: "size"},
		{name: "an unchanged document is not sent again", changed: true, answers: []string{"304"}, field: "size"},
		{name: "a failure keeps the last schema", changed: true, answers: []string{"503"}, field: "size"},
		{name: "an edit is seen", changed: true, answers: []string{"colour"}, field: "colour"},
	} {
		mu.Lock()
		script = step.answers
		mu.Unlock()
		if step.changed {
			client.schemas.invalidate()
		}
		found, err := client.Schema(t.Context(), widget)
		if err == nil {
			_, err = found.FromUnstructured(map[string]any{"part": map[string]any{step.field: map[string]any{"any": "thing"}}})
		}
		if (err != nil) != (step.fault != "") || err != nil && !strings.Contains(err.Error(), step.fault) {
			t.Errorf("%s: got error %v, want %q", step.name, err, step.fault)
		}
		mu.Lock()
		if len(script) > 0 {
			t.Errorf("%s: %q was never asked for", step.name, script)
		}
		mu.Unlock()
	}
}
