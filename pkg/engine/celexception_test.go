package engine_test

import (
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

// celException returns an exception of policies.kyverno.io in the namespace "ops".
func celException(metadata, spec string) string {
	return `{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {namespace: ops, ` + metadata + `}, spec: {` + spec + `}}`
}

const ofVpol = `policyRefs: [{name: p, kind: ValidatingPolicy}], `

func TestCELExceptions(t *testing.T) {
	const (
		body    = `validations: [{expression: "object.spec.containers[0].image in exceptions.allowedImages + exceptions.allowedValues", message: not allowed}]`
		failed  = "fail: not allowed"
		skipped = "skip: rule is skipped due to policy exception: ops/a"
	)
	a := func(spec string) string { return celException("name: a", spec) }
	b := func(spec string) string { return celException("name: b", spec) }
	when := func(expression string) string {
		return ofVpol + `matchConditions: [{name: c, expression: "` + expression + `"}], `
	}
	for name, c := range map[string]struct {
		policy, object string
		exceptions     []string
		want           string
	}{
		"without conditions":       {exceptions: []string{a(ofVpol)}, want: skipped},
		"whose conditions hold":    {exceptions: []string{a(when("object.metadata.name == 'cart'"))}, want: skipped},
		"whose conditions do not":  {exceptions: []string{a(when("object.metadata.name == 'till'"))}, want: failed},
		"for another policy":       {exceptions: []string{a(`policyRefs: [{name: q, kind: ValidatingPolicy}]`)}, want: failed},
		"for the other scope":      {policy: shopVpol(vpolOnPods + body), exceptions: []string{a(ofVpol)}, want: failed},
		"for a namespaced policy":  {policy: shopVpol(vpolOnPods + body), exceptions: []string{a(`policyRefs: [{name: p, kind: NamespacedValidatingPolicy}]`)}, want: skipped},
		"not rewritten":            {object: vpolWeb, exceptions: []string{a(when("object.metadata.labels.of == 'controller'"))}, want: skipped},
		"before the conditions":    {policy: vpol(vpolOnPods + `matchConditions: [{name: c, expression: "false"}]`), exceptions: []string{a(ofVpol)}, want: skipped},
		"expired":                  {exceptions: []string{a(ofVpol + `expiresAt: "2001-01-01T00:00:00Z"`)}, want: failed},
		"not yet expired":          {exceptions: []string{a(ofVpol + `expiresAt: "2999-01-01T00:00:00Z"`)}, want: skipped},
		"reported as a pass":       {exceptions: []string{a(ofVpol + `reportResult: pass`)}, want: "pass: rule is passed due to policy exception: ops/a"},
		"the highest priority":     {exceptions: []string{a(ofVpol), celException(`name: b, labels: {polex.kyverno.io/priority: "10"}`, ofVpol+`reportResult: pass`)}, want: "pass: rule is passed due to policy exception: ops/a, ops/b"},
		"partial ones are joined":  {exceptions: []string{a(ofVpol + `images: [redis]`), b(ofVpol + `allowedValues: [nginx]`)}, want: "pass: success"},
		"partial, for other ones":  {exceptions: []string{a(ofVpol + `images: [redis]`)}, want: failed},
		"partial, not holding":     {exceptions: []string{a(when("false") + `images: [nginx]`)}, want: failed},
		"a full one wins":          {exceptions: []string{a(ofVpol), b(ofVpol + `images: [redis]`)}, want: skipped},
		"an error":                 {exceptions: []string{a(when("object.missing == 1"))}, want: "error: failed to load context: policy exception ops/a: no such key: missing"},
		"an error under Ignore":    {policy: vpol(vpolOnPods + `failurePolicy: Ignore, ` + body), exceptions: []string{a(when("object.missing == 1"))}, want: failed},
		"another's error":          {exceptions: []string{a(ofVpol), b(when("object.missing == 1"))}, want: skipped},
		"none for a ClusterPolicy": {policy: clusterPolicy(`rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {message: not allowed, deny: {}}}]`), exceptions: []string{a(`policyRefs: [{name: p, kind: ClusterPolicy}]`)}, want: failed},
	} {
		t.Run(name, func(t *testing.T) {
			if c.policy == "" {
				c.policy = vpol(vpolOnPods + body)
			}
			if c.object == "" {
				c.object = pod("nginx")
			}
			e := newEngine(t)
			var exceptions []*engine.Exception
			for _, text := range c.exceptions {
				exception, err := e.CompileException(object(t, text))
				if err != nil {
					t.Fatal(err)
				}
				exceptions = append(exceptions, exception)
			}
			response, err := e.Validate(t.Context(), compile(t, e, c.policy).WithExceptions(exceptions...), review{object: c.object}.decode(t, e))
			if got := describe(response.Results); got != c.want || err != nil {
				t.Fatalf("got %q and %v, want %q", got, err, c.want)
			}
			if excepted := strings.Contains(c.want, "due to"); (response.Results[0].ReportedRule() == "exception") != excepted {
				t.Errorf("the reported rule is %q", response.Results[0].ReportedRule())
			}
		})
	}
}

func TestCELExceptionFaults(t *testing.T) {
	for spec, want := range map[string]string{
		``:                         "must specify at least one policy ref",
		`policyRefs: [{name: p}]`:  "spec.policyRefs[0].kind: Required value",
		ofVpol + `reportResult: x`: `spec.reportResult: Unsupported value: "x"`,
		ofVpol + `expiresAt: soon`: "spec.expiresAt",
		ofVpol + `matchConditions: [{name: c, expression: "variables.a == 1"}]`:               "undeclared reference to 'variables'",
		ofVpol + `matchConditions: [{name: c, expression: "exceptions.allowedImages == []"}]`: "an exception cannot read exceptions",
	} {
		if _, err := newEngine(t).CompileException(object(t, celException("name: a", spec))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", spec, err, want)
		}
	}
}

func TestAConfinedExceptionStaysInItsNamespace(t *testing.T) {
	// The policy keeps its own reach after the exception has run.
	policy := vpol(vpolOnPods + `validations: [{expression: "resource.Get('v1', 'configmaps', 'bank', 'vault') == null", message: seen}]`)
	for _, c := range []struct {
		lookup   string
		confined bool
		want     string
	}{
		{"resource.Get('v1', 'configmaps', 'bank', 'vault')", false, "skip: "},
		{"resource.Get('v1', 'configmaps', 'bank', 'vault')", true, "namespace ops cannot"},
		{"resource.List('v1', 'configmaps', '')", true, "namespace ops cannot"},
		{"http.Get('https://example.com/#{}')", true, "namespace ops cannot"},
		{"resource.Get('v1', 'configmaps', 'ops', 'absent')", true, "fail: seen"},
	} {
		e := engine.New(newLoggingCluster(t), engine.Options{})
		exception, err := e.CompileException(object(t, celException("name: a", ofVpol+`matchConditions: [{name: c, expression: "dyn(`+c.lookup+`) != null"}]`)))
		if err != nil {
			t.Fatal(err)
		}
		exception.Confined = c.confined
		response, err := e.Validate(t.Context(), compile(t, e, policy).WithExceptions(exception), review{object: pod("nginx")}.decode(t, e))
		if got := describe(response.Results); !strings.Contains(got, c.want) || err != nil {
			t.Errorf("%+v: got %q and %v", c, got, err)
		}
	}
}
