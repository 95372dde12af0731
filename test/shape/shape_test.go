// Package shape tests the layout of the code, which docs/architecture.md describes.
package shape

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "sluice.dev/sluice/"

// layers are in the order of their dependencies: each may import only later ones.
var layers = []string{
	"internal/cli",
	"internal/server",
	"internal/results",
	"internal/work",
	"internal/registry",
	"internal/policy",
	"internal/cluster",
	"pkg/engine",
	"internal/cluster/apipath",
	"internal/policy/kinds",
	"pkg/apis",
}

// layerOf returns the index of a package's layer, or -1 if it is in none.
func layerOf(pkg string) int {
	best := -1
	for i, layer := range layers {
		if within(pkg, layer) && (best < 0 || len(layer) > len(layers[best])) {
			best = i
		}
	}
	return best
}

func within(pkg, dir string) bool { return pkg == dir || strings.HasPrefix(pkg, dir+"/") }

// sources parses the product's Go files, without their tests, and returns them by path.
func sources(t *testing.T) map[string]*ast.File {
	t.Helper()
	root, files := os.DirFS("../.."), map[string]*ast.File{}
	for _, dir := range []string{"cmd", "internal", "pkg"} {
		err := fs.WalkDir(root, dir, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				return err
			}
			text, err := fs.ReadFile(root, name)
			if err != nil {
				return err
			}
			files[name], err = parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func imports(file *ast.File) []string {
	var paths []string
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has accepted it
		paths = append(paths, imported)
	}
	return paths
}

func TestDependenciesPointOneWay(t *testing.T) {
	for name, file := range sources(t) {
		from := layerOf(path.Dir(name))
		for _, imported := range imports(file) {
			to := layerOf(strings.TrimPrefix(imported, module))
			if to >= 0 && to < from {
				t.Errorf("%s imports %s, but %s must not depend on %s", name, imported, layers[from], layers[to])
			}
			if within(imported, module+"internal/cli") && !within(name, "internal/cli") && !within(name, "cmd/sluice") {
				t.Errorf("%s imports %s, which is for the command line alone", name, imported)
			}
		}
	}
}

func TestOnlyTheEngineKnowsThePolicyLanguages(t *testing.T) {
	for name, file := range sources(t) {
		if within(name, "pkg/engine") || within(name, "pkg/apis") || within(name, "internal/policy/kinds") {
			continue
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok && slices.Contains([]string{"CEL", "BaseKind", "FrontEnd"}, selector.Sel.Name) {
				t.Errorf("%s uses %s: give the difference a name in engine.Traits or kinds.Kind", name, selector.Sel.Name)
			}
			return true
		})
	}
}

func TestOnlyBackoffUsesTheRetriesOfClientGo(t *testing.T) {
	for name, file := range sources(t) {
		if slices.Contains(imports(file), "k8s.io/client-go/util/retry") && !within(name, "internal/backoff") {
			t.Errorf("%s would take an interrupted attempt for a success: use backoff.Retry", name)
		}
	}
}
