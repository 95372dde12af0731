package admission

import (
	"strings"
	"testing"
)

func TestExceptionSubmission(t *testing.T) {
	for name, c := range map[string]struct{ honoured, policyName, warning, denial string }{
		"everywhere":       {honoured: "*", policyName: "p"},
		"in its namespace": {honoured: "shop", policyName: "p"},
		"elsewhere":        {honoured: "ops", policyName: "p", warning: "PolicyException resource namespace must match the defined namespace."},
		"nowhere":          {policyName: "p", warning: "PolicyException resources would not be processed until it is enabled."},
		"invalid":          {honoured: "*", denial: "spec.exceptions[0].policyName: Required value: An exception requires a policy name"},
	} {
		t.Run(name, func(t *testing.T) {
			body := review(`{"apiVersion":"kyverno.io/v2","kind":"PolicyException","metadata":{"name":"web","namespace":"shop"},
				"spec":{"match":{},"exceptions":[{"policyName":"`+c.policyName+`","ruleNames":["r"]}]}}`, "")
			body = strings.Replace(body, `{"version":"v1","kind":"Pod"}`, `{"group":"kyverno.io","version":"v2","kind":"PolicyException"}`, 1)
			answer := decode(t, send(newFixture(t).handler(Options{ExceptionNamespace: c.honoured}), newPost("/policyvalidate", body)))
			denial := ""
			if !answer.Allowed {
				denial = answer.Result.Message
			}
			if warning := strings.Join(answer.Warnings, "\n"); warning != c.warning || denial != c.denial {
				t.Errorf("got the warning %q and the denial %q", warning, denial)
			}
		})
	}
}
