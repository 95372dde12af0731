package policycache

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine"
)

// families holds the short name of each CEL kind. Each kind has webhooks of its
// own, because a denial names its webhook, and tools match on that name.
var families = map[string]string{
	policiesv1.ValidatingPolicyKind:           "vpol",
	policiesv1.MutatingPolicyKind:             "mpol",
	policiesv1.GeneratingPolicyKind:           "gpol",
	policiesv1.NamespacedValidatingPolicyKind: "nvpol",
	policiesv1.NamespacedMutatingPolicyKind:   "nmpol",
	policiesv1.NamespacedGeneratingPolicyKind: "ngpol",
}

// Route is one webhook: a path, and the policies that are evaluated there.
type Route struct {
	Mutating bool
	FailOpen bool
	// Family is the short name of a CEL kind, or empty for ClusterPolicy and Policy.
	Family string
	// Group is empty for the shared routes. A policy has one to itself for the
	// settings that apply to a whole webhook, such as match conditions.
	Group string
	// Converted is the twin of a shared route. It gets requests in
	// another version, for the policies that do not list the one that was sent.
	Converted bool
}

// RouteOf returns where a rule is evaluated, if its policy judges requests.
func RouteOf(rule *engine.Rule) Route {
	program := rule.Program
	route := Route{Mutating: rule.Type == engine.Mutate, FailOpen: program.FailOpen, Family: families[program.Key.Kind]}
	own := len(program.MatchConditions) > 0
	if route.Family != "" {
		// The conditions of background work see a deleted object as `object`, where
		// the API server would give them null.
		own = program.OwnWebhook && (rule.Type == engine.Validate || rule.Type == engine.Mutate)
	}
	if own {
		route.Group = groupOf(program.Key)
	}
	return route
}

// sharedRoutes returns the routes that exist with or without policies.
func sharedRoutes() []Route {
	var routes []Route
	add := func(family string, mutating bool) {
		routes = append(routes, Route{Family: family, Mutating: mutating}, Route{Family: family, Mutating: mutating, FailOpen: true})
	}
	add("", false)
	add("", true)
	for kind, family := range families {
		add(family, false)
		if (engine.Key{Kind: kind}).BaseKind() == policiesv1.MutatingPolicyKind {
			add(family, true)
		}
	}
	return routes
}

// groupOf returns a DNS label, as each segment of a Service's path must be.
func groupOf(key engine.Key) string {
	sum := sha256.Sum256([]byte(key.Kind + "/" + key.String()))
	return fmt.Sprintf("%.40s-%x", strings.ReplaceAll(key.Name, ".", "-"), sum[:8])
}

// Verb is "validate" or "mutate".
func (r Route) Verb() string {
	if r.Mutating {
		return "mutate"
	}
	return "validate"
}

// OnFailure is "fail" or "ignore".
func (r Route) OnFailure() string {
	if r.FailOpen {
		return "ignore"
	}
	return "fail"
}

// Path is /{validate,mutate}/{fail,ignore}[/GROUP].
func (r Route) Path() string {
	if r.Converted {
		r.Family = strings.TrimPrefix(r.Family+"-converted", "-")
	}
	return strings.TrimSuffix("/"+r.Verb()+"/"+r.OnFailure()+"/"+cmp.Or(r.Group, r.Family), "/")
}
