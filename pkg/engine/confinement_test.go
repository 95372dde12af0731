package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine"
)

// bankCluster notes the remaining kinds of read. Everyone has a role in "bank".
type bankCluster struct{ *loggingCluster }

func (c bankCluster) ConfigMap(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	return c.Get(ctx, engine.Ref{Kind: "ConfigMap", Namespace: namespace, Name: name})
}

func (c bankCluster) Allowed(_ context.Context, spec authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error) {
	c.note("ask about %s", spec.ResourceAttributes.Namespace)
	return authorizationv1.SubjectAccessReviewStatus{}, nil
}

func (bankCluster) Roles(context.Context, authenticationv1.UserInfo, string) (roles, clusterRoles []string, _ error) {
	return []string{"bank:teller", "shop:editor"}, nil, nil
}

// traceOf takes a policy through admission and background work, for a ConfigMap
// in "shop" whose data names "bank". It returns every read, write and message.
func traceOf(t *testing.T, policy string) string {
	t.Helper()
	cluster := bankCluster{newLoggingCluster(t)}
	e := engine.New(cluster, engine.Options{})
	program, err := e.Compile(object(t, policy))
	if err != nil {
		return "not compiled: " + err.Error()
	}
	set, request := engine.NewSet(program), review{object: configMap("", "there: bank")}.decode(t, e)
	for _, judge := range []func(context.Context, *engine.Set, *engine.Request) (engine.Response, error){e.Mutate, e.Validate} {
		response, err := judge(t.Context(), set, request)
		cluster.note("%s %v", describe(response.Results), err)
	}
	for _, rule := range program.Rules {
		if rule.Type != engine.Generate && rule.Type != engine.MutateExisting {
			continue
		}
		task := e.NewTask(t.Context(), set, rule, request)
		if _, err := task.Applies(); err != nil {
			cluster.note("%v", err)
			continue
		}
		if rule.Type == engine.Generate {
			g := task.Generate()
			for _, made := range g.Objects {
				cluster.note("write %s %s/%s", made.Object.GetKind(), made.Object.GetNamespace(), made.Object.GetName())
			}
			cluster.note("%v", g.Err)
			continue
		}
		targets, err := task.Targets()
		for _, target := range targets {
			_, result := task.Patch(target)
			cluster.note("write %s %s", target.Ref, result.Message)
		}
		cluster.note("%v", err)
	}
	return strings.Join(cluster.log, "\n")
}

// wayOut is a part of a policy that aims outside "shop". A cluster-wide policy's
// trace shows reached, and a namespaced one's shows confined instead.
type wayOut struct{ text, reached, confined string }

// within puts a lookup in place of the @ in a policy.
func (w wayOut) within(policy string) wayOut {
	w.text = strings.ReplaceAll(policy, "@", w.text)
	return w
}

const (
	there         = `{{ request.object.data.there }}`
	notInBank     = `a policy in namespace shop cannot reach ConfigMap in namespace "bank"`
	notItsEntry   = "not limited to that namespace"
	noSuchVariant = "found no matching overload"
)

// classicWays crosses each source of context with each place that has one, and
// adds the rules that name objects themselves.
func classicWays() (ways []wayOut) {
	const (
		patch = `patchStrategicMerge: {data: {a: "{{ v }}"}}`
		made  = `apiVersion: v1, kind: ConfigMap, namespace: shop, name: x, data: {data: {a: "{{ v }}"}}`
		deny  = `deny: {conditions: [{key: "{{ v }}", operator: Equals, value: a}]}`
	)
	for _, source := range []wayOut{
		{`configMap: {name: vault, namespace: "` + there + `"}`, "get ConfigMap bank/vault", notInBank},
		{`apiCall: {urlPath: "/api/v1/namespaces/shop/../` + there + `/pods", default: 1}`, "GET /api/v1/namespaces/shop/../bank/pods\n", "cannot reach the path"},
		{`apiCall: {urlPath: /api/v1/namespaces/shop/pods, method: POST}`, "POST /api/v1/namespaces/shop/pods\n", "cannot send POST"},
		{`apiCall: {service: {url: "https://a.test"}}`, "GET https://a.test map", "cannot call a service"},
		{`globalReference: {name: "` + there + `"}`, "", notItsEntry},
	} {
		source = source.within(`context: [{name: v, @}]`)
		for _, rule := range []string{
			`@, validate: {` + deny + `}`,
			`validate: {foreach: [{list: "['a']", @, ` + deny + `}]}`,
			`@, mutate: {` + patch + `}`,
			`mutate: {foreach: [{list: "['a']", @, ` + patch + `}]}`,
			`mutate: {targets: [{apiVersion: v1, kind: ConfigMap, namespace: shop, name: cart, @}], ` + patch + `}`,
			`@, generate: {` + made + `}`,
			`generate: {foreach: [{list: "['a']", @, ` + made + `}]}`,
		} {
			ways = append(ways, source.within(rule))
		}
	}
	const (
		generate = `generate: {apiVersion: v1, kind: ConfigMap, name: x, `
		noWrite  = "cannot generate resources in other namespaces"
		noCopy   = "cannot clone resources from other namespaces"
		stamp    = `}], patchStrategicMerge: {data: {a: b}}}`
		params   = `validate: {cel: {expressions: [{expression: "true"}], paramKind: {apiVersion: v1, kind: ConfigMap}, paramRef: {parameterNotFoundAction: Allow, namespace: bank, `
	)
	return append(ways,
		wayOut{generate + `namespace: "` + there + `", data: {}}`, "write ConfigMap bank/x", noWrite},
		wayOut{generate + `namespace: shop, data: {kind: Namespace}}`, "write Namespace", "cannot reach the cluster-wide kind Namespace"},
		wayOut{generate + `namespace: shop, clone: {namespace: "` + there + `", name: vault}}`, "get ConfigMap bank/vault", noCopy},
		wayOut{generate + `namespace: "` + there + `", clone: {namespace: shop, name: cart}}`, "write ConfigMap bank/x", noWrite},
		wayOut{`generate: {namespace: shop, cloneList: {namespace: "` + there + `", kinds: [v1/ConfigMap]}}`, `list ConfigMap in "bank"`, noCopy},
		wayOut{`generate: {namespace: shop, cloneList: {kinds: [v1/ConfigMap]}}`, `list ConfigMap in ""`, noCopy},
		wayOut{`generate: {namespace: "` + there + `", cloneList: {namespace: shop, kinds: [v1/ConfigMap]}}`, "write ConfigMap bank/cart", noWrite},
		wayOut{`mutate: {targets: [{apiVersion: v1, kind: ConfigMap, namespace: "` + there + `", name: vault` + stamp, "write ConfigMap bank/vault", "cannot mutate resources in other namespaces"},
		wayOut{`mutate: {targets: [{apiVersion: v1, kind: ConfigMap, name: "*"` + stamp, "write ConfigMap bank/vault", `list ConfigMap in "shop"`},
		wayOut{`mutate: {targets: [{apiVersion: v1, kind: Namespace, name: bank` + stamp, "get Namespace bank", "cannot reach Namespace"},
		wayOut{params + `name: vault}}}`, "get ConfigMap bank/vault", notInBank},
		wayOut{params + `selector: {}}}}`, `list ConfigMap in "bank"`, notInBank},
		wayOut{celCheck(`authorizer.group('').resource('pods').namespace('bank').check('get').allowed()`), "ask about bank", "cannot ask about rights outside"},
		wayOut{`validate: {message: "roles {{ request.roles }}", deny: {}}`, "bank:teller", `roles ["shop:editor"]`},
	)
}

// celWays crosses each function that leaves the process with each kind and each
// place for an expression, and adds the kinds' own writes.
func celWays() (ways []wayOut) {
	const vault = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "bank", "name": "vault", "resourceVersion": "1"}}`
	validating := func(spec string) string { return strings.Replace(vpol(vpolOnPods+spec), "[pods]", "[configmaps]", 1) }
	setTo := func(expression string) string {
		return patching(`JSONPatch{op: "add", path: "/data/a", value: string(` + expression + `)}`)
	}
	const (
		condition = `matchConditions: [{name: c, expression: "@"}],`
		variable  = `variables: [{name: v, expression: "@"}],`
		existing  = `evaluation: {mutateExisting: {enabled: true}}, targetMatchConstraints: `
		byRule    = existing + `{resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}]},`
	)
	for _, call := range []wayOut{
		{`resource.Get('v1', 'configmaps', 'bank', 'vault')`, "get ConfigMap bank/vault", noSuchVariant},
		{`resource.List('v1', 'configmaps', dyn('bank'))`, `list ConfigMap in "bank"`, "no such overload"},
		{`resource.Post('v1', 'namespaces', {})`, "POST /api/v1/namespaces\n", "cannot reach the cluster-wide kind Namespace"},
		{`globalContext.Get(object.data.?there.orValue('bank'))`, "", notItsEntry},
		{`http.Get('https://a.test')`, "GET https://a.test map", "http.* is not allowed in namespaced policies"},
	} {
		call = call.within("@ != null")
		for _, policy := range []string{
			validating(`validations: [{expression: "@"}]`),
			validating(condition + vpolNever),
			validating(variable + `validations: [{expression: variables.v}]`),
			mutatingPolicy("configmaps", "", setTo("@")),
			mutatingPolicy("configmaps", byRule, setTo("@")),
			generatingPolicy("CREATE", "", byExpression("@")),
			generatingPolicy("CREATE", condition, byExpression("true")),
		} {
			ways = append(ways, call.within(policy))
		}
	}
	return append(ways,
		wayOut{mutatingPolicy("configmaps", byRule, setTo("1")), "write ConfigMap bank/vault", `list ConfigMap in "shop"`},
		wayOut{mutatingPolicy("configmaps", existing+byExpression(`json.unmarshal('`+vault+`')`)+",", setTo("1")), "write ConfigMap bank/vault", notInBank},
		wayOut{generatingPolicy("CREATE", "", byExpression(`generator.Apply("bank", [`+vault+`])`)), "write ConfigMap bank/vault", noSuchVariant},
		wayOut{generatingPolicy("CREATE", "", byTemplate(vault)), "write ConfigMap bank/vault", "cross-namespace generation denied"},
	)
}

// The forms that a name, a path or a call can take are in TestConfinedPaths and
// TestNamespacedCELFunctionsStayInTheirNamespace. This test shows that every
// part of every kind meets those checks.
func TestNamespacedPoliciesStayInTheirNamespace(t *testing.T) {
	check := func(way wayOut, clusterWide, namespaced string) {
		t.Helper()
		if got := traceOf(t, clusterWide); !strings.Contains(got, way.reached) || strings.Contains(got, way.confined) {
			t.Errorf("%s\ndoes not show %q alone:\n%s", clusterWide, way.reached, got)
		}
		if got := traceOf(t, namespaced); way.reached != "" && strings.Contains(got, way.reached) || !strings.Contains(got, way.confined) {
			t.Errorf("%s\ndoes not show %q alone:\n%s", namespaced, way.confined, got)
		}
	}
	for _, way := range classicWays() {
		spec := fmt.Sprintf(`background: false, rules: [{name: r, %s, %s}]`, onConfigMaps, way.text)
		check(way, clusterPolicy(spec), shopPolicy(spec))
	}
	// A cluster-wide policy's match conditions are left to the API server.
	conditional := `webhookConfiguration: {matchConditions: [{name: c, expression: "%s.namespace('bank').check('get').allowed()"}]}, ` + celRule(celCheck("true"))
	for _, question := range []string{`authorizer.requestResource`, `authorizer.serviceAccount('bank', 'teller').group('').resource('pods')`} {
		if got := traceOf(t, shopPolicy(fmt.Sprintf(conditional, question))); strings.Contains(got, "ask about bank") || !strings.Contains(got, "cannot ask about rights outside") {
			t.Errorf("a match condition on %s shows:\n%s", question, got)
		}
	}
	for _, way := range celWays() {
		namespaced := strings.Replace(way.text, "kind: ", "kind: Namespaced", 1)
		check(way, way.text, strings.Replace(namespaced, "metadata: {", "metadata: {namespace: shop, ", 1))
	}
}
