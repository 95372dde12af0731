package jmespath

import "slices"

// AnyField stands for a field whose name is not known before a request arrives.
const AnyField = "*"

const (
	// maxSources bounds the work for an expression such as [a, b].[a, b].[a, b], whose
	// sources double with each step. Written policies have fewer than ten.
	maxSources = 32
	// maxMemberDepth bounds how deep in the objects that a policy builds a source is followed.
	maxMemberDepth = 8
)

// Source is a field from which a value, or a part of it, may be taken.
type Source struct {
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

func (m *member) depth() int {
	if m == nil {
		return 0
	}
	return 1 + m.inner.depth()
}

// Sources are all the places from which a value may be taken. A list has the sources
// of its items. What only helps to choose the value, such as a filter, is no source.
type Sources []Source

// Root returns the sources of the root of an expression over the variables.
func Root() Sources { return Sources{{isRoot: true}} }

// Union returns the sources of a value that is taken from either.
func (s Sources) Union(other Sources) Sources { return slices.Clone(s).add(other) }

// add is Union, but may change s.
func (s Sources) add(other Sources) Sources {
	for _, source := range other {
		if len(s) < maxSources && !slices.Contains(s, source) {
			s = append(s, source)
		}
	}
	return s
}

// Under returns the sources of an object that holds the value under key.
func (s Sources) Under(key string) (wrapped Sources) {
	for _, source := range s {
		if source.member.depth() < maxMemberDepth {
			source.member = &member{key, source.member}
			wrapped = append(wrapped, source)
		}
	}
	return wrapped
}
