package policycache

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine"
)

// Route is one webhook: a path, and the policies that are evaluated there.
type Route struct {
	Mutating bool
	FailOpen bool
	// Family is the short name of a CEL kind, or empty for ClusterPolicy and Policy.
	Family string
	// Group is empty for the shared routes. A policy has one to itself for the
	// settings that apply to a whole webhook, such as match conditions.
	Group string
	// Converted marks the twin that each route has. The twin gets requests in another
	// version, for the rules that do not list the one that was sent.
	Converted bool
}

// HasRoute reports whether a rule is evaluated behind a mutating, or a validating,
// webhook. It may be behind both. Background work is triggered by the validating one.
func HasRoute(rule *engine.Rule, mutating bool) bool {
	if mutating {
		return rule.Mutates()
	}
	return rule.Validates() || rule.IsBackground()
}

// RouteOf returns the mutating or the validating route of a rule that has one.
func RouteOf(rule *engine.Rule, mutating bool) Route {
	program := rule.Program
	route := Route{Mutating: mutating, FailOpen: program.FailOpen, Family: kinds.Of(program.Key.Kind).ShortName}
	own := len(program.MatchConditions) > 0
	if rule.Traits.ConditionsAreLogic {
		// The conditions of background work see a deleted object as `object`, where
		// the API server would give them null.
		own = program.OwnWebhook && !rule.IsBackground()
	}
	if own {
		route.Group = groupOf(program.Key)
	}
	return route
}

// sharedRoutes returns the routes that exist with or without policies. Some come twice.
func sharedRoutes() []Route {
	var routes []Route
	for _, kind := range kinds.Policies() {
		for _, failOpen := range []bool{false, true} {
			routes = append(routes, Route{Family: kind.ShortName, FailOpen: failOpen})
			if kind.Mutates {
				routes = append(routes, Route{Family: kind.ShortName, FailOpen: failOpen, Mutating: true})
			}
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

// Path is /{validate,mutate}/{fail,ignore}, followed by the group or the family if
// there is one. The path of a converted route ends in "converted".
func (r Route) Path() string {
	path := strings.TrimSuffix("/"+r.Verb()+"/"+r.OnFailure()+"/"+cmp.Or(r.Group, r.Family), "/")
	switch {
	case !r.Converted:
		return path
	case r.Group == "" && r.Family != "":
		return path + "-converted"
	default:
		return path + "/converted"
	}
}
