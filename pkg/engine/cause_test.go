package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// refusingCluster refuses calls, Namespaces, ConfigMaps and whatever is named "locked".
type refusingCluster struct {
	*fakeCluster
	refusal *apierrors.StatusError
}

func (c refusingCluster) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	if ref.Name == "locked" {
		return nil, c.refusal
	}
	return c.fakeCluster.Get(ctx, ref)
}

func (c refusingCluster) Namespace(context.Context, string) (*corev1.Namespace, error) {
	return nil, c.refusal
}

func (c refusingCluster) ConfigMap(context.Context, string, string) (*unstructured.Unstructured, error) {
	return nil, c.refusal
}

func (c refusingCluster) Call(context.Context, engine.Call) (engine.Reply, error) {
	status := c.refusal.Status()
	status.Kind = "Status"
	body, err := json.Marshal(status)
	return engine.Reply{StatusCode: int(status.Code), Body: body}, err
}

func TestTaskErrorsKeepTheirCause(t *testing.T) {
	const (
		lookups = `context: [{name: cm, configMap: {name: a, namespace: shop}}, {name: call, apiCall: {urlPath: /api}}, {name: alias, variable: {jmesPath: cm}}], `
		secret  = `apiVersion: v1, kind: Secret, namespace: shop, `
		get     = `resource.Get("v1", "secrets", "shop", "locked")`
		targets = `evaluation: {mutateExisting: {enabled: true}}, targetMatchConstraints: {expression: 'resource.Get("v1", "secrets", "shop", "db")'}, `
	)
	classic := func(rule string) string { return clusterPolicy(`rules: [{name: r, ` + lookups + rule + `}]`) }
	rendering := func(variable string) string {
		return `generate: {` + secret + `name: a, data: {data: {a: "{{ ` + variable + ` }}"}}}`
	}
	onTarget := func(name, more string) string {
		return classic(onConfigMaps + `, mutate: {targets: [{` + secret + `name: ` + name + more + `}], patchStrategicMerge: {data: {a: "{{ alias }}"}}}`)
	}
	const precondition = `preconditions: [{key: "{{ alias }}", operator: Equals, value: a}]`
	matches := func(task *engine.Task) error { _, err := task.Matches(); return err }
	applies := func(task *engine.Task) error { _, err := task.Applies(); return err }
	generate := func(task *engine.Task) error { return task.Generate().Err }
	find := func(task *engine.Task) error { _, err := task.Targets(); return err }
	patch := func(task *engine.Task) error {
		found, _ := task.Targets()
		_, result := task.Patch(found[0])
		if result.Cause != nil && result.Cause.Error() != result.Message {
			return fmt.Errorf("the cause says %q, and the message %q", result.Cause.Error(), result.Message)
		}
		return result.Cause
	}
	for name, c := range map[string]struct {
		policy string
		step   func(*engine.Task) error
	}{
		"a namespaceSelector":      {classic(`match: {any: [{resources: {kinds: [ConfigMap], namespaceSelector: {matchLabels: {a: b}}}}]}, ` + rendering("cm")), matches},
		"a precondition":           {classic(onConfigMaps + `, ` + precondition + `, ` + rendering("cm")), applies},
		"a ConfigMap":              {classic(onConfigMaps + `, ` + rendering("alias")), generate},
		"an apiCall":               {classic(onConfigMaps + `, ` + rendering("call")), generate},
		"a source":                 {classic(onConfigMaps + `, generate: {` + secret + `name: a, clone: {namespace: bank, name: locked}}`), generate},
		"a target":                 {onTarget("locked", ""), find},
		"a target's precondition":  {onTarget("db", ", "+precondition), patch},
		"a patch":                  {onTarget("db", ""), patch},
		"CEL: a condition":         {generatingPolicy("CREATE", fmt.Sprintf(`matchConditions: [{name: c, expression: %q}]`, get+" != null"), byExpression("true")), applies},
		"CEL: the namespaceObject": {generatingPolicy("CREATE", "", byExpression(`namespaceObject != null`)), generate},
		"CEL: a variable":          {generatingPolicy("CREATE", fmt.Sprintf(`variables: [{name: v, expression: %q}]`, get), byExpression(`variables.v != null`)), generate},
		"CEL: a target":            {mutatingPolicy("configmaps", strings.Replace(targets, `"db"`, `"locked"`, 1), labelling(`"a"`)), find},
		"CEL: a patch":             {mutatingPolicy("configmaps", targets, labelling(get+`.kind`)), patch},
	} {
		t.Run(name, func(t *testing.T) {
			// The second refusal is one that must be withheld beside a Secret.
			for _, why := range []string{`User "u" cannot get it`, "it holds hunter2"} {
				refusal := apierrors.NewForbidden(schema.GroupResource{Resource: "things"}, "a", errors.New(why))
				e := engine.New(refusingCluster{newCluster(t, dbSecret), refusal}, engine.Options{})
				set := compile(t, e, c.policy)
				rules := set.Programs()[0].Rules
				err := c.step(e.NewTask(t.Context(), set, rules[len(rules)-1], review{object: configMap("", "")}.decode(t, e)))
				if cause, ok := errors.AsType[*apierrors.StatusError](err); !ok || !apierrors.IsForbidden(cause) || cause.Error() != refusal.Error() {
					t.Errorf("got %v, which does not wrap %v", err, refusal)
				}
			}
		})
	}
}

func TestErrorsBesideASecret(t *testing.T) {
	things := schema.GroupResource{Resource: "things"}
	for name, c := range map[string]struct {
		refusal            *apierrors.StatusError
		withheld, hasCause bool
	}{
		"a missing right is told":                  {apierrors.NewForbidden(things, "a", errors.New(`User "u" cannot get it`)), false, true},
		"a missing object is told":                 {apierrors.NewNotFound(things, "a"), false, true},
		"another refusal is withheld, and wrapped": {apierrors.NewForbidden(things, "a", errors.New("it holds hunter2")), true, true},
		"an object named after the Secret is lost": {apierrors.NewNotFound(things, "aHVudGVyMg=="), true, false},
	} {
		t.Run(name, func(t *testing.T) {
			e := engine.New(refusingCluster{newCluster(t), c.refusal}, engine.Options{})
			set := compile(t, e, clusterPolicy(`rules: [{name: r, match: {any: [{resources: {kinds: [Secret]}}]},
				context: [{name: cm, configMap: {name: "{{ `+secretPassword+` }}", namespace: shop}}],
				generate: {apiVersion: v1, kind: ConfigMap, namespace: shop, name: a, data: {data: {a: "{{ cm }}"}}}}]`))
			err := e.NewTask(t.Context(), set, set.Programs()[0].Rules[0], review{object: dbSecret}.decode(t, e)).Generate().Err
			if err == nil || (err.Error() == withheldText) != c.withheld || errors.Is(err, c.refusal) != c.hasCause {
				t.Errorf("got %v, which wraps the refusal: %t", err, errors.Is(err, c.refusal))
			}
		})
	}
}
