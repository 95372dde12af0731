package images

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/cel/library"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/image"
)

var referenceEnv = cel.Lazy(library.ReferenceDialect)

// references are a policy's matchImageReferences.
type references struct {
	globs       []glob.Glob
	unit        *cel.Unit
	expressions []*cel.Expr
}

func compileReferences(b *build.Builder, in []policiesv1.MatchImageReference, path *field.Path) references {
	var r references
	for i, entry := range in {
		switch at := path.Index(i); {
		case build.Count(entry.Glob != "", entry.Expression != "") != 1:
			b.Invalid(at, "exactly one of glob and expression is required")
		case entry.Glob != "":
			for _, text := range image.WithUsualHosts([]string{entry.Glob}) {
				pattern, err := glob.Compile(text)
				if err != nil {
					b.Add(field.Invalid(at.Child("glob"), entry.Glob, err.Error()))
					break
				}
				r.globs = append(r.globs, pattern)
			}
		default:
			// The expressions have no variables, so any one's unit serves them all.
			compiler := referenceEnv().NewCompiler()
			e := compiler.Condition(entry.Expression)
			if e.Err != nil {
				b.Add(field.Invalid(at.Child("expression"), entry.Expression, e.Err.Detail))
			}
			r.unit, r.expressions = compiler.Unit, append(r.expressions, e)
		}
	}
	return r
}

// match reports whether the policy judges an image. An image that matches goes on
// matching once it is pinned, or else pinning would exempt it from the verdict.
func (r *references) match(s *eval.State, text string) (bool, error) {
	if len(r.globs)+len(r.expressions) == 0 {
		return true, nil
	}
	unpinned, _, _ := strings.Cut(text, "@")
	written := slices.Compact([]string{text, unpinned})
	if slices.ContainsFunc(written, r.matchesGlob) {
		return true, nil
	}
	if ref, err := image.Parse(text, s.DefaultRegistry); err == nil && len(r.globs) > 0 && slices.ContainsFunc(spellings(ref), r.matchesGlob) {
		return true, nil
	}
	if len(r.expressions) == 0 {
		return false, nil
	}
	a := r.unit.Activate(s)
	defer a.Release()
	// An expression may be negated, so it is not shown every spelling.
	for _, spelling := range image.WithUsualHosts(written) {
		a.Set(library.Reference.Name, types.String(spelling))
		for _, e := range r.expressions {
			holds, err := a.Holds(e)
			if err != nil {
				return false, fmt.Errorf("matchImageReferences, on image %.300q: %w", text, err)
			}
			if holds {
				return true, nil
			}
		}
	}
	return false, nil
}

func (r *references) matchesGlob(text string) bool {
	return slices.ContainsFunc(r.globs, func(g glob.Glob) bool { return g.Match(text) })
}

// spellings returns the other ways to write an image, so that a pattern for
// docker.io/library/redis:* holds for redis too, and the other way round.
func spellings(ref image.Reference) []string {
	repositories := ref.Repositories()
	for _, repository := range repositories {
		if path, onHub := strings.CutPrefix(repository, image.DockerHub+"/"); onHub {
			repositories = append(repositories, path)
		}
	}
	var all []string
	for _, repository := range repositories {
		// A digest may be the content of any tag, so it counts as having one.
		all = append(all, repository+":"+ref.Tag)
		if ref.Tag == "latest" {
			all = append(all, repository)
		}
		if ref.Digest != "" {
			all = append(all, repository+"@"+ref.Digest)
		}
	}
	return all
}
