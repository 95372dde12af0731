package webhookconfig

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

const configMaps = `resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]`

// validating compiles a ValidatingPolicy, or for "namespace/name" a namespaced one.
func validating(t *testing.T, key, constraints, more string) *engine.Program {
	t.Helper()
	kind, metadata := "ValidatingPolicy", "name: "+key
	if namespace, name, ok := strings.Cut(key, "/"); ok {
		kind, metadata = "NamespacedValidatingPolicy", "namespace: "+namespace+", name: "+name
	}
	object := &unstructured.Unstructured{}
	err := yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: policies.kyverno.io/v1, kind: %s, metadata: {%s},
		spec: {matchConstraints: {%s}, validations: [{expression: "true"}], %s}}`, kind, metadata, constraints, more), &object.Object)
	if err != nil {
		t.Fatal(err)
	}
	program, err := engine.New(nil, engine.Options{}).Compile(object)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestRulesThatNameResources(t *testing.T) {
	for name, test := range map[string]struct {
		key, rule string
		want      []string
	}{
		"a creation implies no subresource": {"p", `apiGroups: [""], resources: [pods, services]`, []string{"/v1 [pods services] [CREATE] *"}},
		"a kind need not be served yet":     {"p", `apiGroups: [new.io], resources: [things], scope: Cluster`, []string{"new.io/v1 [things] [CREATE] Cluster"}},
		"a wildcard takes in what it covers": {"p", `apiGroups: [""], resources: [pods/exec]}, {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: ["pods/*"]`,
			[]string{"/v1 [pods/*] [CREATE] *"}},
		"a tenant gets namespaced objects": {"ns/p", `apiGroups: [""], resources: ["*"]`, []string{"/v1 [*] [CREATE] Namespaced"}},
		"Sluice's kinds are exempt":        {"p", `apiGroups: [sluice.dev], resources: ["*"]`, nil},
	} {
		program := validating(t, test.key, "resourceRules: [{apiVersions: [v1], operations: [CREATE], "+test.rule+"}]", "")
		if diff := cmp.Diff(test.want, describeRules(mustParse(t).resourceWebhooks(false, []*engine.Program{program}, catalog, nil))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestWebhooksOfTheCELKinds(t *testing.T) {
	const condition = `matchConditions: [{name: mine, expression: "true"}]`
	skipping := func(namespaces string) string {
		return configMaps + `, namespaceSelector: {matchExpressions: [{key: team, operator: NotIn, values: [` + namespaces + `]}]}`
	}
	programs := []*engine.Program{
		validating(t, "a", skipping("net, ci")+", objectSelector: {matchLabels: {a: b}}", ""),
		validating(t, "b", skipping("net"), ""),
		validating(t, "exact", configMaps+", matchPolicy: Exact, objectSelector: {matchLabels: {a: b}}", "failurePolicy: Ignore"),
		validating(t, "quick", configMaps, "webhookConfiguration: {timeoutSeconds: 2}"),
		validating(t, "x/p", configMaps, ""),
		validating(t, "y2/p", configMaps, ""),
		validating(t, "z/own", configMaps, condition),
	}
	s := mustParse(t, "--kyverno-names", `--webhook-match-conditions=[{"name":"mine","expression":"true"}]`)
	var got []string
	for _, w := range s.resourceWebhooks(false, programs, catalog, nil) {
		var conditions []string
		for _, c := range w.MatchConditions {
			conditions = append(conditions, c.Name)
		}
		if !cmp.Equal(w.NamespaceSelector.MatchExpressions[0], s.exempt.MatchExpressions[0]) {
			t.Errorf("%s does not exempt Sluice's namespace", w.Name)
		}
		namespaces := &metav1.LabelSelector{MatchExpressions: w.NamespaceSelector.MatchExpressions[1:]}
		got = append(got, fmt.Sprintf("%s %s %ds %v %s %s", w.Name, *w.MatchPolicy, *w.TimeoutSeconds, conditions,
			metav1.FormatLabelSelector(namespaces), metav1.FormatLabelSelector(w.ObjectSelector)))
	}
	if diff := cmp.Diff([]string{
		"nvpol.validate.kyverno.svc-fail Equivalent 10s [mine] kubernetes.io/metadata.name in (x,y2) <none>",
		"nvpol.validate.kyverno.svc-fail-finegrained-z-own Equivalent 10s [mine sluice.dev/exemption-0] kubernetes.io/metadata.name in (z) <none>",
		"vpol.validate.kyverno.svc-fail Equivalent 10s [mine] team notin (net) <none>",
		"vpol.validate.kyverno.svc-fail-finegrained-quick Equivalent 2s [sluice.dev/exemption-0] <none> <none>",
		"vpol.validate.kyverno.svc-ignore-finegrained-exact Exact 10s [sluice.dev/exemption-0] <none> a in (b)",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAMutatingPolicyIsReinvokedOnlyIfItAsks(t *testing.T) {
	classic, cel := policy("a", engine.Mutate, "Pod CREATE"), policy("b", engine.Mutate, "Pod CREATE")
	asking := policy("c", engine.Mutate, "Pod CREATE")
	cel.Key.Kind, asking.Key.Kind = "MutatingPolicy", "MutatingPolicy"
	asking.Reinvoked, asking.OwnWebhook = true, true
	cel.Rules[0].Traits.MutatesOnce = true
	asking.Rules[0].Traits = engine.Traits{ConditionsAreLogic: true, MutatesOnce: true}
	var got []string
	for _, w := range mustParse(t).resourceWebhooks(true, []*engine.Program{classic, cel, asking}, catalog, nil) {
		got = append(got, fmt.Sprint(w.Name, " ", *w.ReinvocationPolicy))
	}
	if diff := cmp.Diff([]string{"mpol.mutate.sluice.svc-fail Never", "mpol.mutate.sluice.svc-fail-finegrained-c IfNeeded", "mutate.sluice.svc-fail IfNeeded"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestASharedSelectorLeavesNoMemberOut(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	selects := func(selector *metav1.LabelSelector, set labels.Set) bool {
		compiled, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil {
			t.Fatal(err)
		}
		return compiled.Matches(set)
	}
	for range 2000 {
		distinctRuleSets := make([]metav1.LabelSelector, 1+random.IntN(3))
		var shared requirements
		for i := range distinctRuleSets {
			for range 2 {
				r := metav1.LabelSelectorRequirement{Key: pick("a", "b"), Operator: metav1.LabelSelectorOperator(pick("In", "NotIn", "Exists", "DoesNotExist"))}
				if strings.HasSuffix(string(r.Operator), "In") {
					r.Values = []string{pick("1", "2", "3"), pick("1", "2", "3")}
				}
				distinctRuleSets[i].MatchExpressions = append(distinctRuleSets[i].MatchExpressions, r)
			}
			if own := requirementsOf(&distinctRuleSets[i]); i == 0 {
				shared = own
			} else {
				shared = shared.or(own)
			}
		}
		set := labels.Set{pick("a", "c"): pick("1", "2", "3"), pick("b", "c"): pick("1", "2", "3")}
		for i := range distinctRuleSets {
			if selects(&distinctRuleSets[i], set) && !selects(shared.within(&metav1.LabelSelector{}), set) {
				t.Fatalf("%v selects %v, but %v does not", distinctRuleSets[i], set, shared)
			}
		}
	}
}

func TestPoliciesThatListDifferentVersions(t *testing.T) {
	v1, v2 := served("x.io", "Thing", "things", true), served("x.io", "Thing", "things", true)
	v2.Resource.Version = "v2"
	things := cluster.NewCatalog([]cluster.Resource{v2, v1, served("x.io", "Other", "others", true)})
	for name, test := range map[string]struct {
		resource, a, b string
		want           []string
	}{
		"they agree":         {"things", "v1", "v1", []string{"vpol [v1]"}},
		"only one is served": {"others", "v1", "'*'", []string{"vpol [* v1]"}},
		"one lists all":      {"things", "v1", "'*'", []string{"vpol [* v1 v2]", "vpol-converted [v1]"}},
		"each has its own":   {"things", "v1", "v2", []string{"vpol [v1 v2]", "vpol-converted [v1]", "vpol-converted [v2]"}},
	} {
		listing := func(key, version string) *engine.Program {
			return validating(t, key, "resourceRules: [{apiGroups: [x.io], apiVersions: ["+version+"], operations: [CREATE], resources: ["+test.resource+"]}]", "")
		}
		var got []string
		for _, w := range mustParse(t).resourceWebhooks(false, []*engine.Program{listing("a", test.a), listing("b", test.b)}, things, nil) {
			var versions []string
			for _, rule := range w.Rules {
				versions = append(versions, rule.APIVersions...)
			}
			got = append(got, fmt.Sprint(path.Base(*w.ClientConfig.Service.Path), " ", slices.Compact(versions)))
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
