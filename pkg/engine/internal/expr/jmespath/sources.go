package jmespath

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/scope"
)

// AnyField stands for a field whose name is not known before a request arrives.
const AnyField = "*"

// maxSources bounds the work for an expression such as [a, b].[a, b].[a, b], whose
// sources double with each step. Written policies have fewer than ten.
const maxSources = 32

// Source is a field from which a value, or a part of it, may be taken.
type Source struct {
	// Origin says who may have written the field.
	Origin scope.Origin
	// Path is the end of the field's path, such as resources, limits and cpu.
	// A shorter path has empty names at its start.
	Path [3]string

	// member is set if the field was put into an object, as by {cpu: limits.cpu}.
	member *member
	// isRoot marks the root of an expression, whose members are the variables.
	isRoot bool
}

// member is a path in an object that a policy builds.
type member struct {
	key   string
	inner *member
}

// Sources are all the places from which a value may be taken. A list has the sources
// of its items. What only helps to choose the value, such as a filter, is no source.
type Sources []Source

// Root returns the sources of the root of an expression over the variables.
func Root() Sources { return Sources{{Origin: scope.FromRequest, isRoot: true}} }

// Named returns the sources of data that is known only by its name.
func Named(name string, origin scope.Origin) Sources {
	return Sources{{Origin: origin, Path: [3]string{2: name}}}
}

// Union returns the sources of a value that is taken from either.
func (s Sources) Union(other Sources) Sources { return slices.Clone(s).add(other) }

// add is Union, but may change s.
func (s Sources) add(other Sources) Sources {
	for _, source := range other {
		switch {
		case slices.Contains(s, source):
		case len(s) < maxSources:
			s = append(s, source)
		case source.Origin == scope.FromRequest:
			// The path is given up, but never the fact that the requester has a say.
			s[maxSources-1] = Source{Origin: scope.FromRequest}
		}
	}
	return s
}

// Under returns the sources of an object that holds the value under key.
func (s Sources) Under(key string) Sources {
	wrapped := slices.Clone(s)
	for i := range wrapped {
		wrapped[i].member = &member{key, wrapped[i].member}
	}
	return wrapped
}

// FromRequest reports whether the requester may have written a part of the value.
func (s Sources) FromRequest() bool {
	return slices.ContainsFunc(s, func(source Source) bool { return source.Origin == scope.FromRequest })
}
