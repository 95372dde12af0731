package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/pkg/engine"
)

// controllersOf returns a Deployment and a CronJob with a Pod template.
func controllersOf(template string) []string {
	const metadata = `metadata: {name: web, namespace: shop, labels: {of: controller}}`
	return []string{
		`{apiVersion: apps/v1, kind: Deployment, ` + metadata + `, spec: {template: ` + template + `}}`,
		`{apiVersion: batch/v1, kind: CronJob, ` + metadata + `, spec: {jobTemplate: {spec: {template: ` + template + `}}}}`,
	}
}

const hostPIDTemplate = `{metadata: {labels: {of: pod}}, spec: {hostPID: true, containers: [{name: app}]}}`

// wantOnControllers checks the one result of a policy for an update of each controller.
func wantOnControllers(t *testing.T, policy, want string) {
	t.Helper()
	for _, controller := range controllersOf(hostPIDTemplate) {
		if got := describe(validate(t, newEngine(t), review{object: controller, old: controller}, policy).Results); got != want {
			t.Errorf("got %q, want %q for %s", got, want, controller)
		}
	}
}

func TestCELReadsTheTemplateInAnySpelling(t *testing.T) {
	for _, finds := range []string{
		`object.spec.hostPID == true`,
		`object.?spec.?hostPID.orValue(false)`,
		`object['spec']['host' + 'PID'] == true`,
		`has(dyn(object).spec.hostPID)`,
		`has(variables.pod.spec.hostPID)`,
		`[object].exists(o, has(o.spec.hostPID))`,
		`oldObject.?spec.?hostPID.orValue(false)`,
		`object.?metadata.?labels.?of.orValue('') == 'pod'`,
		`object.metadata.name == 'web'`,
		`object.metadata.?namespace.orValue('') == 'shop'`,
	} {
		t.Run(finds, func(t *testing.T) {
			const variables = `variables: [{name: pod, expression: object}], `
			check := fmt.Sprintf(`[{expression: %q, message: found}]`, "!("+finds+")")
			wantOnControllers(t, vpol(vpolOnPods+variables+`validations: `+check), "fail: found")
			rule := `rules: [{name: r, ` + onPods + `, %s validate: {cel: {` + variables + `expressions: %s}}}]`
			wantOnControllers(t, clusterPolicy(fmt.Sprintf(rule, "", check)), "fail: found")
			precondition := fmt.Sprintf(`celPreconditions: [{name: c, expression: %q}],`, finds)
			wantOnControllers(t, clusterPolicy(fmt.Sprintf(rule, precondition, `[{expression: "false", message: found}]`)), "fail: found")
		})
	}
	wantOnControllers(t, vpol(vpolOnPods+`matchConditions: [{name: c, expression: "has(request.object['spec'].hostPID)"}],
		validations: [{expression: "false", messageExpression: "'object.spec of ' + object['metadata'].labels.of"}]`), "fail: object.spec of pod")
}

func TestJMESPathReadsTheTemplateInAnySpelling(t *testing.T) {
	for expression, want := range map[string]string{
		`request.object.spec.hostPID`:           "true",
		`request.object."spec".hostPID`:         "true",
		`request."object".spec.hostPID`:         "true",
		`request.oldObject | spec.hostPID`:      "true",
		`request.object.[spec][0].hostPID`:      "true",
		`pod.spec.hostPID`:                      "true",
		`pod.metadata.labels.of`:                "pod",
		`request.object."metadata".labels.of`:   "pod",
		`request."object".metadata.labels.of`:   "controller",
		`request.object.metadata.name`:          "web",
		`request.object.metadata.namespace`:     "shop",
		`request.object.metadata | keys(@)[-1]`: "namespace",
	} {
		t.Run(expression, func(t *testing.T) {
			context := ""
			if strings.HasPrefix(expression, "pod.") {
				context = `context: [{name: pod, variable: {jmesPath: request.object}}],`
			}
			message := fmt.Sprintf("%q", "got {{ "+expression+" }}")
			wantOnControllers(t, clusterPolicy(`rules: [{name: r, `+onPods+`, `+context+` validate: {message: `+message+`, deny: {}}}]`), "fail: got "+want)
		})
	}
}

func TestWhatExceptionsSeeOfAController(t *testing.T) {
	const (
		ofCEL = `{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: x, namespace: shop},
			spec: {policyRefs: [{kind: ValidatingPolicy, name: p}], matchConditions: [{name: c, expression: %q}]}}`
		ofClassic = `{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: x, namespace: shop},
			spec: {exceptions: [{policyName: p, ruleNames: ["*"]}], match: {any: [{resources: {kinds: [Deployment]}}]},
			conditions: {all: [{key: "{{ request.object.metadata.labels.of }}", operator: Equals, value: %s}]}}}`
	)
	cel := vpol(vpolOnPods + `validations: [{expression: "!has(object.spec.hostPID)"}]`)
	classic := clusterPolicy(`rules: [{name: r, ` + onPods + `, validate: {cel: {expressions: [{expression: "!has(object['spec'].hostPID)"}]}}}]`)
	for name, c := range map[string]struct {
		policy, exception string
		want              engine.Status
	}{
		"its own labels":           {cel, fmt.Sprintf(ofCEL, `object.metadata.labels.of == 'controller'`), engine.Skip},
		"not the template's":       {cel, fmt.Sprintf(ofCEL, `object.metadata.labels.of == 'pod'`), engine.Fail},
		"its own spec":             {cel, fmt.Sprintf(ofCEL, `object.spec.template.spec.hostPID == true`), engine.Skip},
		"the Pod, if it is for it": {cel, fmt.Sprintf(ofCEL, `object.spec.containers[0].name == 'app'`), engine.Skip},
		"classic, its own labels":  {classic, fmt.Sprintf(ofClassic, "controller"), engine.Skip},
		"classic, no others":       {classic, fmt.Sprintf(ofClassic, "pod"), engine.Fail},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			exception, err := e.CompileException(object(t, c.exception))
			if err != nil {
				t.Fatal(err)
			}
			request := review{object: controllersOf(hostPIDTemplate)[0]}.decode(t, e)
			response, err := e.Validate(t.Context(), compile(t, e, c.policy).WithExceptions(exception), request)
			if err != nil || len(response.Results) != 1 || response.Results[0].Status != c.want {
				t.Errorf("got %q and %v, want %s", describe(response.Results), err, c.want)
			}
		})
	}
}

func TestTheAPIServerGetsOnlyConditionsThatSuitAController(t *testing.T) {
	for written, want := range map[string]string{
		`object.?spec.?hostPID.hasValue()`:             `object.spec.template.?spec.?hostPID.hasValue()`,
		`oldObject.metadata.labels.a == 'object.spec'`: `oldObject.spec.template.metadata.labels.a == 'object.spec'`,
		`object.metadata.name != request.name`:         `object.metadata.name != request.name`,
		`object['spec'].hostPID == true`:               "",
		`has(dyn(object).spec.hostPID)`:                "",
		`'labels' in object.metadata`:                  "",
	} {
		policy := vpol(fmt.Sprintf(`%sautogen: {podControllers: {controllers: [jobs]}}, matchConditions: [{name: a, expression: %q}], %s`, vpolOnPods, written, vpolNever))
		got := ""
		for _, condition := range compile(t, newEngine(t), policy).Programs()[0].MatchConditions {
			if rest, forJobs := strings.CutPrefix(condition.Expression, "!(request.resource.resource in ['jobs']) || ("); forJobs {
				got = strings.TrimSuffix(rest, "\n)")
			}
		}
		if got != want {
			t.Errorf("for %s: got %q, want %q", written, got, want)
		}
	}
}

func TestMutationsOfAPodTemplate(t *testing.T) {
	const (
		before  = `{spec: {containers: [{name: app}]}}`
		named   = `{spec: {hostname: app, containers: [{name: app}]}}`
		sidecar = `JSONPatch{op: "add", path: "/spec/containers/-", value: {"name": "log"}}`
	)
	for name, c := range map[string]struct {
		spec, mutation, want string
		status               engine.Status
	}{
		"an Object that does not lead": {"", applying(`has(object.spec.hostname) ? Object{} : Object{spec: Object.spec{hostname: "app"}}`), named, engine.Pass},
		"a variable": {
			`variables: [{name: first, expression: "object.spec.containers[0].name"}],`,
			applying(`Object{spec: Object.spec{hostname: variables.first}}`), named, engine.Pass,
		},
		"a computed path": {"", patching(`JSONPatch{op: "add", path: "/sp" + "ec/hostname", value: "app"}`), named, engine.Pass},
		"labels": {
			"", patching(`JSONPatch{op: "add", path: "/metadata/labels", value: {"app": object.metadata.name}}`),
			`{metadata: {labels: {app: web}}, spec: {containers: [{name: app}]}}`, engine.Pass,
		},
		"not the controller's name": {"", patching(`JSONPatch{op: "replace", path: "/metadata/name", value: "other"}`), before, engine.Pass},
		"an append that a condition guards": {
			`matchConditions: [{name: c, expression: "object.spec.containers.size() == 1"}],`, patching(sidecar),
			`{spec: {containers: [{name: app}, {name: log}]}}`, engine.Pass,
		},
		"no append that the Pod would repeat": {"", patching(sidecar), before, engine.Skip},
		"no patch that only a Pod can take":   {"", patching(`JSONPatch{op: "add", path: "/spec/tolerations/-", value: {"key": "a"}}`), before, engine.Skip},
		"a patch that finds the template itself": {
			`variables: [{name: at, expression: "has(object.spec.jobTemplate) ? '/spec/jobTemplate' : ''"}],`,
			patching(`JSONPatch{op: "add", path: variables.at + "/spec/template/spec/hostname", value: "app"}`), named, engine.Pass,
		},
	} {
		t.Run(name, func(t *testing.T) {
			for i, controller := range controllersOf(before) {
				response := mutateWith(t, engineWithSchemas(t), review{object: controller}, mutatingPolicy("pods", c.spec, c.mutation))
				if len(response.Results) != 1 || response.Results[0].Status != c.status {
					t.Errorf("got %q, want %s", describe(response.Results), c.status)
				}
				if diff := cmp.Diff(object(t, controllersOf(c.want)[i]), response.Mutated.Object()); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}
