package webhookconfig

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

func served(group, kind, name string, namespaced bool) cluster.Resource {
	api := schema.GroupVersion{Group: group, Version: "v1"}
	name, subresource, _ := strings.Cut(name, "/")
	return cluster.Resource{
		APIResource: engine.APIResource{Kind: api.WithKind(kind), Resource: api.WithResource(name), Namespaced: namespaced},
		Subresource: subresource,
	}
}

var catalog = cluster.NewCatalog([]cluster.Resource{
	served("", "ConfigMap", "configmaps", true),
	served("", "Namespace", "namespaces", false),
	served("", "Pod", "pods", true),
	served("", "Pod", "pods/ephemeralcontainers", true),
	served("", "Pod", "pods/exec", true),
	served("apps", "Deployment", "deployments", true),
	served("apps", "Deployment", "deployments/scale", true),
	served("sluice.dev", "UpdateRequest", "updaterequests", true),
}, schema.GroupVersion{Group: "down.example.com", Version: "v1"})

// policy returns a program with one rule. Each subscription is "KIND OPERATION...".
func policy(key string, ruleType engine.RuleType, subscriptions ...string) *engine.Program {
	program := &engine.Program{Key: engine.Key{Kind: "ClusterPolicy", Name: key}, Admission: true}
	if namespace, name, ok := strings.Cut(key, "/"); ok {
		program.Key = engine.Key{Kind: "Policy", Namespace: namespace, Name: name}
	}
	rule := &engine.Rule{Program: program, Type: ruleType}
	for _, text := range subscriptions {
		words := strings.Fields(text)
		subscription := engine.Subscription{KindSelector: engine.ParseKindSelector(words[0])}
		for _, word := range words[1:] {
			subscription.Operations = append(subscription.Operations, admissionv1.Operation(word))
		}
		rule.Subscriptions = append(rule.Subscriptions, subscription)
	}
	program.Rules = []*engine.Rule{rule}
	return program
}

func parse(args ...string) (*settings, error) {
	options := Options{Namespace: "sluice"}
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	options.AddFlags(flags)
	flags.BoolVar(&options.KyvernoNames, "kyverno-names", false, "")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	return options.check()
}

func mustParse(t *testing.T, args ...string) *settings {
	t.Helper()
	s, err := parse(args...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func describeRules(webhooks []plannedWebhook) (lines []string) {
	for _, w := range webhooks {
		for _, r := range w.Rules {
			lines = append(lines, fmt.Sprintf("%s/%s %v %v %s", r.APIGroups[0], r.APIVersions[0], r.Resources, r.Operations, *r.Scope))
		}
	}
	return lines
}

func TestRules(t *testing.T) {
	for name, test := range map[string]struct {
		key           string
		subscriptions []string
		want          []string
	}{
		"operations are sorted":          {"p", []string{"Pod UPDATE CREATE"}, []string{"/v1 [pods] [CREATE UPDATE] Namespaced"}},
		"a subresource stands alone":     {"p", []string{"Pod/exec CONNECT"}, []string{"/v1 [pods/exec] [CONNECT] Namespaced"}},
		"an unknown kind is left out":    {"p", []string{"Widget CREATE"}, nil},
		"own kinds are left out":         {"p", []string{"UpdateRequest CREATE", "sluice.dev/v1/* CREATE"}, nil},
		"a malformed kind is left out":   {"p", []string{"a/b/c/d/e CREATE"}, nil},
		"a partial wildcard is resolved": {"p", []string{"Config* CREATE"}, []string{"/v1 [configmaps] [CREATE] Namespaced"}},
		"only subresources":              {"p", []string{"Deployment/?* UPDATE"}, []string{"apps/v1 [deployments/scale] [UPDATE] Namespaced"}},
		"one group stays a wildcard":     {"p", []string{"apps/v1/* CREATE"}, []string{"apps/v1 [*] [CREATE] *"}},
		"a Policy's wildcard is scoped":  {"ns/p", []string{"* CREATE"}, []string{"*/* [*] [CREATE] Namespaced"}},
		"everything covers everything":   {"p", []string{"*/* CREATE", "* CREATE", "Pod/exec CREATE", "*/scale CREATE"}, []string{"*/* [*/*] [CREATE] *"}},
		"a Policy gets no cluster-wide kind": {
			"ns/p", []string{"Namespace CREATE", "Names* UPDATE", "Config* CREATE"}, []string{"/v1 [configmaps] [CREATE] Namespaced"},
		},
		"operations add up, and split rules": {
			"p", []string{"ConfigMap CREATE", "ConfigMap DELETE", "Namespace CREATE", "Deployment CREATE"},
			[]string{"/v1 [configmaps] [CREATE DELETE] Namespaced", "/v1 [namespaces] [CREATE] *", "apps/v1 [deployments] [CREATE] Namespaced"},
		},
		"a wildcard covers only its operations, and no subresource": {
			"p", []string{"* CREATE", "ConfigMap CREATE UPDATE", "Pod/exec CREATE"},
			[]string{"/v1 [configmaps] [UPDATE] Namespaced", "/v1 [pods/exec] [CREATE] Namespaced", "*/* [*] [CREATE] *"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := mustParse(t).resourceWebhooks(false, []*engine.Program{policy(test.key, engine.Validate, test.subscriptions...)}, catalog, nil)
			if diff := cmp.Diff(test.want, describeRules(got)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRulesSendExactlyWhatIsNeeded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 500 {
		d := ruleSet{}
		for range 6 {
			d[resourcePattern{pick("*", "a", "b"), "v1", pick("*", "x", "y"), pick("", "*", "s"), registrationv1.ScopeType(pick("*", "Namespaced"))}] |= operations(random.IntN(16))
		}
		for range 20 {
			request := resourcePattern{pick("a", "b"), "v1", pick("x", "y"), pick("", "s"), registrationv1.ScopeType(pick("Cluster", "Namespaced"))}
			var want, got operations
			for t, wanted := range d {
				if t.covers(request) {
					want |= wanted
				}
			}
			for _, rule := range d.rules() {
				for _, name := range rule.Resources {
					resource, subresource, _ := strings.Cut(name, "/")
					if (resourcePattern{rule.APIGroups[0], "v1", resource, subresource, *rule.Scope}).covers(request) {
						got |= operationsOf(rule.Operations)
					}
				}
			}
			if got != want {
				t.Fatalf("%v: the rules for %v send %v, want %v", request, d, got.names(), want.names())
			}
		}
	}
}

func TestRulesOfAnUnavailableAPIStay(t *testing.T) {
	stored := []webhook{{Name: "validate.sluice.svc-fail", Rules: ruleSet{
		{"down.example.com", "v1", "widgets", "", "*"}: 2,
		{"gone.example.com", "v1", "gadgets", "", "*"}: 2,
	}.rules()}}
	got := mustParse(t).resourceWebhooks(false, []*engine.Program{policy("p", engine.Validate, "Widget CREATE", "Gadget CREATE")}, catalog, stored)
	if diff := cmp.Diff([]string{"down.example.com/v1 [widgets] [CREATE] *"}, describeRules(got)); diff != "" {
		t.Error(diff)
	}
}

func TestWebhooks(t *testing.T) {
	open, slow, off := policy("open", engine.Generate, "* CREATE"), policy("slow", engine.MutateExisting, "Pod CREATE"), policy("off", engine.Validate, "Pod CREATE")
	open.FailOpen, open.TimeoutSeconds, slow.TimeoutSeconds = true, 1, 45
	own := policy("ns/own", engine.Validate, "Pod CREATE")
	own.MatchConditions = []registrationv1.MatchCondition{{Name: "mine", Expression: "true"}}
	off.Admission, off.MatchConditions = false, own.MatchConditions
	programs := []*engine.Program{open, slow, off, own, policy("mutate", engine.Mutate, "Pod CREATE")}
	ownPath := "/validate/fail/" + policycache.RouteOf(own.Rules[0], false).Group

	for name, test := range map[string]struct {
		args     []string
		mutating bool
		want     []string
	}{
		"validating": {[]string{`--webhook-match-conditions=[{"name":"all","expression":"true"}]`}, false, []string{
			"validate.sluice.svc-fail /validate/fail Fail 30 [all]",
			"validate.sluice.svc-fail-finegrained-ns-own " + ownPath + " Fail 10 [mine]",
			"validate.sluice.svc-ignore /validate/ignore Ignore 10 [all sluice.dev/not-own]",
		}},
		"mutating, by URL, forced open": {[]string{"--kyverno-names", "--webhook-url=https://host:1/base/", "--force-failure-policy-ignore"}, true, []string{
			"mutate.kyverno.svc-fail https://host:1/base/mutate/fail Ignore 10 []",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, w := range mustParse(t, test.args...).resourceWebhooks(test.mutating, programs, catalog, nil) {
				address := w.ClientConfig.URL
				if address == nil {
					address = w.ClientConfig.Service.Path
				}
				var conditions []string
				for _, c := range w.MatchConditions {
					conditions = append(conditions, c.Name)
				}
				got = append(got, fmt.Sprintf("%s %s %s %d %v", w.Name, *address, *w.FailurePolicy, *w.TimeoutSeconds, conditions))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	var programs []*engine.Program
	add := func(key string) (group string) {
		program := policy(key, engine.Validate, "Pod CREATE")
		program.MatchConditions = []registrationv1.MatchCondition{{Name: "c", Expression: "true"}}
		programs = append(programs, program)
		return policycache.RouteOf(program.Rules[0], false).Group
	}
	for _, key := range []string{"a-b-c", "a/b-c", "a-b/c", strings.Repeat("x.", 126) + "x"} {
		add(key)
	}
	// The readable name of the second spells the name that stands in for the first.
	add("t/" + strings.TrimPrefix(add("t/finegrained-t-"+strings.Repeat("a", 220)), "finegrained-t-"))
	var names []string
	for _, w := range mustParse(t).resourceWebhooks(false, programs, catalog, nil) {
		if errs := validation.IsFullyQualifiedName(field.NewPath("name"), w.Name); len(errs) > 0 {
			t.Error(errs)
		}
		names = append(names, w.Name)
	}
	if len(slices.Compact(names)) != len(programs) {
		t.Errorf("names: %q", names)
	}
}

func TestOwnNamespaceIsAlwaysExempt(t *testing.T) {
	for want, args := range map[string][]string{
		"kubernetes.io/metadata.name notin (kube-system,sluice)":     nil,
		"env notin (dev),kubernetes.io/metadata.name notin (sluice)": {"--webhook-exempt-namespaces=", "--webhook-namespace-selector=env!=dev"},
	} {
		if got := metav1.FormatLabelSelector(mustParse(t, args...).namespaces); got != want {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, arg := range []string{
		"--webhook-timeout=31s", "--webhook-timeout=1500ms", "--webhook-url=http://host", "--webhook-url=https://host?x",
		"--webhook-namespace-selector=a>1", "--webhook-object-selector=a in", "--webhook-exempt-namespaces=a b", `--webhook-match-conditions=[{"expr":""}]`,
	} {
		flag, _, _ := strings.Cut(arg, "=")
		if _, err := parse(arg); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: got %v", arg, err)
		}
	}
}

// The API server quotes a condition that fails to the requester.
func TestConditionsAreRewrittenOnlyForTheSubresourcesThatNeedIt(t *testing.T) {
	program := policy("own", engine.Validate, "Deployment UPDATE", "Deployment/scale UPDATE")
	program.MatchConditions = []registrationv1.MatchCondition{{Name: "mine", Expression: "object.a"}}
	var got []string
	for _, w := range mustParse(t).resourceWebhooks(false, []*engine.Program{program}, catalog, nil) {
		got = append(got, fmt.Sprint(w.Rules[0].Resources, " ", w.MatchConditions[0].Expression))
	}
	want := []string{"[deployments/scale] has(request.subResource) && request.subResource == 'scale' || (object.a\n)", "[deployments] object.a"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
