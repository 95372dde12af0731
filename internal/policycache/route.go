package policycache

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"sluice.dev/sluice/pkg/engine"
)

// Route is one webhook: a path, and the policies that are evaluated there.
type Route struct {
	Mutating bool
	FailOpen bool
	// Group is empty for the shared routes. A policy with match conditions has
	// one to itself, since conditions apply to a whole webhook.
	Group string
}

// RouteOf returns where a rule is evaluated, if its policy judges requests.
func RouteOf(rule *engine.Rule) Route {
	route := Route{Mutating: rule.Type == engine.Mutate, FailOpen: rule.Program.FailOpen}
	if len(rule.Program.MatchConditions) > 0 {
		route.Group = groupOf(rule.Program.Key)
	}
	return route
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
	return strings.TrimSuffix("/"+r.Verb()+"/"+r.OnFailure()+"/"+r.Group, "/")
}
