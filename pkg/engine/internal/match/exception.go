package match

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// CompileException compiles the match block of an exception, at path. Unlike a
// rule's, it never holds for identity fields where nobody asked, and it
// tests namespaceSelector on a Namespace's own labels.
func CompileException(b *build.Builder, match *kyvernov1.MatchResources, path *field.Path) *Rule {
	r := &Rule{match: compileBlock(b, match, path)}
	for i := range r.match.filters {
		r.match.filters[i].admitsNamespaces = true
	}
	return r
}
