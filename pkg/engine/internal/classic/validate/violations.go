package validate

import (
	"iter"
	"slices"
	"strconv"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/classic/podsecurity"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Inputs reports whether a body, its {{ }} aside, judges the content of the
// object, and whether it reads the requester, the old object or other parts of the request.
func Inputs(body Body) (object, change bool) {
	switch body := body.(type) {
	case *celRule:
		others := []cel.Input{cel.OldObject, cel.Request, cel.Authorizer, cel.RequestResource}
		return body.unit.Reads(cel.Object), slices.ContainsFunc(others, body.unit.Reads)
	case *deny:
		return false, false
	case loops:
		return slices.ContainsFunc(body, func(f forEach) bool {
			object, _ := Inputs(f.body)
			return object
		}), false
	default:
		return true, false
	}
}

// Violations counts the ways in which an object fails a rule. Each key names one
// way, in terms that stay the same while the rest of the object is edited.
type Violations map[string]int

// Include reports whether v has each of the others, at least as many times.
func (v Violations) Include(others Violations) bool {
	for key, count := range others {
		if v[key] < count {
			return false
		}
	}
	return true
}

// ListViolations finds all the violations of the state's object, where Validate
// stops at the first. A part of the body that has an error counts as one. The
// error is for a failed lookup or an exhausted budget.
func ListViolations(s *eval.State, body Body, excluded podsecurity.Exclusions) (Violations, error) {
	l := lister{State: s, excluded: excluded, found: Violations{}}
	err := l.body(body, s.Object, "")
	return l.found, err
}

// lister collects violations. Each of its methods takes the prefix of the keys that it adds.
type lister struct {
	*eval.State
	excluded podsecurity.Exclusions
	found    Violations
}

func (l *lister) body(body Body, subject value.Value, prefix string) error {
	switch body := body.(type) {
	case *onePattern:
		return l.patterns([]source{body.source}, subject, prefix)
	case *anyPattern:
		return l.patterns(body.sources, subject, prefix)
	case *deny:
		causes, err := body.conditions.Causes(&l.Scope)
		for _, i := range causes {
			l.found[prefix+strconv.Itoa(i)]++
		}
		return l.failed(err, prefix)
	case loops:
		for i := range body {
			if err := l.loop(&body[i], subject, prefix+strconv.Itoa(i)+"/"); err != nil {
				return err
			}
		}
	case *podSecurity:
		pod, err := podsecurity.PodOf(subject)
		if err != nil {
			return err
		}
		for _, key := range body.standard.Check(pod).Without(body.exclusions).Without(l.excluded).Keys() {
			l.found[key]++
		}
	case *celRule:
		return l.cel(body)
	}
	return nil
}

// failed counts an expression's own error as a violation, and returns any other.
func (l *lister) failed(err error, prefix string) error {
	if err == nil || eval.Undecided(err) {
		return err
	}
	l.found[prefix+"error"]++
	return nil
}

// patterns adds the mismatches of all the patterns, unless one of them holds.
func (l *lister) patterns(sources []source, subject value.Value, prefix string) error {
	var keys []string
	for i, source := range sources {
		compiled, err := source.resolve(l.State)
		if err != nil {
			return l.failed(err, prefix)
		}
		if compiled.Holds(subject) {
			return nil
		}
		for _, place := range compiled.Mismatches(subject) {
			keys = append(keys, prefix+strconv.Itoa(i)+place)
		}
	}
	for _, key := range keys {
		l.found[key]++
	}
	return nil
}

func (l *lister) loop(f *forEach, subject value.Value, prefix string) error {
	elements, err := f.Elements(l.State)
	if scope.IsAbort(err) {
		return err
	}
	if jmespath.IsBadValue(err) {
		return l.failed(err, prefix)
	}
	for i, element := range elements.Items {
		saved := l.Save()
		applies, err := f.Enter(l.State, elements, i)
		if applies {
			// Elements without a name share a key, so only their number is compared.
			err = l.body(f.body, f.subjectOf(l.State, element, subject), prefix+strconv.Quote(element.At("name").Str())+"/")
		}
		l.Restore(saved)
		if eval.Undecided(err) {
			return err
		}
		if jmespath.IsBadValue(err) {
			l.found[prefix+"error"]++
		}
	}
	return nil
}

func (l *lister) cel(r *celRule) error {
	a := r.unit.Activate(l.State)
	defer a.Release()
	if r.params == nil {
		return l.validations(r, a, "")
	}
	found, err := r.params.load(l.State)
	for i := 0; i < len(found) && err == nil; i++ {
		a.Set(cel.Params.Name, cel.View(&found[i]))
		err = l.validations(r, a, found[i].At("metadata", "name").Str()+"/")
	}
	return err
}

func (l *lister) validations(r *celRule, a *cel.Activation, prefix string) error {
	if holds, _, err := a.All(r.preconditions); !holds {
		return l.failed(err, prefix)
	}
	for i, validation := range r.validations {
		switch holds, err := a.Holds(validation.Condition); {
		case scope.IsAbort(err):
			return err
		case !holds:
			l.found[prefix+strconv.Itoa(i)]++
		}
	}
	return nil
}

var (
	// podSpecPaths are where Pods and their controllers keep the spec of a Pod.
	podSpecPaths   = [][]string{{"spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}}
	containerLists = []string{"containers", "initContainers", "ephemeralContainers"}
)

// Comparisons yields the pairs of a new and an old object whose violations are
// compared. The first is the two as they are. One expression often judges all the
// containers at once, and does not say which fail. So for each container that is
// added or changed, a pair follows from which all other containers are removed.
func Comparisons(object, oldObject value.Value) iter.Seq2[value.Value, value.Value] {
	return func(yield func(value.Value, value.Value) bool) {
		if !yield(object, oldObject) {
			return
		}
		for _, path := range podSpecPaths {
			for _, list := range containerLists {
				for _, container := range object.At(path...).At(list).Items() {
					old := named(oldObject.At(path...).At(list).Items(), container.At("name").Str())
					if len(old) == 1 && value.Equal(old[0], container) {
						continue
					}
					if !yield(withOnly(object, path, list, container), withOnly(oldObject, path, list, old...)) {
						return
					}
				}
			}
		}
	}
}

// named returns the container of that name, or none.
func named(containers []value.Value, name string) []value.Value {
	i := slices.IndexFunc(containers, func(c value.Value) bool { return c.At("name").Str() == name })
	if i < 0 {
		return nil
	}
	return containers[i : i+1]
}

// withOnly returns an object whose Pod spec, at path, has only these containers, in that list.
func withOnly(object value.Value, path []string, list string, containers ...value.Value) value.Value {
	spec := object.At(path...).Without("initContainers").Without("ephemeralContainers").With("containers", value.Array())
	return object.WithAt(path, spec.With(list, value.Array(containers...)))
}
