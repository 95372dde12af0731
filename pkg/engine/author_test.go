package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"sluice.dev/sluice/pkg/engine"
)

// tenantCluster lets "owner" do everything in the namespace shop. There "tenant"
// may only read ResourceQuotas, and may do nothing with Secrets, with the API
// group example.com, or with the verbs escalate and bind.
type tenantCluster struct {
	*fakeCluster
	reviews int
}

func newTenantCluster(t *testing.T) *tenantCluster {
	const role, entry = "apiVersion: rbac.authorization.k8s.io/v1, ", "{apiVersion: kyverno.io/v2, kind: GlobalContextEntry, "
	return &tenantCluster{fakeCluster: newCluster(t,
		`{`+role+`kind: ClusterRole, metadata: {name: view}, rules: [{apiGroups: [""], resources: [pods, pods/log], verbs: [get]}]}`,
		`{`+role+`kind: Role, metadata: {name: keys, namespace: shop}, rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}`,
		entry+`metadata: {name: pods}, spec: {kubernetesResource: {version: v1, resource: pods, namespace: shop}}}`,
		entry+`metadata: {name: keys}, spec: {kubernetesResource: {version: v1, resource: secrets, namespace: shop}}}`)}
}

func (*tenantCluster) ResourcesFor(_ context.Context, selector engine.KindSelector) ([]engine.APIResource, error) {
	policies := apiResource("kyverno.io/v1", "Policy", true)
	policies.Resource.Resource = "policies"
	all := slices.Concat(served, []engine.APIResource{
		policies, apiResource("v1", "ResourceQuota", true), apiResource("v1", "Service", true), apiResource("example.com/v1", "Service", true),
		apiResource("rbac.authorization.k8s.io/v1", "Role", true), apiResource("rbac.authorization.k8s.io/v1", "RoleBinding", true),
	})
	return slices.DeleteFunc(all, func(r engine.APIResource) bool { return !selector.Selects(r, "") }), nil
}

func (c *tenantCluster) Allowed(_ context.Context, review authorizationv1.SubjectAccessReviewSpec) (status authorizationv1.SubjectAccessReviewStatus, _ error) {
	c.reviews++
	switch a := review.ResourceAttributes; {
	case review.User == "unlucky":
		return status, errors.New("the server is down")
	case a.Namespace != "shop":
	case review.User == "owner":
		status.Allowed = true
	case review.User != "tenant" || a.Group == "example.com" || a.Resource == "secrets" || a.Resource == "localsubjectaccessreviews":
	case strings.Contains(a.Verb+a.Group+a.Resource, "*") || a.Verb == "escalate" || a.Verb == "bind" || a.Subresource == "exec":
	default:
		status.Allowed = a.Resource != "resourcequotas" && a.Subresource == "" || a.Verb == "get" || a.Verb == "list"
	}
	return status, nil
}

// checkAuthor returns the refusal, with its fixed words cut short.
func checkAuthor(t *testing.T, cluster engine.Cluster, user, policy, old string) string {
	t.Helper()
	e := engine.New(cluster, engine.Options{Username: self})
	if err := e.CheckAuthor(t.Context(), authenticationv1.UserInfo{Username: user}, object(t, policy), object(t, old)); err != nil {
		return strings.ReplaceAll(err.Error(), "Forbidden: the policy's author may not ", "")
	}
	return ""
}

// expectTenant checks that the tenant is refused with want, or with an empty
// want accepted, and that the namespace's owner is accepted after one question.
func expectTenant(t *testing.T, policy, want string) {
	t.Helper()
	if got := checkAuthor(t, newTenantCluster(t), "tenant", policy, ""); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("%s\ngot  %s\nwant %s", policy, got, want)
	}
	cluster := newTenantCluster(t)
	if got := checkAuthor(t, cluster, "owner", policy, ""); got != "" || cluster.reviews != 1 {
		t.Errorf("%s\nthe owner got %q after %d reviews", policy, got, cluster.reviews)
	}
}

func tenantPolicy(rule string) string {
	return `{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: p, namespace: shop}, spec: {background: false, rules: [{name: r, ` + rule + `}]}}`
}

func TestAuthorOfAPolicy(t *testing.T) {
	const (
		deny, patch = `validate: {deny: {}}`, `patchStrategicMerge: {metadata: {labels: {a: b}}}`
		name        = `{{ request.name }}`
		quotaRules  = `[{apiGroups: [""], resources: [resourcequotas], verbs: [get, update]}]`
		podRules    = `[{apiGroups: [""], resources: [pods], verbs: [get]}]`
	)
	on := func(kind, body string) string {
		return `match: {any: [{resources: {kinds: ["` + kind + `"]}}]}, ` + body
	}
	does := func(body string) string { return on("ConfigMap", body) }
	reads := func(source string) string { return does(`context: [{name: v, ` + source + `}], ` + deny) }
	calls := func(path string) string { return reads(`apiCall: {urlPath: "` + path + `"}`) }
	patches := func(target string) string {
		return does(`mutate: {targets: [{apiVersion: v1, ` + target + `}], ` + patch + `}`)
	}
	makes := func(fields string) string { return does(`generate: {namespace: shop, name: x, ` + fields + `}`) }
	grants := func(kind, data string) string {
		return makes(`apiVersion: rbac.authorization.k8s.io/v1, kind: ` + kind + `, data: ` + data)
	}
	for rule, want := range map[string]string{
		does(deny):                                     "",
		on("ResourceQuota", deny):                      "",
		on("v1/Service", deny):                         "spec.rules[0].match.any[0].resources.kinds[0]: get, list services.example.com",
		on("Secret", deny):                             "kinds[0]: get, list secrets in namespace shop, which the policy needs to read what it matches",
		on("*", deny):                                  "kinds[0]: get, list all resources in namespace shop",
		on("Unserved", deny):                           "the cluster does not serve Unserved",
		on("Policy", deny):                             "it could refuse its own deletion",
		on("Pod/exec", deny):                           "create pods/exec",
		does(`mutate: {` + patch + `}`):                "",
		on("ResourceQuota", `mutate: {`+patch+`}`):     "kinds[0]: create, update resourcequotas",
		on("Deployment/status", `mutate: {`+patch+`}`): "update deployments.apps/status",
		on("RoleBinding", `mutate: {`+patch+`}`):       "bind clusterroles.rbac.authorization.k8s.io",
		on("Policy", `mutate: {`+patch+`}`):            "do everything in namespace shop",

		reads(`configMap: {name: a, namespace: shop}`):                            "",
		reads(`globalReference: {name: pods.names}`):                              "",
		reads(`globalReference: {name: keys}`):                                    "context[0].globalReference: list secrets",
		reads(`globalReference: {name: later}`):                                   "create the entry first",
		reads(`globalReference: {name: "` + name + `"}`):                          "list all resources",
		calls("/api/v1/namespaces/{{ request.namespace }}/pods/" + name + "?a=b"): "",
		calls("/api/v1/namespaces/shop"):                                          "",
		calls("/api/v1/namespaces/shop/pods/../secrets/a"):                        `context[0].apiCall.urlPath: get secrets "a"`,
		calls("/api/v1/namespaces/shop/" + name):                                  "spell the kind out",
		calls("/apis/" + name + "/namespaces/shop/pods"):                          "get, list all resources",
		does(`validate: {foreach: [{list: "a", foreach: [{list: "b", context: [{name: v, apiCall: {urlPath: /api/v1/namespaces/shop/secrets}}], deny: {}}]}]}`):        "validate.foreach[0].foreach[0].context[0].apiCall.urlPath: list secrets",
		does(`validate: {cel: {expressions: [{expression: "true"}], paramKind: {apiVersion: v1, kind: Secret}, paramRef: {name: a, parameterNotFoundAction: Allow}}}`): `paramKind: get secrets "a"`,
		does(`validate: {cel: {expressions: [{expression: "authorizer.requestResource.check('get').allowed()"}]}}`):                                                    "create localsubjectaccessreviews",

		patches(`kind: ConfigMap`):              "",
		patches(`kind: ResourceQuota, name: a`): `mutate.targets[0]: update resourcequotas "a"`,
		patches(`kind: "` + name + `"`):         `get, update all resources of the API group ""`,
		patches(`kind: Pod, context: [{name: v, apiCall: {urlPath: /api/v1/namespaces/shop/secrets}}]`): "targets[0].context[0].apiCall.urlPath: list secrets",

		makes(`apiVersion: v1, kind: Pod, synchronize: true, data: {spec: "` + name + `"}`): "",
		makes(`apiVersion: v1, kind: ResourceQuota`):                                        "generate: create resourcequotas",
		makes(`apiVersion: v1, kind: Pod, data: {kind: ResourceQuota}`):                     "create resourcequotas",
		makes(`apiVersion: v1, kind: Pod, data: {"` + name + `": ResourceQuota}`):           "create all resources",
		makes(`apiVersion: v1, kind: Pod, data: {a: ResourceQuota, kind: "$(./../a)"}`):     "create all resources",
		makes(`apiVersion: v1, kind: Pod, data: "{{ request.object.data }}"`):               "create all resources",
		makes(`apiVersion: v1, kind: Secret, clone: {namespace: shop, name: a}`):            `generate.clone: get, patch secrets "a"`,
		makes(`cloneList: {namespace: shop, kinds: [v1/Pod, v1/Secret]}`):                   "kinds[1]: list, patch secrets",
		makes(`apiVersion: kyverno.io/v1, kind: Policy`):                                    "do everything in namespace shop",

		grants("Role", `{rules: `+podRules+`}`):   "",
		grants("Role", `{rules: `+quotaRules+`}`): "update resourcequotas in namespace shop, which the policy needs to generate objects; the Role would grant",
		grants("Role", `{rules: [{apiGroups: [""], resources: [secrets], verbs: [get], ResourceNames: [a], rEsources: [pods]}]}`): "get secrets in",
		grants("Role", `{rules: [{apiGroups: [""], resources: ["`+name+`"], verbs: [get]}]}`):                                     "escalate roles",
		grants("RoleBinding", `{roleRef: {kind: ClusterRole, name: view}}`):                                                       "",
		grants("RoleBinding", `{roleRef: {kind: Role, name: keys}}`):                                                              "get secrets in namespace shop, which the policy needs to generate objects; the RoleBinding would grant",
		grants("RoleBinding", `{roleRef: {kind: Role, name: later}}`):                                                             `bind roles.rbac.authorization.k8s.io "later"`,
		grants("RoleBinding", `{roleRef: {kind: Role, name: "`+name+`"}}`):                                                        "bind clusterroles",
		grants("RoleBinding", `{roleRef: {kind: Role, name: x}}`) + `}, {name: role, ` + grants("Role", `{rules: `+podRules+`}`):  "",
	} {
		expectTenant(t, tenantPolicy(rule), want)
	}
}

func TestAuthorOfACELPolicy(t *testing.T) {
	policy := func(kind, resources, fields string) string {
		return `{apiVersion: policies.kyverno.io/v1, kind: Namespaced` + kind + `Policy, metadata: {name: p, namespace: shop}, spec: {` +
			`matchConstraints: {resourceRules: [{apiGroups: ["", apps], apiVersions: [v1], operations: [CREATE], resources: [` + resources + `]}]}, ` + fields + `}}`
	}
	const variables = `variables: [{name: maps, expression: "'configmaps'"}, {name: quota, expression: "{'apiVersion': 'v1', 'kind': 'ResourceQuota'}"},
		{name: pods, expression: "resource.List('v1', 'pods')"}], `
	const mutations = `mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[]"}}]`
	asserts := func(expression string) string {
		return policy("Validating", "configmaps", variables+fmt.Sprintf(`validations: [{expression: %q}]`, expression+" != null"))
	}
	applies := func(objects string) string {
		return policy("Generating", "configmaps", variables+fmt.Sprintf(`generate: [{expression: %q}]`, "generator.Apply("+objects+")"))
	}
	renders := func(text string) string {
		return policy("Generating", "configmaps", variables+fmt.Sprintf(`generate: [{template: {interpolate: cel, value: %q}}]`, text))
	}
	targets := func(constraints string) string {
		return policy("Mutating", "configmaps", mutations+`, evaluation: {mutateExisting: {enabled: true}}, targetMatchConstraints: {`+constraints+`}`)
	}
	role := func(resource string) string {
		return `[{'apiVersion': dyn('rbac.authorization.k8s.io/v1'), 'kind': dyn('Role'), 'rules': dyn([{'apiGroups': [''], 'verbs': ['get'], 'resources': [` + resource + `]}])}]`
	}
	for text, want := range map[string]string{
		policy("Validating", "configmaps, deployments", `validations: [{expression: "true"}]`):                                                          "",
		policy("Validating", "secrets", `validations: [{expression: "true"}]`):                                                                          "spec.matchConstraints.resourceRules: get, list secrets",
		policy("Validating", "configmaps", `validations: [{expression: "true", messageExpression: "string(resource.Get('v1', 'secrets', 'a').type)"}]`): `spec.validations[0].messageExpression: get secrets "a"`,
		asserts(`resource.Get('v1', variables.maps, object.metadata.name)`):                                                                             "",
		asserts(`resource.List(resource.ToGVR('v1', 'Pod'), {'a': 'b'})`):                                                                               "",
		asserts(`globalContext.Get('pods', 'names')`):                                                                                                   "",
		asserts(`globalContext.get('keys')`):                                                                                                            "list secrets",
		asserts(`resource.list('v1', 'secrets')`):                                                                                                       "list secrets",
		asserts(`resource.Get(resource.ToGVR('v1', 'Secret'), 'a')`):                                                                                    `get secrets "a"`,
		asserts(`resource.Get('v1', object.data.plural, 'a')`):                                                                                          `get all resources of the API group ""`,
		asserts(`resource.Post('v1', 'resourcequotas', {})`):                                                                                            "create resourcequotas",
		asserts(`dyn([resource].map(globalContext, globalContext.Get('v1', 'secrets', 'a')))`):                                                          `get secrets "a"`,
		asserts(`dyn([{'maps': 'secrets'}].map(variables, resource.List('v1', variables.maps)))`):                                                       "list all resources",

		policy("Mutating", "configmaps", mutations):     "",
		policy("Mutating", "resourcequotas", mutations): "create resourcequotas",
		policy("Mutating", "resourcequotas", mutations+`, evaluation: {admission: {enabled: false}, mutateExisting: {enabled: true}}`):           "spec.matchConstraints.resourceRules[0]: update resourcequotas",
		targets(`resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods]}]`):                                                      "",
		targets(`resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [resourcequotas]}]`):                                            "targetMatchConstraints.resourceRules[0]: update resourcequotas",
		targets(`expression: "resource.List('v1', 'pods')"`):                                                                                     "",
		targets(`expression: "resource.List('v1', 'resourcequotas')"`):                                                                           "targetMatchConstraints.expression: update resourcequotas",
		targets(`expression: "resource.List('v1', 'pods')", resourceRules: [{apiGroups: [other], apiVersions: [v1], resources: [pods/status]}]`): "update pods/status",

		applies(`[{'apiVersion': 'v1', 'kind': 'Pod'}, resource.Get('v1', 'configmaps', 'a')]`): "",
		applies(`variables.pods.items.filter(p, has(p.spec))`):                                  "",
		applies(`['a'].map(n, {'apiVersion': 'v1', 'kind': 'Pod', 'metadata': {'name': n}})`):   "",
		applies(`true ? [] : [] + [dyn(variables.quota)]`):                                      "spec.generate[0].expression: create, update resourcequotas",
		applies(`[{'apiVersion': 'v1', 'kind': 'PodList', 'items': [variables.quota]}]`):        "create, update all resources",
		applies(`[resource.Get('v1', 'pods', 'a').items]`):                                      "create, update all resources",
		applies(`[json.unmarshal(object.data.text)]`):                                           "create, update all resources",
		applies(role(`'pods'`)):             "",
		applies(role(`'secrets'`)):          "the Role would grant",
		applies(role(`object.data.plural`)): "escalate roles",
		renders("apiVersion: v1\nkind: Pod\nmetadata:\n  name: (( object.metadata.name ))"): "",
		renders("apiVersion: v1\nkind: Pod\n---\napiVersion: v1\nkind: ResourceQuota"):      "template.value: create, update resourcequotas",
		renders("apiVersion: v1\nkind: (( object.data.kind ))"):                             "create, update all resources",
		renders("apiVersion: v1\nkind: Pod\nspec: (( resource.List('v1', 'secrets') ))"):    "list secrets",
		renders("(( variables.quota ))"):                                                    "create, update resourcequotas",
	} {
		expectTenant(t, text, want)
	}
}

func TestAuthorOfAnException(t *testing.T) {
	e := engine.New(newTenantCluster(t), engine.Options{})
	for expression, want := range map[string]string{
		`object.metadata.name == 'a'`:                                               "",
		`resource.Get('v1', 'configmaps', 'shop', 'a') != null`:                     "",
		`resource.Get('v1', 'secrets', 'shop', 'a') != null`:                        `spec.matchConditions[0].expression: Forbidden: the policy's author may not get secrets "a"`,
		`[resource.ToGVR('v1', 'Secret')].all(r, resource.List(r, 'pods') != null)`: "list all resources",
		`globalContext.Get('keys') != null`:                                         "list secrets",
	} {
		exception := object(t, fmt.Sprintf(`{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: e, namespace: shop},
			spec: {policyRefs: [{kind: ValidatingPolicy, name: p}], matchConditions: [{name: c, expression: %q}]}}`, expression))
		err := e.CheckExceptionAuthor(t.Context(), authenticationv1.UserInfo{Username: "tenant"}, exception, nil)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot  %v\nwant %s", expression, err, want)
		}
	}
}

func TestWhenAnAuthorIsChecked(t *testing.T) {
	secrets := tenantPolicy(`match: {resources: {kinds: [Secret]}}, validate: {deny: {}}`)
	with := func(metadata string) string { return strings.Replace(secrets, "name: p,", "name: p, "+metadata+",", 1) }
	prying := tenantPolicy(`match: {resources: {kinds: [ConfigMap]}, roles: ["bank:teller"]}, validate: {deny: {}}`)
	for name, c := range map[string]struct{ user, policy, old, want string }{
		"a new label":              {"tenant", with("labels: {a: b}"), secrets, ""},
		"an edit of the spec":      {"tenant", strings.Replace(secrets, "name: r", "name: s", 1), secrets, "get, list secrets"},
		"other Pod controllers":    {"tenant", with("annotations: {pod-policies.kyverno.io/autogen-controllers: Job}"), secrets, "get, list secrets"},
		"a cluster-wide policy":    {"tenant", strings.NewReplacer("kind: Policy", "kind: ClusterPolicy", ", namespace: shop", "").Replace(secrets), "", ""},
		"a generated policy":       {self, secrets, "", ""},
		"a request with no user":   {"", secrets, "", "get, list secrets"},
		"a failed review":          {"unlucky", secrets, "", "the server is down"},
		"another namespace's Role": {"owner", prying, "", "roles[0]: list rolebindings.rbac.authorization.k8s.io in namespace bank"},
	} {
		if got := checkAuthor(t, newTenantCluster(t), c.user, c.policy, c.old); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
	onlyCluster := struct{ engine.Cluster }{newTenantCluster(t)}
	if got := checkAuthor(t, onlyCluster, "tenant", secrets, ""); !strings.Contains(got, "get, list secrets") {
		t.Errorf("a cluster that is no Resolver gave %q", got)
	}
}

func TestRequesterHasWhatAnAuthorizerReads(t *testing.T) {
	request, err := newEngine(t).DecodeReview(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", "operation": "CREATE",
		"kind": {"version": "v1", "kind": "Pod"}, "resource": {"version": "v1", "resource": "pods"}, "object": {},
		"userInfo": {"username": "ann", "uid": "7", "groups": ["a"], "extra": {"scopes": ["b"]}}}}`)
	if err != nil {
		t.Fatal(err)
	}
	if user := request.Requester(); fmt.Sprint(user.Username, user.Groups, user.UID, []string(user.Extra["scopes"])) != "ann[a]7[b]" {
		t.Errorf("got %+v", user)
	}
}

func TestVariablesStayWithinTheWrittenPath(t *testing.T) {
	const shop, away = "/api/v1/namespaces/shop/", "a variable has led urlPath away"
	for _, c := range []struct{ path, value, want string }{
		{shop + "pods/{{ part }}", "a", "GET " + shop + "pods/a\n"},
		{"/api/v1/namespaces/{{ part }}/pods", "shop", "GET " + shop + "pods\n"},
		{shop + "{{ part }}", "pods/a", "GET " + shop + "pods/a\n"},
		{shop + "pods/{{ part }}", "%2e%2e/secrets/key", `a variable has put ".."`},
		{shop + "pods/{{ part }}", "a/status", away},
		{shop + "pods/b/../{{ part }}", "../secrets/key", away},
		{"/api/v1/namespaces/{{ part }}/pods", "shop/secrets/key?", away},
		{"/api/v1/namespaces/{{ part }}/pods/a", "shop/pods#", away},
	} {
		got := traceOf(t, tenantPolicy(fmt.Sprintf(`%s, context: [{name: part, variable: {value: %q}}, {name: v, apiCall: {urlPath: %q}}],
			validate: {deny: {conditions: [{key: "{{ v }}", operator: Equals, value: a}]}}`, onConfigMaps, c.value, c.path)))
		if !strings.Contains(got, c.want) {
			t.Errorf("%s with %s:\ngot  %s\nwant %s", c.path, c.value, got, c.want)
		}
	}
}

func TestAPostThatWouldStoreIsWarnedOf(t *testing.T) {
	posting := func(path string) string {
		return tenantPolicy(onConfigMaps + `, context: [{name: v, apiCall: {method: POST, urlPath: "` + path + `"}}], validate: {deny: {}}`)
	}
	const review = "authorization.k8s.io/v1"
	for policy, want := range map[string]string{
		posting("/api/v1/namespaces/{{ request.namespace }}/pods"):                               "spec.rules[0].context[0].apiCall: a POST to pods is a dry run",
		posting("/api/v1/namespaces/shop/serviceaccounts/a/token"):                               "fails in a cluster",
		posting("/apis/" + review + "/subjectaccessreviews"):                                     "",
		shopVpol(asserting(`resource.Post('v1', 'pods', {}) == {}`)):                             "a POST to pods is a dry run",
		shopVpol(asserting(`resource.Post('` + review + `', 'subjectaccessreviews', {}) == {}`)): "",
	} {
		program, err := newEngine(t).Compile(object(t, policy))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(program.Warnings, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngot  %s\nwant %s", policy, got, want)
		}
	}
}
