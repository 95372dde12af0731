// Package lookup binds the variables that rules read besides the request: the
// built-in ones, and a rule's context entries. All load when first read.
package lookup

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Context is a list of compiled context entries.
type Context []entry

type entry struct {
	name   string
	source source
}

// source computes an entry's value. The state shows only earlier variables.
type source interface {
	load(s *eval.State) (value.Value, error)
}

// Compile compiles the context entries at path.
func Compile(b *build.Builder, entries []kyvernov1.ContextEntry, path *field.Path) Context {
	context := make(Context, len(entries))
	for i := range entries {
		in, at := &entries[i], path.Index(i)
		context[i].name = in.Name
		switch {
		case build.Count(in.Variable != nil, in.ConfigMap != nil, in.APICall != nil, in.GlobalReference != nil, in.ImageRegistry != nil) != 1:
			b.Invalid(at, "exactly one of configMap, apiCall, imageRegistry, variable and globalReference is required")
		case in.Variable != nil:
			context[i].source = compileVariable(b, in.Name, in.Variable, at.Child("variable"))
		case in.ConfigMap != nil:
			b.Unsupported(at.Child("configMap"))
		case in.APICall != nil:
			b.Unsupported(at.Child("apiCall"))
		case in.GlobalReference != nil:
			b.Unsupported(at.Child("globalReference"))
		default:
			b.Unsupported(at.Child("imageRegistry"))
		}
	}
	return context
}

// Bind declares the entries as variables, and loads none.
func (c Context) Bind(s *eval.State) {
	for i := range c {
		s.BindLazy(c[i].name, &loader{&c[i], s}, scope.FromPolicy)
	}
}

type loader struct {
	entry *entry
	state *eval.State
}

func (l *loader) Load(*scope.Scope) (value.Value, error) {
	v, err := l.entry.source.load(l.state)
	if err != nil {
		return v, fmt.Errorf("failed to load context entry %s: %w", l.entry.name, err)
	}
	return v, nil
}
