package webhookconfig

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/pkg/engine"
)

func TestTenantsGetAWebhookOnlyWhereTheyNeedOne(t *testing.T) {
	const exempt = "kubernetes.io/metadata.name notin (kube-system,sluice)"
	platform := policy("platform", engine.Validate, "ConfigMap CREATE")
	slow := policy("shop/slow", engine.Validate, "ConfigMap CREATE")
	slow.TimeoutSeconds = 30
	pair := func(timeout int) []string {
		return []string{
			"validate.sluice.svc-fail 10 " + exempt + ",kubernetes.io/metadata.name notin (shop)",
			fmt.Sprintf("validate.sluice.svc-fail-tenants %d %s,kubernetes.io/metadata.name in (shop)", timeout, exempt),
		}
	}
	for name, test := range map[string]struct {
		programs []*engine.Program
		want     []string
	}{
		"alone, a Policy narrows the webhook": {
			[]*engine.Program{policy("shop/p", engine.Validate, "ConfigMap CREATE")},
			[]string{"validate.sluice.svc-fail 10 " + exempt + ",kubernetes.io/metadata.name in (shop)"},
		},
		"a Policy that asks for nothing more changes nothing": {
			[]*engine.Program{platform, policy("shop/p", engine.Validate, "ConfigMap CREATE")},
			[]string{"validate.sluice.svc-fail 10 " + exempt},
		},
		"another kind needs a second webhook": {[]*engine.Program{platform, policy("shop/p", engine.Validate, "Deployment CREATE")}, pair(10)},
		"so does a longer timeout":            {[]*engine.Program{platform, slow}, pair(30)},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, w := range mustParse(t).resourceWebhooks(false, test.programs, catalog, nil) {
				got = append(got, fmt.Sprintf("%s %d %s", w.Name, *w.TimeoutSeconds, metav1.FormatLabelSelector(w.NamespaceSelector)))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// calls counts the webhooks that the API server would call for a CREATE. A
// Namespace is in the namespace of its own name.
func calls(t *testing.T, webhooks []plannedWebhook, request resourcePattern, namespace string) int {
	t.Helper()
	count := 0
	for _, w := range webhooks {
		selector, err := metav1.LabelSelectorAsSelector(w.NamespaceSelector)
		if err != nil {
			t.Fatal(err)
		}
		if namespace != "" && !selector.Matches(labels.Set{corev1.LabelMetadataName: namespace}) {
			continue
		}
		if slices.ContainsFunc(w.Rules, func(rule registrationv1.RuleWithOperations) bool {
			return slices.ContainsFunc(rule.Resources, func(name string) bool {
				resource, subresource, _ := strings.Cut(name, "/")
				return resourcePattern{rule.APIGroups[0], rule.APIVersions[0], resource, subresource, *rule.Scope}.covers(request)
			})
		}) {
			count++
		}
	}
	return count
}

func TestEachRequestIsSentOnceAndOnlyForPoliciesThatCanApply(t *testing.T) {
	requests := []resourcePattern{
		{"", "v1", "configmaps", "", registrationv1.NamespacedScope},
		{"apps", "v1", "deployments", "", registrationv1.NamespacedScope},
		{"apps", "v1", "deployments", "scale", registrationv1.NamespacedScope},
		{"", "v1", "namespaces", "", registrationv1.ClusterScope},
		{"", "v1", "nodes", "", registrationv1.ClusterScope},
	}
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	s := mustParse(t)
	for range 300 {
		var programs []*engine.Program
		for i := range 1 + random.IntN(4) {
			key := fmt.Sprintf("%sp%d", pick("", "shop/", "bank/"), i)
			programs = append(programs, policy(key, engine.Validate, pick("*", "*/*", "apps/v1/*", "ConfigMap", "Namespace", "Deployment")+" CREATE"))
		}
		webhooks := s.resourceWebhooks(false, programs, catalog, nil)
		for _, request := range requests {
			for _, namespace := range []string{"shop", "bank", "plain"} {
				if request.resource == "nodes" {
					namespace = ""
				}
				needed, allowed := false, false
				for _, program := range programs {
					alone := s.resourceWebhooks(false, []*engine.Program{program}, catalog, nil)
					needed = needed || calls(t, alone, request, namespace) > 0
					allowed = allowed || namespace != "" && program.Key.Namespace == namespace
				}
				if got := calls(t, webhooks, request, namespace); got > 1 || needed && got == 0 || !needed && !allowed && got == 1 {
					t.Fatalf("%v in %q is sent %d times, with the rules %q", request, namespace, got, describeRules(webhooks))
				}
			}
		}
	}
}
