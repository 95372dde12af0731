package engine

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/strict"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// NamesPolicy reports whether the exception is for a policy, or for some of its rules.
func (x *Exception) NamesPolicy(policy Key) bool {
	return slices.ContainsFunc(x.code.References(), func(r eval.Reference) bool { return r.Names(policy) })
}

// Check warns of each policy and rule that the exception names, and that is not among
// policies. A nil program stands for a policy whose rules are not known.
func (x *Exception) Check(policies map[Key]*Program) (warnings []Warning) {
	keys := slices.SortedFunc(maps.Keys(policies), compareKeys)
	for _, reference := range x.code.References() {
		i := slices.IndexFunc(keys, reference.Names)
		if i < 0 {
			warnings = append(warnings, Warning{Field: reference.Path.String(), Message: x.describeMissing(reference.Policy, keys)})
		} else if program := policies[keys[i]]; reference.ByRule && program != nil && program.Deletion == nil {
			warnings = append(warnings, checkRuleNames(reference, program)...)
		}
	}
	return warnings
}

// describeMissing says that a policy does not exist, and which of those that do may be meant.
func (x *Exception) describeMissing(missing Key, keys []Key) string {
	group := schema.FromAPIVersionAndKind(x.APIVersion, x.Key.Kind).Group
	var names []string
	var foreign Key
	for _, key := range keys {
		switch own := kinds.Of(key.Kind).Resource.Group == group; {
		case own && key.Name == missing.Name:
			return fmt.Sprintf("there is no %s %s; did you mean the %s %s?", missing.Kind, missing, key.Kind, key)
		case own:
			names = append(names, key.Name)
		case key.Name == missing.Name:
			foreign = key
		}
	}
	if foreign.Name != "" {
		return fmt.Sprintf("the %s %s needs a PolicyException of the API group %s, and this one of %s has no effect on it",
			foreign.Kind, foreign, kinds.Of(foreign.Kind).Resource.Group, group)
	}
	return fmt.Sprintf("there is no %s %s%s", missing.Kind, missing, suggest(missing.Name, names))
}

func checkRuleNames(reference eval.Reference, program *Program) (warnings []Warning) {
	path, policy := reference.Path.Child("ruleNames"), program.Key.Kind+" "+program.Key.String()
	if len(reference.Rules) == 0 {
		return []Warning{{Field: path.String(), Message: "no rule of the " + policy + ` is named; "*" names them all`}}
	}
	var names []string
	for _, rule := range program.Rules {
		names = append(names, rule.Name)
	}
	for i, pattern := range reference.Rules {
		if !slices.ContainsFunc(names, func(name string) bool { return glob.Match(pattern, name) }) {
			message := fmt.Sprintf("the %s has no rule %q%s", policy, pattern, suggest(pattern, names))
			warnings = append(warnings, Warning{Field: path.Index(i).String(), Message: message})
		}
	}
	return warnings
}

func suggest(name string, names []string) string {
	if nearest := strict.Nearest(name, names); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
