package handover

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
)

// pages is an API server that has a fixed answer for each path.
type pages map[string]string

func (p pages) RoundTrip(request *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	body, found := p[request.URL.Path]
	if !found {
		reply.WriteHeader(http.StatusNotFound)
	}
	reply.Body.WriteString(body)
	return reply.Result(), nil
}

func TestFindPatchers(t *testing.T) {
	const (
		group         = "/apis/admissionregistration.k8s.io"
		configuration = group + "/v1/mutatingwebhookconfigurations/" + MutatingConfiguration
	)
	list := func(names ...string) string {
		for i, name := range names {
			names[i] = fmt.Sprintf(`{"metadata": {"name": %q}}`, name)
		}
		return `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList", "items": [` + strings.Join(names, ",") + `]}`
	}
	for name, test := range map[string]struct {
		server pages
		want   Patchers
	}{
		"no Kyverno, and no native kinds": {pages{}, Patchers{}},
		"an empty configuration":          {pages{configuration: `{"metadata": {"uid": "u"}}`}, Patchers{}},
		"webhooks":                        {pages{configuration: `{"metadata": {"uid": "u"}, "webhooks": [{"name": "w"}]}`}, Patchers{Webhooks: "u"}},
		"native policies, which count only with their bindings": {pages{
			"/apis": `{"groups": [{"name": "admissionregistration.k8s.io", "versions": [{"groupVersion": "admissionregistration.k8s.io/v1beta1", "version": "v1beta1"}]}]}`,
			group + "/v1beta1": `{"groupVersion": "admissionregistration.k8s.io/v1beta1", "resources": [
				{"name": "mutatingadmissionpolicies", "kind": "MutatingAdmissionPolicy", "verbs": ["list"]},
				{"name": "mutatingadmissionpolicybindings", "kind": "MutatingAdmissionPolicyBinding", "verbs": ["list"]}]}`,
			group + "/v1beta1/mutatingadmissionpolicies":       list("mpol-a", "mpol-role-binding", "mpol-unbound"),
			group + "/v1beta1/mutatingadmissionpolicybindings": list("mpol-a-binding", "mpol-role-binding-binding", "mpol-missing-binding"),
		}, Patchers{Native: []string{"a", "role-binding"}}},
	} {
		if test.server["/apis"] == "" {
			test.server["/apis"] = `{}`
		}
		client, err := cluster.New(&rest.Config{Host: "http://127.0.0.1", Transport: test.server}, cluster.Options{})
		if err != nil {
			t.Fatal(err)
		}
		got, err := FindPatchers(t.Context(), client)
		if diff := cmp.Diff(test.want, got); diff != "" || err != nil {
			t.Errorf("%s: %v, -want +got:\n%s", name, err, diff)
		}
	}
}

func TestKyvernoJudgesOnlyWithItsAdmissionController(t *testing.T) {
	registered := []string{validatingConfiguration}
	for name, test := range map[string]struct {
		kyverno Installation
		want    bool
	}{
		"it runs":                          {Installation{Controllers: []Controller{{Role: Admission, Replicas: 1}}, Validating: registered}, true},
		"it runs outside the cluster":      {Installation{Validating: registered}, true},
		"it is uninstalled":                {Installation{}, false},
		"it has not registered":            {Installation{Controllers: []Controller{{Role: Admission, Replicas: 1}}}, false},
		"it was scaled down and killed":    {Installation{Controllers: []Controller{{Role: Admission}}, Validating: registered}, false},
		"only the cleanup controller runs": {Installation{Controllers: []Controller{{Role: Cleanup, Replicas: 1}}, Validating: cleanupConfigurations}, false},
	} {
		if got := test.kyverno.Judges(); got != test.want {
			t.Errorf("%s: got %t, want %t", name, got, test.want)
		}
	}
}
