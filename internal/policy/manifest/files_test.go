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

	documents, _, err := Read([]string{"d", "absent", "https://policies.invalid/p.yaml", "named.txt", "-"}, strings.NewReader("kind: A"))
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

func TestListNamesWhatItPassesOver(t *testing.T) {
	t.Chdir(t.TempDir())
	object, prose := &fstest.MapFile{Data: []byte("# A Pod\napiVersion: v1")}, &fstest.MapFile{Data: []byte("Words")}
	err := os.CopyFS(".", fstest.MapFS{
		"d/BAD.YAML": object, "d/a.Json": object, "d/sub/b.yml": object,
		"d/.hidden.yaml": object, "d/.more/c.yaml": object, "d/pod": object, "d/pod.txt": object, "d/pod.yaml.txt": object,
		"d/.github/ci.yaml": object, "d/..data/a.yaml": object, "d/README.md": object, "d/LICENSE": prose, "d/docs/a.txt": prose,
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("absent", "d/link"); err != nil {
		t.Fatal(err)
	}
	const hidden = ": passed over, because its name starts with a dot; name it to have it read"
	const misnamed = ": passed over, because its name does not end in .yaml, .yml or .json"
	want := Listing{Files: []string{"d/BAD.YAML", "d/a.Json", "d/sub/b.yml"}, Warnings: []string{
		"d/.hidden.yaml" + hidden, "d/.more" + hidden, "d/link: passed over, because it is a broken link",
		"d/pod" + misnamed, "d/pod.txt" + misnamed, "d/pod.yaml.txt" + misnamed,
	}}
	got, err := List("d")
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("List: %v (-want +got):\n%s", err, diff)
	}

	want.Files = want.Files[:2]
	want.Warnings = append(want.Warnings, "d/sub: passed over, because it is a subdirectory; name it to have it read")
	got, err = ListShallow("d")
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("ListShallow: %v (-want +got):\n%s", err, diff)
	}
}
