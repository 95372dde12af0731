package webhookconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// PolicyPath is where submitted policies are checked.
const PolicyPath = "/policyvalidate"

// policyChanged keeps updates that change neither spec nor annotations from being
// sent. A finalizer can then be removed from an invalid policy, or while Sluice is down.
var policyChanged = registrationv1.MatchCondition{
	Name: "sluice.dev/policy-changed",
	Expression: "oldObject == null || object.?spec != oldObject.?spec || " +
		"object.metadata.?annotations != oldObject.metadata.?annotations",
}

// webhook is a mutating or a validating webhook. The two types differ only in
// ReinvocationPolicy, which asValidating drops.
type webhook = registrationv1.MutatingWebhook

// plannedWebhook is a webhook, without its CA bundle.
type plannedWebhook struct {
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
			if program.Admission && policycache.HasRoute(rule, mutating) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// resourceWebhooks returns the mutating or the validating webhooks that
// programs need, sorted by name. stored are those that are registered now.
func (s *settings) resourceWebhooks(mutating bool, programs []*engine.Program, catalog *cluster.Catalog, stored []webhook) []plannedWebhook {
	return s.webhooksFor(mutating, admissionRules(mutating, programs), catalog, stored)
}

// webhooksFor is resourceWebhooks for some of the rules of one configuration.
func (s *settings) webhooksFor(mutating bool, rules []*engine.Rule, catalog *cluster.Catalog, stored []webhook) []plannedWebhook {
	storedRules := map[string][]registrationv1.RuleWithOperations{}
	for _, w := range stored {
		storedRules[w.Name] = w.Rules
	}
	routes := s.confineTenants(mutating, rules, catalog, storedRules)
	taken := map[string]bool{}
	for _, m := range routes {
		taken[s.routeName(m)] = true
	}
	var webhooks []plannedWebhook
	for _, m := range routes {
		name := s.name(m, taken)
		if m.tenants == nil {
			m.ruleSet.keepUnavailable(storedRules[name], catalog)
		}
		if p := s.routeWebhook(name, m); len(p.Rules) > 0 {
			webhooks = append(webhooks, s.splitSubresources(p, m)...)
		}
	}
	slices.SortFunc(webhooks, func(a, b plannedWebhook) int { return cmp.Compare(a.Name, b.Name) })
	return webhooks
}

// routeWebhook returns the webhook that serves the policies of one route.
func (s *settings) routeWebhook(name string, m *routePolicies) plannedWebhook {
	p := plannedWebhook{webhook: s.newWebhook(s.pathOf(m))}
	p.Name = name
	p.Rules = m.ruleSet.rules()
	p.SideEffects = new(registrationv1.SideEffectClassNoneOnDryRun)
	p.ReinvocationPolicy = new(m.reinvocationPolicy())
	p.TimeoutSeconds = new(min(max(*p.TimeoutSeconds, m.timeoutSeconds), int32(maxTimeout/time.Second)))
	if m.route.FailOpen {
		p.FailurePolicy = new(registrationv1.Ignore)
	}

	p.NamespaceSelector, p.ObjectSelector = s.namespaces, s.objects
	if hasOwnSelectors(m.route) {
		p.NamespaceSelector = m.namespaces.within(s.namespaces)
		p.ObjectSelector = m.objects.within(s.objects)
	}
	if m.tenants != nil {
		p.NamespaceSelector = m.tenants.within(s.namespaces)
	}

	p.MatchConditions = s.conditions
	if m.route.Group != "" {
		s.applyPolicySettings(&p, m.first)
	}
	if m.matchesExactly() {
		p.MatchPolicy = new(registrationv1.Exact)
	}
	// Sluice adds a single condition, since a policy may bring all the others that a webhook can have.
	added := s.exemptionCondition(p.Rules, m.ruleSet)
	if m.route.Converted {
		added = []registrationv1.MatchCondition{needsConversion(m.api, added)}
	}
	p.MatchConditions = append(slices.Clip(p.MatchConditions), added...)
	return p
}

// exemptionCondition returns the condition, if a webhook needs it, that leaves out
// Sluice's own kinds and the requests that must work while it is down.
func (s *settings) exemptionCondition(rules []registrationv1.RuleWithOperations, d ruleSet) []registrationv1.MatchCondition {
	var terms []string
	if slices.ContainsFunc(rules, func(r registrationv1.RuleWithOperations) bool { return r.APIGroups[0] == "*" }) {
		terms = append(terms, "request.resource.group != '"+ownGroup+"'")
	}
	exempt := func(operation registrationv1.OperationType, group, resource string, scope registrationv1.ScopeType, narrower string) {
		t := resourcePattern{group: group, version: "v1", resource: resource, scope: scope}
		if d.includes(t, operationsOf([]registrationv1.OperationType{operation})) {
			terms = append(terms, fmt.Sprintf("!(request.operation == '%s' && request.resource.group == '%s' && request.resource.resource == '%s'%s)",
				operation, group, resource, narrower))
		}
	}
	// A replica asks for its own username before it can answer any review.
	exempt(registrationv1.Create, authenticationv1.GroupName, "selfsubjectreviews", registrationv1.ClusterScope, "")
	if s.Owner != "" {
		// An uninstall stops Sluice first, and removes the webhooks by deleting their
		// owner. The request has no name when a collection is deleted.
		exempt(registrationv1.Delete, rbacv1.GroupName, "clusterroles", registrationv1.ClusterScope, fmt.Sprintf(" && oldObject.metadata.name == %q", s.Owner))
	}
	if s.ExemptHeartbeats {
		// Without them the nodes turn NotReady, and Sluice's Pods have nowhere to start.
		for _, operation := range []registrationv1.OperationType{registrationv1.Create, registrationv1.Update} {
			exempt(operation, coordinationv1.GroupName, "leases", registrationv1.NamespacedScope, fmt.Sprintf(" && request.namespace == %q", corev1.NamespaceNodeLease))
		}
	}
	if len(terms) == 0 {
		return nil
	}
	return []registrationv1.MatchCondition{{Name: "sluice.dev/not-own", Expression: strings.Join(terms, " && ")}}
}

// applyPolicySettings gives a webhook the settings of the one policy that has it.
func (s *settings) applyPolicySettings(p *plannedWebhook, owner *engine.Program) {
	p.owner = owner
	p.MatchConditions = slices.Clone(owner.MatchConditions)
	if !slices.ContainsFunc(owner.Rules, func(rule *engine.Rule) bool { return rule.Traits.ConditionsAreLogic }) {
		return
	}
	// Such a policy's conditions are part of its logic, so --webhook-match-conditions
	// apply beside them instead of being replaced.
	for i, condition := range s.conditions {
		condition.Name = "sluice.dev/exemption-" + strconv.Itoa(i)
		p.MatchConditions = append(p.MatchConditions, condition)
	}
	if owner.TimeoutSeconds > 0 {
		p.TimeoutSeconds = new(min(owner.TimeoutSeconds, *p.TimeoutSeconds))
	}
}

// policyWebhook returns the webhook that checks submitted policies and exceptions.
func (s *settings) policyWebhook() plannedWebhook {
	d := ruleSet{}
	for _, kind := range slices.Concat(kinds.Policies(), kinds.Exceptions()) {
		t := resourcePattern{group: kind.Resource.Group, version: kind.Resource.Version, resource: kind.Resource.Resource, scope: registrationv1.AllScopes}
		d[t] = operationsOf([]registrationv1.OperationType{registrationv1.Create, registrationv1.Update})
	}
	w := s.newWebhook(PolicyPath)
	w.Name, w.Rules = "validate-policy."+s.domain(), d.rules()
	w.MatchConditions = []registrationv1.MatchCondition{policyChanged}
	return plannedWebhook{webhook: w}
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
	if s.ForceFailOpen || s.standingBy {
		w.FailurePolicy = new(registrationv1.Ignore)
	}
	if s.URL != "" {
		w.ClientConfig.URL = new(s.baseURL() + path)
	} else {
		w.ClientConfig.Service = &registrationv1.ServiceReference{Namespace: s.Namespace, Name: s.Service, Path: &path, Port: new(s.ServicePort)}
	}
	return w
}
