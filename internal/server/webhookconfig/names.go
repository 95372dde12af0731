package webhookconfig

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// name returns a webhook's name, which users see in every denial. Kyverno's way
// of naming a policy's own webhook can collide or be too long, and then the
// route's name is used instead. taken must therefore hold the names of all routes.
func (s *settings) name(m *routePolicies, taken map[string]bool) string {
	name := s.routeName(m)
	if m.route.Group == "" {
		return name
	}
	readable := s.nameWith(m, "finegrained-"+strings.ReplaceAll(m.first.Key.String(), "/", "-"))
	if taken[readable] || len(readable) > validation.DNS1123SubdomainMaxLength {
		return name
	}
	taken[readable] = true
	return readable
}

// routeName returns a name that no other route has.
func (s *settings) routeName(m *routePolicies) string { return s.nameWith(m, m.route.Group) }

// nameWith returns a name for the webhook of a route. The policy argument names the
// policy that has the route to itself, and is empty for a shared route.
func (s *settings) nameWith(m *routePolicies, policy string) string {
	role := m.route.Verb()
	if family := m.route.Family; family != "" && s.KyvernoNames {
		role = family + ".validate" // Kyverno names its mutating webhooks so too.
	} else if family != "" {
		role = family + "." + role
	}
	name := role + "." + s.domain() + "-" + m.route.OnFailure()
	if m.tenantSuffix {
		name += "-tenants"
	}
	if policy != "" {
		name += "-" + policy
	}
	if m.route.Converted {
		name += convertedSuffix(m.api)
	}
	return name
}

func (s *settings) domain() string {
	if s.KyvernoNames {
		return "kyverno.svc"
	}
	return "sluice.svc"
}
