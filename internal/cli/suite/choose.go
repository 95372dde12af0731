package suite

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/strict"
	"sluice.dev/sluice/pkg/engine"
)

// maxSuggestions bounds how many wrong names of one test get a suggestion, since
// each is compared with the name of every resource.
const maxSuggestions = 20

// choice is the subjects of one expectation.
type choice struct {
	*subjects
	// rivals caches what onlySharesName needs to know of the subjects of each name.
	rivals map[string]rivals
}

type rivals struct{ target, ofKind bool }

// choose returns the subjects that an expectation names, or all if it names none that exists.
func (r *run) choose(e *expectation, evaluated *subjects) choice {
	chosen := new(subjects)
	var missing []string
	take := func(name string, found []*subject) {
		chosen.add(found...)
		if len(found) == 0 {
			missing = append(missing, name)
		}
	}
	for _, name := range e.Resources {
		found := evaluated.byName[name]
		// The old namespace field may be the policy's, so it narrows only if it can.
		if narrower := evaluated.byName[e.Namespace+"/"+name]; e.Namespace != "" && len(narrower) > 0 {
			found = narrower
		}
		take(name, found)
	}
	for _, spec := range e.ResourceSpecs {
		take(spec.Name, spec.among(evaluated))
	}

	consequence := ""
	if len(chosen.all) == 0 {
		chosen, consequence = evaluated, "; every resource is judged instead"
	}
	for _, name := range missing {
		if r.targetNames[name] {
			r.unchecked(e.row(name), "no rule patched the target %s%s", name, consequence)
		} else {
			r.unchecked(e.row(name), "no resource is named %s%s%s", name, r.suggestResource(name, evaluated), consequence)
		}
	}
	if len(missing) == 0 && e.Kind != "" && !slices.ContainsFunc(chosen.all, e.hasKind) {
		r.warn(e.line, "kind is ignored: none of the resources named is a %s", e.Kind)
	}
	return choice{chosen, map[string]rivals{}}
}

func (r *run) suggestResource(name string, evaluated *subjects) string {
	r.suggestions++
	if r.suggestions > maxSuggestions {
		return ""
	}
	var known []string
	for _, s := range evaluated.all {
		known = append(known, namesOf(s.object)...)
	}
	return suggest(name, known)
}

func (s resourceSpec) among(evaluated *subjects) (found []*subject) {
	name := s.Name
	if s.Namespace != "" {
		name = s.Namespace + "/" + s.Name
	}
	for _, candidate := range evaluated.byName[name] {
		if s.picks(candidate.object) {
			found = append(found, candidate)
		}
	}
	return found
}

func (s resourceSpec) picks(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind()
	return s.Name == object.GetName() && (s.Namespace == "" || s.Namespace == object.GetNamespace()) &&
		s.Group == kind.Group && (s.Version == "" || s.Version == kind.Version)
}

func (e *expectation) hasKind(s *subject) bool {
	return s.isPayload() || strings.EqualFold(withoutNamespace(e.Kind), s.object.GetKind())
}

// onlySharesName reports whether the resource s was chosen only because it shares its
// name with what the expectation means: an object of its kind, or a patched target.
func (e *expectation) onlySharesName(s *subject, chosen choice) bool {
	name := s.object.GetName()
	others, known := chosen.rivals[name]
	if !known {
		for _, other := range chosen.byName[name] {
			others.target = others.target || other.isTarget()
			others.ofKind = others.ofKind || e.hasKind(other)
		}
		chosen.rivals[name] = others
	}
	return others.target || others.ofKind && !e.hasKind(s)
}

// coversRule reports whether the expectation is about a rule. The name of a rule also
// stands for its copies for Pod controllers.
func (e *expectation) coversRule(rule *engine.Rule) bool {
	if withoutNamespace(e.Policy) != rule.Program.Key.Name {
		return false
	}
	if e.Rule == "" || !rule.Traits.Named {
		return true
	}
	return e.Rule == rule.Name || e.Rule == rule.WrittenName ||
		rule.Name == "autogen-"+e.Rule || rule.Name == "autogen-cronjob-"+e.Rule
}

func (e *expectation) row(resource string) Row {
	return Row{Line: e.line, Policy: e.Policy, Rule: e.Rule, Resource: resource}
}

func suggest(name string, known []string) string {
	if nearest := strict.Nearest(name, known); nearest != "" {
		return fmt.Sprintf(" (did you mean %s?)", nearest)
	}
	return ""
}
