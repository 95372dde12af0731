package engine_test

import (
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"

	"sluice.dev/sluice/pkg/engine"
)

func unseenWrite(t *testing.T, operation admissionv1.Operation) engine.UnseenWrite {
	t.Helper()
	return engine.UnseenWrite{
		Operation: operation, Resource: apiResource("v1", "ConfigMap", true).Resource,
		Object: object(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop, uid: u, resourceVersion: "8"}, data: {v: "1"}}`),
	}
}

func TestTriggeredUnseen(t *testing.T) {
	const (
		create, update = admissionv1.Create, admissionv1.Update
		kind           = `resources: {kinds: [ConfigMap]}`
		anyOfKind      = `match: {any: [{` + kind + `}]}`
		byAnn          = `match: {any: [{` + kind + `, subjects: [{kind: User, name: ann}]}]}`
		body           = `, generate: {apiVersion: v1, kind: Secret, namespace: shop, name: b, data: {type: Opaque}}`
		changed        = anyOfKind + `, preconditions: {all: [{key: "{{ request.oldObject.data.v || '' }}", operator: NotEquals, value: "1"}]}`
	)
	classic := func(settings string, rules ...string) string {
		for i := range rules {
			rules[i] = `{name: ` + string(rune('a'+i)) + `, ` + rules[i] + `}`
		}
		return `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {background: false, ` + settings + ` rules: [` + strings.Join(rules, ", ") + `]}}`
	}
	withCondition := func(expression string) string {
		return classic(`webhookConfiguration: {matchConditions: [{name: c, expression: "`+expression+`"}]},`, anyOfKind+body)
	}
	generating := func(operations, condition string) string {
		return `{apiVersion: policies.kyverno.io/v1, kind: GeneratingPolicy, metadata: {name: p}, spec: {evaluation: {synchronize: {enabled: true}},
			matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [` + operations + `]}]},
			matchConditions: [{name: c, expression: "` + condition + `"}], generate: [{expression: "generator.Apply('shop', [object])"}]}}`
	}
	for name, c := range map[string]struct {
		policy    string
		operation admissionv1.Operation
		own       bool
		shared    string
		want      string
	}{
		"a creation":              {policy: classic("", anyOfKind+body), operation: create, want: "a"},
		"an update":               {policy: classic("", anyOfKind+body), operation: update, want: "a"},
		"another operation":       {policy: classic("", `match: {any: [{resources: {kinds: [ConfigMap], operations: [CREATE]}}]}`+body), operation: update},
		"an own write":            {policy: classic("", anyOfKind+body), operation: create, own: true},
		"an own write, if wanted": {policy: classic("", anyOfKind+", skipBackgroundRequests: false"+body), operation: create, own: true, want: "a"},
		"selects users":           {policy: classic("", byAnn+body), operation: create, want: "a needs the requester"},
		"excludes users":          {policy: classic("", anyOfKind+`, exclude: {any: [{clusterRoles: [admin]}]}`+body), operation: create, want: "a needs the requester"},
		"selects users elsewhere": {policy: classic("", strings.Replace(byAnn, "kinds:", "names: [b], kinds:", 1)+body), operation: create},
		"a patch reads the user": {policy: classic("", anyOfKind+`, mutate: {targets: [{apiVersion: v1, kind: Secret, namespace: shop, name: b}],
			patchStrategicMerge: {stringData: {by: "{{ request.userInfo.username }}"}}}`), operation: create, want: "a needs the requester"},
		"old object on creation":       {policy: classic("", changed+body), operation: create, want: "a"},
		"old object on update":         {policy: classic("", changed+body), operation: update, want: "a needs the old object"},
		"only the first rule":          {policy: classic("applyRules: One,", anyOfKind+body, anyOfKind+body), operation: create, want: "a"},
		"after an undecided rule":      {policy: classic("applyRules: One,", byAnn+body, anyOfKind+body), operation: create, want: "a needs the requester, b needs the requester"},
		"a condition holds":            {policy: withCondition("request.name == 'a'"), operation: create, shared: "false", want: "a"},
		"a condition fails":            {policy: withCondition("request.name == 'b'"), operation: create},
		"a condition reads the user":   {policy: withCondition("request.userInfo.username != 'x'"), operation: create, want: "a needs the requester"},
		"a shared condition fails":     {policy: classic("", anyOfKind+body), operation: create, shared: "request.resource.resource != 'configmaps'"},
		"a shared condition on users":  {policy: classic("", anyOfKind+body), operation: create, shared: "!('nodes' in request.userInfo.groups)", want: "a"},
		"CEL":                          {policy: generating("CREATE", "object.data.v == '1'"), operation: create, want: "generate"},
		"CEL, an unlisted operation":   {policy: generating("CREATE", "request.userInfo.username == 'ann'"), operation: update},
		"CEL, reading the user":        {policy: generating("CREATE", "request.userInfo.username == 'ann'"), operation: create, want: "generate needs the requester"},
		"CEL, reading the old object":  {policy: generating("UPDATE", "oldObject.data.v != '1'"), operation: update, want: "generate needs the old object"},
		"CEL, a condition that fails":  {policy: generating("CREATE", "object.data.v == '2'"), operation: create},
		"CEL, a shared condition does": {policy: generating("CREATE", "true"), operation: create, shared: "false"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			write := unseenWrite(t, c.operation)
			write.Own = c.own
			if c.shared != "" {
				write.Conditions = engine.CompileSharedConditions([]registrationv1.MatchCondition{{Name: "c", Expression: c.shared}})
			}
			set := compile(t, e, strings.ReplaceAll(c.policy, "\t", " "))
			work, err := e.TriggeredUnseen(t.Context(), set, write, func(*engine.Rule) bool { return true })
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, rule := range work.Fired {
				got = append(got, rule.Name)
			}
			for _, undecided := range work.Undecided {
				got = append(got, undecided.Rule.Name+" needs "+undecided.Needs)
			}
			if strings.Join(got, ", ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAnUnseenWriteCanBeReplayed(t *testing.T) {
	write := unseenWrite(t, admissionv1.Update)
	work, err := newEngine(t).TriggeredUnseen(t.Context(), engine.NewSet(), write, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := work.Request.OldResourceVersion(); got != "7" {
		t.Errorf("the update replaced the version %q, want 7", got)
	}
	replayed, err := engine.Replay(work.Request.Retain(nil), write.Object)
	if err != nil {
		t.Fatal(err)
	}
	if a := replayed.Attributes(); replayed.Ref() != work.Request.Ref() || a.Operation != write.Operation || a.Resource != write.Resource || a.Namespace != "shop" {
		t.Errorf("replayed %+v", a)
	}
}
