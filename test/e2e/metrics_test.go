package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

// sumSamples adds up a webhook's samples that match a selector: a name, and then
// any labels as label=value, with spaces between.
func (e *env) sumSamples(w *localcluster.Webhook, selector string) (sum float64, samples int) {
	e.t.Helper()
	response, err := http.Get(w.HealthURL + "/metrics")
	e.must(err)
	body, err := io.ReadAll(response.Body)
	e.must(errors.Join(err, response.Body.Close()))
	if response.StatusCode != http.StatusOK {
		e.t.Fatalf("/metrics answered %s: %s", response.Status, body)
	}
	wanted := strings.Fields(strings.ReplaceAll(selector, "$NS", e.ns))
	for line := range strings.Lines(strings.NewReplacer(`"`, "", "{", " ", "}", " ", ",", " ").Replace(string(body))) {
		fields := strings.Fields(line)
		if fields[0] == wanted[0] && !slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(fields, label) }) {
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			e.must(err)
			sum, samples = sum+value, samples+1
		}
	}
	return sum, samples
}

// awaitSamples waits until each selector has its sum: a number, "some" or "absent".
func (e *env) awaitSamples(w *localcluster.Webhook, want map[string]string) {
	e.t.Helper()
	for selector, want := range want {
		e.eventually(func() error {
			sum, samples := e.sumSamples(w, selector)
			if want == "some" && sum > 0 || want == "absent" && samples == 0 || want == fmt.Sprint(sum) && samples > 0 {
				return nil
			}
			return fmt.Errorf("%s is %v in %d samples, want %s", selector, sum, samples, want)
		})
	}
}

const meteredPolicy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS}
spec:
  rules:
    - name: mark
      match: &inputs {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: ["in-*"], operations: [CREATE]}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {marked: "yes"}}}}
    - name: check
      match: *inputs
      validate: {failureAction: Enforce, pattern: {data: {v: "!bad"}}}
    - name: echo
      match: *inputs
      generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "copy-{{ request.object.metadata.name }}", data: {data: {v: made}}}
    - name: journal
      match: *inputs
      ` + journalRule

func TestMetricsCountEveryRuleType(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook("--kyverno-names")
	e.putValue("out-log", "start")
	e.applyPolicy(meteredPolicy)
	e.putValue("in-a", "1")
	if err := e.tryPutValue("in-b", "bad"); err == nil {
		t.Error("a bad value was allowed")
	}
	conn := dialWebhook(e, w)
	conn.post("/mutate/fail", 1, "\r\n{")
	conn.expect(http.StatusBadRequest, "invalid AdmissionReview")

	e.awaitSamples(w, map[string]string{
		"sluice_policy_results_total policy=$NS rule=mark rule_type=mutate source=admission result=pass":             "2",
		"sluice_policy_results_total policy=$NS rule=check rule_type=validate source=admission result=pass":          "1",
		"sluice_policy_results_total policy=$NS rule=check rule_type=validate source=admission result=fail":          "1",
		"sluice_policy_results_total policy=$NS rule=echo rule_type=generate source=background result=pass":          "1",
		"sluice_policy_results_total policy=$NS rule=journal rule_type=mutateExisting source=background result=pass": "1",
		"sluice_policy_results_total policy=$NS rule=check source=scan result=pass":                                  "some",

		"sluice_policy_execution_duration_seconds_sum rule=check":        "some",
		"sluice_policy_execution_duration_seconds_sum rule=echo":         "some",
		"sluice_policy_execution_duration_seconds_sum rule=journal":      "some",
		"sluice_admission_reviews_total webhook=validate outcome=denied": "1",
		"sluice_admission_reviews_total webhook=mutate outcome=invalid":  "1",
		"sluice_admission_review_duration_seconds_sum webhook=validate":  "some",
		"sluice_policies state=compiled":                                 "1",
		"sluice_leader":                                                  "1",

		"kyverno_policy_results_total policy_validation_mode=enforce rule_result=fail resource_kind=ConfigMap resource_namespace=$NS": "1",
		"kyverno_policy_results_total rule_type=generate resource_kind=ConfigMap resource_namespace=$NS":                              "1",
		"kyverno_admission_requests_total request_allowed=false resource_namespace=$NS resource_request_operation=create":             "1",
	})
	served := conn.ConnectionState().PeerCertificates[0]
	e.awaitSamples(w, map[string]string{"sluice_certificate_expiry_timestamp_seconds": fmt.Sprint(float64(served.NotAfter.Unix()))})

	e.deleteAll(e.decode(meteredPolicy))
	e.awaitSamples(w, map[string]string{
		"sluice_policy_results_total": "absent", "kyverno_policy_results_total": "absent", "sluice_policy_execution_duration_seconds_count": "absent",
	})
}

func TestMetricsShowTroubleWithBackgroundWork(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook(append([]string{"--dispatch-queue-size=1"}, shortRounds...)...)
	e.applyPolicy(backgroundPolicy("failurePolicy: Ignore", "", echoRule))
	e.applyPolicy(strings.NewReplacer("{name: $NS}", "{name: $NS-strict}", "in-*", "strict-*").Replace(backgroundPolicy("", "", echoRule)))
	const age = "sluice_update_request_oldest_pending_age_seconds"
	e.awaitSamples(w, map[string]string{age: "0", "sluice_dispatch_retries_total": "0", "sluice_events_dropped_total": "0", "sluice_reports_dropped_total": "0"})

	lift := e.refuse("CREATE", sluicev1.GroupName, "updaterequests")
	e.putValue("in-a", "1")
	e.putValue("in-b", "1") // the queue is full
	if _, err := e.postValue("strict-a"); err == nil {
		t.Error("a request was allowed without its work")
	}
	e.awaitSamples(w, map[string]string{
		"sluice_dispatch_queue_depth": "1", "sluice_dispatch_queue_fill_ratio": "1", "sluice_dispatch_retries_total": "some",
		"sluice_dispatch_failures_total outcome=delayed":  "1",
		"sluice_dispatch_failures_total outcome=deferred": "1",
		"sluice_dispatch_failures_total outcome=lost":     "0",
		"sluice_dispatch_failures_total outcome=refused":  "1",
	})
	lift()
	e.awaitOutputs("in-a=1", "in-b=1")
	e.awaitSamples(w, map[string]string{"sluice_dispatch_queue_depth": "0", age: "0"})

	// A trigger whose object has a name that is too long fails for good.
	e.putValue("in-"+strings.Repeat("a", 250), "1")
	e.awaitSamples(w, map[string]string{"sluice_dispatch_queue_depth": "0", "sluice_update_request_triggers state=failed": "1", age: "0"})

	// The create of a name that is taken leaves work that waits to be confirmed.
	if _, err := e.postValue("in-a"); err == nil {
		t.Error("a name was taken twice")
	}
	e.awaitSamples(w, map[string]string{"sluice_update_request_triggers state=pending": "1", age: "some"})
}
