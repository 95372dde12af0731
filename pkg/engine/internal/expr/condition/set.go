package condition

import (
	"slices"
	"strings"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/expr/pattern"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// set is the value of a membership operator. Members are compared as text.
type set struct {
	form    form
	text    string           // of a literal or a glob
	entries []value.Value    // of a list
	bounds  *pattern.Pattern // of a range

	// An indexed list also has its entries here.
	exact map[string]struct{}
	globs []string
}

type form uint8

const (
	formLiteral     form = iota // a number or a boolean
	formGlob                    // an ordinary string
	formRange                   // a string such as 1-10
	formList                    // an array
	formEncodedList             // a string that holds a JSON array of strings
)

// indexFrom is the number of lookups from which it is faster to index a computed
// list than to search it each time.
const indexFrom = 16

// setFor returns o as a set, which is indexed if that pays for the given number of
// lookups.
func (o operand) setFor(s *scope.Scope, lookups int) (set, error) {
	if o.parsed != nil {
		return o.parsed.set, nil
	}
	members := o.set()
	if allStrings(members.entries) && lookups < indexFrom {
		return members, nil
	}
	// Entries that are no strings have to be encoded; an index does that once.
	for _, entry := range members.entries {
		if entry.Kind() != value.KindString {
			if err := s.Spend(entry.Size(s.Remaining())); err != nil {
				return set{}, err
			}
		}
	}
	members.index()
	return members, nil
}

func (o operand) set() set {
	switch o.Kind() {
	case value.KindArray:
		return set{form: formList, entries: o.Items()}
	case value.KindNumber, value.KindBool:
		return set{form: formLiteral, text: o.Text()}
	case value.KindString:
		return stringSet(o.Str())
	default:
		return set{}
	}
}

func stringSet(text string) set {
	if _, isRange := pattern.InRange(value.Int(0), text); isRange {
		return set{form: formRange, bounds: pattern.Compile(value.String(text))}
	}
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		if list, err := value.Parse(text); err == nil && allStrings(list.Items()) {
			return set{form: formEncodedList, entries: list.Items()}
		}
	}
	return set{form: formGlob, text: text}
}

func allStrings(items []value.Value) bool {
	return !slices.ContainsFunc(items, func(v value.Value) bool { return v.Kind() != value.KindString })
}

func (m *set) index() {
	m.exact = make(map[string]struct{}, len(m.entries))
	for _, entry := range m.entries {
		text := entry.Text()
		m.exact[text] = struct{}{}
		if glob.HasWildcard(text) {
			m.globs = append(m.globs, text)
		}
	}
}

// has reports whether an item is a member. scalar says that it is the whole
// key, rather than one of a list.
func (m *set) has(item string, scalar bool) bool {
	switch m.form {
	case formGlob:
		return glob.Match(m.text, item) || !scalar && glob.Match(item, m.text)
	case formRange:
		return m.bounds.Holds(value.String(item))
	case formList:
		return m.matches(item)
	case formEncodedList:
		return m.hasExactly(item) || !scalar && m.matches(item)
	default:
		return item == m.text
	}
}

// covers reports whether the set matches an item, with wildcards in the item read
// as ordinary characters.
func (m *set) covers(item string) bool {
	if m.form != formList && m.form != formEncodedList {
		return m.has(item, true)
	}
	return slices.ContainsFunc(m.entries, func(entry value.Value) bool { return glob.Match(entry.Text(), item) })
}

func (m *set) hasExactly(item string) bool {
	if m.exact == nil {
		return slices.ContainsFunc(m.entries, func(entry value.Value) bool { return entry.Text() == item })
	}
	_, found := m.exact[item]
	return found
}

// matches reports whether an entry, read as a glob, matches the item, or the item,
// read as a glob, matches an entry.
func (m *set) matches(item string) bool {
	if m.exact != nil && !glob.HasWildcard(item) {
		return m.hasExactly(item) || glob.MatchAny(m.globs, item)
	}
	return slices.ContainsFunc(m.entries, func(entry value.Value) bool {
		text := entry.Text()
		return glob.Match(text, item) || glob.Match(item, text)
	})
}
