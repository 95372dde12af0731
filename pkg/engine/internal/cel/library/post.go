package library

import (
	"regexp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/cluster/apipath"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
)

// literalPost matches a call that spells out its API version and resource. It
// only decides on a warning, so it need not find every call.
var literalPost = regexp.MustCompile(`\bresource\s*\.\s*[Pp]ost\(\s*['"]([^'"]+)['"]\s*,\s*['"]([^'"]+)['"]`)

func warnOfPosts(b *build.Builder, e *cel.Expr, path *field.Path) {
	for _, call := range literalPost.FindAllStringSubmatch(e.Text, -1) {
		if api, err := schema.ParseGroupVersion(call[1]); err == nil {
			lookup.WarnOfPost(b, apipath.Path{Resource: api.WithResource(call[2])}, path)
		}
	}
}
