package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/pkg/engine"
)

const (
	exceptsAll = `exceptions: [{policyName: p, ruleNames: ["*"]}], `
	anyKind    = `match: {any: [{resources: {kinds: ["*"]}}]}`
	skippedByA = "skip: rule is skipped due to policy exceptionsops/a"
)

// exceptionObject returns an exception in "ops", given the inside of its spec.
func exceptionObject(name, spec string) string {
	return `{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {namespace: ops, name: "` + name + `", uid: uid-` + name + `}, spec: {` + spec + `}}`
}

// excepting compiles a policy with the exceptions a, b and so on.
func excepting(t testing.TB, e *engine.Engine, policy string, specs ...string) *engine.Set {
	t.Helper()
	var exceptions []*engine.Exception
	for i, spec := range specs {
		exception, err := e.CompileException(object(t, exceptionObject(string(rune('a'+i)), spec)))
		if err != nil {
			t.Fatal(err)
		}
		exceptions = append(exceptions, exception)
	}
	slices.Reverse(exceptions) // the set must sort them
	return compile(t, e, policy).WithExceptions(exceptions...)
}

func TestExceptionCovers(t *testing.T) {
	const (
		rules = `rules: [{name: no-entry, match: {any: [{resources: {kinds: [Pod, Namespace]}}]},
			context: [{name: shift, variable: {value: night}}], validate: {failureAction: Enforce, message: Refused., deny: {}}}]`
		refused = "fail: Refused."
	)
	filter := func(filter string) string { return exceptsAll + `background: false, match: {any: [` + filter + `]}` }
	when := func(conditions string) string { return exceptsAll + anyKind + `, conditions: {` + conditions + `}` }
	is := func(expression, want string) string {
		return `{key: "{{ ` + expression + ` }}", operator: Equals, value: "` + want + `"}`
	}
	for name, c := range map[string]struct {
		policy string
		specs  []string
		review review
		want   string
	}{
		"a glob on the rule's name": {specs: []string{`exceptions: [{policyName: p, ruleNames: ["no-*"]}], ` + anyKind}, want: skippedByA},
		"another rule":              {specs: []string{`exceptions: [{policyName: p, ruleNames: [entry]}], ` + anyKind}, want: refused},
		"no glob on the policy":     {specs: []string{`exceptions: [{policyName: "*", ruleNames: ["*"]}], ` + anyKind}, want: refused},
		"a rule named twice":        {specs: []string{`exceptions: [{policyName: p, ruleNames: ["*"]}, {policyName: p, ruleNames: [no-entry]}], ` + anyKind}, want: skippedByA},
		"a Policy by its namespace": {policy: shopPolicy(rules), specs: []string{`exceptions: [{policyName: shop/p, ruleNames: ["*"]}], ` + anyKind}, want: skippedByA},
		"not a Policy by name only": {policy: shopPolicy(rules), specs: []string{exceptsAll + anyKind}, want: refused},
		"all that apply are named": {
			specs: []string{exceptsAll + anyKind, filter(`{resources: {names: [till]}}`), filter(`{resources: {namespaces: [shop]}}`)},
			want:  skippedByA + ", ops/c",
		},
		"an empty match":    {specs: []string{exceptsAll + `match: {}`}, want: refused},
		"an empty filter":   {specs: []string{filter(`{}`)}, want: refused},
		"another operation": {specs: []string{filter(`{resources: {kinds: [Pod], operations: [UPDATE]}}`)}, want: refused},
		"the user's role":   {specs: []string{filter(`{clusterRoles: [admin]}`)}, review: review{user: "ann"}, want: skippedByA},
		"another user":      {specs: []string{filter(`{subjects: [{kind: User, name: ann}]}`)}, want: refused},
		"namespaceSelector selects a Namespace by its own labels": {
			specs:  []string{filter(`{resources: {kinds: [Namespace], namespaceSelector: {matchLabels: {a: b}}}}`)},
			review: review{object: `{apiVersion: v1, kind: Namespace, metadata: {name: new, labels: {a: b}}}`}, want: skippedByA,
		},
		"namespaceSelector excepts no other Namespace": {
			specs:  []string{filter(`{resources: {kinds: [Namespace], namespaceSelector: {matchLabels: {a: b}}}}`)},
			review: review{object: `{apiVersion: v1, kind: Namespace, metadata: {name: new}}`}, want: refused,
		},
		"a failed lookup leaves the rule in force": {
			specs:  []string{filter(`{resources: {namespaceSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}}}`)},
			review: review{object: strings.Replace(pod("app"), "shop", "broken", 1)}, want: refused,
		},
		"the rule's context":    {specs: []string{when(`all: [` + is("shift", "night") + `]`)}, want: skippedByA},
		"a false condition":     {specs: []string{when(`any: [` + is("shift", "day") + `]`)}, want: refused},
		"all and any must hold": {specs: []string{when(`all: [` + is("shift", "day") + `], any: [` + is("shift", "night") + `]`)}, want: refused},
		"an empty any holds":    {specs: []string{when(`any: []`)}, want: skippedByA},
		"a condition that errs": {specs: []string{when(`all: [` + is("request.object.absent", "x") + `]`)}, want: refused},
		"images, for it alone":  {specs: []string{when(`all: [` + is("images.containers.app.tag", "v1") + `]`)}, want: skippedByA},
		"roles, for it alone":   {specs: []string{when(`all: [` + is("request.clusterRoles[0]", "admin") + `]`)}, review: review{user: "ann"}, want: skippedByA},
		"account, for it alone": {specs: []string{when(`all: [` + is("serviceAccountName", "ci") + `]`)}, review: review{user: "system:serviceaccount:ops:ci"}, want: skippedByA},
	} {
		t.Run(name, func(t *testing.T) {
			if c.policy == "" {
				c.policy = clusterPolicy(rules)
			}
			if c.review.object == "" {
				c.review.object = pod("app:v1")
			}
			e := newEngine(t)
			response, err := e.Validate(t.Context(), excepting(t, e, c.policy, c.specs...), c.review.decode(t, e))
			if got := describe(response.Results); err != nil || got != c.want || response.Denied() != (c.want == refused) {
				t.Errorf("got %q, %v, denied %t; want %q", got, err, response.Denied(), c.want)
			}
		})
	}
}

func TestExceptionTakesPodSecurityFindings(t *testing.T) {
	const (
		namespaces = exceptsAll + anyKind + `, podSecurity: [{controlName: Host Namespaces}]`
		privileged = exceptsAll + anyKind + `, podSecurity: [{controlName: Privileged Containers, images: ["*"]}]`
	)
	policy := clusterPolicy(`rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]},
		validate: {failureAction: Enforce, podSecurity: {level: baseline, version: latest}}}]`)
	podWith := func(hostPID, privileged bool) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop},
			spec: {hostPID: %t, containers: [{name: app, image: app, securityContext: {privileged: %t}}]}}`, hostPID, privileged)
	}
	for name, c := range map[string]struct {
		specs   []string
		review  review
		want    string
		applied int
	}{
		"together they take all":    {[]string{namespaces, privileged}, review{object: podWith(true, true)}, "skip: rule is skipped due to policy exceptions ops/a, ops/b", 2},
		"a whole exception wins":    {[]string{namespaces, exceptsAll + anyKind}, review{object: podWith(true, true)}, "skip: rule is skipped due to policy exception ops/b", 1},
		"a finding is left":         {[]string{namespaces}, review{object: podWith(true, true)}, "fail: ", 0},
		"the Pod complies anyway":   {[]string{namespaces}, review{object: podWith(false, false)}, "pass: ", 0},
		"it excuses no new finding": {[]string{namespaces}, review{object: podWith(true, true), old: podWith(true, false)}, "fail: ", 0},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			response, err := e.Validate(t.Context(), excepting(t, e, policy, c.specs...), c.review.decode(t, e))
			got := describe(response.Results)
			if err != nil || !strings.HasPrefix(got, c.want) || strings.Contains(got, "hostPID") || len(response.Results[0].Exceptions) != c.applied {
				t.Errorf("got %q, %v; want %q by %d exceptions", got, err, c.want, c.applied)
			}
		})
	}
}

func TestExceptionStopsMutation(t *testing.T) {
	e := newEngine(t)
	set := excepting(t, e, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, mutate: {patchStrategicMerge: {data: {a: b}}}}]`),
		exceptsAll+`match: {any: [{resources: {namespaceSelector: {matchLabels: {tier: gold}}}}]}`)
	for namespace, want := range map[string]string{
		"shop":   skippedByA,
		"bank":   "pass: ",
		"broken": "error: failed to evaluate policy exception ops/a: failed to get namespace broken",
	} {
		response, err := e.Mutate(t.Context(), set, review{object: strings.Replace(configMap("", ""), "shop", namespace, 1)}.decode(t, e))
		if got := describe(response.Results); err != nil || !strings.HasPrefix(got, want) || (len(response.Patch) > 0) != (namespace == "bank") {
			t.Errorf("in %s got %q, %v and the patch %s; want %q", namespace, got, err, response.Patch, want)
		}
	}
}

func TestExceptionStopsBackgroundWork(t *testing.T) {
	policy := clusterPolicy(`rules: [{name: r, ` + onConfigMaps + `, generate: {apiVersion: v1, kind: Secret, namespace: shop, name: s, data: {type: Opaque}}}]`)
	for name, c := range map[string]struct {
		spec     string
		admitted string
		replayed engine.Applicability
	}{
		"by the object": {exceptsAll + `match: {any: [{resources: {names: [cart]}}]}`, skippedByA, engine.Excepted},
		// The replay has no user, so the condition would hold there.
		"not by a field that was not retained": {
			exceptsAll + anyKind + `, conditions: {all: [{key: "{{ request.userInfo.username || '' }}", operator: NotEquals, value: bob}]}`, "", engine.Applicable,
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			set, request := excepting(t, e, policy, c.spec), review{object: configMap("", "")}.decode(t, e)
			work, results, err := e.Triggered(t.Context(), set, request)
			if got := describe(results); err != nil || got != c.admitted || len(work)+len(results) != 1 {
				t.Fatalf("got %q, %v and %d items of work", got, err, len(work))
			}
			rules := set.Programs()[0].Rules
			replay, err := engine.Replay(request.Retain(rules), request.Object())
			if err != nil {
				t.Fatal(err)
			}
			task := e.NewTask(t.Context(), set, rules[0], replay)
			if got, err := task.Applies(); err != nil || got != c.replayed {
				t.Errorf("the replay gives %v, %v", got, err)
			}
		})
	}
}

func TestExceptionIsExplainedAndReported(t *testing.T) {
	e := newEngine(t)
	set := excepting(t, e, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, reportProperties: {team: web}, validate: {deny: {}}}]`),
		exceptsAll+`background: false, match: {any: [{resources: {kinds: [ConfigMap]}, subjects: [{kind: User, name: ann}]}]}`, exceptsAll+anyKind)
	var steps []string
	request, err := engine.NewRequest(engine.Input{
		Operation: "CREATE", Object: object(t, configMap("", "")),
		Explain: func(_ *engine.Rule, step string) { steps = append(steps, step) },
	})
	if err != nil {
		t.Fatal(err)
	}
	response, err := e.Validate(t.Context(), set, request)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"matched", "exception ops/a does not apply: the request has no user", "exception ops/b applies"}, steps); diff != "" {
		t.Error(diff)
	}
	result := response.Results[0]
	if len(result.Exceptions) != 1 || result.Properties["team"] != "web" {
		t.Fatalf("got %+v", result)
	}
	if got := result.Exceptions[0]; got.Key.String() != "ops/b" || got.UID != "uid-b" || got.APIVersion != "kyverno.io/v2" || !got.Background {
		t.Errorf("got %+v", got)
	}
	if response, _ = e.Validate(t.Context(), set.WithExceptions(), request); response.Results[0].Status != engine.Fail {
		t.Errorf("without the exceptions, got %s", describe(response.Results))
	}
}

func TestExceptionFaults(t *testing.T) {
	filter := func(filter string) string { return exceptsAll + `background: false, match: {any: [` + filter + `]}` }
	for spec, want := range map[string]string{
		`exceptions: [{ruleNames: [r]}], ` + anyKind:                                                  "spec.exceptions[0].policyName: Required value: An exception requires a policy name",
		exceptsAll + `match: {all: [{clusterRoles: [admin]}]}`:                                        "spec.match.all[0].clusterRoles: Forbidden: Usage of user info is forbidden",
		exceptsAll + `match: {resources: {kinds: [Pod]}}`:                                             "spec.match.resources: Forbidden: unknown field",
		exceptsAll + `match: {any: [{resources: {names: [a]}}], all: [{resources: {names: [b]}}]}`:    "Can't specify any and all together",
		filter(`{resources: {name: a, names: [b]}}`):                                                  "Both name and names can not be specified together",
		filter(`{resources: {selector: {}}}`):                                                         "spec.match.any[0].resources.selector",
		filter(`{roles: [editor]}`):                                                                   "spec.match.any[0].roles[0]",
		filter(`{subjects: [{kind: ServiceAccount, name: ci}]}`):                                      "spec.match.any[0].subjects[0].namespace",
		exceptsAll + anyKind + `, conditions: {every: []}`:                                            "spec.conditions.every: Forbidden: unknown field",
		exceptsAll + anyKind + `, conditions: {any: [{key: a, operator: In, value: [a]}]}`:            "spec.conditions.any[0].operator: Invalid value: an exception cannot use In: use AllIn or AnyIn",
		exceptsAll + anyKind + `, conditions: {all: [{key: "{{ a[ }}", operator: Equals, value: a}]}`: "spec.conditions.all[0].key",
		exceptsAll + anyKind + `, podSecurity: [{controlName: Capabilities}]`:                         "spec.podSecurity[0]",
	} {
		_, err := newEngine(t).CompileException(object(t, exceptionObject("a", spec)))
		if _, invalid := errors.AsType[*engine.InvalidError](err); !invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", spec, err, want)
		}
	}
}

// BenchmarkExceptions shows what exceptions cost a request that none covers.
func BenchmarkExceptions(b *testing.B) {
	policy := clusterPolicy(`rules: [{name: r, ` + onConfigMaps + `, validate: {pattern: {metadata: {name: "?*"}}}}]`)
	for name, specs := range map[string][]string{
		"none":               nil,
		"20 for other rules": slices.Repeat([]string{`exceptions: [{policyName: p, ruleNames: [other]}], ` + anyKind}, 20),
		"20 for the rule":    slices.Repeat([]string{exceptsAll + `match: {any: [{resources: {namespaces: [bank]}}]}`}, 20),
	} {
		b.Run(name, func(b *testing.B) {
			e := newEngine(b)
			set, request := excepting(b, e, policy, specs...), review{object: configMap("", "")}.decode(b, e)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Validate(b.Context(), set, request); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
