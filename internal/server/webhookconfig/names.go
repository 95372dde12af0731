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
	readable := strings.TrimSuffix(name, m.route.Group) + "finegrained-" + strings.ReplaceAll(m.first.Key.String(), "/", "-")
	if taken[readable] || len(readable) > validation.DNS1123SubdomainMaxLength {
		return name
	}
	taken[readable] = true
	return readable
}

// routeName returns a name that no other route has.
func (s *settings) routeName(m *routePolicies) string {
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
	switch {
	case m.route.Converted:
		return name + convertedSuffix(m.api)
	case m.route.Group != "":
		return name + "-" + m.route.Group
	}
	return name
}

func (s *settings) domain() string {
	if s.KyvernoNames {
		return "kyverno.svc"
	}
	return "sluice.svc"
}
