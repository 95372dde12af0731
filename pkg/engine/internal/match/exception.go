package match

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// CompileException compiles the match block of an exception, at path. It differs
// from a rule's in two ways. A filter on subjects or roles never matches when
// there is no requester, as in a scan. And namespaceSelector is tested against a
// Namespace's own labels.
func CompileException(b *build.Builder, match *kyvernov1.MatchResources, path *field.Path) *Rule {
	r := &Rule{match: compileBlock(b, match, path)}
	for i := range r.match.filters {
		r.match.filters[i].matchesNamespaces = true
	}
	return r
}
