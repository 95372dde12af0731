package engine_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/pkg/engine"
)

// vpol returns the ValidatingPolicy "p", given the inside of its spec in flow style.
func vpol(spec string) string {
	return `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: p}, spec: {` + spec + `}}`
}

// shopVpol is vpol for a NamespacedValidatingPolicy in the namespace "shop".
func shopVpol(spec string) string {
	return `{apiVersion: policies.kyverno.io/v1beta1, kind: NamespacedValidatingPolicy, metadata: {name: p, namespace: shop}, spec: {` + spec + `}}`
}

const (
	vpolPodRule = `{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}`
	vpolOnPods  = `matchConstraints: {resourceRules: [` + vpolPodRule + `]}, `
	vpolNever   = `validations: [{expression: "false", message: never}]`
	vpolWeb     = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, labels: {of: controller}},
		spec: {template: {metadata: {labels: {of: pod}}, spec: {containers: [{name: app, image: nginx}]}}}}`
)

func TestValidatingPolicyVerdicts(t *testing.T) {
	const (
		missing  = `validations: [{expression: "object.spec.missing == 1"}]`
		noNumber = `matchConditions: [{name: a, expression: "1 / 0 == 1"}], ` + vpolNever
		lookup   = `validations: [{expression: "namespaceObject.metadata.name == 'x' || true"}]`
	)
	broken := strings.Replace(pod("nginx"), "shop", "broken", 1)
	for name, c := range map[string]struct{ spec, object, result, denial, warning, reported string }{
		"all hold": {spec: `validations: [{expression: "true"}, {expression: "object.metadata.name == 'cart'"}]`, result: "pass: success"},
		"the first false one denies by default": {spec: `validations: [{expression: "true"}, {expression: "false", message: one}, {expression: "false", message: two}]`,
			result: "fail: one", denial: "Policy p failed: one"},
		"no message": {spec: `validationActions: [Audit], validations: [{expression: "true"}, {expression: "false"}]`,
			result: "fail: CEL expression validation failed at index 1"},
		"Warn": {spec: `validationActions: [Warn, Audit], ` + vpolNever, result: "fail: never", warning: "Policy p failed: never"},
		"a messageExpression wins": {spec: `validationActions: [Audit], variables: [{name: image, expression: "object.spec.containers[0].image"}],
			validations: [{expression: "false", message: plain, messageExpression: "'not ' + variables.image"}]`, result: "fail: not nginx"},
		"an empty messageExpression does not": {spec: `validationActions: [Audit], validations: [{expression: "false", message: plain, messageExpression: "''"}]`, result: "fail: plain"},
		"a broken messageExpression": {spec: `validationActions: [Audit], validations: [{expression: "false", messageExpression: "'a' + object.missing"}]`,
			result: "fail: failed to evaluate message expression: no such key: missing"},
		"an error denies": {spec: missing, result: "error: error: no such key: missing", denial: "Policy p error: error: no such key: missing"},
		"an error denies under Ignore too": {spec: `failurePolicy: Ignore, ` + missing,
			result: "error: error: no such key: missing", denial: "Policy p error: error: no such key: missing"},
		"no || absorbs a failed lookup": {spec: lookup, object: broken, result: "error: error: failed to get namespace broken: the server is down",
			denial: "Policy p error: error: failed to get namespace broken: the server is down"},
		"a failed lookup warns under Ignore": {spec: `failurePolicy: Ignore, ` + lookup, object: broken,
			result:  "error: error: failed to get namespace broken: the server is down",
			warning: "Policy p error: error: failed to get namespace broken: the server is down"},
		"a false condition outweighs an error": {spec: `matchConditions: [{name: a, expression: "1 / 0 == 1"}, {name: b, expression: "false"}], ` + vpolNever, result: "skip: skip"},
		"a condition's error denies": {spec: noNumber, result: "error: failed to load context: division by zero",
			denial: "Policy p error: failed to load context: division by zero", reported: "evaluation"},
		"a condition's error skips under Ignore": {spec: `failurePolicy: Ignore, ` + noNumber, result: "skip: skip"},
		"cost is bounded": {spec: `validationActions: [Audit], validations: [{expression: "lists.range(1000).all(a, lists.range(1000).all(b, a + b >= 0))"}]`,
			result: "error: error: operation cancelled: actual cost limit exceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.object == "" {
				c.object = pod("nginx")
			}
			response := validate(t, newEngine(t), review{object: c.object}, vpol(vpolOnPods+c.spec))
			got := []string{describe(response.Results), response.Denial, strings.Join(response.Warnings, "\n"), response.Results[0].ReportedRule()}
			if diff := cmp.Diff([]string{c.result, c.denial, c.warning, c.reported}, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestValidatingPolicyEnvironment(t *testing.T) {
	for _, expression := range []string{
		`oldObject == null && !has(oldObject.spec) && oldObject.?spec.orValue(1) == 1`,
		`request.operation == 'CREATE' && request.userInfo.username == 'bob' && request.object.kind == 'Pod'`,
		`namespaceObject.metadata.labels.tier == 'gold'`,
		`exceptions.allowedImages == [] && exceptions.allowedValues.size() == 0`,
		`'a'.orValue('b') == 'a' && object.kind.orValue('b') == 'Pod' && optional.none().orValue(2) == 2`,
		`cel.bind(n, 2, n * n == 4) && base64.encode(b'a') == 'YQ==' && math.greatest(1, 2) == 2`,
		`regex.replace('ab', 'a', 'c') == 'cb' && [2, 1].sort() == [1, 2] && {'a': 1}.all(k, v, v == 1)`,
		`quantity('1Gi').isGreaterThan(quantity('1Mi')) && semver('1.2.3').major() == 1 && cidr('10.0.0.0/8').containsIP('10.0.0.1')`,
		`[1].all(object, object == 1) && [1].all(request, request == 1)`,
	} {
		response := validate(t, newEngine(t), review{object: pod("nginx")}, vpol(vpolOnPods+fmt.Sprintf(`validations: [{expression: %q}]`, expression)))
		if got := describe(response.Results); got != "pass: success" {
			t.Errorf("%s: %s", expression, got)
		}
	}
}

func TestValidatingPolicyProperties(t *testing.T) {
	response := validate(t, newEngine(t), review{object: pod("nginx")}, vpol(vpolOnPods+vpolNever+`, auditAnnotations: [
		{key: name, valueExpression: "string(object.metadata.name)"}, {key: empty, valueExpression: "''"}, {key: none, valueExpression: "null"},
		{key: broken, valueExpression: "string(object.missing)"}]`))
	want := map[string]string{"cel.validationIndex": "0", "name": "cart", "broken": "failed to evaluate audit annotation: no such key: missing"}
	if diff := cmp.Diff(want, response.Results[0].Properties); diff != "" {
		t.Error(diff)
	}
}

func TestDenialsOfSeveralPolicies(t *testing.T) {
	response := validate(t, newEngine(t), review{object: pod("nginx")}, vpol(vpolOnPods+vpolNever), shopVpol(vpolOnPods+`validations: [{expression: "false", message: nor here}]`))
	if want := "Policy p failed: never; Policy shop/p failed: nor here"; response.Denial != want {
		t.Errorf("got %q, want %q", response.Denial, want)
	}
}

func TestMatchConstraints(t *testing.T) {
	rule := func(fields string) string {
		return `resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], ` + fields + `}]`
	}
	all := rule(`resources: ["*"]`)
	plain, labelled := review{object: configMap("", "")}, configMap("labels: {a: b}", "")
	status := review{object: pod("nginx"), old: pod("nginx"), resource: "pods", subresource: "status"}
	namespace := review{object: `{apiVersion: v1, kind: Namespace, metadata: {name: new, labels: {tier: tin}}}`}
	generated := review{object: `{apiVersion: v1, kind: ConfigMap, metadata: {generateName: cart-, namespace: shop}}`}
	const gold, tin = `, namespaceSelector: {matchLabels: {tier: gold}}`, `, namespaceSelector: {matchLabels: {tier: tin}}`
	for name, c := range map[string]struct {
		constraints string
		review      review
		want        bool
	}{
		"its resource":                      {rule(`resources: [pods, configmaps]`), plain, true},
		"another resource":                  {rule(`resources: [pods]`), plain, false},
		"another group":                     {`resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: ["*"], resources: [configmaps]}]`, plain, false},
		"another version":                   {`resourceRules: [{apiGroups: [""], apiVersions: [v2], operations: ["*"], resources: [configmaps]}]`, plain, false},
		"another operation":                 {`resourceRules: [` + vpolPodRule + `]`, review{old: pod("nginx")}, false},
		"a deletion":                        {all, review{old: pod("nginx")}, true},
		"* has no subresources":             {all, status, false},
		"nor has a name":                    {rule(`resources: [pods]`), status, false},
		"a subresource":                     {rule(`resources: [pods/status]`), status, true},
		"that of any resource":              {rule(`resources: ["*/status"]`), status, true},
		"*/* has the resource itself":       {rule(`resources: ["*/*"]`), plain, true},
		"cluster scope":                     {rule(`resources: ["*"], scope: Cluster`), plain, false},
		"a Namespace is of cluster scope":   {rule(`resources: ["*"], scope: Cluster`), namespace, true},
		"its name":                          {rule(`resources: ["*"], resourceNames: [cart]`), plain, true},
		"a prefix of its name":              {rule(`resources: ["*"], resourceNames: [car]`), plain, false},
		"a prefix of its generateName":      {rule(`resources: ["*"], resourceNames: [car]`), generated, true},
		"excluded":                          {all + `, excludeResourceRules: [` + vpolPodRule + `]`, review{object: pod("nginx")}, false},
		"not excluded":                      {all + `, excludeResourceRules: [` + vpolPodRule + `]`, plain, true},
		"without the label":                 {all + `, objectSelector: {matchLabels: {a: b}}`, plain, false},
		"losing the label":                  {all + `, objectSelector: {matchLabels: {a: b}}`, review{object: plain.object, old: labelled}, true},
		"no old object lacks a label":       {all + `, objectSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}`, review{object: labelled}, false},
		"its namespace's labels":            {all + gold, plain, true},
		"other labels":                      {all + tin, plain, false},
		"a Namespace by its own labels":     {all + tin, namespace, true},
		"a Namespace with other labels":     {all + gold, namespace, false},
		"an empty selector needs no lookup": {all + `, namespaceSelector: {}`, review{object: strings.Replace(plain.object, "shop", "panic", 1)}, true},
	} {
		t.Run(name, func(t *testing.T) {
			want := ""
			if c.want {
				want = "fail: never"
			}
			if got := describe(validate(t, newEngine(t), c.review, vpol(`matchConstraints: {`+c.constraints+`}, `+vpolNever)).Results); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestNamespacedValidatingPolicyStaysInItsNamespace(t *testing.T) {
	for namespace, want := range map[string]string{"shop": "fail: never", "other": ""} {
		r := review{object: strings.Replace(pod("nginx"), "shop", namespace, 1)}
		if got := describe(validate(t, newEngine(t), r, shopVpol(vpolOnPods+vpolNever)).Results); got != want {
			t.Errorf("in %s: got %q, want %q", namespace, got, want)
		}
	}
}

func TestValidatingPolicyInAScan(t *testing.T) {
	e := newEngine(t)
	request, err := engine.NewRequest(engine.Input{Object: object(t, pod("nginx"))})
	if err != nil {
		t.Fatal(err)
	}
	const body = `validations: [{expression: "request.operation == 'CREATE' && request.resource.resource == 'pods'"}]`
	for operation, want := range map[string]string{"CREATE": "pass: success", "UPDATE": ""} {
		response, err := e.Validate(t.Context(), compile(t, e, vpol(strings.Replace(vpolOnPods, "CREATE, UPDATE", operation, 1)+body)), request)
		if got := describe(response.Results); got != want || err != nil {
			t.Errorf("for %s: got %q and %v, want %q", operation, got, err, want)
		}
	}
}

func TestValidatingPolicyAutogen(t *testing.T) {
	const body = `validationActions: [Audit], validations: [{expression: "object.spec.containers[0].image != 'nginx'",
		messageExpression: "object.metadata.labels.of + ' in ' + object.metadata.namespace"}]`
	for name, c := range map[string]struct{ spec, rules, result string }{
		"by default":           {vpolOnPods, "validate autogen-validate autogen-cronjob-validate", "fail: pod in shop"},
		"for some controllers": {vpolOnPods + `autogen: {podControllers: {controllers: [cronjobs, jobs]}}, `, "validate autogen-validate autogen-cronjob-validate", ""},
		"for none":             {vpolOnPods + `autogen: {podControllers: {controllers: []}}, `, "validate", ""},
		"for unknown ones":     {vpolOnPods + `autogen: {podControllers: {controllers: [none]}}, `, "validate", ""},
		"not with a selector":  {`matchConstraints: {objectSelector: {matchLabels: {of: controller}}, resourceRules: [` + vpolPodRule + `]}, `, "validate", ""},
		"not with two rules":   {`matchConstraints: {resourceRules: [` + vpolPodRule + `, ` + vpolPodRule + `]}, `, "validate", ""},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			var names []string
			for _, rule := range compile(t, e, vpol(c.spec+body)).Programs()[0].Rules {
				names = append(names, rule.Name)
			}
			got := []string{strings.Join(names, " "), describe(validate(t, e, review{object: vpolWeb}, vpol(c.spec+body)).Results)}
			if diff := cmp.Diff([]string{c.rules, c.result}, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestValidatingPolicyStatus(t *testing.T) {
	program := compile(t, newEngine(t), vpol(vpolOnPods+`autogen: {podControllers: {controllers: [cronjobs]}},
		validations: [{expression: "oldObject.spec == object.spec", message: "keep object.spec"}]`)).Programs()[0]
	want := object(t, `{generated: false, autogen: {configs: {cronjobs: {
		targets: [{group: batch, version: v1, resource: cronjobs, kind: CronJob}],
		spec: {autogen: {podControllers: {controllers: [cronjobs]}},
			matchConstraints: {resourceRules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [cronjobs]}]},
			validations: [{expression: "oldObject.spec.jobTemplate.spec.template.spec == object.spec.jobTemplate.spec.template.spec",
				message: "keep object.spec.jobTemplate.spec.template.spec"}]}}}}}`)
	text, err := json.Marshal(program.Status)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, object(t, string(text))); diff != "" {
		t.Error(diff)
	}
}

func TestConditionsForTheAPIServer(t *testing.T) {
	const alone = `autogen: {podControllers: {controllers: []}}, `
	for name, c := range map[string]struct {
		spec string
		want []string
		own  bool
	}{
		"none":          {spec: alone},
		"a timeout":     {spec: `webhookConfiguration: {timeoutSeconds: 5}, `, own: true},
		"plain ones":    {alone + `matchConditions: [{name: a, expression: "request.name != ''"}], `, []string{"a: request.name != ''"}, true},
		"one is not":    {spec: `matchConditions: [{name: a, expression: "true"}, {name: b, expression: "namespaceObject != null"}], `},
		"a name is not": {spec: `matchConditions: [{name: a b, expression: "true"}], `},
		"each variant's are for its resources": {`autogen: {podControllers: {controllers: [jobs, deployments]}}, matchConditions: [{name: a, expression: "has(object.spec.x)"}], `, []string{
			"a: !(request.resource.resource in ['pods']) || (has(object.spec.x)\n)",
			"autogen-1-0: !(request.resource.resource in ['deployments', 'jobs']) || (has(object.spec.template.spec.x)\n)",
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			program := compile(t, newEngine(t), vpol(vpolOnPods+c.spec+vpolNever)).Programs()[0]
			var got []string
			for _, condition := range program.MatchConditions {
				got = append(got, condition.Name+": "+condition.Expression)
			}
			if diff := cmp.Diff(c.want, got); diff != "" || program.OwnWebhook != c.own {
				t.Errorf("OwnWebhook is %v\n%s", program.OwnWebhook, diff)
			}
		})
	}
}

func TestJSONMode(t *testing.T) {
	e := engine.New(newCluster(t), engine.Options{Mocked: true})
	set := compile(t, e, shopVpol(`matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"]}]}, `+vpolNever),
		vpol(`evaluation: {mode: JSON}, validations: [{expression: "request == null && oldObject == null"}, {expression: "object.port != 22", message: no SSH}]`))
	for port, want := range map[int]string{22: "fail: no SSH", 443: "pass: success"} {
		request, err := engine.NewPayloadRequest(map[string]any{"port": port}, nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := e.Validate(t.Context(), set, request)
		if got := describe(response.Results); got != want || err != nil {
			t.Errorf("port %d: got %q and %v, want %q", port, got, err, want)
		}
	}
}

func TestValidatingPolicyIsExplained(t *testing.T) {
	e := newEngine(t)
	set := compile(t, e, vpol(`matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps, secrets]}]},
		variables: [{name: v, expression: object.data.k}], validations: [{expression: "variables.v == 'x'"}]`))
	for kind, shown := range map[string]string{"ConfigMap": `"c2VjcmV0"`, "Secret": "a hidden string"} {
		var steps []string
		request, err := engine.NewRequest(engine.Input{
			Object:  object(t, strings.Replace(configMap("", "k: c2VjcmV0"), "ConfigMap", kind, 1)),
			Explain: func(_ *engine.Rule, step string) { steps = append(steps, step) },
		})
		if err == nil {
			_, err = e.Validate(t.Context(), set, request)
		}
		if diff := cmp.Diff([]string{"matched", "variables.v → " + shown, "validations[0] is false: variables.v == 'x'"}, steps); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", kind, err, diff)
		}
	}
}

func TestValidatingPolicyQuotesNoSecret(t *testing.T) {
	const (
		onSecrets = `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}, `
		withheld  = "the details are withheld, since they may quote a Secret"
	)
	secret := review{object: strings.Replace(configMap("", "k: c2VjcmV0"), "ConfigMap", "Secret", 1)}
	for spec, want := range map[string]string{
		`validations: [{expression: "false", messageExpression: "'not ' + object.metadata.name"}]`: "fail: not cart",
		`validations: [{expression: "false", messageExpression: "'not ' + object.data.k"}]`:        "fail: " + withheld,
		`validations: [{expression: "{'a': true}[object.data.k]"}]`:                                "error: " + withheld,
		`validations: [{expression: "object.data.k == ''", message: empty it}]`:                    "fail: empty it",
		`auditAnnotations: [{key: k, valueExpression: "string(object.data.k)"}], validations: []`:  "pass: success",
	} {
		results := validate(t, newEngine(t), secret, vpol(onSecrets+spec)).Results
		if got := describe(results); got != want || len(results[0].Properties["k"]) > 0 {
			t.Errorf("%s: got %q with %v, want %q", spec, got, results[0].Properties, want)
		}
	}
}

func TestValidatingPolicyFaults(t *testing.T) {
	for policy, want := range map[string]string{
		vpol(vpolNever): "spec.matchConstraints: Required value: a matchConstraints with at least one resource rule is required",
		vpol(`evaluation: {mode: JSON}, ` + vpolNever):                                                                         "spec.matchConstraints: Required value",
		vpol(vpolOnPods + `validations: [{expression: "1 +"}]`):                                                                `spec.validations[0].expression: Invalid value: "1 +": ERROR: <input>:1:4: Syntax error`,
		vpol(vpolOnPods + `validations: [{expression: "1"}]`):                                                                  `spec.validations[0].expression: Invalid value: "1": output is expected to be of type bool`,
		vpol(vpolOnPods + `validations: [{expression: "object.spec.hostPID"}]`):                                                "output is expected to be of type bool",
		vpol(vpolOnPods + `validations: [{expression: "true", messageExpression: "1"}]`):                                       `spec.validations[0].messageExpression: Invalid value: "1": output is expected to be of type string`,
		vpol(vpolOnPods + `validations: [{expression: "[1, 'a'].size() == 2"}]`):                                               "expected type 'int' but found 'string'",
		vpol(vpolOnPods + `validations: [{expression: "params == null"}]`):                                                     "undeclared reference to 'params'",
		vpol(vpolOnPods + `validations: [{expresion: "true"}]`):                                                                `spec.validations[0].expresion: Forbidden: unknown field, did you mean "expression"?`,
		vpol(vpolOnPods + `validationActions: [Enforce]`):                                                                      `spec.validationActions[0]: Unsupported value: "Enforce"`,
		vpol(vpolOnPods + `failurePolicy: Never`):                                                                              `spec.failurePolicy: Unsupported value: "Never"`,
		vpol(vpolOnPods + `webhookConfiguration: {timeoutSeconds: 31}`):                                                        "spec.webhookConfiguration.timeoutSeconds: Invalid value: 31",
		vpol(strings.Replace(vpolOnPods, "UPDATE", "PATCH", 1) + vpolNever):                                                    `spec.matchConstraints.resourceRules[0].operations[1]: Unsupported value: "PATCH"`,
		strings.Replace(shopVpol(vpolOnPods+vpolNever), "v1beta1", "v1alpha1", 1):                                              `apiVersion: Unsupported value: "policies.kyverno.io/v1alpha1"`,
		strings.Replace(vpol(vpolOnPods+vpolNever), "ValidatingPolicy", "ArchivePolicy", 1):                                    "Sluice does not support this kind",
		vpol(vpolOnPods + `variables: [{name: a, expression: variables.b}, {name: b, expression: "1"}]`):                       "spec.variables[0].expression",
		vpol(vpolOnPods + `variables: [{name: a, expression: "true"}], matchConditions: [{name: a, expression: variables.a}]`): "spec.matchConditions[0].expression",
	} {
		_, err := newEngine(t).Compile(object(t, policy))
		if _, invalid := errors.AsType[*engine.InvalidError](err); !invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", policy, err, want)
		}
	}
}

func TestValidatingPolicyWarnings(t *testing.T) {
	for spec, want := range map[string]string{
		`autogen: {validatingAdmissionPolicy: {enabled: true}}`: "generates no ValidatingAdmissionPolicy",
		`evaluation: {mode: JSON}`:                              "judges nothing in a cluster",
		`evaluation: {mode: json}`:                              "spec.evaluation.mode has no effect",
	} {
		warnings, err := newEngine(t).CheckSubmission(t.Context(), object(t, vpol(vpolOnPods+spec)), nil)
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("%s: got %q and %v, want %q", spec, warnings, err, want)
		}
	}
}

// BenchmarkValidatingPolicies judges a Pod by 16 policies that each look at all its containers.
func BenchmarkValidatingPolicies(b *testing.B) {
	e := newEngine(b)
	policies := make([]string, 16)
	for i := range policies {
		policies[i] = strings.Replace(vpol(vpolOnPods+`variables: [{name: all, expression:
			"object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])"}],
			validations: [{expression: "variables.all.all(c, c.?securityContext.?capabilities.?add.orValue([]).all(name, name in ['KILL', 'CHOWN']))"}]`),
			"name: p", fmt.Sprint("name: p", i), 1)
	}
	const container = `{name: app, image: nginx, securityContext: {capabilities: {add: [KILL]}}}`
	set := compile(b, e, policies...)
	request := review{object: `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop},
		spec: {initContainers: [` + container + `], containers: [` + container + `, ` + container + `]}}`}.decode(b, e)
	b.ReportAllocs()
	for b.Loop() {
		if response, err := e.Validate(b.Context(), set, request); err != nil || response.Denied() || len(response.Results) != len(policies) {
			b.Fatal(response, err)
		}
	}
}
