package e2e

import (
	"bytes"
	"os"
	"testing"
)

// A template looks methods up by name, so a program that can run one keeps every exported
// method of every library. That would add some 20 MiB to each replica's memory.
func TestTheServerLinksNoTemplateEngine(t *testing.T) {
	t.Parallel()
	path, err := webhookBinary()
	if err != nil {
		t.Fatal(err)
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(binary, []byte("text/template.(*state).evalField")) {
		t.Error("the server can run templates; go build -ldflags=-dumpdep shows what brings them in")
	}
}
