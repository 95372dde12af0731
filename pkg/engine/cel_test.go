package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"

	"sluice.dev/sluice/pkg/engine"
)

const celPassed = "pass: Validation rule 'r' passed."

// celRule returns the inside of a spec with one rule for ConfigMaps and Namespaces.
func celRule(rule string) string {
	return `background: false, rules: [{name: r, match: {any: [{resources: {kinds: [ConfigMap, Namespace]}}]}, ` + rule + `}]`
}

func celCheck(expression string) string {
	return fmt.Sprintf(`validate: {cel: {expressions: [{expression: %q}]}}`, expression)
}

// wantResult compares results with want, in which … stands for any text.
func wantResult(t *testing.T, results []engine.Result, want string) {
	t.Helper()
	got := describe(results)
	if head, tail, open := strings.Cut(want, "…"); got != want && (!open || !strings.HasPrefix(got, head) || !strings.HasSuffix(got, tail)) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCELRules(t *testing.T) {
	cart := configMap(``, `size: "3"`)
	for name, c := range map[string]struct {
		rule, want string
		review     review
	}{
		"all hold":      {rule: celCheck(`object.data.size == '3' && oldObject == null`), want: celPassed},
		"no message":    {rule: celCheck(` false `), want: "fail: failed expression: false"},
		"on a delete":   {rule: celCheck(`object == null && oldObject.data.size == '3'`), want: celPassed, review: review{old: cart}},
		"the request":   {rule: celCheck(`request.userInfo.username == 'bob' && request.namespace == 'shop' && request.kind.kind == 'ConfigMap'`), want: celPassed},
		"the libraries": {rule: celCheck(`quantity(object.data.size).isLessThan(quantity('1Ki')) && cidr('10.0.0.0/8').containsIP('10.1.1.1')`), want: celPassed},
		"an old violation is allowed": {
			rule:   `validate: {failureAction: Enforce, cel: {expressions: [{expression: "object.data.size == '1'"}]}}`,
			review: review{object: cart, old: cart}, want: "skip: …pre-existing violations are allowed",
		},
		"a new violation is not": {
			rule:   `validate: {failureAction: Enforce, cel: {expressions: [{expression: "object.data.size == '1'"}]}}`,
			review: review{object: cart, old: configMap(``, `size: "1"`)}, want: "fail: …",
		},
		"a rule about the change has no old violations": {
			rule:   `validate: {failureAction: Enforce, cel: {expressions: [{expression: "object.data == oldObject.data"}]}}`,
			review: review{object: cart, old: configMap(``, `size: "1"`)}, want: "fail: failed expression: …",
		},
		"nor has a rule about the requester": {
			rule:   `validate: {failureAction: Enforce, cel: {expressions: [{expression: "request.userInfo.username == 'ann'"}]}}`,
			review: review{object: cart, old: cart}, want: "fail: failed expression: …",
		},
		"the rule's message, as written": {
			rule: `validate: {message: "No {{ request.name }}", cel: {expressions: [{expression: "false"}]}}`,
			want: "fail: No {{ request.name }}",
		},
		"the first false expression's message": {
			rule: `validate: {message: rule, cel: {expressions: [{expression: "true", message: a}, {expression: "false", message: b}, {expression: "false", message: c}]}}`,
			want: "fail: b",
		},
		"a messageExpression": {
			rule: `validate: {cel: {expressions: [{expression: "false", message: a, messageExpression: "'size ' + object.data.size"}]}}`,
			want: "fail: size 3",
		},
		"a messageExpression with an error": {
			rule: `validate: {cel: {expressions: [{expression: "false", message: a, messageExpression: "object.data.no"}]}}`,
			want: "fail: a",
		},
		"a messageExpression of two lines": {
			rule: `validate: {cel: {expressions: [{expression: "false", message: a, messageExpression: "'x\\ny'"}]}}`,
			want: "fail: a",
		},
		"a missing key":            {rule: celCheck(`object.data.no == ''`), want: "fail: expression 'object.data.no == ''' resulted in error: no such key: no"},
		"not a boolean":            {rule: celCheck(`object.data.size`), want: "fail: expression 'object.data.size' resulted in error: must evaluate to bool but got string"},
		"never a boolean":          {rule: celCheck(`1`), want: "fail: compilation error: must evaluate to bool but got int"},
		"a misspelt field":         {rule: celCheck(`request.user == ''`), want: "fail: compilation error: compilation failed: ERROR: <input>:1:8: undefined field 'user'…"},
		"params without paramKind": {rule: celCheck(`params == null`), want: "fail: compilation error: …"},
		"variables build on each other, lazily": {
			rule: `validate: {cel: {variables: [{name: unread, expression: "1/0"}, {name: a, expression: "object.data"}, {name: b, expression: "variables.a.?size"}],
				expressions: [{expression: "has(variables.a) && variables.b.orValue('') == '3'"}]}}`,
			want: celPassed,
		},
		"a variable cannot read a later one": {
			rule: `validate: {cel: {variables: [{name: a, expression: "variables.b"}, {name: b, expression: "true"}], expressions: [{expression: "variables.a"}]}}`,
			want: `fail: expression 'variables.a' resulted in error: composited variable "a" fails to compile: …`,
		},
		"a variable cannot read itself": {
			rule: `validate: {cel: {variables: [{name: a, expression: "dyn(variables).a"}], expressions: [{expression: "variables.a"}]}}`,
			want: `fail: …variable "a" depends on itself`,
		},
		"a false precondition outweighs a broken one": {
			rule: `celPreconditions: [{name: a, expression: "object.no == 1"}, {name: b, expression: "false"}], ` + celCheck(`false`),
			want: "skip: cel preconditions not met",
		},
		"a broken precondition": {
			rule: `celPreconditions: [{name: a, expression: "object.no == 1"}], ` + celCheck(`true`),
			want: "fail: expression 'object.no == 1' resulted in error: no such key: no",
		},
		"the namespace": {rule: celCheck(`namespaceObject.metadata.labels.tier == 'gold'`), want: celPassed},
		"a Namespace has none": {
			rule: celCheck(`namespaceObject == null`), review: review{object: `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`},
			want: celPassed,
		},
		"a failed lookup cannot be absorbed": {
			rule:   celCheck(`namespaceObject.metadata.name == '' || true`),
			review: review{object: `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: broken}}`},
			want:   "error: failed to get namespace broken: the server is down",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.review == (review{}) {
				c.review.object = cart
			}
			wantResult(t, validate(t, newEngine(t), c.review, clusterPolicy(celRule(c.rule))).Results, c.want)
		})
	}
}

func TestCELParams(t *testing.T) {
	limit := func(namespace, name, most string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s, labels: {is: limit}}, data: {most: "%s"}}`, namespace, name, most)
	}
	e := newEngine(t, limit("shop", "wide", "9"), limit("shop", "narrow", "1"), limit("other", "wide", "2"))
	const deny, failed = `, parameterNotFoundAction: Deny`, "error: error in parameterized resource: "
	for name, c := range map[string]struct {
		ref, object, want string
		namespaced        bool
	}{
		"in the object's namespace": {ref: `name: wide` + deny, want: celPassed},
		"in another namespace":      {ref: `name: wide, namespace: other` + deny, want: "fail: over 2"},
		"each in turn":              {ref: `selector: {matchLabels: {is: limit}}` + deny, want: "fail: over 1"},
		"missing and needed":        {ref: `name: none` + deny, want: failed + "no params found"},
		"missing and optional":      {ref: `name: none, parameterNotFoundAction: Allow`, want: celPassed},
		"none selected":             {ref: `selector: {matchLabels: {is: not}}` + deny, want: failed + "no params found"},
		"for a cluster-wide object": {
			ref: `name: wide` + deny, object: `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`,
			want: failed + "can't use namespaced paramRef to match cluster-scoped resources",
		},
		"a Policy stays in its namespace": {ref: `name: wide, namespace: other, parameterNotFoundAction: Allow`, namespaced: true, want: failed + "…"},
	} {
		t.Run(name, func(t *testing.T) {
			policy := clusterPolicy
			if c.namespaced {
				policy = shopPolicy
			}
			if c.object == "" {
				c.object = configMap(``, `size: "3"`)
			}
			wantResult(t, validate(t, e, review{object: c.object}, policy(celRule(`validate: {cel: {
				paramKind: {apiVersion: v1, kind: ConfigMap}, paramRef: {`+c.ref+`},
				variables: [{name: most, expression: "params.data.most"}],
				expressions: [{expression: "int(object.data.size) <= int(variables.most)", messageExpression: "'over ' + variables.most"}]}}`))).Results, c.want)
		})
	}
}

// bobsCluster lets the user bob of the group dev update the ConfigMap shop/cart, and nothing else.
type bobsCluster struct{ fakeCluster }

func (*bobsCluster) Allowed(_ context.Context, spec authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error) {
	a := spec.ResourceAttributes
	asked := fmt.Sprintln(spec.User, spec.Groups, a.Verb, a.Resource, a.Namespace, a.Name)
	return authorizationv1.SubjectAccessReviewStatus{Allowed: asked == "bob [dev] update configmaps shop cart\n"}, nil
}

func TestCELAuthorizer(t *testing.T) {
	e := engine.New(new(bobsCluster), engine.Options{})
	for expression, want := range map[string]string{
		`authorizer.requestResource.check('update').allowed()`:                                                 celPassed,
		`!authorizer.requestResource.check('delete').allowed()`:                                                celPassed,
		`authorizer.group('').resource('configmaps').namespace('shop').name('cart').check('update').allowed()`: celPassed,
		`['a', 'b', 'c'].exists(verb, authorizer.requestResource.check(verb).allowed())`:                       "fail: …cost limit exceeded",
	} {
		wantResult(t, validate(t, e, review{object: configMap(``, ``)}, clusterPolicy(celRule(celCheck(expression)))).Results, want)
	}
	outside := shopPolicy(celRule(`celPreconditions: [{name: a, expression: "authorizer.path('/healthz').check('get').allowed()"}], ` + celCheck(`false`)))
	wantResult(t, validate(t, e, review{object: configMap(``, ``)}, outside).Results, "error: failed to ask the authorizer: …")
}

func TestCELIsBounded(t *testing.T) {
	large := review{object: configMap(``, `text: `+strings.Repeat("a", 200_000))}
	doubled := func(seed, step string) string { return "[" + seed + "]" + strings.Repeat(".map(x, "+step+")", 40) }
	for name, expression := range map[string]string{
		"nested loops":       `lists.range(2000).all(a, lists.range(2000).all(b, true))`,
		"loops on literals":  strings.Repeat(`[0,1,2,3,4,5,6,7,8,9].all(a, `, 9) + `true` + strings.Repeat(`)`, 9),
		"a long range":       `lists.range(100000000000).size() > 0`,
		"a doubling text":    doubled(`'a'`, `x + x`) + `.size() > 0`,
		"a doubling list":    doubled(`[1]`, `x + x`) + `.size() > 0`,
		"shared items":       `[dyn(1)]` + strings.Repeat(`.map(x, dyn([x, x]))`, 40) + `.all(x, x == x)`,
		"a square of text":   `object.data.text.replace('a', object.data.text) != ''`,
		"a search in a loop": `lists.range(1000).all(i, !object.data.text.matches('^b+c+d+'))`,
		"|| does not absorb": `lists.range(100000000000).size() > 0 || true`,
	} {
		t.Run(name, func(t *testing.T) {
			wantResult(t, validate(t, newEngine(t), large, clusterPolicy(celRule(celCheck(expression)))).Results, "fail: …cost limit exceeded")
		})
	}
	long := clusterPolicy(celRule(celCheck(`lists.range(50000).map(i, i).all(i, i >= 0) && object.data.text.matches('^a+$')`)))
	e := newEngine(t)
	wantResult(t, validate(t, e, large, long).Results, celPassed)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	response, err := e.Validate(ctx, compile(t, e, long), large.decode(t, e))
	if err != nil {
		t.Fatal(err)
	}
	wantResult(t, response.Results, "error: evaluation stopped: context canceled")
}

func TestCELWarnings(t *testing.T) {
	for rule, want := range map[string]string{
		celCheck(`true`): "",
		celCheck(`1`):    "spec.rules[0].validate.cel.expressions[0].expression: must evaluate to bool but got int",
		`validate: {cel: {generate: true, expressions: [{expression: "true"}]}}`: "validate.cel.generate has no effect: Sluice evaluates the rule itself, and generates no ValidatingAdmissionPolicy",
	} {
		program, err := newEngine(t).Compile(object(t, clusterPolicy(celRule(rule))))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(program.Warnings, "\n"); got != want {
			t.Errorf("%s warns %q, want %q", rule, got, want)
		}
	}
}

func TestMatchConditions(t *testing.T) {
	e := newEngine(t)
	policy := func(conditions string) string {
		return clusterPolicy(`webhookConfiguration: {matchConditions: [` + conditions + `]}, ` + celRule(celCheck(`true`)))
	}
	scanned, err := engine.NewRequest(engine.Input{Object: object(t, configMap(``, ``))})
	if err != nil {
		t.Fatal(err)
	}
	for expression, want := range map[string]string{
		`request.name == 'cart' && request.operation == 'CREATE' && request.resource.resource == 'configmaps'`: celPassed,
		`object.metadata.name == 'other'`: "",
		`object.missing == 1`:             "",
	} {
		response, err := e.Validate(t.Context(), compile(t, e, policy(fmt.Sprintf(`{name: c, expression: %q}`, expression))), scanned)
		if err != nil {
			t.Fatal(err)
		}
		wantResult(t, response.Results, want)
	}
	for conditions, want := range map[string]string{
		`{name: c, expression: "1 +"}`:                                 "matchConditions[0].expression: Invalid value: compilation failed",
		`{name: c, expression: "object.ok"}`:                           "matchConditions[0].expression: Invalid value: must evaluate to bool but got dyn",
		`{name: "a b", expression: "true"}`:                            "matchConditions[0].name: Invalid value",
		`{name: c, expression: "true"}, {name: c, expression: "true"}`: "matchConditions[1].name: Duplicate value",
	} {
		if _, err := e.Compile(object(t, policy(conditions))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", conditions, err, want)
		}
	}
}

func TestAPolicysAuthorizerConditionsAreWithheld(t *testing.T) {
	const (
		plain     = `request.name != 'other'`
		mayUpdate = `authorizer.requestResource.check('update').allowed()`
		deny      = `validate: {failureAction: Enforce, message: denied, deny: {}}`
		generate  = `generate: {apiVersion: v1, kind: Secret, namespace: shop, name: s, data: {type: Opaque}}`
	)
	e := engine.New(new(bobsCluster), engine.Options{})
	spec := func(condition, rule string) string {
		return fmt.Sprintf(`webhookConfiguration: {matchConditions: [{name: a, expression: %q}, {name: b, expression: %q}]}, `, plain, condition) +
			`background: false, rules: [{name: r, ` + onConfigMaps + `, ` + rule + `}]`
	}
	request := review{object: configMap(``, `size: "2"`), old: configMap(``, `size: "1"`)}.decode(t, e)

	for policy, want := range map[string]string{shopPolicy(spec(mayUpdate, deny)): "true", clusterPolicy(spec(mayUpdate, deny)): mayUpdate} {
		if got := compile(t, e, policy).Programs()[0].MatchConditions; len(got) != 2 || got[0].Expression != plain || got[1].Expression != want {
			t.Errorf("%s gives the API server %v", policy, got)
		}
	}
	for condition, want := range map[string]string{
		mayUpdate:                             "fail: denied",
		"!" + mayUpdate:                       "",
		mayUpdate + " && object.missing == 1": "error: failed to evaluate a match condition: …no such key: missing",
	} {
		set := compile(t, e, shopPolicy(spec(condition, strings.Replace(deny, "deny:", "allowExistingViolations: false, deny:", 1))))
		response, err := e.Validate(t.Context(), set, request)
		if err != nil {
			t.Fatal(err)
		}
		wantResult(t, response.Results, want)
		if blocks := len(response.Results) > 0 && response.Results[0].Blocks; blocks != (want != "") {
			t.Errorf("%s blocks: %v", condition, blocks)
		}
	}

	// Background work decides again, from what was retained of the request.
	for condition, want := range map[string]engine.Applicability{
		mayUpdate + " && oldObject.data.size == '1'": engine.Applicable,
		"!" + mayUpdate: engine.Unmatched,
	} {
		set := compile(t, e, shopPolicy(spec(condition, generate)))
		rules := set.Programs()[0].Rules
		if work, _, err := e.Triggered(t.Context(), set, request); err != nil || (len(work) > 0) != (want == engine.Applicable) {
			t.Errorf("%s triggers %v, %v", condition, work, err)
		}
		replay, err := engine.Replay(request.Retain(rules), request.Object())
		if err != nil {
			t.Fatal(err)
		}
		if got, err := e.NewTask(t.Context(), set, rules[0], replay).Applies(); err != nil || got != want {
			t.Errorf("%s: the replay gives %v, %v", condition, got, err)
		}
		replay, err = engine.Replay(request.Retain(nil), request.Object())
		if err != nil {
			t.Fatal(err)
		}
		if got, err := e.NewTask(t.Context(), set, rules[0], replay).Applies(); err != nil || got != engine.Applicable {
			t.Errorf("%s: work that was stored without its requester gives %v, %v", condition, got, err)
		}
	}
}
