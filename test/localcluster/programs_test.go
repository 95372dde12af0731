package localcluster

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// fakeMicromamba puts a micromamba on PATH that makes empty programs, and then
// fails if $FAIL is set. It returns a count of its runs.
func fakeMicromamba(t *testing.T) (runs func() int) {
	t.Helper()
	dir := t.TempDir()
	const script = `#!/bin/sh
echo >>"$0.runs"
mkdir -p "$4/bin" && cd "$4/bin" && touch etcd kube-apiserver kubectl
[ -z "$FAIL" ]
`
	if err := os.WriteFile(filepath.Join(dir, "micromamba"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("XDG_CACHE_HOME", dir)
	t.Setenv("KUBEBUILDER_ASSETS", "")
	t.Setenv("FAIL", "")
	return func() int {
		lines, _ := os.ReadFile(filepath.Join(dir, "micromamba.runs"))
		return len(lines)
	}
}

func TestConcurrentCallersDownloadOnce(t *testing.T) {
	runs := fakeMicromamba(t)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if _, err := Programs(t.Context(), io.Discard); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if got := runs(); got != 1 {
		t.Errorf("downloaded %d times, want once", got)
	}
}

func TestInterruptedDownloadIsRepeated(t *testing.T) {
	runs := fakeMicromamba(t)
	t.Setenv("FAIL", "1")
	if _, err := Programs(t.Context(), io.Discard); err == nil {
		t.Fatal("a failed download gave no error")
	}
	t.Setenv("FAIL", "")
	if _, err := Programs(t.Context(), io.Discard); err != nil {
		t.Fatal(err)
	}
	if got := runs(); got != 2 {
		t.Errorf("downloaded %d times, want twice", got)
	}
}

func TestIncompleteAssetsAreNamed(t *testing.T) {
	runs := fakeMicromamba(t)
	t.Setenv("KUBEBUILDER_ASSETS", t.TempDir())
	_, err := Programs(t.Context(), io.Discard)
	if err == nil || !strings.Contains(err.Error(), "KUBEBUILDER_ASSETS") || !strings.Contains(err.Error(), "etcd") {
		t.Errorf("got %v, want an error that names the variable and the missing program", err)
	}
	if runs() != 0 {
		t.Error("downloaded although KUBEBUILDER_ASSETS is set")
	}
}

func TestHelmIsBuiltWithoutMicromamba(t *testing.T) {
	dir := t.TempDir()
	const script = `#!/bin/sh
/bin/mkdir -p "$GOBIN" && echo "$@" >"$GOBIN/helm"
`
	if err := os.WriteFile(filepath.Join(dir, "go"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("XDG_CACHE_HOME", dir)
	t.Setenv("HELM", "")
	program, err := Helm(t.Context(), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(program); !strings.HasPrefix(string(got), "install helm.sh/helm/") {
		t.Errorf("%s was made by go %q (%v), want go install", program, got, err)
	}
}
