package main

import (
	"net/http"
	"net/http/cgi" //nolint:gosec // It serves git's own backend, on loopback.
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestGitURLs(t *testing.T) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not installed")
	}
	served, temporary := t.TempDir(), t.TempDir()
	repository := filepath.Join(served, "team", "policies.git")
	if err := os.CopyFS(filepath.Join(repository, "limits"), os.DirFS("testdata/native")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("TMPDIR", temporary)
	inRepository := func(lines ...string) {
		for _, line := range lines {
			args := append([]string{"-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"}, strings.Fields(line)...)
			if said, err := exec.CommandContext(t.Context(), git, args...).CombinedOutput(); err != nil {
				t.Fatalf("git %s: %v: %s", line, err, said)
			}
		}
	}
	inRepository("init -b main", "add .", "commit -m policies", "tag v1", "checkout -b try/paths")
	writeFile(t, filepath.Join(repository, "limits", "kyverno-test.yaml"), `{apiVersion: cli.kyverno.io/v1alpha1, kind: Test, metadata: {name: confined},
  policies: [/limits/policy.yaml], paramResources: [../../../limits/limits.yaml], resources: [cart.yaml], results: [{policy: replica-limit, result: fail}]}`)
	inRepository("commit -am paths", "checkout -b broken")
	writeFile(t, filepath.Join(repository, "kyverno-test.yaml"), "{policies: [missing.yaml], resources: [limits/cart.yaml], results: [{policy: none, result: pass}]}")
	writeFile(t, filepath.Join(repository, "limits", "broken.yaml"), "{")
	inRepository("add .", "commit -m broken", "checkout -b link")
	if err := os.Symlink(served, filepath.Join(repository, "outside")); err != nil {
		t.Fatal(err)
	}
	inRepository("add .", "commit -m link")

	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + served, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, password, _ := r.BasicAuth(); name != "ci" || password != "s3cret$x" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()

	local, remote := "file://"+repository, server.URL+"/team/policies.git"
	const inputs = " -r testdata/native/cart.yaml --parameter-resource testdata/native/limits.yaml"
	for _, test := range []struct {
		line string
		code int
		want string
	}{
		{"test " + local, 0, "1 tests passed"},
		{"test " + local + "/try/paths -o json", 0, `"confined"`},
		{"apply " + local + "/limits -b v1" + inputs, 1, "At most 3 replicas."},
		{"test " + local + " -o junit", 0, `file="` + local + `/limits/kyverno-test.yaml"`},
		{"test " + local + "/broken", 1, "Test policies (" + local + "/kyverno-test.yaml)"},
		{"test " + local + " -f none.yaml", 1, "no file below " + local + " is named"},
		{"apply " + local + "/limits -b v1 --explain" + inputs, 1, local + "/limits/policy.yaml:"},
		{"apply " + local + "/limits -b broken" + inputs, 1, local + "/limits/broken.yaml"},
		{"test " + local + "/none -b main", 1, "it has no none"},
		{"test " + local + "/../.. -b main", 1, "is outside the repository"},
		{"test " + local + "/link", 1, "the link outside leads out of the repository"},
		{"test " + local + " --git-branch=--bare", 1, "branch --bare not found"},
		{"test " + remote + " --username ci --password s3cret$x -v 9", 0, "1 tests passed"},
		{"test " + strings.Replace(remote, "://", "://ci:s3cret$x@", 1) + "/none", 1, "branch none not found"},
		{"test " + remote, 1, "terminal prompts disabled"},
		{"test " + remote + "/policy.yaml", 1, "a URL must name a Git repository"},
		{"test other://repository", 1, "a Git URL starts with"},
	} {
		out := expectOutput(t, strings.Fields(test.line), test.code, test.want)
		if strings.Contains(out, "s3cret") {
			t.Errorf("%s: the password is shown:\n%s", test.line, out)
		}
		if strings.Contains(out, "sluice-git-") && !strings.Contains(test.line, " -v ") {
			t.Errorf("%s: the clone's temporary directory is shown:\n%s", test.line, out)
		}
		if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
			t.Fatalf("%s: left %v behind (%v)", test.line, left, err)
		}
	}
}
