package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// expectOutput runs a command line, and checks its exit code and that it printed each text.
func expectOutput(t *testing.T, args []string, code int, texts ...string) string {
	t.Helper()
	var out strings.Builder
	if got := run(t.Context(), "sluice", args, strings.NewReader(""), &out, &out); got != code {
		t.Errorf("%v: exit code %d, want %d:\n%s", args, got, code, &out)
	}
	for _, text := range texts {
		if !strings.Contains(out.String(), text) {
			t.Errorf("%v: no %q in:\n%s", args, text, &out)
		}
	}
	return out.String()
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestNativePolicies(t *testing.T) {
	const (
		deployments = `matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]}, `
		pods        = `{resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}`
		never       = `validations: [{expression: "false", message: Never.}]`
		limited     = `paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "object.spec.replicas <= int(params.data.max)"}]`
		addOne      = `mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{replicas: object.spec.replicas + 1}}"}}]`
		cart        = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: cart, namespace: shop}, spec: {replicas: 5}}`
		params      = `{apiVersion: v1, kind: ConfigMap, metadata: {name: low, namespace: shop}, data: {max: "3"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: high, namespace: shop}, data: {max: "9"}}
---
{apiVersion: shop.example/v1, kind: Limit, metadata: {name: all}, max: 2}`
	)
	document := func(kind, name, spec string) string {
		return fmt.Sprintf("---\n{apiVersion: admissionregistration.k8s.io/v1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
	}
	validating := func(spec string) string { return document("ValidatingAdmissionPolicy", "p", spec) }
	mutating := func(spec string) string { return document("MutatingAdmissionPolicy", "m", deployments+spec) }
	bind := func(name, action, spec string) string {
		return document("ValidatingAdmissionPolicyBinding", name, "policyName: p, validationActions: ["+action+"], "+spec)
	}
	for name, test := range map[string]struct {
		policies, resource, flags string
		code                      int
		want                      string
	}{
		"every binding counts": {
			policies: validating(deployments+limited) + bind("a", "Deny", "paramRef: {name: low}") + bind("b", "Deny", "paramRef: {name: high}"),
			code:     1, want: "pass: 0, fail: 1,",
		},
		"every param counts": {policies: validating(deployments+limited) + bind("a", "Deny", "paramRef: {selector: {}}"), code: 1, want: "failed expression: object"},
		"a param by name":    {policies: validating(deployments+limited) + bind("a", "Deny", "paramRef: {name: high}"), want: "pass: 1,"},
		"a missing param":    {policies: validating(deployments+limited) + bind("a", "Deny", "paramRef: {name: low, namespace: blog}"), code: 1, want: "no params found"},
		"a missing param that is allowed": {
			policies: validating(deployments+limited) + bind("a", "Deny", "paramRef: {name: none, parameterNotFoundAction: Allow}"), want: "pass: 0, fail: 0, warn: 0, error: 0",
		},
		"a cluster-wide param without a definition": {
			policies: validating(deployments+`paramKind: {apiVersion: shop.example/v1, kind: Limit}, validations: [{expression: "object.spec.replicas <= params.max"}]`) +
				bind("a", "Deny", "paramRef: {name: all, parameterNotFoundAction: Allow}"),
			code: 1, want: "fail: 1,",
		},
		"a binding does not widen its policy": {policies: validating("matchConstraints: "+pods+", "+never) + bind("a", "Deny", ""), want: "pass: 0, fail: 0,"},
		"a binding narrows its policy": {
			policies: validating(deployments+never) + bind("a", "Deny", "matchResources: "+pods), flags: "--explain", want: "not matched: no binding selects",
		},
		"a namespace has its name as a label": {
			policies: validating(deployments+never) + bind("a", "Deny", "matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}"),
			code:     1, want: "1 - p Never.",
		},
		"a binding that warns":           {policies: validating(deployments+never) + bind("a", "Warn", ""), flags: "--audit-warn", want: "fail: 0, warn: 1,"},
		"a warning does not hide denial": {policies: validating(deployments+never) + bind("a", "Warn", "") + bind("b", "Deny", ""), flags: "--audit-warn -p", code: 1, want: "binding: b"},
		"an ignored error does not hide denial": {
			policies: validating(deployments + `failurePolicy: Ignore, validations: [{expression: "object.spec.none == 1"}, {expression: "false"}]`), code: 1, want: "fail: 1, warn: 0, error: 0",
		},
		"another version":      {policies: validating(deployments + never), resource: strings.Replace(cart, "v1", "v1beta2", 1), code: 1, want: "only an API server can convert it"},
		"another operation":    {policies: validating(deployments + never), flags: "-s request.operation=DELETE", want: "pass: 0, fail: 0,"},
		"the authorizer":       {policies: validating(deployments + `validations: [{expression: "!authorizer.path('/').check('get').allowed()"}]`), code: 1, want: "error: 1,"},
		"a bad expression":     {policies: validating(deployments + `validations: [{expression: "1 +"}]`), code: 1, want: "policies.yaml:2: spec.validations[0].expression: Invalid value"},
		"an unknown field":     {policies: validating(deployments + never + ", matchCondition: []"), code: 1, want: "spec.matchCondition"},
		"a bad binding":        {policies: validating(deployments+never) + bind("a", "deny", ""), code: 1, want: `policies.yaml:4: spec.validationActions[0]: Unsupported value: "deny"`},
		"mutation comes first": {policies: validating(deployments+`validations: [{expression: "object.spec.replicas == 6"}]`) + mutating(addOne), want: "pass: 2,"},
		"reinvocation":         {policies: mutating("reinvocationPolicy: IfNeeded, " + addOne), want: "replicas: 7"},
		"a mutation does not select another": {
			policies: mutating(`mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/labels', value: {'a': 'b'}}]"}}]`) +
				document("MutatingAdmissionPolicy", "second", deployments+addOne) +
				document("MutatingAdmissionPolicyBinding", "second", "policyName: second, matchResources: {objectSelector: {matchLabels: {a: b}}}"),
			want: "pass: 1,",
		},
		"a JSON patch": {
			policies: mutating(`variables: [{name: two, expression: "2"}], mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/replicas', value: variables.two}]"}}]`),
			want:     "replicas: 2\n",
		},
		"a patch that adds an unknown field": {
			policies: mutating(`mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/replica', value: 2}]"}}]`),
			code:     1, want: "the patched object is invalid",
		},
		"a message does not quote a Secret": {
			policies: validating("matchConstraints: " + strings.Replace(pods, "pods", "secrets", 1) + `, validations: [{expression: "false", message: Plain., messageExpression: "'is ' + object.data.key"}]`),
			resource: `{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {key: a2V5}}`, code: 1, want: "1 - p Plain.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if test.resource == "" {
				test.resource = cart
			}
			writeFile(t, "policies.yaml", test.policies)
			writeFile(t, "resource.yaml", test.resource)
			writeFile(t, "params.yaml", params)
			expectOutput(t, applyArgs("policies.yaml -r resource.yaml --parameter-resource params.yaml "+test.flags), test.code, test.want)
		})
	}
}

func TestNativePolicyInASuite(t *testing.T) {
	expectOutput(t, []string{"test", filepath.Join("testdata", "native"), "-v", "2"}, 0, "1 tests passed", `msg="Running test"`)
}
