package suite

import (
	"fmt"
	"strings"

	"sluice.dev/sluice/internal/glob"
)

// Selector picks expectations by wildcard. An empty field picks all.
type Selector struct {
	policy, rule, resource string
}

// ParseSelector reads text such as "policy=require-*, rule=team, resource=web".
func ParseSelector(text string) (Selector, error) {
	var s Selector
	fields := map[string]*string{"policy": &s.policy, "rule": &s.rule, "resource": &s.resource}
	for pair := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, pattern, found := strings.Cut(pair, "=")
		into := fields[strings.TrimSpace(key)]
		if !found || into == nil {
			return Selector{}, fmt.Errorf("%q is not policy=…, rule=… or resource=…", strings.TrimSpace(pair))
		}
		pattern = strings.TrimSpace(pattern)
		if pattern != "*" {
			*into = pattern
		}
	}
	return s, nil
}

// pick returns the selected expectations, each with only its selected resources.
func (s Selector) pick(all []expectation) (picked []expectation) {
	for _, e := range all {
		if !selects(s.policy, e.Policy) || e.Rule != "" && !selects(s.rule, e.Rule) {
			continue
		}
		if s.resource != "" {
			var names []string
			for _, name := range e.Resources {
				if selects(s.resource, name) {
					names = append(names, name)
				}
			}
			if len(names) == 0 {
				continue
			}
			e.Resources, e.ResourceSpecs = names, nil
		}
		picked = append(picked, e)
	}
	return picked
}

// selects matches a name with or without its namespace.
func selects(pattern, name string) bool {
	return pattern == "" || glob.Match(pattern, name) || glob.Match(pattern, withoutNamespace(name))
}

// withoutNamespace drops the namespace from "namespace/name".
func withoutNamespace(name string) string {
	return name[strings.LastIndexByte(name, '/')+1:]
}
