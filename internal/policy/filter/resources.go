package filter

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine"
)

// resource is one [kind,namespace,name].
type resource struct {
	kind            engine.KindSelector
	namespace, name string
}

// resources are keyed by their kind's name, or by "" if that has a wildcard.
type resources map[string][]resource

// parseResources allows only white space, commas and quotes between filters, so
// that a lost bracket is an error, not a filter that is silently missing.
func parseResources(text string) (resources, error) {
	parsed := resources{}
	for {
		text = strings.TrimLeft(text, " \t\r\n,'\"")
		if text == "" {
			return parsed, nil
		}
		entry, rest, closed := strings.Cut(text, "]")
		if !closed || strings.LastIndexByte(entry, '[') != 0 {
			return nil, fmt.Errorf("expected [kind,namespace,name] at %.40q", text)
		}
		var fields [3]string
		parts := strings.Split(entry[1:], ",")
		if len(parts) > len(fields) {
			return nil, fmt.Errorf("%s] has more than a kind, a namespace and a name", entry)
		}
		for i, part := range parts {
			fields[i] = strings.TrimSpace(part)
		}
		r := resource{engine.ParseKindSelector(fields[0]), fields[1], fields[2]}
		key := r.kind.Kind
		if key == "" {
			return nil, fmt.Errorf("%s] does not start with a kind", entry)
		}
		if glob.HasWildcard(key) {
			key = ""
		}
		parsed[key] = append(parsed[key], r)
		text = rest
	}
}

func (rs resources) match(kind schema.GroupVersionKind, subresource, namespace, name string) bool {
	isNamespace := kind.Kind == "Namespace" && kind.Group == ""
	if isNamespace {
		namespace = "" // a request has the Namespace's own name here, and a stored object has none
	}
	for _, key := range [...]string{kind.Kind, ""} {
		candidates := rs[key]
		for i := range candidates {
			r := &candidates[i]
			// A filter on a namespace's contents covers the Namespace too.
			named := glob.Match(r.namespace, namespace) && glob.Match(r.name, name) ||
				isNamespace && glob.Match(r.namespace, name)
			if named && r.kind.Matches(kind, subresource) {
				return true
			}
		}
	}
	return false
}
