package migrate

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
)

// apiServer has a state and Kyverno's Deployments, and allows everything. It stores only the state.
type apiServer struct {
	state    handover.State
	replicas map[handover.Role]int32
	// replies are by path. Any other list is empty.
	replies map[string]string
}

func (s *apiServer) client(t *testing.T) *cluster.Client {
	t.Helper()
	client, err := cluster.New(&rest.Config{Host: "http://127.0.0.1", Transport: s}, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

var testOptions = Options{Namespace: "sluice", Timeout: time.Minute, Progress: io.Discard}

func (s *apiServer) RoundTrip(request *http.Request) (*http.Response, error) {
	body := `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList", "items": []}`
	switch name := path.Base(request.URL.Path); {
	case s.replies[request.URL.Path] != "":
		body = s.replies[request.URL.Path]
	case name == handover.ConfigMapName:
		if request.Method == http.MethodPut {
			if err := s.store(request.Body); err != nil {
				return nil, err
			}
		}
		state, err := json.Marshal(s.state)
		if err != nil {
			return nil, err
		}
		body = fmt.Sprintf(`{"metadata": {"name": %q}, "data": {"state": %q}}`, name, state)
	case name == "deployments":
		var items []string
		for role, replicas := range s.replicas {
			items = append(items, fmt.Sprintf(`{"metadata": {"namespace": "kyverno", "name": "kyverno-%s-controller"}, "spec": {"replicas": %d}}`, role, replicas))
		}
		body = `{"items": [` + strings.Join(items, ",") + `]}`
	case strings.HasSuffix(name, "accessreviews"):
		body = `{"status": {"allowed": true}}`
	case !strings.Contains(request.Header.Get("Accept"), "PartialObjectMetadata"):
		body = `{"items": []}`
	}
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	reply.Body.WriteString(body)
	return reply.Result(), nil
}

func (s *apiServer) store(body io.Reader) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	var stored corev1.ConfigMap
	if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(text, nil, &stored); err != nil {
		return err
	}
	s.state = handover.State{}
	return json.Unmarshal([]byte(stored.Data["state"]), &s.state)
}
