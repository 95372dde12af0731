package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestListsDecodeAsInClientGo(t *testing.T) {
	for name, reply := range map[string]string{
		"built-in": `{"kind": "PodList", "apiVersion": "v1", "metadata": {"continue": "next", "resourceVersion": "7"},
			"items": [{"metadata": {"name": "a"}, "spec": {"whole": 9007199254740993, "half": 0.5, "none": null}}, {"metadata": {"name": "b"}}]}`,
		"custom":     `{"kind": "Fleet", "apiVersion": "example.com/v1", "items": [{"kind": "Ship", "apiVersion": "example.com/v1"}]}`,
		"empty":      `{"kind": "PodList", "apiVersion": "v1", "items": []}`,
		"null items": `{"kind": "PodList", "apiVersion": "v1", "items": null}`,
		"a status":   `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": "no"}`,
		"cut short":  `{"kind": "PodList", "apiVersion": "v1", "items": [{`,
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprint(w, reply)
			}))
			defer server.Close()
			config := &rest.Config{Host: server.URL}
			client, err := newDynamicClient(config, server.Client())
			if err != nil {
				t.Fatal(err)
			}
			pods := schema.GroupVersionResource{Version: "v1", Resource: "pods"}
			got, gotErr := client.Resource(pods).List(t.Context(), metav1.ListOptions{})
			want, wantErr := dynamic.NewForConfigOrDie(config).Resource(pods).List(t.Context(), metav1.ListOptions{})
			if diff := cmp.Diff(want, got); diff != "" || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
				t.Errorf("got the error %v, want %v\n%s", gotErr, wantErr, diff)
			}
		})
	}
}
