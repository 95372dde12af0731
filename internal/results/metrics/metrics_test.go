package metrics

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/engine"
)

func pod(namespace string) engine.Ref { return engine.Ref{Kind: "Pod", Namespace: namespace} }

func TestResults(t *testing.T) {
	for _, kyvernoNames := range []bool{false, true} {
		f := newFixture(t, kyvernoNames)
		check, patch := f.compile("check", enforcing, "a"), f.compile("patch", patching, "b")
		patch.Key.Kind, patch.Key.Namespace, patch.Background = "Policy", "shop", false
		f.store(check, patch)
		f.Observe(t.Context(), f.request("Pod", "shop", false), engine.Response{Results: results(engine.Fail, check)})
		f.Observe(t.Context(), f.request("Pod", "bank", false), engine.Response{Results: results(engine.Fail, check)})
		f.Observe(t.Context(), f.request("Pod", "shop", true), engine.Response{Results: results(engine.Skip, check)})
		f.Scanned(pod("shop"), results(engine.Pass, check))
		f.Worked(pod("shop"), results(engine.Error, patch)[0], 0, 0)

		f.expect("sluice_policy_results_total", "policy_kind policy_namespace policy rule rule_type source result",
			"ClusterPolicy  check a validate admission fail 2",
			"ClusterPolicy  check a validate scan pass 1",
			"ClusterPolicy  check a validate dry_run skip 1",
			"Policy shop patch b mutateExisting background error 1")
		f.expect("sluice_policy_execution_duration_seconds_sum", "source", "admission 1e-05", "dry_run 5e-06", "scan 5e-06", "background 5e-06")
		if !kyvernoNames {
			if found := f.samples("kyverno_"); found != nil {
				t.Errorf("without the flag there is %s", found)
			}
			continue
		}
		f.expect("kyverno_policy_results_total", "policy_name policy_namespace policy_type policy_validation_mode policy_background_mode "+
			"rule_name rule_type rule_result rule_execution_cause resource_kind resource_namespace resource_request_operation dry_run",
			"patch shop namespaced audit false b mutate error background_scan Pod shop  false 1",
			"check - cluster enforce true a validate fail admission_request Pod bank update false 1",
			"check - cluster enforce true a validate pass background_scan Pod shop create false 1",
			"check - cluster enforce true a validate fail admission_request Pod shop update false 1",
			"check - cluster enforce true a validate skip admission_request Pod shop update true 1")
		f.expect("kyverno_policy_execution_duration_seconds_count", "rule_result", "error 1", "fail 2", "pass 1", "skip 1")
	}
}

func TestBucketsAreCumulativeAndHoldTheirBound(t *testing.T) {
	f := newFixture(t, false)
	p := f.compile("p", auditing, "a")
	f.store(p)
	for _, d := range []time.Duration{10 * us, 10*us + 1, 300 * us, 3 * time.Second, time.Hour} {
		f.Worked(pod(""), engine.Result{Rule: p.Rules[0], Status: engine.Pass, Duration: d}, 0, 0)
	}
	f.expect("sluice_policy_execution_duration_seconds_bucket", "le", "1e-05 1", "0.0001 2", "0.001 3", "0.01 3", "0.1 3", "1 3", "10 4", "+Inf 5")
}

func TestReviews(t *testing.T) {
	f := newFixture(t, true)
	request := f.request("Pod", "shop", false)
	for _, answer := range []admission.Answer{
		{Webhook: admission.WebhookValidate, Request: request, Status: http.StatusOK, Denied: true, Duration: time.Second},
		{Webhook: admission.WebhookMutate, Request: request, Status: http.StatusOK},
		{Webhook: admission.WebhookMutate, Request: f.request("Pod", "shop", true), Status: http.StatusOK},
		{Webhook: admission.WebhookPolicy, Request: request, Status: http.StatusOK},
		{Webhook: admission.WebhookValidate, Request: request, Status: http.StatusServiceUnavailable},
		{Webhook: admission.WebhookValidate, Status: http.StatusTooManyRequests},
		{Webhook: admission.WebhookRepair, Status: http.StatusBadRequest},
	} {
		f.Answered(answer)
	}
	f.expect("sluice_admission_reviews_total", "outcome webhook",
		"allowed mutate 2", "allowed policy 1", "denied validate 1", "error validate 1", "invalid repair 1", "overloaded validate 1")
	f.expect("sluice_admission_review_duration_seconds_sum", "webhook", "validate 1")
	f.expect("kyverno_admission_requests_total", "request_allowed request_webhook resource_kind resource_namespace resource_request_operation",
		"false ValidatingWebhookConfiguration Pod shop update 1", "true MutatingWebhookConfiguration Pod shop update 2")
	f.expect("kyverno_admission_review_duration_seconds_count", "request_allowed", "false 1", "true 2")
}

func TestSeriesFollowTheirRule(t *testing.T) {
	f := newFixture(t, true)
	scan := func(p *engine.Program) {
		f.store(p)
		f.Scanned(pod("shop"), results(engine.Pass, p))
	}
	first, edited, recreated := f.compile("p", auditing, "a", "b"), f.compile("p", auditing, "c", "a"), f.compile("p", auditing, "a")
	recreated.UID = "new"
	scan(first)
	scan(edited)
	f.expect("sluice_policy_results_total", "rule", "a 2", "c 1")
	scan(recreated)
	f.Scanned(pod("shop"), results(engine.Pass, first)) // a review that began before the changes
	f.expect("kyverno_policy_results_total", "rule_name", "a 1")

	// With nobody scraping, Run lets go.
	ctx, stop := context.WithCancel(t.Context())
	var group sync.WaitGroup
	group.Go(func() { _ = f.Run(ctx) })
	f.store()
	f.changed <- struct{}{}
	stop()
	group.Wait()
	if _, kept := f.subject(subjectKey{fromScan, "Pod", "shop", "CREATE"}).rules[recreated.Rules[0]]; kept || len(f.results)+f.namedResults > 0 {
		t.Errorf("the program is kept: %t; %d series are left, %d named", kept, len(f.results), f.namedResults)
	}
}

func TestPoliciesOfTwoKindsCanShareKyvernosSeries(t *testing.T) {
	f := newFixture(t, true)
	stays, goes := f.compile("p", auditing, "a"), f.compile("p", auditing, "a")
	goes.Key.Kind, goes.UID = "ImageValidatingPolicy", "another"
	f.store(stays, goes)
	f.Scanned(pod("shop"), results(engine.Pass, stays, goes))
	f.store(stays)
	f.expect("sluice_policy_results_total", "policy_kind", "ClusterPolicy 1")
	f.Scanned(pod("shop"), results(engine.Pass, stays))
	f.expect("kyverno_policy_results_total", "rule_name", "a 3")
}

func TestResourceLabelsAreBounded(t *testing.T) {
	for _, limit := range []string{"--metrics-max-subjects=2", "--metrics-max-series=2"} {
		f := newFixture(t, true, limit)
		p := f.compile("p", auditing, "a")
		f.store(p)
		for _, namespace := range []string{"\xff", strings.Repeat("n", 1000), "a", "b", "c", "d", "a"} {
			f.Scanned(pod(namespace), results(engine.Pass, p))
		}
		f.expect("kyverno_policy_results_total", "resource_kind resource_namespace", "Pod a 2", "Pod b 1", "_other _other 4")
		f.expect("sluice_policy_results_total", "rule", "a 7")
	}
}

func TestCountsAreExactDuringEditsAndScrapes(t *testing.T) {
	f := newFixture(t, true, "--metrics-max-subjects=20", "--metrics-max-series=10")
	f.store(f.compile("p", auditing, "a"))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range 2000 {
				f.Scanned(pod(fmt.Sprint(i%30)), results(engine.Pass, f.Snapshot().Entries()[0].Program))
			}
		})
	}
	for range 20 {
		f.store(f.compile("p", auditing, "a"))
		f.samples("")
	}
	group.Wait()
	f.expect("sluice_policy_results_total", "rule", "a 8000")
}

// review returns all that a review of some policies, with three rules each, costs in this package.
func review(tb testing.TB, kyvernoNames bool, policies int) func() {
	f := newFixture(tb, kyvernoNames)
	var response engine.Response
	var programs []*engine.Program
	for i := range policies {
		programs = append(programs, f.compile(fmt.Sprint(i), auditing, "a", "b", "c"))
	}
	f.store(programs...)
	response.Results = results(engine.Pass, programs...)
	ctx, request := tb.Context(), f.request("Pod", "shop", false)
	return func() {
		f.Observe(ctx, request, response)
		f.Answered(admission.Answer{Request: request, Status: http.StatusOK, Duration: 200 * us})
	}
}

func TestAReviewAllocatesNothing(t *testing.T) {
	for _, kyvernoNames := range []bool{false, true} {
		if allocations := testing.AllocsPerRun(100, review(t, kyvernoNames, 7)); allocations != 0 {
			t.Errorf("kyverno-names=%t: %v allocations", kyvernoNames, allocations)
		}
	}
}

func BenchmarkReview(b *testing.B) {
	for _, kyvernoNames := range []bool{false, true} {
		for _, policies := range []int{7, 70} {
			b.Run(fmt.Sprintf("kyverno-names=%t/results=%d", kyvernoNames, 3*policies), func(b *testing.B) {
				b.ReportAllocs()
				run := review(b, kyvernoNames, policies)
				run() // the first review makes the series
				for b.Loop() {
					run()
				}
			})
		}
	}
}
