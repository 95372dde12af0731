package suite

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/strict"
	"sluice.dev/sluice/pkg/engine"
)

// choose returns the subjects that an expectation names, or all if it names none that exists.
func (r *run) choose(e *expectation, all []*subject) (chosen []*subject) {
	var missing []string
	take := func(name string, picks func(*unstructured.Unstructured) bool) {
		found := false
		for _, s := range all {
			if picks(s.object) {
				found = true
				if !slices.Contains(chosen, s) {
					chosen = append(chosen, s)
				}
			}
		}
		if !found {
			missing = append(missing, name)
		}
	}
	for _, name := range e.Resources {
		picks := named(name)
		// The old namespace field may be the policy's, so it narrows only if it can.
		if narrower := named(e.Namespace + "/" + name); e.Namespace != "" && slices.ContainsFunc(all, func(s *subject) bool { return narrower(s.object) }) {
			picks = narrower
		}
		take(name, picks)
	}
	for _, spec := range e.ResourceSpecs {
		take(spec.Name, spec.picks)
	}

	consequence := ""
	if len(chosen) == 0 {
		chosen, consequence = all, "; every resource is judged instead"
	}
	for _, name := range missing {
		row := e.row(name)
		if slices.ContainsFunc(r.evaluator.Targets, named(name)) {
			r.unchecked(row, "no rule patched the target %s%s", name, consequence)
			continue
		}
		var known []string
		for _, s := range all {
			known = append(known, s.object.GetName(), s.object.GetNamespace()+"/"+s.object.GetName())
		}
		r.unchecked(row, "no resource is named %s%s%s", name, suggest(name, known), consequence)
	}
	if len(missing) == 0 && e.Kind != "" && !slices.ContainsFunc(chosen, e.hasKind) {
		r.warn(e.line, "kind is ignored: none of the resources named is a %s", e.Kind)
	}
	return chosen
}

// named picks objects by "name" or "namespace/name".
func named(name string) func(*unstructured.Unstructured) bool {
	return func(object *unstructured.Unstructured) bool {
		return name == object.GetName() || name == object.GetNamespace()+"/"+object.GetName()
	}
}

func (s resourceSpec) picks(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind()
	return s.Name == object.GetName() && (s.Namespace == "" || s.Namespace == object.GetNamespace()) &&
		s.Group == kind.Group && (s.Version == "" || s.Version == kind.Version)
}

func (e *expectation) hasKind(s *subject) bool {
	return s.isPayload() || strings.EqualFold(withoutNamespace(e.Kind), s.object.GetKind())
}

// onlySharesName reports whether s was chosen only because it shares its name with
// what the expectation means: an object of its kind, or a patched target.
func (e *expectation) onlySharesName(s *subject, chosen []*subject) bool {
	return slices.ContainsFunc(chosen, func(other *subject) bool {
		return other != s && other.object.GetName() == s.object.GetName() &&
			(other.patches != nil || e.hasKind(other) && !e.hasKind(s))
	})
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
