package validate

import (
	"maps"
	"strconv"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/classic/manifest"
	"sluice.dev/sluice/pkg/engine/internal/classic/podsecurity"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Violations counts the ways in which an object fails a rule, so that an update
// can be compared with the old object. Each key names one failure, such as a field
// of a named container, and stays the same while the rest of the object is edited.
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

// errorKey ends the key of an expression that has an error.
const errorKey = "error"

func (v Violations) dropErrors() {
	maps.DeleteFunc(v, func(key string, _ int) bool { return strings.HasSuffix(key, errorKey) })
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
		return l.patterns([]patternSource{body.source}, subject, prefix)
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
	case *manifest.Check:
		// Every change to a field that has to be signed is a new violation.
		l.found[body.Content(subject)]++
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
	l.found[prefix+errorKey]++
	return nil
}

// patterns adds the mismatches of all the patterns, unless one of them holds.
func (l *lister) patterns(sources []patternSource, subject value.Value, prefix string) error {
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
	elements, err := f.elements(l.State)
	if scope.IsAbort(err) {
		return err
	}
	if jmespath.IsBadValue(err) {
		return l.failed(err, prefix)
	}
	for i, element := range elements.Items {
		saved := l.Save()
		applies, err := f.EnterDespiteUnreadable(l.State, elements, i)
		if applies {
			// Elements without a name share a key, so only their number is compared.
			err = l.body(f.body, f.subjectOf(l.State, element, subject), prefix+strconv.Quote(element.At("name").Str())+"/")
		}
		l.Restore(saved)
		if eval.Undecided(err) {
			return err
		}
		if jmespath.IsBadValue(err) {
			l.found[prefix+errorKey]++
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
