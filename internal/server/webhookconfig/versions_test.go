package webhookconfig

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// thingsInTwoVersions serves the kind Thing, and its scale, in v1 and v2.
func thingsInTwoVersions() *cluster.Catalog {
	var resources []cluster.Resource
	for _, version := range []string{"v2", "v1"} {
		for _, name := range []string{"things", "things/scale"} {
			r := served("x.io", "Thing", name, true)
			r.Kind.Version, r.Resource.Version = version, version
			resources = append(resources, r)
		}
	}
	return cluster.NewCatalog(resources)
}

// conditional returns a policy with a match condition, and one rule for each subscription.
func conditional(key string, subscriptions ...string) *engine.Program {
	program := policy(key, engine.Validate, subscriptions[0])
	for _, subscription := range subscriptions[1:] {
		rule := policy(key, engine.Validate, subscription).Rules[0]
		rule.Program = program
		program.Rules = append(program.Rules, rule)
	}
	program.MatchConditions = []registrationv1.MatchCondition{{Name: "mine", Expression: "true // always"}}
	return program
}

func TestRulesOfOnePolicyThatListDifferentVersions(t *testing.T) {
	const v1, v2 = "x.io/v1/Thing CREATE", "x.io/v2/Thing CREATE"
	exact := conditional("p", v1, v2)
	exact.MatchConstraints = &registrationv1.MatchResources{MatchPolicy: new(registrationv1.Exact)}
	const asV1, asV2 = "/converted [v1] [mine sluice.dev/converted]", "/converted [v2] [mine sluice.dev/converted]"
	for name, test := range map[string]struct {
		program *engine.Program
		want    []string
	}{
		"they agree":             {conditional("p", v1, v1), []string{" [v1] [mine]"}},
		"the operations differ":  {conditional("p", v1, "x.io/v2/Thing DELETE"), []string{" [v1 v2] [mine]"}},
		"nothing is converted":   {exact, []string{" [v1 v2] [mine]"}},
		"one lists all":          {conditional("p", v1, "Thing CREATE"), []string{" [v1 v2] [mine]", asV1}},
		"each has its own":       {conditional("p", v1, v2), []string{" [v1 v2] [mine]", asV1, asV2}},
		"it is a tenant's alone": {conditional("ns/p", v1, v2), []string{" [v1 v2] [mine]", asV1, asV2}},
	} {
		ownPath := policycache.RouteOf(test.program.Rules[0], false).Path()
		webhooks := mustParse(t).resourceWebhooks(false, []*engine.Program{test.program}, thingsInTwoVersions(), nil)
		var got []string
		for _, w := range webhooks {
			var versions, conditions []string
			for _, rule := range w.Rules {
				versions = append(versions, rule.APIVersions...)
			}
			for _, condition := range w.MatchConditions {
				conditions = append(conditions, condition.Name)
			}
			path := *w.ClientConfig.Service.Path
			got = append(got, fmt.Sprint(strings.TrimPrefix(path, ownPath), " ", slices.Compact(versions), " ", conditions))
			if diff := cmp.Diff(webhooks[0].NamespaceSelector, w.NamespaceSelector); diff != "" {
				t.Errorf("%s: %s selects other namespaces: %s", name, w.Name, diff)
			}
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAConvertedWebhookHasRoomForAllConditionsOfItsPolicy(t *testing.T) {
	program := conditional("p", "x.io/v1/Thing CREATE", "x.io/v2/Thing CREATE")
	for i := 1; i < maxMatchConditions-1; i++ {
		program.MatchConditions = append(program.MatchConditions, registrationv1.MatchCondition{Name: fmt.Sprint("mine-", i), Expression: "true"})
	}
	webhooks := mustParse(t).resourceWebhooks(false, []*engine.Program{program}, thingsInTwoVersions(), nil)
	if len(webhooks) != 3 {
		t.Fatalf("got %d webhooks, want 3", len(webhooks))
	}
	for _, w := range webhooks {
		if len(w.MatchConditions) > maxMatchConditions {
			t.Errorf("%s has %d conditions", w.Name, len(w.MatchConditions))
		}
		if diff := cmp.Diff(program.MatchConditions, w.MatchConditions[:len(program.MatchConditions)]); diff != "" {
			t.Errorf("%s changes the policy's conditions: %s", w.Name, diff)
		}
	}
}

func TestAnExemptionJoinsTheConditionOfAConvertedWebhook(t *testing.T) {
	leases := resourcePattern{group: "coordination.k8s.io", version: "v1", resource: "leases", scope: registrationv1.NamespacedScope}
	program := conditional("p", "Lease CREATE")
	m := &routePolicies{
		route:   policycache.RouteOf(program.Rules[0], false),
		first:   program,
		ruleSet: ruleSet{leases: operationsOf([]registrationv1.OperationType{registrationv1.Create})},
		api:     schema.GroupVersion{Group: leases.group, Version: leases.version},
	}
	s := mustParse(t)
	s.ExemptHeartbeats = true
	exemption := s.routeWebhook("plain", m).MatchConditions[1].Expression
	m.route.Converted = true
	want := []registrationv1.MatchCondition{program.MatchConditions[0], {
		Name:       "sluice.dev/converted",
		Expression: `(request.requestResource.group != "coordination.k8s.io" || request.requestResource.version != "v1") && (` + exemption + ")",
	}}
	if diff := cmp.Diff(want, s.routeWebhook("converted", m).MatchConditions); diff != "" {
		t.Error(diff)
	}
}

func TestConvertedWebhooksHaveValidAndDistinctNames(t *testing.T) {
	likeConverted := "p" + convertedSuffix(schema.GroupVersion{Group: "x.io", Version: "v1"})
	// This name fits in that of the policy's first webhook, but leaves no room for a suffix.
	long := "t/" + strings.Repeat("a", 210)
	var programs []*engine.Program
	for _, key := range []string{"p", likeConverted, "a-b", "a/b", long} {
		programs = append(programs, conditional(key, "x.io/v1/Thing CREATE", "x.io/v2/Thing CREATE", "x.io/v1/Thing/scale UPDATE", "x.io/v2/Thing/scale UPDATE"))
	}
	seen := map[string]bool{}
	for _, w := range mustParse(t).resourceWebhooks(false, programs, thingsInTwoVersions(), nil) {
		if faults := validation.IsFullyQualifiedName(field.NewPath("name"), w.Name); len(faults) > 0 || seen[w.Name] {
			t.Errorf("%s is repeated or invalid: %v", w.Name, faults)
		}
		seen[w.Name] = true
		for step := range strings.SplitSeq(strings.TrimPrefix(*w.ClientConfig.Service.Path, "/"), "/") {
			if faults := validation.IsDNS1123Subdomain(step); len(faults) > 0 {
				t.Errorf("the path of %s is invalid: %v", w.Name, faults)
			}
		}
	}
	// Each policy has one webhook as sent and two converted ones, and as many again for the scale.
	if want := 6 * len(programs); len(seen) != want {
		t.Errorf("got %d webhooks, want %d", len(seen), want)
	}
}
