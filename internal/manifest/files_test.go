package manifest

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestReadGoesOnAfterAFault(t *testing.T) {
	t.Chdir(t.TempDir())
	object := &fstest.MapFile{Data: []byte("kind: A")}
	err := os.CopyFS(".", fstest.MapFS{
		"d/a.yaml": {Data: []byte("kind: A\n---\na: b: c")}, "d/sub/b.YML": object, "d/z.json": object,
		"d/.git/c.yaml": object, "d/.d.yaml": object, "d/README.md": object, "named.txt": object,
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("..", "d/sub/loop"); err != nil {
		t.Fatal(err)
	}

	documents, err := Read([]string{"d", "absent", "https://policies.invalid/p.yaml", "named.txt", "-"}, strings.NewReader("kind: A"))
	var got []string
	for _, d := range documents {
		got = append(got, d.Path)
	}
	got = append(got, strings.Split(fmt.Sprint(err), "\n")...)
	want := []string{
		"d/a.yaml", "d/sub/b.YML", "d/z.json", "named.txt", "<stdin>",
		"d/a.yaml:3: not valid YAML: mapping values are not allowed in this context",
		"absent: no such file or directory",
		"https://policies.invalid/p.yaml: URLs are not supported; download or clone it, and give the local path",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
