package engine_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// grudgingCluster lets the service accounts of the namespace sluice do all but
// this: on Secrets they may only get, create, update and delete, in "shop", and
// asking about Deployments fails.
type grudgingCluster struct{ fakeCluster }

func (c *grudgingCluster) ResourceFor(ctx context.Context, apiVersion, kind string) (engine.APIResource, error) {
	resource, err := c.fakeCluster.ResourceFor(ctx, apiVersion, kind)
	if err != nil {
		err = &meta.NoKindMatchError{GroupKind: schema.GroupKind{Kind: kind}}
	}
	return resource, err
}

func (*grudgingCluster) Allowed(_ context.Context, review authorizationv1.SubjectAccessReviewSpec) (status authorizationv1.SubjectAccessReviewStatus, _ error) {
	a := review.ResourceAttributes
	if a.Resource == "deployments" {
		return status, errors.New("the server is down")
	}
	status.Allowed = review.User == self && slices.Contains(review.Groups, "system:serviceaccounts:sluice") &&
		(a.Resource != "secrets" || a.Namespace == "shop" && slices.Contains([]string{"get", "create", "update", "delete"}, a.Verb))
	return status, nil
}

func (*grudgingCluster) Schema(context.Context, schema.GroupVersionKind) (*engine.Schema, error) {
	return nil, errors.New("no schema is published")
}

// submitted wants the start of a refusal, or after "warning: " of the warnings. Empty wants neither.
type submitted struct{ policy, want string }

func (s submitted) check(t *testing.T, old string) {
	t.Helper()
	e := engine.New(new(grudgingCluster), engine.Options{Username: self})
	warnings, err := e.CheckSubmission(t.Context(), object(t, s.policy), object(t, old))
	var got string
	if err != nil {
		got = strings.TrimPrefix(err.Error(), "[")
	} else if len(warnings) > 0 {
		got = "warning: " + strings.Join(warnings, "\n")
	}
	if !strings.HasPrefix(got, s.want) || s.want == "" && got != "" {
		t.Errorf("%s\ngot  %s\nwant %s", s.policy, got, s.want)
	}
}

func oneRule(fields string) string { return `rules: [{name: r, ` + fields + `}]` }

func TestSubmissionOfPolicyFields(t *testing.T) {
	deny := oneRule(onConfigMaps + `, validate: {deny: {}}`)
	spec := func(fields string) string { return clusterPolicy(fields + ", " + deny) }
	edit := func(from, to string) string { return strings.Replace(clusterPolicy(deny), from, to, 1) }
	beta := func(rule string) string { return strings.Replace(clusterPolicy(oneRule(rule)), "/v1", "/v2beta1", 1) }
	for _, s := range []submitted{
		{clusterPolicy(deny), ""},
		{edit("spec:", "sepc:"), `sepc: Forbidden: unknown field, did you mean "spec"?`},
		{edit("/v1", "/v3"), `apiVersion: Unsupported value: "kyverno.io/v3"`},
		{edit("name: p", "name: "+strings.Repeat("p", 64)), "metadata.name: Too long"},
		{edit("name: r", "name: "+strings.Repeat("r", 64)), "spec.rules[0].name: Too long"},
		{edit("name: p", "name: p, namespace: a"), "metadata.namespace: Forbidden: a ClusterPolicy has no namespace"},
		{edit("name: p", "name: p, lables: {}"), `metadata.lables: Forbidden: unknown field, did you mean "labels"?`},
		{edit("name: p", "name: p, uid: u, future: {}"), ""},
		{edit("name: p", "name: p, annotations: {pod-policies.kyverno.io/autogen-controllers: all}"), "metadata.annotations[pod-policies.kyverno.io/autogen-controllers]: Invalid value: 'all' is not supported"},
		{spec(`background: "no"`), "spec.background: Invalid value: must be a boolean, not a string"},
		{spec(`applyRules: one`), `spec.applyRules: Unsupported value: "one"`},
		{spec(`failurePolicy: fail`), `spec.failurePolicy: Unsupported value: "fail"`},
		{spec(`webhookConfiguration: {timeoutSeconds: 31}`), "spec.webhookConfiguration.timeoutSeconds: Invalid value: 31: the timeout value must be between 1 and 30 seconds"},
		{spec(`webhookTimeoutSeconds: 1, webhookConfiguration: {timeoutSeconds: 30}`), "spec.webhookTimeoutSeconds: Forbidden: remove the deprecated field"},
		{spec(`failurePolicy: Fail, webhookConfiguration: {failurePolicy: Fail}`), "spec.failurePolicy: Forbidden: remove the deprecated field"},
		{spec(`admission: false`), ""},
		{spec(`admission: false, background: false`), "spec.admission: Invalid value: disabling both admission and background processing is not allowed"},
		{clusterPolicy(`admission: false, ` + oneRule(onConfigMaps+`, mutate: {patchStrategicMerge: {a: b}}`)), "spec.admission: Invalid value: disabling admission processing is only allowed with validation policies"},
		{clusterPolicy(`validationFailureAction: audit`), "warning: Validation failure actions enforce/audit are deprecated"},
		{clusterPolicy(`validationFailureAction: Block`), `spec.validationFailureAction: Unsupported value: "Block"`},
		{spec(`validationFailureActionOverrides: [{action: Audit, namespaces: [a*]}, {action: Enforce, namespaces: [b]}]`), ""},
		{spec(`validationFailureActionOverrides: [{action: Audit, namespaces: [a*]}, {action: Enforce, namespaces: [b, ab]}]`), "spec.validationFailureActionOverrides[1].namespaces[1]: Invalid value: conflicting namespaces: 'ab' overlaps 'a*'"},
		{shopPolicy(`validationFailureActionOverrides: [{action: Audit}], ` + deny), "spec.validationFailureActionOverrides: Forbidden"},
		{beta(onConfigMaps + `, validate: {deny: {}}`), ""},
		{beta(`match: {resources: {kinds: [Secret]}}, validate: {deny: {}}`), "spec.rules[0].match: Forbidden: in kyverno.io/v2beta1, filters must be listed under any or all"},
		{beta(onConfigMaps + `, preconditions: [], validate: {deny: {}}`), "spec.rules[0].preconditions: Forbidden: in kyverno.io/v2beta1, conditions must"},
		{beta(onConfigMaps + `, validate: {deny: {conditions: {any: [{key: a, operator: In, value: [a]}]}}}`), "spec.rules[0].validate.deny.conditions.any[0].operator: Invalid value: kyverno.io/v2beta1 has no operator In"},
	} {
		s.check(t, "")
	}
}

func TestSubmissionOfFilters(t *testing.T) {
	const at, secrets = "spec.rules[0].", `resources: {kinds: [Secret]}`
	rule := func(filters string) string { return oneRule(filters + `, validate: {deny: {}}`) }
	scanned := func(filters string) string { return clusterPolicy(rule(filters)) }
	live := func(filters string) string { return clusterPolicy(`background: false, ` + rule(filters)) }
	everything := func(body string) string {
		return clusterPolicy(`background: false, ` + oneRule(`match: {resources: {kinds: ["*"]}}, `+body))
	}
	for _, s := range []submitted{
		{live(`match: {any: [{` + secrets + `}], all: [{` + secrets + `}]}`), at + "match: Invalid value: Can't specify any and all together"},
		{live(`match: {any: [{` + secrets + `}], ` + secrets + `}`), at + "match.resources: Forbidden"},
		{live(`match: {resources: {kinds: [Secret], name: a, names: [b]}}`), at + "match.resources: Invalid value: Both name and names can not be specified together"},
		{live(`match: {any: [{resources: {names: [a]}}]}`), at + "match.any[0].resources.kinds: Required value"},
		{live(`match: {resources: {kinds: [Secret], selector: {}}}`), at + "match.resources.selector: Invalid value"},
		{live(`match: {` + secrets + `, roles: [admin]}`), at + `match.roles[0]: Invalid value: "admin"`},
		{live(`match: {` + secrets + `, subjects: [{kind: User}]}`), at + "match.subjects[0].name: Required value"},
		{live(`match: {` + secrets + `, subjects: [{kind: ServiceAccount, name: a}]}`), at + "match.subjects[0].namespace: Required value"},
		{live(`match: {resources: {kinds: [Secret], names: ["{{request.name}}"]}}`), at + "match.resources.names[0]: Forbidden: variables are not allowed"},
		{live(`match: {any: [{` + secrets + `}]}, exclude: {any: [{` + secrets + `}]}`), at + "exclude: Invalid value: Rule is matching an empty set"},
		{live(`match: {` + secrets + `}, exclude: {resources: {kinds: [Pod, Secret]}}`), at + "exclude: Invalid value: Rule is matching an empty set"},
		{live(`match: {` + secrets + `}, exclude: {resources: {kinds: [Secret], operations: [DELETE]}}`), ""},
		{live(`match: {` + secrets + `}, exclude: {clusterRoles: [admin]}`), ""},
		{scanned(`match: {` + secrets + `}, exclude: {clusterRoles: [admin]}`), at + "exclude.clusterRoles: Forbidden: invalid variable used: only select variables are allowed in background mode"},
		{live(`match: {resources: {kinds: [Deployment/scale]}}`), ""},
		{scanned(`match: {resources: {kinds: [Deployment/scale]}}`), at + "match.resources.kinds[0]: Invalid value: background scan enabled with subresource Deployment/scale"},
		{scanned(`match: {resources: {kinds: [Scale]}}`), at + "match.resources.kinds[0]: Invalid value: background scan enabled with subresource Scale"},
		{scanned(`match: {resources: {kinds: [Widget]}}`), "warning: the kind defined in the all match resource is invalid: unable to convert GVK to GVR for kinds Widget"},
		{shopPolicy(rule(`match: {resources: {kinds: [Namespace]}}`)), at + "match.resources.kinds[0]: Forbidden: Cluster wide resource 'Namespace' not allowed in namespaced policy"},
		{shopPolicy(rule(`match: {resources: {kinds: [Secret], namespaces: [a]}}`)), at + "match.resources.namespaces: Forbidden"},
		{scanned(`match: {resources: {kinds: ["*"]}}`), at + "match.resources.kinds: Invalid value: wildcard policy not allowed in background mode"},
		{live(`match: {resources: {kinds: ["*", Secret]}}`), at + "match.resources.kinds: Invalid value: wildcard policy can not deal with more than one kind"},
		{everything(`validate: {pattern: {metadata: {name: a}}}`), ""},
		{everything(`validate: {anyPattern: [{spec: a}]}`), at + "validate.anyPattern[0].spec: Forbidden"},
		{everything(`validate: {foreach: [{list: a, deny: {}}]}`), at + "validate.foreach: Forbidden"},
	} {
		s.check(t, "")
	}
}

func TestSubmissionOfBodies(t *testing.T) {
	const at = "spec.rules[0]."
	body := func(fields string) string { return clusterPolicy(oneRule(onConfigMaps + ", " + fields)) }
	local := func(fields string) string { return shopPolicy(oneRule(onConfigMaps + ", " + fields)) }
	uses := func(variable string) string { return `validate: {pattern: {a: "{{ ` + variable + ` }}"}}` }
	generate := func(kind, fields string) string {
		return `generate: {apiVersion: v1, kind: ` + kind + `, name: a, ` + fields + `}`
	}
	mutate := func(target string) string {
		return `mutate: {targets: [{apiVersion: v1, ` + target + `}], patchStrategicMerge: {a: "{{target.b}}"}}`
	}
	const cel = `validate: {cel: {expressions: [{expression: "true"}], `
	for _, s := range []submitted{
		{body(uses("request.userInfo.username")), at + "validate.pattern: Invalid value: variable {{request.userInfo}} is not allowed: only select variables are allowed in background mode"},
		{body(uses("request.object.spec.serviceAccountName")), ""},
		{body(uses("element.name")), at + "validate.pattern: Invalid value: variable 'element.name' present outside of foreach"},
		{body(uses("limits.cpu")), at + "validate.pattern: Invalid value: variable 'limits.cpu' must start with"},
		{body(`context: [{name: limits, variable: {value: {}}}], ` + uses("limits.cpu")), ""},
		{body(`validate: {failureAction: enforce, deny: {}}`), at + `validate.failureAction: Unsupported value: "enforce"`},
		{body(`validate: {assert: {a: b}, deny: {}}`), "warning: " + at + "validate.assert has no effect."},
		{body(`validate: {manifests: {attestors: [{entries: [` + manifestEntry("a") + `]}], ignoreFields: [{objects: [{kind: Deployment}], fields: [spec.replicas]}]}}`), ""},
		{body(`validate: {pattern: {spec: {replicas: 1}}}`), "warning: You are matching on replicas but not including the scale subresource in the policy."},
		{body(`validate: {pattern: {status: a}}`), "warning: You are matching on status but not including the status subresource in the policy."},
		{body(`celPreconditions: [{name: a, expression: "true"}], validate: {deny: {}}`), at + "celPreconditions: Forbidden"},
		{body(`context: [{name: a, variable: {value: a}}], ` + cel + `}}`), at + "context: Forbidden"},
		{body(cel + `paramKind: {apiVersion: v1, kind: Secret}}}`), at + "validate.cel.paramRef: Required value"},
		{body(cel + `paramKind: {apiVersion: v1, kind: Secret}, paramRef: {name: a}}}`), at + "validate.cel.paramRef.parameterNotFoundAction: Required value"},

		{body(generate("Secret", `namespace: shop, data: {}`)), ""},
		{body(generate("Pod", `namespace: a, data: {+(a): b}`)), at + "generate.data.+(a): Forbidden: anchors not supported"},
		{body(generate("Pod", `data: {}`)), at + "generate.namespace: Required value: target namespace must be set for a namespaced resource"},
		{body(generate("Namespace", `namespace: a`)), at + "generate.namespace: Forbidden: target namespace must not be set for a cluster-wide resource"},
		{body(generate("Widget", `namespace: a`)), at + `generate.kind: Invalid value: no matches for kind "Widget"`},
		{body(generate(`"{{request.name}}"`, `data: {}`)), "warning: " + at + "generate has variables in its kind"},
		{clusterPolicy(oneRule(`match: {resources: {kinds: [Pod]}}, ` + generate("Pod", `namespace: a`))), at + "generate.kind: Invalid value: generation kind and match resource kind should not be the same"},
		{body(`generate: {namespace: a, cloneList: {namespace: b, kinds: [v1/Pod, v1/Namespace]}}`), at + "generate.cloneList.kinds: Invalid value: mixed scope"},
		{body(`generate: {namespace: a, cloneList: {kinds: [v1/Pod]}}`), at + "generate.cloneList.namespace: Required value"},
		{body(`generate: {namespace: a, cloneList: {namespace: b, kinds: [v1/Pod], selector: {matchLabels: {a: "*"}}}}`), at + "generate.cloneList.selector"},
		{local(generate("Pod", `namespace: "{{request.namespace}}"`)), at + "generate.namespace: Forbidden: a namespaced policy cannot generate resources in other namespaces, expected: shop, received: {{request.namespace}}"},
		{local(generate("Pod", `namespace: shop, clone: {namespace: a, name: a}`)), at + "generate.clone.namespace: Forbidden: a namespaced policy cannot clone resources from other"},
		{local(generate("Namespace", `namespace: shop`)), at + "generate.kind: Forbidden: a namespaced policy cannot write the cluster-wide kind Namespace"},

		{body(generate("Secret", `namespace: a, synchronize: true`)), at + "generate: Forbidden: " + self + ` requires permissions get,create,update,delete for resource v1/Secret in namespace a

This ClusterRole grants what is missing:

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    rbac.sluice.dev/aggregate: "true"
  name: sluice:cluster:p
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - update
`},
		{body(generate("Secret", `namespace: shop, synchronize: true`)), "warning: " + at + "generate: " + self + " requires permissions list,watch for resource v1/Secret"},
		{body(generate("Secret", `namespace: shop, clone: {namespace: a, name: a}`)), at + "generate.clone: Forbidden: " + self + " requires permissions get for resource v1/Secret in namespace a"},
		{body(`generate: {namespace: a, cloneList: {namespace: shop, kinds: [v1/Pod, v1/Secret]}}`), at + "generate: Forbidden: " + self + " requires permissions get,create for resource v1/Secret"},
		{body(generate("Deployment", `namespace: a`)), "cannot check the right to get deployments: the server is down"},

		{local(mutate(`kind: Secret, name: a`)), ""},
		{local(mutate(`kind: Secret, namespace: a`)), at + "mutate.targets[0].namespace: Forbidden: a namespaced policy cannot mutate"},
		{body(mutate(`kind: Secret, name: a`)), at + "mutate.targets[0]: Forbidden: auth check fails, additional privileges are required for the service account '" + self + "': " + self + " requires permissions get,update for resource v1/Secret\n"},
		{body(mutate(`kind: Pod, name: "{{target.a}}"`)), at + "mutate.targets[0].name: Invalid value: variable 'target.a' is not set yet"},
		{body(`mutate: {mutateExistingOnPolicyUpdate: true, patchStrategicMerge: {a: b}}`), at + "mutate.targets: Required value"},
	} {
		s.check(t, "")
	}
}

func TestSubmissionOfUpdates(t *testing.T) {
	const immutable = ": Forbidden: changes of immutable fields of a rule spec in a generate rule is disallowed"
	const released = "warning: no synchronization will be performed to the old target resource upon policy updates"
	stored := clusterPolicy(oneRule(onConfigMaps + `, generate: {apiVersion: v1, kind: Pod, namespace: a, name: a, synchronize: true, data: {k: v}}`))
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(stored) }
	for _, s := range []submitted{
		{edit("k: v", "k: w", "true", "false"), ""},
		{edit("name: r", "name: s"), "spec.rules[0].name" + immutable},
		{edit("ConfigMap", "Namespace"), "spec.rules[0].match" + immutable},
		{edit("name: r", "name: r, preconditions: {all: []}"), "spec.rules[0].preconditions" + immutable},
		{edit("name: a", "name: b", "ConfigMap", "Namespace"), released},
		{clusterPolicy(""), released},
	} {
		s.check(t, stored)
	}
	submitted{edit("true", "false", "ConfigMap", "Namespace"), ""}.check(t, edit("true", "false"))

	// Only metadata changes, on policies that would be refused today.
	submitted{edit("Pod", "Secret", "name: p", "name: p, labels: {a: b}"), ""}.check(t, edit("Pod", "Secret"))
	submitted{edit("data", "dta", "name: p", "name: p, labels: {a: b}"), "warning: This policy is invalid"}.check(t, edit("data", "dta"))
}

func TestSubmissionOfflineSkipsTheCluster(t *testing.T) {
	e := engine.New(new(grudgingCluster), engine.Options{Mocked: true})
	policy := clusterPolicy(oneRule(`match: {resources: {kinds: [Pod/exec, Widget]}}, validate: {deny: {}}`))
	if warnings, err := e.CheckSubmission(t.Context(), object(t, policy), nil); err != nil || len(warnings) > 0 {
		t.Errorf("got %v, %v; want neither warnings nor an error", warnings, err)
	}
}

func TestSubmissionWarnsOfFieldsThatNoMatchedKindHas(t *testing.T) {
	const at = "spec.rules[0].validate.cel.expressions[0].expression: "
	for _, test := range []struct{ kinds, expression, want string }{
		{"Deployment", "object.spec.replicas > 1 && object.metadata.labels.anything == 'a'", ""},
		{"Deployment", "object.replicas > 1", at + "undefined field 'replicas'; no kind that the rule matches has replicas"},
		{"Pod", "!has(oldObject.spec.hostPid)", at + "undefined field 'hostPid'; no kind that the rule matches has spec.hostPid"},
		{"Pod, Deployment", "!has(object.spec.replicas)", ""},
		{"Pod, Widget", "!has(object.spec.replicas)", ""},
	} {
		policy := clusterPolicy(oneRule(`match: {any: [{resources: {kinds: [` + test.kinds + `]}}]},
			validate: {cel: {expressions: [{expression: "` + test.expression + `"}]}}`))
		warnings, err := engineWithSchemas(t).CheckSubmission(t.Context(), object(t, policy), nil)
		warnings = slices.DeleteFunc(warnings, func(w string) bool { return !strings.Contains(w, "undefined field") })
		if got := strings.Join(warnings, "\n"); err != nil || got != test.want {
			t.Errorf("%s of %s gives %q and the error %v, want %q", test.expression, test.kinds, got, err, test.want)
		}
	}
}

func TestSubmissionWarnsOfKindsThatNoWebhookIsSent(t *testing.T) {
	classic := func(kind string) string {
		return clusterPolicy(`rules: [{name: r, match: {any: [{resources: {kinds: [` + kind + `]}}]}, ` + denyAll + `}]`)
	}
	cel := func(group, resource string) string {
		return vpol(`matchConstraints: {resourceRules: [{apiGroups: [` + group + `], apiVersions: [v1], operations: [CREATE],
			resources: [` + resource + `]}]}, validations: [{expression: "false"}]`)
	}
	for policy, want := range map[string]bool{
		classic("ValidatingWebhookConfiguration"):                        true,
		classic("example.com/v1/ValidatingWebhookConfiguration"):         false,
		cel("admissionregistration.k8s.io", "mutatingadmissionpolicies"): true,
		cel(`"*"`, `"*"`): false,
	} {
		warnings, err := newEngine(t).CheckSubmission(t.Context(), object(t, policy), nil)
		if got := strings.Contains(strings.Join(warnings, " "), "to any webhook"); got != want || err != nil {
			t.Errorf("got %q, %v for %s", warnings, err, policy)
		}
	}
}
