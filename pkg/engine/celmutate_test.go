package engine_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

// mutatingPolicy returns the MutatingPolicy "p" for a resource, given more of its spec in flow style.
func mutatingPolicy(resource, spec string, mutations ...string) string {
	return `{apiVersion: policies.kyverno.io/v1, kind: MutatingPolicy, metadata: {name: p}, spec: {` + spec + `
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [` + resource + `]}]},
		mutations: [` + strings.Join(mutations, ", ") + `]}}`
}

func applying(expression string) string {
	return fmt.Sprintf("{patchType: ApplyConfiguration, applyConfiguration: {expression: %q}}", expression)
}

func patching(operations string) string {
	return fmt.Sprintf("{patchType: JSONPatch, jsonPatch: {expression: %q}}", "["+operations+"]")
}

func labelling(expression string) string {
	return applying(`Object{metadata: Object.metadata{labels: {"seen": ` + expression + `}}}`)
}

// engineWithSchemas returns an engine whose cluster has the built-in schemas, and holds objects.
func engineWithSchemas(t testing.TB, objects ...string) *engine.Engine {
	cluster := offline.NewCluster()
	for _, text := range objects {
		cluster.Add(object(t, text))
	}
	return engine.New(cluster, engine.Options{Username: self})
}

func mutateWith(t testing.TB, e *engine.Engine, r review, policies ...string) engine.Response {
	t.Helper()
	response, err := e.Mutate(t.Context(), compile(t, e, policies...), r.decode(t, e))
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func podWith(spec string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop}, spec: {` + spec + `}}`
}

func TestMutatingPolicyPatches(t *testing.T) {
	const containers = `containers: [{name: app, image: a, args: [one]}, {name: log, image: b}]`
	inSpec := func(fields string) string { return applying("Object{spec: Object.spec{" + fields + "}}") }
	newArgs := inSpec(`containers: [Object.spec.containers{name: "app", args: ["two"]}]`)
	doubling := "Object{}"
	for range 40 {
		doubling = "cel.bind(x, dyn(" + doubling + "), Object{a: x, b: x})"
	}
	for name, tc := range map[string]struct {
		spec        string
		mutations   []string
		want, fault string
	}{
		"no change passes": {mutations: []string{applying("Object{}"), patching("")}, want: containers},
		"a keyed list merges by key": {
			mutations: []string{inSpec(`containers: [Object.spec.containers{name: "log", image: "c"}, Object.spec.containers{name: "new"}]`)},
			want:      `containers: [{name: app, image: a, args: [one]}, {name: log, image: c}, {name: new}]`,
		},
		"parts of the object can be reused": {
			mutations: []string{inSpec(`initContainers: object.spec.containers.filter(c, !has(c.args)) + [Object.spec.initContainers{name: "new"}]`)},
			want:      containers + `, initContainers: [{name: log, image: b}, {name: new}]`,
		},
		"an empty list removes nothing": {mutations: []string{inSpec(`containers: []`)}, want: containers},
		"a field of an Object can be read": {
			mutations: []string{inSpec(`hostname: Object.spec{subdomain: "x"}.subdomain`)}, want: containers + ", hostname: x",
		},
		"an Object cannot be looped over": {
			mutations: []string{inSpec(`hostNetwork: dyn(Object{spec: 1}).all(key, true)`)}, fault: "expected iterable type",
		},
		"atomic values are refused": {
			mutations: []string{newArgs, inSpec(`nodeSelector: {"a": "b"}`)},
			fault:     "error applying patch: invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: .spec.containers[0].args",
		},
		"server-side apply replaces them": {
			spec: "evaluation: {useServerSideApply: true},", mutations: []string{newArgs, inSpec(`nodeSelector: {"a": "b"}`), inSpec(`nodeSelector: {"c": "d"}`)},
			want: `containers: [{name: app, image: a, args: [two]}, {name: log, image: b}], nodeSelector: {c: d}`,
		},
		"an unknown field is refused": {mutations: []string{inSpec(`hostnam: "x"`)}, fault: ".spec.hostnam: field not declared in schema"},
		"a wrong value is not quoted": {mutations: []string{inSpec(`securityContext: "hunter2"`)}, fault: ".spec.securityContext: expected map]"},
		"type names follow the path": {
			mutations: []string{inSpec(`containers: [Object.containers{name: "app"}]`)},
			fault:     `unexpected type name "Object.containers", expected "Object.spec.containers"`,
		},
		"each mutation sees the last, and a variable keeps its value": {
			spec: `variables: [{name: first, expression: "object.spec.containers[0]"}],`,
			mutations: []string{
				patching(`JSONPatch{op: "replace", path: "/spec/containers/0/image", value: variables.first.image + "2"}`),
				inSpec(`hostname: object.spec.containers[0].image + variables.first.image`),
			},
			want: `containers: [{name: app, image: a2, args: [one]}, {name: log, image: b}], hostname: a2a`,
		},
		"a patch takes Objects and escaped keys": {
			mutations: []string{patching(`JSONPatch{op: "add", path: "/spec/overhead", value: Object.spec.overhead{cpu: 1}},
				JSONPatch{op: "move", from: "/spec/overhead/cpu", path: "/spec/overhead/" + jsonpatch.escapeKey("a/b")}`)},
			want: containers + ", overhead: {a/b: 1}",
		},
		"a failed test drops its mutation alone": {
			mutations: []string{
				patching(`JSONPatch{op: "remove", path: "/spec/containers"}, JSONPatch{op: "test", path: "/kind", value: "Job"}`),
				inSpec(`hostname: "x"`),
			},
			want: containers + ", hostname: x",
		},
		"parents are not created": {
			mutations: []string{inSpec(`hostname: "x"`), patching(`JSONPatch{op: "add", path: "/metadata/labels/a", value: "b"}`)},
			fault:     "Resource: shop/cart, Kind: Pod, Errors: [Policy p: failed to evaluate policy: JSON Patch: add operation does not apply: doc is missing path: /metadata/labels/a: missing value]",
		},
		"the kind stays":           {mutations: []string{patching(`JSONPatch{op: "remove", path: "/kind"}`)}, fault: "apiVersion and kind must not change"},
		"items are operations":     {mutations: []string{patching(`dyn(1)`)}, fault: "has an item of type int"},
		"a huge Object is refused": {mutations: []string{applying(doubling)}, fault: "failed to evaluate policy"},
		"an ignored error changes nothing": {
			spec: "failurePolicy: Ignore,", mutations: []string{inSpec(`hostname: "x"`), inSpec(`hostname: object.missing`)}, want: containers,
		},
	} {
		t.Run(name, func(t *testing.T) {
			response := mutateWith(t, engineWithSchemas(t), review{object: podWith(containers)}, mutatingPolicy("pods", tc.spec, tc.mutations...))
			if response.Denied() != (tc.fault != "") || !strings.Contains(response.Denial, tc.fault) || len(response.Warnings) > 0 {
				t.Fatalf("the denial is %q and the warnings %q, want %q and none", response.Denial, response.Warnings, tc.fault)
			}
			if tc.fault != "" {
				tc.want = containers
			} else if got := describe(response.Results); got != "pass: success" && !strings.Contains(tc.spec, "Ignore") {
				t.Errorf("the result is %q", got)
			}
			if diff := cmp.Diff(object(t, podWith(tc.want)), response.Mutated.Object()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMutatingPolicyMergesCustomResourcesByTheirSchema(t *testing.T) {
	const definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
		spec: {group: example.com, names: {kind: Widget, plural: widgets}, versions: [{name: v1, schema: {openAPIV3Schema: {type: object, properties: {
		parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id], items: {type: object, properties: {id: {type: string}}}}}}}}]}}`
	widget := func(finalizers, parts string) string {
		return `{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: shop, finalizers: [` + finalizers + `]}, parts: [` + parts + `]}`
	}
	policy := strings.Replace(mutatingPolicy("widgets", "", applying(`Object{metadata: Object.metadata{finalizers: ["b"]}, parts: [Object.parts{id: "b"}]}`)), `[""]`, "[example.com]", 1)
	for want, e := range map[string]*engine.Engine{
		widget("a, b", "{id: a}, {id: b}"): engineWithSchemas(t, definition),
		widget("a, b", "{id: b}"):          engineWithSchemas(t, widget("", "")), // with no definition, lists are replaced
	} {
		response := mutateWith(t, e, review{object: widget("a", "{id: a}")}, policy)
		if diff := cmp.Diff(object(t, want), response.Mutated.Object()); diff != "" {
			t.Error(response.Denial, diff)
		}
	}
}

func TestMutatingPolicySkipsBackgroundRequests(t *testing.T) {
	for spec, want := range map[string]string{"": "", "evaluation: {skipBackgroundRequests: false},": "pass: success"} {
		response := mutateWith(t, engineWithSchemas(t), review{object: pod("a"), user: self}, mutatingPolicy("pods", spec, labelling(`"x"`)))
		if got := describe(response.Results); got != want {
			t.Errorf("with %q, the result is %q, want %q", spec, got, want)
		}
	}
}

func TestMutatingPolicyAutogen(t *testing.T) {
	e := engineWithSchemas(t)
	policy := mutatingPolicy("pods", `matchConditions: [{name: c, expression: "object.metadata.name == 'cart' && !has(object.spec.hostname)"}],`,
		applying(`Object{metadata: Object.metadata{labels: {"a": '}' + r'\' + object.metadata.labels.b}}, spec: Object.spec{hostname: "x"}} // }`))
	const before, after = `{metadata: {labels: {b: c}}, spec: {}}`, `{metadata: {labels: {a: '}\c', b: c}}, spec: {hostname: x}}`
	for _, controller := range []string{
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: cart, namespace: shop}, spec: {template: %s}}`,
		`{apiVersion: batch/v1, kind: CronJob, metadata: {name: cart, namespace: shop}, spec: {jobTemplate: {spec: {template: %s}}}}`,
	} {
		response := mutateWith(t, e, review{object: fmt.Sprintf(controller, before)}, policy)
		if diff := cmp.Diff(object(t, fmt.Sprintf(controller, after)), response.Mutated.Object()); diff != "" {
			t.Error(response.Denial, diff)
		}
	}
	status, err := json.Marshal(compile(t, e, mutatingPolicy("pods", "", applying(`Object{spec: Object.spec{hostname: oldObject.spec.hostname}}`))).Programs()[0].Status)
	const want = "Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{hostname: oldObject.spec.template.spec.hostname}}}}"
	if err != nil || !strings.Contains(string(status), want) {
		t.Errorf("the status is %s, %v; want it to hold %s", status, err, want)
	}
}

func TestMutatingPolicyFaults(t *testing.T) {
	for want, policy := range map[string]string{
		"spec.evaluation: Forbidden: disabling both admission and mutateExisting evaluation modes is not allowed": mutatingPolicy("pods", "evaluation: {admission: {enabled: false}},"),
		`spec.mutations[0].patchType: Unsupported value: "Merge"`:                                                 mutatingPolicy("pods", "", "{patchType: Merge}"),
		"spec.mutations[0].jsonPatch: Required value":                                                             mutatingPolicy("pods", "", "{patchType: JSONPatch}"),
		"spec.mutations[0].applyConfiguration.expression":                                                         mutatingPolicy("pods", "", applying("Object.spec{}")),
		"spec.mutations[0].jsonPatch.expression":                                                                  mutatingPolicy("pods", "", patching("Object{}")),
		"undefined field 'paht'":                                                                                  mutatingPolicy("pods", "", patching(`JSONPatch{paht: "/a"}`)),
		"spec.targetMatchConstraints.expression":                                                                  mutatingPolicy("pods", `targetMatchConstraints: {expression: "1"},`),
		"spec.targetMatchConditions[0].expression":                                                                mutatingPolicy("pods", `targetMatchConditions: [{name: c, expression: "1"}],`),
	} {
		if _, err := engineWithSchemas(t).Compile(object(t, policy)); err == nil || strings.Count(err.Error(), want) != 1 {
			t.Errorf("got %v, want %q once", err, want)
		}
	}
}

func TestMutatingPolicyTargets(t *testing.T) {
	secret := func(namespace, name, labels string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {namespace: ` + namespace + `, name: ` + name + `, labels: {` + labels + `}}}`
	}
	objects := []string{
		`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}}}`, `{apiVersion: v1, kind: Namespace, metadata: {name: lab}}`,
		secret("shop", "a", "pick: me"), secret("shop", "b", ""), secret("lab", "c", ""), configMap("", ""),
	}
	const secrets = `{apiGroups: [""], apiVersions: ["*"], operations: [DELETE], resources: [secrets]`
	byRules := func(more string) string {
		return `targetMatchConstraints: {resourceRules: [` + secrets + `}], ` + more + `},`
	}
	byExpression := func(text string) string { return fmt.Sprintf("targetMatchConstraints: {expression: %q},", text) }
	for name, tc := range map[string]struct {
		spec, exception string
		namespaced      bool
		// stored is the object of a pass without a request.
		stored, want string
	}{
		"all objects of the rules":    {spec: byRules(""), want: "a=CREATE:cart b=CREATE:cart c=CREATE:cart"},
		"or of matchConstraints":      {want: "cart=CREATE:cart"},
		"an object selector":          {spec: byRules("objectSelector: {matchLabels: {pick: me}}"), want: "a=CREATE:cart"},
		"a namespace selector":        {spec: byRules("namespaceSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}"), want: "c=CREATE:cart"},
		"names, each found once":      {spec: `targetMatchConstraints: {resourceRules: [` + secrets + `, resourceNames: [b]}, ` + secrets + `, resourceNames: [b]}]},`, want: "b=CREATE:cart"},
		"exclusions":                  {spec: byRules(`excludeResourceRules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [secrets], resourceNames: [a, c]}]`), want: "b=CREATE:cart"},
		"a subresource":               {spec: strings.Replace(byRules("objectSelector: {matchLabels: {pick: me}}"), "secrets", "secrets/status", 1), want: "a/status=CREATE:cart"},
		"only the policy's namespace": {spec: byRules(""), namespaced: true, want: "a=CREATE:cart b=CREATE:cart"},
		"conditions on the target": {
			spec: byRules("") + `variables: [{name: name, expression: object.metadata.name}],
				targetMatchConditions: [{name: c, expression: "variables.name == 'b' && oldObject == null"}],`,
			want: "a:skip b=CREATE:cart c:skip",
		},
		"an exception for a target":      {spec: byRules(""), exception: "object.metadata.labels.size() == 0", want: "a=CREATE:cart b:skip c:skip"},
		"an expression for one":          {spec: byExpression(`resource.Get("v1", "secrets", object.metadata.namespace, "b")`), want: "b=CREATE:cart"},
		"an expression for a list":       {spec: byExpression(`resource.List("v1", "secrets", "lab")`), want: "c=CREATE:cart"},
		"an expression for none":         {spec: byExpression(`resource.Get("v1", "secrets", "lab", "missing")`)},
		"an expression for no object":    {spec: byExpression(`dyn({"a": 1})`), want: "error: failed to load targets: the expression must give an object"},
		"an expression cannot reach out": {spec: byExpression(`json.unmarshal('{"apiVersion":"v1","kind":"Secret","metadata":{"namespace":"lab","name":"c","resourceVersion":"1"}}')`), namespaced: true, want: "error: failed to load targets: a policy in namespace shop cannot reach"},
		"without a request, a target is its own trigger": {
			spec: byRules("") + `matchConditions: [{name: c, expression: "object.kind == 'ConfigMap'"}],`, stored: secret("shop", "b", ""), want: "b=UPDATE:b",
		},
		"and a trigger is no target": {spec: byRules(""), stored: configMap("", ""), want: "unmatched"},
		"but an expression needs it": {
			spec:   byExpression(`resource.List("v1", "secrets", "lab")`) + `matchConditions: [{name: c, expression: "request.operation == 'UPDATE'"}],`,
			stored: configMap("", ""), want: "c=UPDATE:cart",
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := engineWithSchemas(t, objects...)
			policy := mutatingPolicy("configmaps", tc.spec+"evaluation: {mutateExisting: {enabled: true}},", labelling(`request.operation + ":" + request.name`))
			if tc.namespaced {
				policy = strings.Replace(policy, "MutatingPolicy, metadata: {", "NamespacedMutatingPolicy, metadata: {namespace: shop, ", 1)
			}
			set := compile(t, e, policy)
			if tc.exception != "" {
				exception, err := e.CompileException(object(t, `{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: x, namespace: shop},
					spec: {policyRefs: [{kind: MutatingPolicy, name: p}], matchConditions: [{name: c, expression: "`+tc.exception+`"}]}}`))
				if err != nil {
					t.Fatal(err)
				}
				set = set.WithExceptions(exception)
			}
			program := set.Programs()[0]
			if got, want := program.Rule("mutate") != nil, tc.spec == ""; got != want {
				t.Errorf("the admitted object is patched: %t, want %t", got, want)
			}
			request := review{object: configMap("", "")}.decode(t, e)
			if tc.stored != "" {
				var err error
				if request, err = engine.NewRequest(engine.Input{Object: object(t, tc.stored)}); err != nil {
					t.Fatal(err)
				}
			}
			got := patchedTargets(e.NewTask(t.Context(), set, program.Rule("mutate-existing"), request))
			if got != tc.want && (!strings.HasPrefix(tc.want, "error") || !strings.HasPrefix(got, tc.want)) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestMutatingPolicyIsReinvokedIfItAsks(t *testing.T) {
	count := labelling(`string(object.spec.containers.size())`)
	sidecar := strings.Replace(mutatingPolicy("pods", "", patching(`JSONPatch{op: "add", path: "/spec/containers/-", value: {"name": "log"}}`)), "{name: p}", "{name: q}", 1)
	for policy, want := range map[string]string{"Never": "1", "IfNeeded": "2"} {
		first := mutatingPolicy("pods", "reinvocationPolicy: "+policy+",", count)
		response := mutateWith(t, engineWithSchemas(t), review{object: pod("nginx")}, first, sidecar)
		if got := response.Mutated.Object().GetLabels()["seen"]; got != want || len(response.Results) != 2 {
			t.Errorf("with %s, it counted %s containers, want %s; results: %s", policy, got, want, describe(response.Results))
		}
		if got, want := response.Results[0].Rule.Program.OwnWebhook, policy == "IfNeeded"; got != want {
			t.Errorf("with %s, OwnWebhook is %t", policy, got)
		}
	}
}

func TestExistingObjectsMeetTheMatchConditions(t *testing.T) {
	const other = `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: lab, name: other}}`
	objects := []string{
		`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {tier: tin}}}`, configMap("", ""), other,
	}
	for name, c := range map[string]struct{ condition, stored, want string }{
		"each has its own namespace": {condition: "true", want: "cart=gold other=tin"},
		"on the object":              {condition: "object.metadata.name == 'cart'", want: "cart=gold other:skip"},
		"on the request":             {condition: "request.namespace == 'shop'", want: "cart=gold other:skip"},
		"on the namespace":           {condition: "namespaceObject.metadata.labels.tier == 'gold'", want: "cart=gold other:skip"},
		"without a request, unmet":   {"object.metadata.name == 'cart'", other, "other:skip"},
		"without a request, met":     {"oldObject.metadata.name == 'other'", other, "other=tin"},
	} {
		t.Run(name, func(t *testing.T) {
			e := engineWithSchemas(t, objects...)
			spec := fmt.Sprintf(`evaluation: {mutateExisting: {enabled: true}}, matchConditions: [{name: c, expression: %q}],`, c.condition)
			set := compile(t, e, mutatingPolicy("configmaps", spec, labelling(`namespaceObject.metadata.labels.tier`)))
			request := review{object: configMap("", "")}.decode(t, e)
			if c.stored != "" {
				var err error
				if request, err = engine.NewRequest(engine.Input{Object: object(t, c.stored)}); err != nil {
					t.Fatal(err)
				}
			}
			if got := patchedTargets(e.NewTask(t.Context(), set, set.Programs()[0].Rule("mutate-existing"), request)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// patchedTargets words what a task does: name=label for a patched target, and name:status for any other.
func patchedTargets(task *engine.Task) string {
	applies, err := task.Applies()
	if err == nil && applies != engine.Applicable {
		return "unmatched"
	}
	var targets []engine.Target
	if err == nil {
		targets, err = task.Targets()
	}
	if err != nil {
		return "error: " + err.Error()
	}
	var words []string
	for _, target := range targets {
		name := strings.TrimSuffix(target.Ref.Name+"/"+target.Ref.Subresource, "/")
		if patched, result := task.Patch(target); result.Status == engine.Pass {
			label, _, _ := unstructured.NestedString(patched.Object, "metadata", "labels", "seen")
			words = append(words, name+"="+label)
		} else {
			words = append(words, name+":"+result.Status.String())
		}
	}
	return strings.Join(words, " ")
}

func BenchmarkMutatingPolicy(b *testing.B) {
	for name, mutation := range map[string]string{
		"label":     labelling(`"x"`),
		"container": applying(`Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, tty: true})}}`),
		"JSONPatch": patching(`JSONPatch{op: "add", path: "/spec/containers/0/tty", value: true}`),
	} {
		b.Run(name, func(b *testing.B) {
			e := engineWithSchemas(b)
			set, request := compile(b, e, mutatingPolicy("pods", "", mutation)), review{object: pod("a")}.decode(b, e)
			mutate := func() {
				if response, err := e.Mutate(b.Context(), set, request); err != nil || response.Patch == nil {
					b.Fatal(response.Denial, err)
				}
			}
			mutate() // reads the schema
			for b.Loop() {
				mutate()
			}
		})
	}
}
