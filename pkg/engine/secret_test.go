package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

const (
	// The password is hunter2.
	dbSecret       = `{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, data: {password: aHVudGVyMg==}}`
	secretPassword = `request.object.data.password`
	withheldText   = "the details are withheld, since they may quote a Secret"
)

// secretCluster answers every call with a Secret, and has its password in every global entry.
type secretCluster struct{ *fakeCluster }

func (secretCluster) Call(context.Context, engine.Call) (engine.Reply, error) {
	return engine.Reply{StatusCode: 200, Body: []byte(`{"kind":"Secret","data":{"password":"aHVudGVyMg=="}}`)}, nil
}

func (secretCluster) Global(context.Context, string, string) (engine.Data, error) {
	data, err := engine.ParseData([]byte(`"hunter2"`))
	return data.Confidential(), err
}

func TestResultsQuoteNoSecret(t *testing.T) {
	e := engine.New(secretCluster{newCluster(t, dbSecret)}, engine.Options{})
	const short = `deny: {conditions: {all: [{key: "{{ length(` + secretPassword + `) }}", operator: LessThan, value: 99}]}}`
	for name, c := range map[string]struct {
		object, rule string
		// kept is the result's message, and told is part of what the requester hears.
		kept, told string
	}{
		"a value that is decoded and cut": {
			dbSecret, `validate: {message: "{{ truncate(base64_decode(` + secretPassword + `), ` + "`4`" + `) }}!", deny: {}}`,
			"{{ truncate(base64_decode(" + secretPassword + "), `4`) }}! (" + withheldText + ")", "hunt!",
		},
		"a name is no secret, although the rule reads one": {
			dbSecret, `validate: {message: "{{ request.object.metadata.name }} is short", ` + short + `}`, "db is short", "db is short",
		},
		"a path is no secret": {
			dbSecret, `validate: {pattern: {data: {password: x}}}`, "validation error: rule r failed at path /data/password/", "/data/password/",
		},
		"a pattern's detail": {dbSecret, `validate: {pattern: {data: {(password): x, a: b}}}`, withheldText, "aHVudGVyMg=="},
		"an element": {
			dbSecret, `validate: {message: "{{ element }}", foreach: [{list: "values(request.object.data)", deny: {}}]}`,
			"{{ element }} (" + withheldText + ")", "aHVudGVyMg==",
		},
		"a function's error": {
			dbSecret, `preconditions: {all: [{key: "{{ time_to_cron(base64_decode(` + secretPassword + `)) }}", operator: Equals, value: x}]}, validate: {deny: {}}`,
			withheldText, "time_to_cron",
		},
		"a missing key": {
			dbSecret, `validate: {pattern: {a: "{{ request.object.data.user }}"}}`,
			`variable substitution failed: failed to resolve request.object.data.user at path /a: JMESPath query failed: Unknown key "user" in path`, `"user"`,
		},
		"a CEL message": {dbSecret, `validate: {cel: {expressions: [{expression: "false", messageExpression: object.data.password}]}}`, withheldText, "aHVudGVyMg=="},
		"a CEL error":   {dbSecret, `validate: {cel: {expressions: [{expression: "object.data[object.data.password] == ''"}]}}`, withheldText, "aHVudGVyMg=="},
		"a CEL parameter": {
			pod("a"), `validate: {cel: {paramKind: {apiVersion: v1, kind: Secret}, paramRef: {name: db, parameterNotFoundAction: Deny},
				expressions: [{expression: "false", messageExpression: params.data.password}]}}`, withheldText, "aHVudGVyMg==",
		},
		"a call": {
			pod("a"), `context: [{name: p, apiCall: {urlPath: /api, jmesPath: data.password}}], validate: {message: "{{ p }}", deny: {}}`,
			"{{ p }} (" + withheldText + ")", "aHVudGVyMg==",
		},
		"a global entry": {
			pod("a"), `context: [{name: p, globalReference: {name: g}}], validate: {message: "{{ p }}", deny: {}}`, "{{ p }} (" + withheldText + ")", "hunter2",
		},
		"no Secret at all": {pod("a"), `validate: {message: "{{ request.object.spec.containers[0].name }}", deny: {}}`, "app", "app"},
	} {
		t.Run(name, func(t *testing.T) {
			response := validate(t, e, review{object: c.object}, clusterPolicy(`validationFailureAction: Enforce, rules: [{name: r,
				match: {any: [{resources: {kinds: [Secret, Pod], names: [db, cart]}}]}, reportProperties: {data: "{{ request.object.data || '' }}"}, `+c.rule+`}]`))
			result := response.Results[0]
			if result.Message != c.kept || !strings.Contains(result.Verbatim(), c.told) || result.Blocks && !strings.Contains(response.Denial, c.told) {
				t.Errorf("kept %q, told %q and denied with %q; want %q and %q", result.Message, result.Verbatim(), response.Denial, c.kept, c.told)
			}
			if properties := fmt.Sprint(result.Properties); strings.Contains(properties, "aHVudGVyMg") {
				t.Errorf("the properties are %s", properties)
			}
		})
	}
}

func TestTasksQuoteNoSecret(t *testing.T) {
	e := newEngine(t, dbSecret)
	set := compile(t, e, clusterPolicy(`rules: [
		{name: from, match: {any: [{resources: {kinds: [Secret]}}]},
			generate: {apiVersion: v1, kind: ConfigMap, namespace: shop, name: a, data: {data: {a: "{{ time_to_cron(`+secretPassword+`) }}"}}}},
		{name: onto, `+onConfigMaps+`, mutate: {targets: [{apiVersion: v1, kind: Secret, namespace: shop, name: db}],
			patchStrategicMerge: {data: {a: "{{ time_to_cron(target.data.password) }}"}}}}]`))
	rules := set.Programs()[0].Rules

	task := e.NewTask(t.Context(), set, rules[0], review{object: dbSecret}.decode(t, e))
	if err := task.Generate().Err; err == nil || err.Error() != withheldText || !task.ReadSecret() {
		t.Errorf("generating gave %v", err)
	}
	task = e.NewTask(t.Context(), set, rules[1], review{object: configMap("", "")}.decode(t, e))
	targets, err := task.Targets()
	if err != nil {
		t.Fatal(err)
	}
	if _, result := task.Patch(targets[0]); result.Status != engine.Error || result.Message != withheldText {
		t.Errorf("patching gave %s: %s", result.Status, result.Message)
	}
}
