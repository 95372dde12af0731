// Package declared holds what is known about a rule's context variables and foreach
// elements while its policy is compiled.
package declared

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/scope"
)

// maxBasePath bounds the length of a base path, which each variable of a chain could
// make longer. An index lies one or two fields deep in an element.
const maxBasePath = 8

// Variable is a context variable, or a variable that a foreach binds.
type Variable struct {
	Name string
	// OfRequest is set if a wildcard in the value counts as the requester's.
	OfRequest bool
	// Sources are the places from which the value may be taken.
	Sources jmespath.Sources
	// BasePath is set if the value is that of a loop's variable, apart from a conversion or a
	// fixed offset. It is a path that starts with a name such as element0 or elementIndex0.
	BasePath []string
}

// As returns the variable under a name.
func (v Variable) As(name string) Variable {
	v.Name = name
	return v
}

// Variables are those that a field can read. A later one hides an earlier one of its name.
type Variables []Variable

// Find returns the variable of a name. One that is not declared is built in, like request.
func (vs Variables) Find(name string) Variable {
	for _, v := range slices.Backward(vs) {
		if v.Name == name {
			return v
		}
	}
	return Variable{Name: name, OfRequest: name == scope.RequestVariable}
}

// Has reports whether a variable of that name is declared.
func (vs Variables) Has(name string) bool {
	return slices.ContainsFunc(vs, func(v Variable) bool { return v.Name == name })
}

// Resolve rewrites a path to start at the loop's variable on which its own first name is based.
// It returns nil if there is none.
func (vs Variables) Resolve(path []string) []string {
	if len(path) == 0 {
		return nil
	}
	base := vs.Find(path[0]).BasePath
	if base == nil || len(base)+len(path)-1 > maxBasePath {
		return nil
	}
	return slices.Concat(base, path[1:])
}

// Flow follows values through expressions over the variables.
func (vs Variables) Flow() jmespath.Flow {
	return jmespath.Flow{Variable: func(name string) jmespath.Sources { return vs.Find(name).Sources }}
}

// CopiesRequest reports whether every wildcard that t gives counts as the requester's.
// That is so if its variables read only the request, and the author wrote none beside them.
func (vs Variables) CopiesRequest(t *template.Template) bool {
	readsMore := func(v template.Variable) bool { return !vs.OnlyRequest(v.Reads) }
	return !t.HasWildcard() && !slices.ContainsFunc(t.Variables(), readsMore)
}

// OnlyRequest reports whether each path starts at a variable that is OfRequest.
func (vs Variables) OnlyRequest(paths [][]string) bool {
	isOther := func(path []string) bool { return len(path) == 0 || !vs.Find(path[0]).OfRequest }
	return !slices.ContainsFunc(paths, isOther)
}

// WithEither returns the variables for a field that is evaluated after any one of several
// contexts. A wildcard counts as the requester's if it does in one of them.
func (vs Variables) WithEither(contexts []Variables) Variables {
	merged, declaredBy := map[string]Variable{}, map[string]int{}
	for _, context := range contexts {
		seen := map[string]bool{}
		for _, v := range slices.Backward(context) {
			if !seen[v.Name] {
				seen[v.Name] = true
				merged[v.Name] = v.or(merged[v.Name])
				declaredBy[v.Name]++
			}
		}
	}
	all := slices.Clone(vs)
	for name, v := range merged {
		if declaredBy[name] < len(contexts) && vs.Has(name) {
			v = v.or(vs.Find(name))
		}
		all = append(all, v)
	}
	return all
}

// or returns a variable that has the value of v or that of other.
func (v Variable) or(other Variable) Variable {
	return Variable{Name: v.Name, OfRequest: v.OfRequest || other.OfRequest, Sources: v.Sources.Union(other.Sources)}
}
