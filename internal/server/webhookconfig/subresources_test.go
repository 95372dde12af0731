package webhookconfig

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/pkg/engine"
)

func TestWebhooksGetImpliedSubresources(t *testing.T) {
	const selector = `, objectSelector: {matchLabels: {keep: "yes"}}`
	for name, test := range map[string]struct {
		rule, selector string
		// want has, for each webhook, whether it selects objects, and its rules.
		want []string
	}{
		"updates of Pods": {`operations: [UPDATE], resources: [pods]`, selector,
			[]string{"true [/v1 [pods] [UPDATE] * /v1 [pods/ephemeralcontainers pods/resize] [UPDATE] Namespaced]"}},
		"deletions of Pods": {`operations: [DELETE], resources: [pods]`, "",
			[]string{"false [/v1 [pods] [DELETE] * /v1 [pods/eviction] [CREATE] Namespaced]"}},
		"an eviction is not selected by its labels": {`operations: [DELETE], resources: [pods]`, selector,
			[]string{"false [/v1 [pods/eviction] [CREATE] Namespaced]", "true [/v1 [pods] [DELETE] *]"}},
		"nor is an exec that a wildcard covers": {`operations: [CONNECT], resources: ["pods/*"]`, selector,
			[]string{"false [/v1 [pods/*] [CONNECT] *]"}},
		"a kind that cannot be scaled": {`operations: [UPDATE], resources: [configmaps]`, selector,
			[]string{"true [/v1 [configmaps] [UPDATE] *]"}},
	} {
		program := validating(t, "p", `resourceRules: [{apiGroups: [""], apiVersions: [v1], `+test.rule+`}]`+test.selector, "autogen: {podControllers: {controllers: []}}")
		webhooks := mustParse(t).resourceWebhooks(false, []*engine.Program{program}, catalog, nil)
		var got []string
		for i, w := range webhooks {
			got = append(got, fmt.Sprint(len(w.ObjectSelector.MatchExpressions) > 0, describeRules(webhooks[i:i+1])))
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
