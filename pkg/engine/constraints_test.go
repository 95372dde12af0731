package engine_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"

	"sluice.dev/sluice/pkg/engine"
)

func someOf[T any](random *rand.Rand, choices ...T) []T {
	random.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	return choices[:1+random.IntN(2)]
}

// The API server's own matcher says which requests a resource rule holds for.
// The index must miss none of them, and the subscriptions must ask for all.
func TestResourceRulesAgreeWithKubernetes(t *testing.T) {
	e := newEngine(t)
	var requests []*engine.Request
	for _, r := range []review{
		{object: pod("nginx")},
		{old: pod("nginx")},
		{object: pod("nginx"), old: pod("nginx"), resource: "pods", subresource: "status"},
		{object: pod("nginx"), resource: "pods", subresource: "exec", operation: "CONNECT"},
		{object: vpolWeb, old: vpolWeb},
		{object: `{apiVersion: v1, kind: Namespace, metadata: {name: shop, namespace: shop}}`},
	} {
		requests = append(requests, r.decode(t, e))
	}
	random, matched := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		rule := registrationv1.RuleWithOperations{
			Operations: someOf[registrationv1.OperationType](random, "*", "CREATE", "UPDATE", "DELETE", "CONNECT"),
			Rule: registrationv1.Rule{
				APIGroups:   someOf(random, "*", "", "apps"),
				APIVersions: someOf(random, "*", "v1", "v2"),
				Resources:   someOf(random, "*", "*/*", "*/status", "pods", "pods/*", "pods/exec", "deployments", "namespaces"),
				Scope:       &someOf[registrationv1.ScopeType](random, "*", "Cluster", "Namespaced")[0],
			},
		}
		text, err := json.Marshal(rule)
		if err != nil {
			t.Fatal(err)
		}
		set := compile(t, e, vpol(`autogen: {podControllers: {controllers: []}}, matchConstraints: {resourceRules: [`+string(text)+`]}`))
		for _, request := range requests {
			a := request.Attributes()
			reference := rules.Matcher{Rule: rule, Attr: admission.NewAttributesRecord(
				nil, nil, a.Kind, a.Namespace, a.Name, a.Resource, a.Subresource, admission.Operation(a.Operation), nil, false, nil)}
			want := reference.Matches()
			response, err := e.Validate(t.Context(), set, request)
			if got := len(response.Results) == 1; got != want || err != nil {
				t.Fatalf("%s on %+v: got %v and %v, want %v", text, a, got, err, want)
			}
			if !want {
				continue
			}
			matched++
			if !slices.ContainsFunc(response.Results[0].Rule.Subscriptions, func(s engine.Subscription) bool {
				return s.Selects(engine.APIResource{Kind: a.Kind, Resource: a.Resource}, a.Subresource) && slices.Contains(s.Operations, a.Operation)
			}) {
				t.Fatalf("%s does not subscribe to %+v", text, a)
			}
		}
	}
	if matched < 50 {
		t.Errorf("only %d requests matched, which shows little", matched)
	}
}
