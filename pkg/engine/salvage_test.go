package engine_test

import (
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

const brokenDeny = `deny: {conditions: [{key: "{{ join(',') }}", operator: Equals, value: x}]}`

func salvage(t *testing.T, e *engine.Engine, policy string) *engine.Program {
	t.Helper()
	if program, err := e.Compile(object(t, policy)); program != nil || err == nil {
		t.Fatalf("the policy compiles: %s", policy)
	}
	program := e.Salvage(object(t, policy))
	if program == nil {
		t.Fatalf("nothing is salvaged of %s", policy)
	}
	return program
}

// verdict admits a request as the API server would. It gives each rule's status, and whether the request is denied.
func verdict(t *testing.T, e *engine.Engine, set *engine.Set, r review) string {
	t.Helper()
	mutated, err := e.Mutate(t.Context(), set, r.decode(t, e))
	if err != nil {
		t.Fatal(err)
	}
	validated, err := e.Validate(t.Context(), set, mutated.Mutated)
	if err != nil {
		t.Fatal(err)
	}
	var words []string
	for _, result := range append(mutated.Results, validated.Results...) {
		if result.Status == engine.Error && !strings.HasPrefix(result.Message, "the rule does not compile: spec.") {
			t.Errorf("the error names no fault: %s", result.Message)
		}
		words = append(words, result.Rule.Name+":"+result.Status.String())
	}
	if mutated.Denied() || validated.Denied() {
		words = append(words, "denied")
	}
	return strings.Join(words, " ")
}

func TestASalvagedPolicyIsEnforcedRuleByRule(t *testing.T) {
	const (
		enforce     = `validationFailureAction: Enforce, background: false, `
		sound       = `{name: sound, ` + onConfigMaps + `, validate: {pattern: {data: {size: "<5"}}}}`
		onPods      = `match: {any: [{resources: {kinds: [Pod]}}]}`
		badSelector = `selector: {matchExpressions: [{key: a, operator: Near}]}`
		deployment  = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: cart, namespace: shop}, spec: {template: {spec: {}}}}`
	)
	with := func(settings, rule string) string {
		return clusterPolicy(settings + `rules: [` + sound + `, {name: broken, ` + rule + `}]`)
	}
	cel := func(kind, spec string) string {
		return `{apiVersion: policies.kyverno.io/v1, kind: ` + kind + `, metadata: {name: p}, spec: {` + spec + `}}`
	}
	const (
		podRules    = `resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]`
		constraints = `matchConstraints: {` + podRules + `}, `
		invalid     = `validations: [{expression: "true"}, {expression: "object.("}]`
	)
	big, small, aPod := review{object: configMap("", `size: "9"`)}, review{object: configMap("", `size: "1"`)}, review{object: pod("app")}
	for name, c := range map[string]struct {
		policy string
		review review
		want   string
	}{
		"the sound rule denies":     {with(enforce, onPods+`, validate: {`+brokenDeny+`}`), big, "sound:fail denied"},
		"the sound rule admits":     {with(enforce, onPods+`, validate: {`+brokenDeny+`}`), small, "sound:pass"},
		"the broken rule denies":    {with(enforce, onPods+`, validate: {`+brokenDeny+`}`), aPod, "broken:error denied"},
		"and so does its copy":      {with(enforce, onPods+`, validate: {`+brokenDeny+`}`), review{object: deployment}, "autogen-broken:error denied"},
		"an audited rule admits":    {with(``, onPods+`, validate: {`+brokenDeny+`}`), aPod, "broken:error"},
		"so does Ignore":            {with(enforce+`failurePolicy: Ignore, `, onPods+`, validate: {`+brokenDeny+`}`), aPod, "broken:error"},
		"an unknown action denies":  {with(``, onPods+`, validate: {failureAction: Block, deny: {}}`), aPod, "broken:error denied"},
		"a pattern spares deletion": {with(enforce, onPods+`, validate: {pattern: {"+(spec)": {}}}`), review{old: pod("app")}, ""},
		"an unknown field":          {with(enforce, onPods+`, precondition: [], validate: {pattern: {spec: {}}}`), aPod, "broken:error denied"},
		"no body":                   {with(enforce, onPods), aPod, "broken:error denied"},
		"a mutation":                {with(``, onPods+`, mutate: {patchStrategicMerge: {a: "{{ join(',') }}"}}`), aPod, "broken:error denied"},
		"verifyImages, enforced":    {with(``, onPods+`, verifyImages: [{imageReferences: ["*"], failureAction: Enforce, key: "awskms:///key"}]`), aPod, "broken:error denied"},
		"verifyImages, audited":     {with(``, onPods+`, verifyImages: [{imageReferences: ["*"]}]`), aPod, "broken:error"},
		"a broken selector":         {with(enforce, `match: {any: [{resources: {kinds: [Pod], `+badSelector+`}}]}, validate: {deny: {}}`), aPod, "broken:error denied"},
		"the rest of match holds":   {with(enforce, `match: {resources: {kinds: [Pod], names: [other], `+badSelector+`}}, validate: {deny: {}}`), aPod, ""},
		"a broken exclusion":        {with(enforce, onPods+`, exclude: {any: [{resources: {`+badSelector+`}}]}, validate: {deny: {}}`), aPod, "broken:error denied"},
		"a sound exclusion":         {with(enforce, onPods+`, exclude: {any: [{resources: {namespaces: [shop]}}]}, validate: {`+brokenDeny+`}`), aPod, ""},
		"a fault of the policy":     {clusterPolicy(enforce + `webhookTimeoutSeconds: 99, rules: [` + sound + `]`), big, "sound:fail denied"},
		"broken match conditions": {
			clusterPolicy(enforce + `webhookConfiguration: {matchConditions: [{name: c, expression: "("}]}, rules: [` + sound + `]`), small, "sound:error denied",
		},

		"CEL denies":               {cel("ValidatingPolicy", constraints+invalid), aPod, "validate:error denied"},
		"CEL spares others":        {cel("ValidatingPolicy", constraints+invalid), small, ""},
		"CEL covers controllers":   {cel("ValidatingPolicy", constraints+invalid), review{object: deployment}, "autogen-validate:error denied"},
		"CEL under Audit":          {cel("ValidatingPolicy", constraints+`validationActions: [Audit], `+invalid), aPod, "validate:error"},
		"CEL under Ignore":         {cel("ValidatingPolicy", constraints+`failurePolicy: Ignore, `+invalid), aPod, "validate:error"},
		"a broken CEL selector":    {cel("ValidatingPolicy", `matchConstraints: {objectSelector: {matchExpressions: [{key: a, operator: Near}]}, `+podRules+`}`), aPod, "validate:error denied"},
		"a broken CEL condition":   {cel("ValidatingPolicy", constraints+`matchConditions: [{name: a, expression: "("}]`), aPod, "validate:error denied"},
		"a false one outweighs it": {cel("ValidatingPolicy", constraints+`matchConditions: [{name: a, expression: "("}, {name: b, expression: "false"}]`), aPod, "validate:skip"},
		"a CEL mutation":           {cel("MutatingPolicy", constraints+`mutations: [{patchType: JSONPatch, jsonPatch: {expression: "("}}]`), aPod, "mutate:error denied"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			program := salvage(t, e, c.policy)
			if got := verdict(t, e, engine.NewSet(program), c.review); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if program.TimeoutSeconds != 0 || strings.Contains(c.want, "error") && len(program.MatchConditions) > 0 {
				t.Errorf("a webhook would have the timeout %d and the conditions %v", program.TimeoutSeconds, program.MatchConditions)
			}
		})
	}
}

func TestAFaultThatMayTouchGeneratedObjectsHoldsBackgroundWork(t *testing.T) {
	const (
		target    = `apiVersion: v1, kind: Secret, name: s, namespace: shop, synchronize: true`
		generates = `{name: g, ` + onConfigMaps + `, generate: {` + target + `, data: {type: Opaque}}}`
		broken    = `{name: g, ` + onConfigMaps + `, generate: {` + target + `, data: {type: "{{ join(',') }}"}}}`
	)
	for name, c := range map[string]struct {
		policy         string
		held, retracts bool
	}{
		"a broken validate rule": {clusterPolicy(`rules: [` + generates + `, {name: v, ` + onConfigMaps + `, validate: {` + brokenDeny + `}}]`), false, true},
		"a broken generate rule": {clusterPolicy(`rules: [` + broken + `]`), true, false},
		"a rule without a body":  {clusterPolicy(`rules: [` + generates + `, {name: h, ` + onConfigMaps + `}]`), true, true},
		"a repeated name":        {clusterPolicy(`rules: [` + generates + `, {name: g, ` + onConfigMaps + `, validate: {deny: {}}}]`), true, true},
		"a GeneratingPolicy": {`{apiVersion: policies.kyverno.io/v1, kind: GeneratingPolicy, metadata: {name: p}, spec: {evaluation: {synchronize: {enabled: true}},
			matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}, generate: [{expression: "("}]}}`, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			program := salvage(t, e, c.policy)
			if program.AdmissionOnly != c.held {
				t.Errorf("AdmissionOnly is %v", program.AdmissionOnly)
			}
			set, cart := engine.NewSet(program), configMap("", "")
			if work, _, err := e.Triggered(t.Context(), set, review{object: cart}.decode(t, e)); err != nil || len(work) != 1 || len(work[0].Rules) != 1 {
				t.Errorf("a creation causes the work %v, and the error %v", work, err)
			}
			if work, _, err := e.Triggered(t.Context(), set, review{old: cart}.decode(t, e)); err != nil || (len(work) > 0) != c.retracts {
				t.Errorf("a deletion causes the work %v, and the error %v", work, err)
			}
		})
	}
}
