package metrics

import (
	"fmt"
	"net/http"
	"testing"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/engine"
)

func TestCELKindsHaveTheirOwnFamilies(t *testing.T) {
	for kind, family := range map[string]string{"ValidatingPolicy": "validating", "MutatingPolicy": "mutating", "NamespacedGeneratingPolicy": "generating"} {
		f := newFixture(t, true, "--metrics-max-subjects=1")
		p := f.compile("p", enforcing, "a")
		p.Key.Kind = kind
		f.store(p)
		f.Observe(t.Context(), f.request("Pod", "shop", false), engine.Response{Results: results(engine.Fail, p)})
		f.Scanned(pod("bank"), results(engine.Pass, p))

		prefix := "kyverno_" + family + "_policy_"
		f.expect(prefix+"results_total", "policy_name policy_namespace policy_validation_mode policy_background_mode "+
			"resource_kind resource_namespace resource_request_operation execution_cause result",
			"p - enforce true Pod shop update admission_request fail 1",
			"p - enforce true _other _other create background_scan pass 1")
		f.expect(prefix+"execution_duration_seconds_count", "result", "fail 1", "pass 1")
		f.expect("kyverno_policy_results_total", "policy_name")
		f.store()
		f.expect(prefix+"results_total", "policy_name")
	}
}

func TestRuleInfoAndPolicyChanges(t *testing.T) {
	f := newFixture(t, true)
	p := f.compile("p", enforcing, "a", "b")
	f.store(p)
	f.expect("kyverno_policy_rule_info_total", "policy_name policy_namespace policy_type policy_validation_mode rule_name rule_type status_ready",
		"p - cluster enforce a validate true 1", "p - cluster enforce b validate true 1")
	f.expect("kyverno_policy_changes_total", "policy_change_type", "created 1")

	f.snapshot.Store(policycache.NewSnapshot(policycache.Entry{Key: p.Key, UID: p.UID, Generation: 2, Program: p}))
	f.expect("kyverno_policy_changes_total", "policy_change_type", "created 1", "updated 2")
	f.snapshot.Store(policycache.NewSnapshot(policycache.Entry{Key: p.Key, UID: "new", Program: p}))
	f.expect("kyverno_policy_changes_total", "policy_change_type", "created 2", "deleted 1", "updated 2")
	f.store()
	f.expect("kyverno_policy_changes_total", "policy_change_type", "created 2", "deleted 2", "updated 2")
	f.expect("kyverno_policy_rule_info_total", "policy_name")
}

func TestSeriesOfDeletedPoliciesAreBounded(t *testing.T) {
	f := newFixture(t, true)
	for i := range maxDeletedPolicies + 10 {
		f.store(&engine.Program{Key: engine.Key{Kind: "ClusterPolicy", Name: fmt.Sprint("p", i)}})
		f.prune()
	}
	f.store()
	if got, want := len(f.samples("kyverno_policy_changes_total{")), 3*maxDeletedPolicies; got != want {
		t.Errorf("there are %d series, want %d", got, want)
	}
}

func TestEveryCallIsAnHTTPRequest(t *testing.T) {
	f := newFixture(t, true)
	f.Answered(admission.Answer{Webhook: admission.WebhookValidate, Status: http.StatusTooManyRequests})
	f.expect("kyverno_http_requests_total", "http_method http_url", "POST /validate 1")
}
