package server

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestNoAmbientCluster(t *testing.T) {
	dir := t.TempDir()
	ambient, empty := filepath.Join(dir, "ambient"), filepath.Join(dir, "empty")
	const kubeconfig = `{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: "https://a.invalid"}}]}`
	if err := errors.Join(os.WriteFile(ambient, []byte(kubeconfig), 0o600), os.WriteFile(empty, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", ambient)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, path := range []string{"", empty, filepath.Join(dir, "missing")} {
		if config, err := RESTConfig(ConnectOptions{Kubeconfig: path}); err == nil {
			t.Errorf("--kubeconfig=%q chose %s", path, config.Host)
		}
	}
	if _, err := RESTConfig(ConnectOptions{Kubeconfig: ambient}); err != nil {
		t.Error(err)
	}
}
