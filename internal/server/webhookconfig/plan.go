package webhookconfig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// PolicyPath is where submitted policies are checked.
const PolicyPath = "/policyvalidate"

// The API server decides policyChanged itself, so a finalizer can be removed from
// a policy that is invalid, or while Sluice is down.
var policyChanged = registrationv1.MatchCondition{
	Name: "sluice.dev/policy-changed",
	Expression: "oldObject == null || object.?spec != oldObject.?spec || " +
		"object.metadata.?annotations != oldObject.metadata.?annotations",
}

// webhook stands for a validating webhook too, which has only one field less.
type webhook = registrationv1.MutatingWebhook

// planned is a webhook, without its CA bundle.
type planned struct {
	webhook
	// owner is the policy that has the webhook to itself, if any.
	owner *engine.Program
}

// admissionRules returns the rules of programs that the mutating, or the
// validating, webhooks serve.
func admissionRules(mutating bool, programs []*engine.Program) []*engine.Rule {
	var rules []*engine.Rule
	for _, program := range programs {
		for _, rule := range program.Rules {
			if program.Admission && policycache.RouteOf(rule).Mutating == mutating {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// resourceWebhooks returns the mutating or the validating webhooks that
// programs need, sorted by name. stored are those that are registered now.
func (s *settings) resourceWebhooks(mutating bool, programs []*engine.Program, catalog *cluster.Catalog, stored []webhook) []planned {
	return s.webhooksFor(admissionRules(mutating, programs), catalog, stored)
}

// webhooksFor is resourceWebhooks for some of the rules of one configuration.
func (s *settings) webhooksFor(rules []*engine.Rule, catalog *cluster.Catalog, stored []webhook) []planned {
	storedRules := map[string][]registrationv1.RuleWithOperations{}
	for _, w := range stored {
		storedRules[w.Name] = w.Rules
	}
	var webhooks []planned
	memberships, taken := s.confineTenants(rules, catalog, storedRules), map[string]bool{}
	for _, m := range memberships {
		taken[s.routeName(m)] = true
	}
	for _, m := range memberships {
		p := planned{webhook: s.newWebhook(m.route.Path())}
		p.Name = s.name(m, taken)
		if m.tenants == nil {
			m.demand.keepUnavailable(storedRules[p.Name], catalog)
		}
		if p.Rules = m.demand.rules(); len(p.Rules) == 0 {
			continue
		}
		p.SideEffects = new(registrationv1.SideEffectClassNoneOnDryRun)
		p.NamespaceSelector, p.ObjectSelector, p.MatchConditions = s.namespaces, s.objects, s.conditions
		p.TimeoutSeconds = new(min(max(*p.TimeoutSeconds, m.timeoutSeconds), int32(maxTimeout/time.Second)))
		if m.route.FailOpen {
			p.FailurePolicy = new(registrationv1.Ignore)
		}
		if m.route.Group != "" || m.route.Family != "" {
			p.NamespaceSelector, p.ObjectSelector = m.namespaces.within(s.namespaces), m.objects.within(s.objects)
		}
		if m.tenants != nil {
			p.NamespaceSelector = m.tenants.within(s.namespaces)
		}
		if m.route.Group != "" {
			s.dedicate(&p, m.first)
			deferConditions(p.MatchConditions[:len(m.first.MatchConditions)], m.demand)
		}
		if m.route.Converted {
			p.MatchConditions = append(slices.Clip(p.MatchConditions), sentInAnother(m.api))
		}
		// The patches of the CEL kinds need not be idempotent: they may append to a list.
		// A policy that asks to be reinvoked has a webhook to itself.
		p.ReinvocationPolicy = new(registrationv1.IfNeededReinvocationPolicy)
		if m.route.Family != "" && !m.first.Reinvoked {
			p.ReinvocationPolicy = new(registrationv1.NeverReinvocationPolicy)
		}
		p.MatchConditions = append(slices.Clip(p.MatchConditions), s.sparingOwn(p.Rules, m.demand)...)
		webhooks = append(webhooks, s.splitUnlabelled(p, m)...)
	}
	slices.SortFunc(webhooks, func(a, b planned) int { return cmp.Compare(a.Name, b.Name) })
	return webhooks
}

// sparingOwn returns the condition, if a webhook needs it, that leaves out
// Sluice's own kinds and what must work while it is down. It is a single
// condition, since a policy may bring all the others that a webhook can have.
func (s *settings) sparingOwn(rules []registrationv1.RuleWithOperations, d demand) []registrationv1.MatchCondition {
	var terms []string
	if slices.ContainsFunc(rules, func(r registrationv1.RuleWithOperations) bool { return r.APIGroups[0] == "*" }) {
		terms = append(terms, "request.resource.group != '"+ownGroup+"'")
	}
	spare := func(operation registrationv1.OperationType, group, resource string, scope registrationv1.ScopeType, narrower string) {
		t := target{group: group, version: "v1", resource: resource, scope: scope}
		if d.asks(t, operationsOf([]registrationv1.OperationType{operation})) {
			terms = append(terms, fmt.Sprintf("!(request.operation == '%s' && request.resource.group == '%s' && request.resource.resource == '%s'%s)",
				operation, group, resource, narrower))
		}
	}
	// A replica asks for its own username before it can answer any review.
	spare(registrationv1.Create, authenticationv1.GroupName, "selfsubjectreviews", registrationv1.ClusterScope, "")
	if s.Owner != "" {
		// An uninstall stops Sluice first, and removes the webhooks by deleting their
		// owner. The request has no name when a collection is deleted.
		spare(registrationv1.Delete, rbacv1.GroupName, "clusterroles", registrationv1.ClusterScope, fmt.Sprintf(" && oldObject.metadata.name == %q", s.Owner))
	}
	if s.SpareHeartbeats {
		// Without them the nodes turn NotReady, and Sluice's Pods have nowhere to start.
		for _, operation := range []registrationv1.OperationType{registrationv1.Create, registrationv1.Update} {
			spare(operation, coordinationv1.GroupName, "leases", registrationv1.NamespacedScope, fmt.Sprintf(" && request.namespace == %q", corev1.NamespaceNodeLease))
		}
	}
	if len(terms) == 0 {
		return nil
	}
	return []registrationv1.MatchCondition{{Name: "sluice.dev/not-own", Expression: strings.Join(terms, " && ")}}
}

// dedicate gives a webhook the settings of the one policy that has it.
func (s *settings) dedicate(p *planned, owner *engine.Program) {
	p.owner, p.MatchConditions = owner, slices.Clone(owner.MatchConditions)
	if !slices.ContainsFunc(owner.Rules, func(rule *engine.Rule) bool { return rule.Traits.ConditionsAreLogic }) {
		return
	}
	// Such a policy's conditions are part of its logic, and replace no exemption.
	for i, condition := range s.conditions {
		condition.Name = "sluice.dev/exemption-" + strconv.Itoa(i)
		p.MatchConditions = append(p.MatchConditions, condition)
	}
	if owner.TimeoutSeconds > 0 {
		p.TimeoutSeconds = new(min(owner.TimeoutSeconds, *p.TimeoutSeconds))
	}
	if constraints := owner.MatchConstraints; constraints != nil && constraints.MatchPolicy != nil && *constraints.MatchPolicy == registrationv1.Exact {
		p.MatchPolicy = new(registrationv1.Exact)
	}
}

// membership is what the policies of one route ask for.
type membership struct {
	route          policycache.Route
	first          *engine.Program
	demand         demand
	timeoutSeconds int32
	// namespaces and objects hold for all that any member selects. A webhook for
	// each selector would be narrower, but an edit of one would then move its
	// policy to another path, and leave it unenforced meanwhile.
	namespaces, objects requirements
	// members holds the distinct demands of the rules, on a shared route.
	members []demand
	// api is what requests are converted to, on a converted route.
	api schema.GroupVersion
	// tenants, if set, selects the namespaces that have a Policy on the route, or
	// all the others. confineTenants says why.
	tenants requirements
	// secondOfPair marks the tenants' webhook, where another one serves the other namespaces.
	secondOfPair bool
}

// gather groups rules by route, in the order of their first members. The
// converted routes come last.
func gather(rules []*engine.Rule, catalog *cluster.Catalog) []*membership {
	type query struct {
		selector   engine.KindSelector
		scope      registrationv1.ScopeType
		namespaced bool
	}
	resolved := map[query][]target{}
	byRoute := map[policycache.Route]*membership{}
	var ordered []*membership
	for _, rule := range rules {
		program, route := rule.Program, policycache.RouteOf(rule)
		m := byRoute[route]
		if namespaces, objects := selectorsOf(rule); m == nil {
			m = &membership{route: route, first: program, demand: demand{}, namespaces: namespaces, objects: objects}
			byRoute[route], ordered = m, append(ordered, m)
		} else {
			m.namespaces, m.objects = m.namespaces.or(namespaces), m.objects.or(objects)
		}
		m.timeoutSeconds = max(m.timeoutSeconds, program.TimeoutSeconds)
		own := demand{}
		for _, subscription := range subscriptionsOf(rule, catalog) {
			q := query{subscription.KindSelector, subscription.Scope, program.Key.Namespace != ""}
			if _, done := resolved[q]; !done {
				resolved[q] = targetsOf(subscription, q.namespaced, catalog)
			}
			for _, t := range resolved[q] {
				m.demand[t] |= operationsOf(subscription.Operations)
				own[t] |= operationsOf(subscription.Operations)
			}
		}
		if route.Group == "" && !slices.ContainsFunc(m.members, func(other demand) bool { return maps.Equal(own, other) }) {
			m.members = append(m.members, own)
		}
	}
	var converted []*membership
	resources := sync.OnceValue(func() [][]target { return equivalents(catalog) })
	for _, m := range ordered {
		if len(m.members) > 1 {
			converted = append(converted, m.conversions(resources())...)
		}
	}
	return append(ordered, converted...)
}

// name returns a webhook's name, which users see in every denial. Kyverno's way
// of naming a policy's own webhook can collide or be too long, and then the
// route's name stands in. So taken must hold those of all routes from the start.
func (s *settings) name(m *membership, taken map[string]bool) string {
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
func (s *settings) routeName(m *membership) string {
	role := m.route.Verb()
	if family := m.route.Family; family != "" && s.KyvernoNames {
		role = family + ".validate" // also where it mutates
	} else if family != "" {
		role = family + "." + role
	}
	name := role + "." + s.domain() + "-" + m.route.OnFailure()
	if m.secondOfPair {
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

// policyWebhook returns the webhook that checks submitted policies and exceptions.
func (s *settings) policyWebhook() planned {
	d := demand{}
	for _, kind := range slices.Concat(kinds.Policies(), kinds.Exceptions()) {
		t := target{group: kind.Resource.Group, version: kind.Resource.Version, resource: kind.Resource.Resource, scope: registrationv1.AllScopes}
		d[t] = operationsOf([]registrationv1.OperationType{registrationv1.Create, registrationv1.Update})
	}
	w := s.newWebhook(PolicyPath)
	w.Name, w.Rules = "validate-policy."+s.domain(), d.rules()
	w.MatchConditions = []registrationv1.MatchCondition{policyChanged}
	return planned{webhook: w}
}

// newWebhook sets every field that the API server would default, so that a
// stored webhook compares equal to the one that was written.
func (s *settings) newWebhook(path string) webhook {
	w := webhook{
		FailurePolicy:           new(registrationv1.Fail),
		MatchPolicy:             new(registrationv1.Equivalent),
		NamespaceSelector:       s.exempt,
		ObjectSelector:          &metav1.LabelSelector{},
		SideEffects:             new(registrationv1.SideEffectClassNone),
		TimeoutSeconds:          new(int32(s.Timeout / time.Second)),
		AdmissionReviewVersions: []string{"v1"},
	}
	if s.ForceFailOpen {
		w.FailurePolicy = new(registrationv1.Ignore)
	}
	if s.URL != "" {
		w.ClientConfig.URL = new(s.baseURL() + path)
	} else {
		w.ClientConfig.Service = &registrationv1.ServiceReference{Namespace: s.Namespace, Name: s.Service, Path: &path, Port: new(s.ServicePort)}
	}
	return w
}
