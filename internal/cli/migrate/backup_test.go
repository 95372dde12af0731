package migrate

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestABackupIsNeverReplaced(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "backup")
	backUp := func(name string) error {
		policy := unstructured.Unstructured{Object: map[string]any{"kind": "Policy", "metadata": map[string]any{"name": name, "uid": "1"}}}
		return writeBackup(dir, map[string][]unstructured.Unstructured{"policies.yaml": {policy}})
	}
	if err := backUp("first"); err != nil {
		t.Fatal(err)
	}
	if err := backUp("second"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want %v", err, fs.ErrExist)
	}
	const want = "---\nkind: Policy\nmetadata:\n  name: first\n"
	if got, err := os.ReadFile(filepath.Join(dir, "policies.yaml")); string(got) != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
	if entries, err := os.ReadDir(parent); len(entries) != 1 {
		t.Errorf("got %v and %v, want only the backup", entries, err)
	}
}
