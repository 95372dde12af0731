package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// scalingCluster also serves a custom kind that keeps its scale in spec.instances.
// It cannot read an object called "unreadable".
type scalingCluster struct{ fakeCluster }

var databases = apiResource("example.com/v1", "Database", true)

func (c *scalingCluster) KindFor(ctx context.Context, resource schema.GroupVersionResource) (engine.APIResource, error) {
	if resource == databases.Resource {
		return databases, nil
	}
	return c.fakeCluster.KindFor(ctx, resource)
}

func (c *scalingCluster) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	if ref.Name == "unreadable" {
		return nil, errors.New("the server is down")
	}
	return c.fakeCluster.Get(ctx, ref)
}

const labelledPod = `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop, labels: {keep: "yes"}}, spec: {containers: [{name: app, image: app}]}}`

func subresourceEngine(t *testing.T) *engine.Engine {
	c := new(scalingCluster)
	for _, text := range []string{
		labelledPod,
		`{apiVersion: v1, kind: Pod, metadata: {name: plain, namespace: shop}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: cart, namespace: shop, labels: {keep: "yes"}}, spec: {replicas: 2}}`,
		`{apiVersion: example.com/v1, kind: Database, metadata: {name: cart, namespace: shop}, spec: {instances: 2}}`,
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: databases.example.com},
			spec: {versions: [{name: v1, subresources: {scale: {specReplicasPath: .spec.instances}}}]}}`,
	} {
		c.objects = append(c.objects, object(t, text))
	}
	return engine.New(c, engine.Options{})
}

// sent is a review, with fields of its request replaced.
type sent struct {
	review
	fields map[string]any
}

func (s sent) decode(t *testing.T, e *engine.Engine) *engine.Request {
	t.Helper()
	body := object(t, s.body(t))
	for key, v := range s.fields {
		body.Object["request"].(map[string]any)[key] = v
	}
	text, err := json.Marshal(body.Object)
	if err != nil {
		t.Fatal(err)
	}
	request, err := e.DecodeReview(string(text))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func onPod(subresource, now, old string) sent {
	return sent{review: review{object: now, old: old, resource: "pods", subresource: subresource}}
}

func eviction(metadata string) sent {
	return onPod("eviction", `{apiVersion: policy/v1, kind: Eviction, metadata: {namespace: shop, `+metadata+`}}`, "")
}

func scaleOf(group, resource, spec, user string) sent {
	const scale = `{apiVersion: autoscaling/v1, kind: Scale, metadata: {name: cart, namespace: shop}, spec: {`
	return sent{
		review{object: scale + spec + `}}`, old: scale + `replicas: 2}}`, subresource: "scale", user: user},
		map[string]any{"resource": map[string]any{"group": group, "version": "v1", "resource": resource}},
	}
}

// enforcing returns a ClusterPolicy with one enforced rule.
func enforcing(resources, rest string) string {
	return clusterPolicy(`background: false, validationFailureAction: Enforce, rules: [{name: r, match: {any: [{resources: {` + resources + `}}]}, ` + rest + `}]`)
}

// requiring returns a ValidatingPolicy with one resource rule and one validation.
func requiring(rule, constraints, expression string) string {
	return `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: p}, spec: {validations: [{expression: "` + expression + `"}],
		matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: [v1], ` + rule + `}], ` + constraints + `}}}`
}

func withDebuggers(pod, containers string) string {
	return strings.Replace(pod, "spec: {", "spec: {ephemeralContainers: ["+containers+"], ", 1)
}

func TestRulesHoldForEveryWayToMakeAChange(t *testing.T) {
	const (
		deny         = `validate: {allowExistingViolations: false, deny: {}}`
		selected     = `selector: {matchLabels: {keep: "yes"}}`
		celSelected  = `objectSelector: {matchLabels: {keep: "yes"}}`
		podUpdates   = `resources: [pods], operations: [CREATE, UPDATE]`
		podDeletes   = `resources: [pods], operations: [DELETE]`
		deployments  = `resources: [deployments], operations: [CREATE, UPDATE]`
		unprivileged = `!object.spec.?ephemeralContainers.orValue([]).exists(c, c.?securityContext.?privileged.orValue(false))`
		autoscaler   = "system:serviceaccount:kube-system:horizontal-pod-autoscaler"
	)
	rough, gentle := `{name: rough, image: sh, securityContext: {privileged: true}}`, `{name: gentle, image: sh}`
	violating := withDebuggers(labelledPod, `{name: old, image: sh, securityContext: {privileged: true}}`)
	debug := onPod("ephemeralcontainers", withDebuggers(labelledPod, rough), labelledPod)
	debugGently := onPod("ephemeralcontainers", withDebuggers(labelledPod, gentle), labelledPod)
	debugViolating := onPod("ephemeralcontainers", strings.Replace(violating, "}}], ", "}}, "+rough+"], ", 1), violating)
	resize := onPod("resize", labelledPod, labelledPod)
	exec := sent{review{object: `{apiVersion: v1, kind: PodExecOptions}`, resource: "pods", subresource: "exec", operation: "CONNECT"},
		map[string]any{"name": "cart", "namespace": "shop"}}
	collection := sent{review{old: labelledPod}, map[string]any{"name": nil}}
	scale := func(spec string) sent { return scaleOf("apps", "deployments", spec, "") }
	unlabel := sent{review: review{object: pod("app"), old: labelledPod}}

	baseline := enforcing(`kinds: [Pod]`, `validate: {podSecurity: {level: baseline}}`)
	pattern := enforcing(`kinds: [Pod]`, `validate: {pattern: {spec: {"=(ephemeralContainers)": [{"=(securityContext)": {privileged: false}}]}}}`)
	celRule := enforcing(`kinds: [Pod]`, `validate: {cel: {expressions: [{expression: "`+unprivileged+`"}]}}`)
	celPolicy := requiring(podUpdates, "", unprivileged)
	keep := enforcing(`kinds: [Pod], operations: [DELETE], `+selected, deny)
	celKeep := requiring(podDeletes, celSelected, "false")
	bounded := enforcing(`kinds: [Deployment], `+selected, `validate: {pattern: {spec: {replicas: 1-3}}}`)
	celBounded := requiring(deployments, celSelected, "object.spec.replicas <= 3")
	frozen := enforcing(`kinds: [Deployment], operations: [UPDATE]`, deny)
	instances := enforcing(`kinds: [Database]`, `validate: {pattern: {spec: {instances: "<=3"}}}`)
	onlyIf := func(policy, expression string) string {
		return strings.Replace(policy, "background:", `webhookConfiguration: {matchConditions: [{name: c, expression: "`+expression+`"}]}, background:`, 1)
	}

	for name, c := range map[string]struct {
		policy  string
		request sent
		denied  bool
	}{
		"podSecurity refuses a privileged debug container":           {baseline, debug, true},
		"podSecurity admits a plain one":                             {baseline, debugGently, false},
		"podSecurity refuses one beside an old violation":            {baseline, debugViolating, true},
		"a pattern refuses a privileged debug container":             {pattern, debug, true},
		"a pattern refuses one beside an old violation":              {pattern, debugViolating, true},
		"validate.cel refuses a privileged debug container":          {celRule, debug, true},
		"validate.cel refuses one beside an old violation":           {celRule, debugViolating, true},
		"a ValidatingPolicy refuses a privileged debug container":    {celPolicy, debug, true},
		"a ValidatingPolicy admits a plain one":                      {celPolicy, debugGently, false},
		"a ValidatingPolicy refuses one beside an old violation":     {celPolicy, debugViolating, true},
		"a rule for another subresource leaves debugging alone":      {enforcing(`kinds: [Pod/status]`, deny), debug, false},
		"excluding another subresource does not excuse debugging":    {enforcing(`kinds: [Pod]`, `exclude: {resources: {kinds: [Pod/exec]}}, `+deny), debug, true},
		"excluding the Pod excuses debugging":                        {enforcing(`kinds: [Pod]`, `exclude: {resources: {kinds: [Pod], names: [cart]}}, `+deny), debug, false},
		"excludeResourceRules for the Pod excuse debugging":          {requiring(podUpdates, `excludeResourceRules: [{apiGroups: [""], apiVersions: [v1], `+podUpdates+`}]`, "false"), debug, false},
		"a rule for Pods judges a resize":                            {enforcing(`kinds: [Pod]`, deny), resize, true},
		"a ValidatingPolicy for Pods judges a resize":                {requiring(podUpdates, "", "false"), resize, true},
		"a rule for Pods leaves their status alone":                  {enforcing(`kinds: [Pod]`, deny), onPod("status", labelledPod, labelledPod), false},
		"a protected Pod cannot be evicted":                          {keep, eviction(`name: cart`), true},
		"another Pod can, whatever labels the Eviction has":          {keep, eviction(`name: plain, labels: {keep: "yes"}`), false},
		"evicting a missing Pod is left to the API server":           {keep, eviction(`name: gone`), false},
		"evictions can be excluded":                                  {enforcing(`kinds: [Pod], operations: [DELETE]`, `exclude: {resources: {kinds: [Pod/eviction]}}, `+deny), eviction(`name: cart`), false},
		"a rule for creations does not read an evicted Pod":          {baseline, eviction(`name: unreadable`), false},
		"a ValidatingPolicy protects a Pod from eviction":            {celKeep, eviction(`name: cart`), true},
		"a ValidatingPolicy lets another be evicted":                 {celKeep, eviction(`name: plain`), false},
		"a ValidatingPolicy can exclude evictions":                   {requiring(podDeletes, `excludeResourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}]`, "false"), eviction(`name: cart`), false},
		"scaling past a bound is refused":                            {bounded, scale(`replicas: 9`), true},
		"scaling to zero is refused":                                 {bounded, scale(``), true},
		"scaling within a bound is admitted":                         {bounded, scale(`replicas: 3`), false},
		"a bound holds for the autoscaler":                           {bounded, scaleOf("apps", "deployments", `replicas: 9`, autoscaler), true},
		"a ValidatingPolicy refuses scaling past a bound":            {celBounded, scale(`replicas: 9`), true},
		"a ValidatingPolicy admits scaling within it":                {celBounded, scale(`replicas: 3`), false},
		"a violated rule about labels does not stop scaling":         {requiring(deployments, "", "has(object.metadata.labels.team)"), scale(`replicas: 9`), false},
		"a frozen object cannot be scaled":                           {frozen, scale(`replicas: 3`), true},
		"its autoscaler can scale it":                                {frozen, scaleOf("apps", "deployments", `replicas: 3`, autoscaler), false},
		"a frozen spec cannot be scaled":                             {requiring(deployments, "", "object.spec == oldObject.spec"), scale(`replicas: 3`), true},
		"a custom kind is bounded in its own field":                  {instances, scaleOf("example.com", "databases", `replicas: 9`, ""), true},
		"a custom kind can be scaled within the bound":               {instances, scaleOf("example.com", "databases", `replicas: 3`, ""), false},
		"a match condition that holds for the scaled object":         {onlyIf(bounded, "'keep' in object.metadata.labels"), scale(`replicas: 9`), true},
		"a match condition that does not":                            {onlyIf(bounded, "'other' in object.metadata.labels"), scale(`replicas: 9`), false},
		"resourceNames hold when a collection is deleted":            {requiring(podDeletes+`, resourceNames: [cart]`, "", "false"), collection, true},
		"other resourceNames do not":                                 {requiring(podDeletes+`, resourceNames: [till]`, "", "false"), collection, false},
		"names hold when a collection is deleted":                    {enforcing(`kinds: [Pod], names: [cart]`, deny), collection, true},
		"request.name is set when a collection is deleted":           {requiring(podDeletes, "", "request.?name.orValue('') != 'cart'"), collection, true},
		"a match condition on the name holds for a collection":       {onlyIf(keep, "request.name == 'cart'"), collection, true},
		"a match condition on another name does not":                 {onlyIf(keep, "request.name == 'till'"), collection, false},
		"names select the Pod of an exec":                            {enforcing(`kinds: [Pod/exec], names: [cart]`, deny), exec, true},
		"a selector selects the Pod of an exec":                      {enforcing(`kinds: [Pod/exec], `+selected, deny), exec, true},
		"an objectSelector selects the Pod of an exec":               {requiring(`resources: [pods/exec], operations: [CONNECT]`, celSelected, "false"), exec, true},
		"removing a label does not get past a rule for updates":      {enforcing(`kinds: [Pod], operations: [UPDATE, DELETE], `+selected, deny), unlabel, true},
		"removing a label takes an object out of a rule for objects": {enforcing(`kinds: [Pod], `+selected, deny), unlabel, false},
	} {
		t.Run(name, func(t *testing.T) {
			e := subresourceEngine(t)
			response, err := e.Validate(t.Context(), compile(t, e, c.policy), c.request.decode(t, e))
			if err != nil || response.Denied() != c.denied || slices.ContainsFunc(response.Results, func(r engine.Result) bool { return r.Status == engine.Error }) {
				t.Errorf("denied %v, want %v, with error %v and results\n%s", response.Denied(), c.denied, err, describe(response.Results))
			}
		})
	}

	t.Run("an evicted Pod that cannot be read is an error", func(t *testing.T) {
		e := subresourceEngine(t)
		_, err := e.Validate(t.Context(), compile(t, e, keep), eviction(`name: unreadable`).decode(t, e))
		if err == nil || !strings.Contains(err.Error(), "the server is down") {
			t.Errorf("got %v", err)
		}
	})
}

func TestImpliedSubscriptions(t *testing.T) {
	const deny = `validate: {deny: {}}`
	for name, c := range map[string]struct{ policy, want string }{
		"a pattern for Pods":        {enforcing(`kinds: [Pod]`, `validate: {pattern: {spec: {hostPID: false}}}`), "ephemeralcontainers resize"},
		"a rule for creations":      {enforcing(`kinds: [Pod], operations: [CREATE]`, deny), ""},
		"a rule for deletions":      {enforcing(`kinds: [Pod], operations: [DELETE]`, deny), "eviction"},
		"an audited one":            {strings.Replace(enforcing(`kinds: [Pod], operations: [DELETE]`, deny), "Enforce", "Audit", 1), ""},
		"a rule for a subresource":  {enforcing(`kinds: [Pod/exec]`, deny), ""},
		"a mutate rule":             {enforcing(`kinds: [Pod]`, `mutate: {patchStrategicMerge: {spec: {hostPID: false}}}`), "ephemeralcontainers"},
		"a rule about replicas":     {enforcing(`kinds: [Deployment]`, `validate: {pattern: {spec: {replicas: 1}}}`), "scale"},
		"a rule about other fields": {enforcing(`kinds: [Deployment]`, `validate: {message: replicas, pattern: {spec: {paused: false}}}`), ""},
	} {
		var got []string
		for _, rule := range compile(t, subresourceEngine(t), c.policy).Programs()[0].Rules {
			for _, s := range rule.Implied {
				got = append(got, s.Subresource)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %q", name, got, c.want)
		}
	}
}

func TestMutationOfSubresources(t *testing.T) {
	for name, policy := range map[string]string{
		"ClusterPolicy": enforcing(`kinds: [Pod]`, `mutate: {patchStrategicMerge: {spec: {ephemeralContainers: [{(name): "?*", tty: true}]}}}`),
		"MutatingPolicy": `{apiVersion: policies.kyverno.io/v1, kind: MutatingPolicy, metadata: {name: p}, spec: {
			matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}]},
			mutations: [{patchType: JSONPatch, jsonPatch: {expression:
				"['0', '1'].map(i, JSONPatch{op: 'add', path: '/spec/ephemeralContainers/' + i + '/tty', value: true})"}}]}}`,
	} {
		e := subresourceEngine(t)
		now, old := withDebuggers(labelledPod, `{name: a}, {name: b}`), withDebuggers(labelledPod, `{name: a}`)
		for subresource, want := range map[string]string{
			"ephemeralcontainers": `[{"op":"add","path":"/spec/ephemeralContainers/1/tty","value":true}]`,
			"resize":              "",
		} {
			response, err := e.Mutate(t.Context(), compile(t, e, policy), onPod(subresource, now, old).decode(t, e))
			if err != nil || string(response.Patch) != want {
				t.Errorf("%s, %s: got the patch %s and the error %v, want %s", name, subresource, response.Patch, err, want)
			}
		}
	}
}

func TestSubresourcesFireNoGenerateRuleForPods(t *testing.T) {
	e := subresourceEngine(t)
	set := compile(t, e, enforcing(`kinds: [Pod]`, `generate: {apiVersion: v1, kind: ConfigMap, name: c, namespace: shop, data: {data: {a: b}}}`))
	for subresource, want := range map[string]int{"": 1, "ephemeralcontainers": 0, "resize": 0} {
		work, _, err := e.Triggered(t.Context(), set, onPod(subresource, labelledPod, labelledPod).decode(t, e))
		if err != nil || len(work) != want {
			t.Errorf("%q: got %d pieces of work and the error %v, want %d", subresource, len(work), err, want)
		}
	}
}
