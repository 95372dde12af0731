package match

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Selector is a label selector whose matchLabels may hold globs. A nil one matches all.
type Selector struct {
	pairs       []pair
	expressions labels.Selector
}

// CompileSelector compiles a selector, which may be nil.
func CompileSelector(b *build.Builder, in *metav1.LabelSelector, path *field.Path) *Selector {
	if in == nil {
		return nil
	}
	literal := metav1.LabelSelector{MatchExpressions: in.MatchExpressions, MatchLabels: map[string]string{}}
	s := new(Selector)
	for _, p := range pairs(in.MatchLabels) {
		if glob.HasWildcard(p.key) || glob.HasWildcard(p.value) {
			s.pairs = append(s.pairs, p)
		} else {
			literal.MatchLabels[p.key] = p.value
		}
	}
	var err error
	if s.expressions, err = metav1.LabelSelectorAsSelector(&literal); err != nil {
		b.Invalid(path, "%v", err)
	}
	return s
}

// Matches tests the labels of an object.
func (s *Selector) Matches(objectLabels value.Value) bool {
	return s == nil || hasPairs(objectLabels, s.pairs) && s.expressions.Matches(labelView(objectLabels))
}

// MatchesNamespace tests the labels of the request's namespace. A cluster-wide
// object is tested against no labels.
func (s *Selector) MatchesNamespace(state *eval.State) (bool, error) {
	if s == nil {
		return true, nil
	}
	namespace, err := state.NamespaceObject()
	switch {
	case err != nil:
		return false, err
	case namespace == nil:
		return s.Matches(value.Value{}), nil
	case len(s.pairs) == 0:
		return s.expressions.Matches(labels.Set(namespace.Labels)), nil
	default:
		return s.Matches(value.FromStringMap(namespace.Labels)), nil
	}
}

// pair is a glob for a key and one for its value.
type pair struct{ key, value string }

func pairs(texts map[string]string) (all []pair) {
	for key, text := range texts {
		all = append(all, pair{key, text})
	}
	return all
}

// hasPairs reports whether each pair matches some member of object.
func hasPairs(object value.Value, pairs []pair) bool {
	for _, p := range pairs {
		if !slices.ContainsFunc(object.Members(), func(m value.Member) bool {
			return glob.Match(p.key, m.Key) && glob.Match(p.value, m.Value.Text())
		}) {
			return false
		}
	}
	return true
}

// labelView implements labels.Labels without a copy.
type labelView value.Value

func (l labelView) Lookup(key string) (string, bool) {
	v, found := value.Value(l).Get(key)
	if !found {
		return "", false
	}
	return v.Text(), true
}

func (l labelView) Has(key string) bool {
	_, found := l.Lookup(key)
	return found
}

func (l labelView) Get(key string) string {
	text, _ := l.Lookup(key)
	return text
}
