// Package library holds the functions that the CEL policy kinds have beyond those
// of Kubernetes and cel-go.
//
// A function that reads or writes anything is a method of an input, such as
// `resource` or `http`. The input holds the state of the evaluation, so the
// function reaches only what the current policy may. The cost of each call is set
// in package cel.
package library

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
)

// Dialect declares the functions. For a namespaced policy, those of `resource`
// take no namespace.
func Dialect(namespaced bool) cel.Dialect {
	return cel.Dialect{
		Inputs: []cel.Input{resourceInput, httpInput, globalInput, imageInput},
		Libraries: slices.Concat(resourceFunctions(namespaced), httpFunctions(), globalFunctions(), imageFunctions(),
			encodingFunctions(), valueFunctions()),
	}
}

// Check records an expression's lookups, and refuses a call that could never succeed.
func Check(b *build.Builder, e *cel.Expr, namespaced bool, path *field.Path) {
	for _, input := range []cel.Input{cel.NamespaceObject, resourceInput, httpInput, globalInput, imageInput} {
		if e.Uses(input.Name) {
			b.Lookup(input.Name)
		}
	}
	warnOfPosts(b, e, path)
	if namespaced && e.Uses(httpInput.Name) {
		b.Add(field.Forbidden(path, "http.* is not allowed in namespaced policies"))
	}
}

// MayCreate reports whether an expression that reads no variables may call resource.Post.
func MayCreate(e *cel.Expr) bool { return e.Uses(resourceInput.Name) && calls(e, "Post") }

func calls(e *cel.Expr, method string) bool { return slices.ContainsFunc(spellings(method), e.Uses) }

// Volatile reports whether an expression calls a function whose result its arguments do not decide.
func Volatile(e *cel.Expr) bool {
	return slices.ContainsFunc([]string{"time.now", "random", "random.random"}, e.Uses)
}
