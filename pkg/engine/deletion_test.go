package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

func cleanupPolicy(spec string) string {
	return `{apiVersion: kyverno.io/v2, kind: ClusterCleanupPolicy, metadata: {name: p}, spec: {schedule: "@daily", ` + spec + `}}`
}

func deletingPolicy(spec string) string {
	return `{apiVersion: policies.kyverno.io/v1, kind: DeletingPolicy, metadata: {name: p}, spec: {schedule: "@daily", ` + spec + `}}`
}

// expandingPolicy is a deletingPolicy whose author has asked for wildcards.
func expandingPolicy(spec string) string {
	return strings.Replace(deletingPolicy(spec), "name: p}", `name: p, annotations: {sluice.dev/expand-wildcards: "true"}}`, 1)
}

// deletingInShop turns either kind into its namespaced variant.
func deletingInShop(policy string) string {
	return strings.NewReplacer("ClusterCleanupPolicy", "CleanupPolicy", "DeletingPolicy", "NamespacedDeletingPolicy",
		"metadata: {name: p", "metadata: {namespace: shop, name: p").Replace(policy)
}

func annotatedDryRun(policy, text string) string {
	return strings.Replace(policy, "name: p}", `name: p, annotations: {sluice.dev/dry-run: "`+text+`"}}`, 1)
}

func cleaning(resources string) string { return `match: {any: [{resources: {` + resources + `}}]}` }

func deletingOf(resources, more string) string {
	return `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [` + resources + `]}], ` + more + `}`
}

// deleted judges the same few objects, and lists those that go. One that cannot be judged has a "?".
func deleted(t *testing.T, policy string, exceptions ...string) string {
	t.Helper()
	e := newEngine(t)
	var compiled []*engine.Exception
	for _, text := range exceptions {
		exception, err := e.CompileException(object(t, text))
		if err != nil {
			t.Fatal(err)
		}
		compiled = append(compiled, exception)
	}
	set := compile(t, e, policy).WithExceptions(compiled...)
	var names []string
	for _, text := range []string{
		`{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop, labels: {old: "yes"}}, spec: {containers: [{name: a, image: "a:1"}]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: post, namespace: blog}, spec: {containers: [{name: b, image: "b:2"}]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: lost, namespace: broken, labels: {old: "no"}}, spec: {containers: [{name: c, image: "c:2"}]}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: blog, labels: {tier: tin}}}`,
	} {
		o := object(t, text)
		switch deletes, err := e.Deletes(t.Context(), set, set.Programs()[0], apiResource("v1", o.GetKind(), true).Resource, o); {
		case err != nil && deletes:
			t.Errorf("%s is deleted despite %v", o.GetName(), err)
		case err != nil:
			names = append(names, o.GetName()+"?")
		case deletes:
			names = append(names, o.GetName())
		}
	}
	return strings.Join(names, " ")
}

func TestWhatAPolicyDeletes(t *testing.T) {
	const (
		gold  = `namespaceSelector: {matchLabels: {tier: gold}}`
		isOld = `{key: "{{ target.metadata.labels.old }}", operator: Equals, value: "yes"}`
		never = `{key: a, operator: Equals, value: b}`
	)
	pods, celPods := cleaning(`kinds: [Pod]`)+", ", deletingOf("pods", "")+", "
	excluding := func(resources string) string { return `exclude: {any: [{resources: {` + resources + `}}]}` }
	for name, c := range map[string]struct{ policy, want string }{
		"no conditions":                   {cleanupPolicy(pods), "cart post lost"},
		"operations play no part":         {cleanupPolicy(cleaning(`kinds: [Pod], operations: [UPDATE]`) + ", " + excluding(`names: [cart], operations: [DELETE]`)), "post lost"},
		"excluding an operation alone":    {cleanupPolicy(pods + excluding(`operations: [DELETE]`)), ""},
		"an exclusion in another version": {cleanupPolicy(pods + excluding(`kinds: [v2/Pod], names: [cart]`)), "post lost"},
		"a selector picks Namespaces":     {cleanupPolicy(cleaning(`kinds: [Pod, Namespace], ` + gold)), "cart lost? shop"},
		"a selector excludes Namespaces":  {cleanupPolicy(cleaning(`kinds: [Pod, Namespace]`) + ", " + excluding(gold)), "post lost? blog"},
		"a missing field":                 {cleanupPolicy(pods + `conditions: {all: [` + isOld + `]}`), "cart post?"},
		"an empty any is true":            {cleanupPolicy(pods + `conditions: {any: []}`), "cart post lost"},
		"all goes first":                  {cleanupPolicy(pods + `conditions: {any: [` + isOld + `], all: [` + never + `]}`), ""},
		"context for each object": {cleanupPolicy(pods + `context: [{name: who, variable: {jmesPath: target.metadata.name}}],
			conditions: {all: [{key: "{{ who }}/{{ request.namespace }}", operator: Equals, value: post/blog}]}`), "post"},
		"images of each object": {cleanupPolicy(pods + `conditions: {all: [{key: "{{ images.containers.*.tag }}", operator: AnyIn, value: ["1"]}]}`), "cart"},
		"confined":              {deletingInShop(cleanupPolicy(cleaning(`kinds: [Pod, Namespace]`))), "cart"},
		"confined lookups": {deletingInShop(cleanupPolicy(pods + `context: [{name: pods, apiCall: {urlPath: /api/v1/namespaces/blog/pods}}],
			conditions: {all: [{key: "{{ pods }}", operator: NotEquals, value: a}]}`)), "cart?"},

		"CEL: no conditions":      {deletingPolicy(celPods), "cart post lost"},
		"CEL: a wildcard":         {expandingPolicy(deletingOf(`"*"`, "")), "cart post lost shop blog"},
		"CEL: a selector":         {deletingPolicy(deletingOf("pods, namespaces", gold)), "cart lost? shop"},
		"CEL: wildcard, selector": {expandingPolicy(deletingOf(`"*"`, gold)), "cart lost?"},
		"CEL: confined":           {deletingInShop(expandingPolicy(deletingOf(`"*"`, ""))), "cart"},
		"CEL: an exclusion":       {deletingPolicy(deletingOf("pods", `excludeResourceRules: [{apiGroups: [""], apiVersions: [v2], operations: [DELETE], resources: [pods], resourceNames: [cart]}]`)), "post lost"},
		"CEL: a bare exclusion":   {deletingPolicy(deletingOf("pods", `excludeResourceRules: [{resources: [pods], resourceNames: [cart]}]`)), "post lost"},
		"CEL: excluding a name":   {deletingPolicy(deletingOf("pods", `excludeResourceRules: [{resourceNames: [cart]}]`)), "post lost"},
		"CEL: variables":          {deletingPolicy(celPods + `variables: [{name: old, expression: object.metadata.labels.old}], conditions: [{name: a, expression: "variables.old == 'yes'"}]`), "cart post?"},
		"CEL: false beats errors": {deletingPolicy(celPods + `conditions: [{name: a, expression: "object.none == 1"}, {name: b, expression: "object.metadata.name == 'cart'"}]`), "cart?"},
		"CEL: a Namespace's own":  {deletingPolicy(deletingOf("namespaces", "") + `, conditions: [{name: a, expression: "namespaceObject.metadata.labels.tier == 'tin'"}]`), "blog"},
	} {
		if got := deleted(t, c.policy); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestExceptionsSpareObjects(t *testing.T) {
	cleanup, deleting := cleanupPolicy(cleaning(`kinds: [Pod]`)), deletingPolicy(deletingOf("pods", ""))
	forCEL := func(kind, more string) string {
		return celException("name: a", `policyRefs: [{name: p, kind: `+kind+`}], matchConditions: [{name: a, expression: "object.metadata.labels.old == 'yes'"}], `+more)
	}
	classic := func(policy, more string) string {
		return exceptionObject("a", `exceptions: [{policyName: `+policy+`, ruleNames: [r]}], `+more)
	}
	for name, c := range map[string]struct{ policy, exception, want string }{
		"in doubt, an object stays": {deleting, forCEL("DeletingPolicy", ""), "post? lost"},
		"one that lists images":     {deleting, forCEL("DeletingPolicy", "images: [a]"), "post? lost"},
		"one that has expired":      {deleting, forCEL("DeletingPolicy", `expiresAt: "2020-01-01T00:00:00Z"`), "cart post lost"},
		"one for another kind":      {deleting, forCEL("ValidatingPolicy", ""), "cart post lost"},
		"of a cleanup policy":       {cleanup, forCEL("ClusterCleanupPolicy", ""), "post? lost"},
		"of a namespaced one":       {deletingInShop(cleanup), forCEL("CleanupPolicy", ""), ""},
		"kyverno.io":                {cleanup, classic("p", cleaning(`names: [post], operations: [DELETE]`)), "cart lost"},
		"kyverno.io, namespaced":    {deletingInShop(cleanup), classic("shop/p", cleaning(`kinds: [Pod]`)), ""},
		"kyverno.io, any version":   {cleanup, classic("p", cleaning(`kinds: [v2/Pod], names: [post]`)), "cart lost"},
		"of a deletion": {deleting, celException("name: a", `policyRefs: [{name: p, kind: DeletingPolicy}],
			matchConditions: [{name: a, expression: "request.operation == 'DELETE' && oldObject.metadata.name == 'post'"}]`), "cart lost"},
		"kyverno.io, of a deletion": {cleanup, classic("p", cleaning(`names: [post]`)+
			`, conditions: {all: [{key: "{{ request.operation }}", operator: Equals, value: DELETE}]}`), "cart lost"},
		"kyverno.io, another": {cleanup, classic("shop/p", cleaning(`kinds: [Pod]`)), "cart post lost"},
		"kyverno.io, conditions": {cleanup, classic("p", cleaning(`kinds: [Pod]`)+
			`, conditions: {all: [{key: "{{ request.object.metadata.labels.old }}", operator: Equals, value: "yes"}]}`), "post? lost"},
	} {
		if got := deleted(t, c.policy, c.exception); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestDeletionErrorsQuoteNoSecret(t *testing.T) {
	e := newEngine(t)
	for _, policy := range []string{
		cleanupPolicy(cleaning(`kinds: [Secret]`) + `, conditions: {all: [{key: "{{ time_since('', target.data.k, '') }}", operator: Equals, value: a}]}`),
		deletingPolicy(deletingOf("secrets", "") + `, conditions: [{name: a, expression: "{'a': 1}[object.data.k] == 1"}]`),
	} {
		set := compile(t, e, policy)
		secret := object(t, `{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, data: {k: aHVudGVyMg}}`)
		_, err := e.Deletes(t.Context(), set, set.Programs()[0], apiResource("v1", "Secret", true).Resource, secret)
		if err == nil || strings.Contains(err.Error(), "aHVudGVyMg") {
			t.Errorf("%s: got %v", policy, err)
		}
	}
}

func TestListings(t *testing.T) {
	e := engine.New(newTenantCluster(t), engine.Options{})
	for policy, want := range map[string]string{
		cleanupPolicy(cleaning(`kinds: [Pod, Namespace], namespaces: [b, a], names: ["x*"], selector: {matchLabels: {k: v, "w*": v}}`)):    "pods [a b] [] k=v; namespaces [] [] k=v",
		cleanupPolicy(`match: {any: [{resources: {kinds: [Pod], names: [a], namespaces: [a]}}, {resources: {kinds: [Pod], names: [b]}}]}`): "pods [] [a b] ",
		cleanupPolicy(`match: {all: [{resources: {kinds: [Pod]}}, {resources: {names: [b]}}]}`):                                            "pods [] [b] ",
		cleanupPolicy(cleaning(`kinds: [Service]`)):                                                                                      "services [] [] ",
		cleanupPolicy(cleaning(`kinds: [Widget, example.com/v1/Service]`)):                                                               "services.example.com [] [] ; not served",
		deletingPolicy(deletingOf("pods, widgets", `objectSelector: {matchLabels: {k: v}}`)):                                             "pods [] [] k=v; not served",
		deletingInShop(deletingPolicy(deletingOf("pods, namespaces", ""))):                                                               "pods [shop] [] ",
		expandingPolicy(`matchConstraints: {resourceRules: [{apiGroups: ["", apps], apiVersions: ["*"], resources: [deployments]}]}`):    "deployments.apps [] [] ",
		expandingPolicy(`matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: Cluster}]}`): "namespaces [] [] ",
	} {
		listings, err := e.Listings(t.Context(), compile(t, e, policy).Programs()[0])
		var got []string
		for _, l := range listings {
			got = append(got, fmt.Sprintf("%s %v %v %s", l.Resource.GroupResource(), l.Namespaces, l.Names, l.LabelSelector))
		}
		if errors.Is(err, engine.ErrNotServed) {
			got = append(got, "not served")
		}
		if got := strings.Join(got, "; "); got != want {
			t.Errorf("%s\ngot  %s (%v)\nwant %s", policy, got, err, want)
		}
	}
}

func TestSubmissionOfPoliciesThatDelete(t *testing.T) {
	// The cleanup account has the tenant's rights, which end at the namespace shop.
	e := engine.New(newTenantCluster(t), engine.Options{CleanupUsername: "tenant", Exempt: func(kind schema.GroupVersionKind, _, _ string) bool {
		return kind.Kind == "ConfigMap"
	}})
	inShop := func(resources, more string) string {
		return deletingInShop(cleanupPolicy(cleaning(resources) + ", " + more))
	}
	celInShop := func(resources, more string) string {
		return deletingInShop(deletingPolicy(deletingOf(resources, "") + ", " + more))
	}
	pods, celPods := inShop(`kinds: [Pod]`, ""), celInShop("pods", "")
	withKey := func(key string) string {
		return inShop(`kinds: [Pod]`, `conditions: {all: [{key: "`+key+`", operator: Equals, value: a}]}`)
	}
	for policy, want := range map[string]string{
		pods:    "",
		celPods: "",
		cleanupPolicy(cleaning(`kinds: [Pod], namespaces: [shop]`)):                               "",
		strings.Replace(pods, "@daily", "often", 1):                                               "schedule spec in the cleanupPolicy is not in proper cron format",
		strings.Replace(celPods, "@daily", "0 0 L * *", 1):                                        "schedule spec in the deletingPolicy is not in proper cron format",
		strings.Replace(celPods, "@daily", "", 1):                                                 "schedule is required",
		strings.Replace(pods, "@daily", "0 0 30 2 *", 1):                                          "warning: spec.schedule: no time to come fits",
		annotatedDryRun(pods, "yes"):                                                              `metadata.annotations[sluice.dev/dry-run]: Unsupported value: "yes"`,
		inShop(`kinds: [Pod]`, `deletionPropagationPolicy: Later`):                                `Unsupported value: "Later"`,
		inShop(`kinds: [Pod]`, `exclude: {any: [{clusterRoles: [admin]}]}`):                       "Usage of user info is forbidden",
		inShop(`kinds: [Pod]`, `context: [{name: a, configMap: {name: a}}]`):                      "ConfigMap is not allowed in CleanUp Policy",
		inShop(`kinds: [Pod]`, `context: [{name: a, imageRegistry: {reference: a}}]`):             "ImageRegistry is not allowed in CleanUp Policy",
		inShop(`kinds: [Pod]`, `exclude: {any: [{resources: {kinds: [Pod]}}]}`):                   "CleanupPolicy is matching an empty set",
		inShop(`kinds: [Pod]`, `conditions: {all: [{key: a, operator: NotIn, value: [b]}]}`):      "the operator NotIn is not allowed",
		inShop(`kinds: [Pod], namespaces: [blog]`, ""):                                            "Filtering namespaces not allowed",
		inShop(`kinds: [Pod]`, `exclude: {any: [{resources: {kinds: [po], names: [a]}}]}`):        `kinds[0]: Invalid value: "po": this excludes nothing`,
		inShop(`kinds: [Namespace]`, ""):                                                          "Cluster wide resource 'Namespace' not allowed",
		inShop(`names: [a]`, ""):                                                                  "needs at least one kind",
		inShop(`kinds: ["*"]`, ""):                                                                "failed to get GVR for kind *",
		inShop(`kinds: [Widget]`, ""):                                                             "failed to get GVR for kind Widget",
		inShop(`kinds: [ResourceQuota]`, ""):                                                      "cleanup controller has no permission to delete kind ResourceQuota",
		inShop(`kinds: [Secret]`, ""):                                                             "cleanup controller has no permission to list kind Secret",
		cleanupPolicy(cleaning(`kinds: [Pod]`)):                                                   "rbac.sluice.dev/aggregate-to-cleanup",
		annotatedDryRun(inShop(`kinds: [ResourceQuota]`, ""), "true"):                             "warning: spec.match.any[0].resources.kinds[0]: cleanup controller has no permission to delete",
		inShop(`kinds: [ConfigMap]`, ""):                                                          "warning: spec.match.any[0].resources.kinds[0]: a resource filter hides ConfigMap shop/*",
		withKey("{{ target..a }}"):                                                                "variable substitution failed for policy p",
		withKey("{{ time_since(target.a) }}"):                                                     "variable substitution failed for policy p",
		withKey("{{ request.object.a || 'a' }}"):                                                  "a cleanup policy has no request.object",
		deletingPolicy(""):                                                                        "at least one resource rule is required",
		celInShop(`"*"`, ""):                                                                      "resourceRules[0]: Invalid value: a rule with * deletes nothing",
		strings.Replace(celPods, "[v1]", `["*"]`, 1):                                              "sluice.dev/expand-wildcards",
		inShop(`kinds: [Pod]`, `exclude: {}`):                                                     "an empty exclude turns the policy off",
		inShop(`kinds: [Pod]`, `exclude: {any: []}`):                                              "an empty exclude turns the policy off",
		celInShop("pods/log", ""):                                                                 "is a subresource",
		celInShop("pods", `conditions: [{name: a, expression: "1 +"}]`):                           "spec.conditions[0].expression",
		celInShop("pods", `conditions: [{name: a, expression: "request.operation != 'UPDATE'"}]`): "a deleting policy has no request",
		celInShop("secrets", ""):                                                                  "warning: spec.matchConstraints.resourceRules[0].resources[0]: cleanup controller has no permission to delete kind Secret",
		celInShop("widgets", ""):                                                                  "warning: The policy cannot list all that it names",
		celInShop("configmaps", ""):                                                               "warning: spec.matchConstraints.resourceRules[0].resources[0]: a resource filter hides",
	} {
		warnings, err := e.CheckSubmission(t.Context(), object(t, policy), nil)
		got := strings.Join(warnings, "\n")
		if err != nil {
			got = err.Error()
		} else if got != "" {
			got = "warning: " + got
		}
		if !strings.Contains(got, want) || (want == "") != (got == "") || strings.HasPrefix(got, "warning") != strings.HasPrefix(want, "warning") {
			t.Errorf("%s\ngot  %s\nwant %s", policy, got, want)
		}
	}
}

// cleanupExcluding returns a policy that deletes some kinds, and excludes the objects named keep of others.
func cleanupExcluding(deleted, excluded string) string {
	return cleanupPolicy(cleaning(`kinds: [`+deleted+`]`) + `, exclude: {any: [{resources: {kinds: [` + excluded + `], names: [keep]}}]}`)
}

func TestAnExclusionThatJustMissesIsRefused(t *testing.T) {
	classic := cleanupExcluding
	inCEL := func(deleted, excluded string) string {
		return deletingPolicy(deletingOf(deleted, `excludeResourceRules: [{`+excluded+`, resourceNames: [keep]}]`))
	}
	for policy, refused := range map[string]bool{
		classic("ConfigMap", "Configmap"):                                                                                   true,
		classic("Ingress", "ingresses"):                                                                                     true,
		classic("apps/v1/Deployment", "extensions/v1/Deployment"):                                                           true,
		classic("Deployment", "deployments.v1.apps"):                                                                        true,
		classic("Deployment", "apps/v1/Deployment.v1.apps"):                                                                 true,
		classic("Deployment", "apps.Deployment"):                                                                            true,
		classic("Deployment", "deployment/keep"):                                                                            true,
		classic("Secret", "secrets.hashicorp.com/v1beta1/VaultStaticSecret"):                                                false,
		inCEL("pods", "resources: [core/pods]"):                                                                             true,
		classic("Deployment", "apps/Deployment"):                                                                            true,
		classic("apps/v1/Deployment", "extensions/v1/Deployment, apps/v1/Deployment"):                                       false,
		classic("apps/v1/Deployment", "deployment, apps/v1/Deployment"):                                                     true,
		inCEL("pods", `apiGroups: [apps], resources: [pods], resourceNames: [keep]}, {apiGroups: [""], resources: [pods]`):  false,
		inCEL("pods", `apiGroups: [apps], resources: [pods], resourceNames: [other]}, {apiGroups: [""], resources: [pods]`): true,
		classic("apps/v1/Deployment", `app/v1/Deployment], names: [other]}}, {resources: {kinds: ["*"`):                     true,
		inCEL("gateways", "resources: [Gateway]"):                                                                           true,
		inCEL("networkpolicies", "resources: [NetworkPolicy]"):                                                              true,
		classic("Deployment", "apps/v2/Deployment"):                                                                         false,
		classic("ConfigMap", `Secret, "Config*"`):                                                                           false,
		inCEL("configmaps", "resources: [configmap]"):                                                                       true,
		inCEL("configmaps", "resources: [ConfigMap]"):                                                                       true,
		inCEL("pods", "apiGroups: [apps], resources: [pods]"):                                                               true,
		inCEL("pods", `apiGroups: [apps, ""], resources: [pods, deployments]`):                                              false,
	} {
		_, err := newEngine(t).Compile(object(t, policy))
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "this excludes nothing") {
			t.Errorf("%s\ngot %v", policy, err)
		}
	}
}

func TestAnExclusionThatIsNotServedStopsWhatItMayMean(t *testing.T) {
	classic := cleanupExcluding
	inCEL := func(deleted, excluded string) string {
		return expandingPolicy(`matchConstraints: {resourceRules: [{apiGroups: ["", apps], apiVersions: [v1], resources: [` + deleted + `]}],
			excludeResourceRules: [{` + excluded + `, resourceNames: [keep]}]}`)
	}
	e := engine.New(newTenantCluster(t), engine.Options{})
	for _, test := range []struct{ policy, stopped string }{
		{classic("Deployment", "deploy"), "deployments"},
		{classic("Deployment", "Deploymnet"), "deployments"},
		{classic("Deployment", "Deployment.apps"), "deployments"},
		{classic("Deployment, Pod", "extensions/v1/Deployment"), "deployments"},
		{classic("Deployment, Pod", "Deployment, po"), "pods"},
		{classic("Deployment", "extensions/v1/Deployment, apps/v1/Deployment"), ""},
		{classic("Deployment", "argoproj.io/v1/Rollout"), ""},
		{classic("Deployment, Rollout", "Rollout"), ""},
		{classic("Deployment", "Pod"), ""},
		{classic("Deployment", "Deployment/keep"), "deployments"},
		{classic("Deployment", `"deploy*"`), "deployments"},
		{classic("Service", "serving.knative.dev/v1/Service"), ""},
		{classic("Pod", "core.k8s.io/v1/Pod"), "pods"},
		{classic("Deployment, Pod", "Rollout"), ""},
		{classic("Deployment, Pod", "core/v1/po"), "pods"},
		{classic("Service", "monitoring.coreos.com/v1/ServiceMonitor"), ""},
		{classic("Service", "example.com/v1/Service"), ""},
		{inCEL("pods, deployments", "resources: [po]"), "pods"},
		{inCEL("pods, deployments", `apiGroups: [""], resources: [deploy]`), "deployments"},
		{inCEL("pods, deployments", `apiGroups: [core], resources: ["*"]`), "pods"},
		{inCEL("pods, deployments", `apiGroups: [apps/v1], resources: ["*"]`), "deployments"},
		{inCEL("pods, deployments", `apiGroups: [argoproj.io], resources: ["*"]`), ""},
		{inCEL(`"*"`, "resources: [certificates]"), ""},
		{inCEL(`"*"`, "apiGroups: [serving.knative.dev], resources: [services]"), ""},
		{inCEL("pods, deployments", "resources: [deployments/keep]"), "deployments"},
		{inCEL("pods, deployments", `resources: ["deployments/*"]`), ""},
		{inCEL("pods, deployments", "apiGroups: [apps], resources: [deploy]"), "deployments"},
		{inCEL(`"*"`, "apiGroups: [extensions], resources: [deployments]"), "deployments"},
		{inCEL(`"*"`, "apiGroups: [cert-manager.io], resources: [certificates]"), ""},
		{inCEL("pods, rollouts", "resources: [rollouts]"), ""},
	} {
		unexcluded, _, _ := strings.Cut(test.policy, "exclude")
		if strings.Contains(unexcluded, "matchConstraints") {
			unexcluded += "}"
		}
		all, _ := e.Listings(t.Context(), compile(t, e, unexcluded+"}}").Programs()[0]) // some name a kind that is not served
		listings, err := e.Listings(t.Context(), compile(t, e, test.policy).Programs()[0])
		var stopped []string
		for _, l := range all {
			if !slices.ContainsFunc(listings, func(kept engine.Listing) bool { return kept.Resource == l.Resource }) {
				stopped = append(stopped, l.Resource.Resource)
			}
		}
		explained := strings.Contains(fmt.Sprint(err), "this excludes nothing")
		if len(all) == 0 || strings.Join(stopped, " ") != test.stopped || explained != (test.stopped != "") {
			t.Errorf("%s\nof %d resources, stopped %q with %v, want %q", test.policy, len(all), stopped, err, test.stopped)
		}
	}
}

func TestAFaultyPolicyThatDeletesIsNotSalvaged(t *testing.T) {
	for _, policy := range []string{
		cleanupPolicy(cleaning(`kinds: [Pod]`) + `, conditions: {all: [{key: a, operator: Resembles, value: a}]}`),
		deletingPolicy(deletingOf("pods", "") + `, conditions: [{name: a, expression: "1 +"}]`),
	} {
		if newEngine(t).Salvage(object(t, policy)) != nil {
			t.Errorf("%s was salvaged", policy)
		}
	}
}

func TestAuthorOfAPolicyThatDeletes(t *testing.T) {
	quotas := deletingInShop(cleanupPolicy(cleaning(`kinds: [ResourceQuota]`)))
	for policy, want := range map[string]string{
		cleanupPolicy(cleaning(`kinds: [Pod]`)):          "",
		deletingPolicy(deletingOf("pods", "")):           "",
		quotas:                                           "delete resourcequotas in namespace shop",
		deletingPolicy(deletingOf("resourcequotas", "")): "delete resourcequotas in namespace shop",
		expandingPolicy(deletingOf(`"*"`, "")):           `list, delete all resources of the API group ""`,
		cleanupPolicy(cleaning(`kinds: [Pod]`) + `, context: [{name: a, apiCall: {urlPath: /api/v1/namespaces/shop/secrets/a}}]`):        `get secrets "a"`,
		deletingPolicy(deletingOf("pods", "") + `, conditions: [{name: a, expression: "has(resource.Get('v1', 'secrets', 'a').data)"}]`): `get secrets "a"`,
	} {
		if policy != quotas {
			policy = deletingInShop(policy)
		}
		expectTenant(t, policy, want)
	}
	if checkAuthor(t, newTenantCluster(t), "tenant", quotas, annotatedDryRun(quotas, "true")) == "" {
		t.Error("a tenant may end the dry run of a policy that they could not have written")
	}
}
