package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/test/localcluster"
)

const countedPolicy = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: counted, namespace: $NS}
spec:
  rules:
    - name: team
      match: &configmaps {any: [{resources: {kinds: [ConfigMap], operations: [CREATE]}}]}
      validate: {failureAction: Enforce, pattern: {data: {team: "?*"}}}
    - name: owner
      match: *configmaps
      validate: {failureAction: Enforce, pattern: {data: {owner: "?*"}}}
`

const countedAuditRule = `
    - name: note
      match: *configmaps
      validate: {failureAction: Audit, pattern: {data: {note: "?*"}}}
`

// sendCounted creates n ConfigMaps with these keys, and checks the verdicts.
func (e *env) sendCounted(n int, keys string, allowed bool, dryRun ...string) {
	e.t.Helper()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "counted-"}, Data: map[string]string{}}
	for key := range strings.FieldsSeq(keys) {
		configMap.Data[key] = "set"
	}
	for range n {
		_, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, configMap, metav1.CreateOptions{DryRun: dryRun})
		if (err == nil) != allowed || err != nil && !strings.Contains(err.Error(), "was blocked") {
			e.t.Fatalf("keys %q: got %v, want allowed to be %t", keys, err, allowed)
		}
	}
}

// countsDiffer compares the counts of the policy (under "") and of its rules.
func (e *env) countsDiffer(want map[string]kyvernov1.Counts) error {
	policy, err := e.Policy(e.ctx, e.ns, "counted")
	if err != nil {
		return err
	}
	got := map[string]kyvernov1.Counts{"": policy.Status.Counts}
	for _, rule := range policy.Status.RuleStatus {
		got[rule.Name] = rule.Counts
	}
	for name, c := range got {
		if c.EvaluationCount > 0 && (c.ExecutionNanoseconds <= 0 || c.AverageExecutionTime != time.Duration(c.ExecutionNanoseconds/c.EvaluationCount).String()) {
			return fmt.Errorf("rule %q has wrong times: %+v", name, c)
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(kyvernov1.Counts{}, "AverageExecutionTime", "ExecutionNanoseconds")); diff != "" {
		return fmt.Errorf("counts (-want +got):\n%s", diff)
	}
	return nil
}

func TestStatusCountsAreExact(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook("--status-interval=200ms")
	e.applyPolicy(countedPolicy + countedAuditRule)
	counts := func(applied, violations, blocked int64) kyvernov1.Counts {
		return kyvernov1.Counts{RulesAppliedCount: applied, ViolationCount: violations, ResourcesBlockedCount: blocked, EvaluationCount: applied + violations}
	}
	want := map[string]kyvernov1.Counts{"": counts(0, 0, 0)}
	e.must(e.countsDiffer(want))

	t.Log("A mix of requests adds up, although writes of status fail meanwhile.")
	lift := e.refuse("UPDATE", "kyverno.io", "policies/status")
	e.sendCounted(4, "team owner note", true, metav1.DryRunAll)
	e.sendCounted(4, "", false, metav1.DryRunAll)
	e.sendCounted(7, "team owner note", true)
	e.sendCounted(5, "team owner", true)
	e.sendCounted(3, "team note", false)
	e.sendCounted(2, "note", false)
	e.eventually(func() error {
		log, err := os.ReadFile(webhook.LogPath)
		if err == nil && !strings.Contains(string(log), "Cannot write policy status") {
			return errors.New("no write of status has failed yet")
		}
		return err
	})
	lift()
	want = map[string]kyvernov1.Counts{"": counts(39, 12, 5), "team": counts(15, 2, 2), "owner": counts(12, 5, 5), "note": counts(12, 5, 0)}
	e.eventually(func() error { return e.countsDiffer(want) })

	t.Log("An edit keeps the counts, except those of a removed rule.")
	e.applyPolicy(countedPolicy)
	delete(want, "note")
	e.eventually(func() error { return e.countsDiffer(want) })

	t.Log("Another process adds to them, and writes its last counts as it stops.")
	e.must(webhook.Stop())
	e.must(webhook.Start(e.ctx, "--status-interval=1h"))
	e.sendCounted(1, "team owner", true)
	want = map[string]kyvernov1.Counts{"": counts(41, 12, 5), "team": counts(16, 2, 2), "owner": counts(13, 5, 5)}
	e.eventually(func() error { return e.countsDiffer(want) })
	e.sendCounted(10, "team owner", true)
	e.must(webhook.Stop())
	e.must(e.countsDiffer(map[string]kyvernov1.Counts{"": counts(61, 12, 5), "team": counts(26, 2, 2), "owner": counts(23, 5, 5)}))

	t.Log("A policy that is created again starts from zero, although counts of the old one are unwritten.")
	e.must(webhook.Start(e.ctx, "--status-interval=1h"))
	e.sendCounted(3, "team owner", true)
	e.deleteAll(e.decode(countedPolicy))
	e.applyPolicy(countedPolicy)
	e.must(webhook.Stop())
	e.must(e.countsDiffer(map[string]kyvernov1.Counts{"": counts(0, 0, 0)}))
}

// everyRuleType judges the ConfigMap named sent, and works for those named in-*.
const everyRuleType = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: counted, namespace: $NS}
spec:
  background: false
  rules:
    - name: stamp
      match: &sent {any: [{resources: {kinds: [ConfigMap], names: [sent]}}]}
      mutate: {patchStrategicMerge: {data: {+(stamp): set}}}
    - name: team
      match: *sent
      validate: {failureAction: Enforce, pattern: {data: {team: "?*"}}}
    - name: note
      match: *sent
      validate: {failureAction: Audit, pattern: {data: {note: "?*"}}}
    - name: size
      match: *sent
      validate: {failureAction: Audit, pattern: {data: {size: "{{ request.object.data.size }}"}}}
    - name: copy
      match: &stored {any: [{resources: {kinds: [ConfigMap], names: ["in-*"], operations: [CREATE]}}]}
      generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "out-{{ request.object.metadata.name }}", data: {data: {v: made}}}
    - name: mark
      match: *stored
      mutate:
        targets: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "{{ request.object.metadata.name }}"}]
        patchStrategicMerge: {data: {marked: set}}
`

// mixedReviews have each outcome that a review can have under everyRuleType.
var mixedReviews = []struct {
	verb, data      string
	dryRun, allowed bool
}{
	{"mutate", `"a":"1"`, false, true},
	{"mutate", `"stamp":"1"`, false, true},
	{"validate", `"team":"a","note":"a","size":"a"`, false, true},
	{"validate", `"team":"a","size":"a"`, false, true},
	{"validate", `"note":"a","size":"a"`, false, false},
	{"validate", `"team":"a","note":"a"`, false, true},
	{"validate", `"a":"1"`, true, false},
}

// sendMixed sends each of mixedReviews n times. It stands in for a Service, which
// a local cluster lacks: it takes the replicas in turn, and passes over one that is down.
func (e *env) sendMixed(client *http.Client, prefix string, n int) error {
	var group errgroup.Group
	for _, review := range mixedReviews {
		body := fmt.Sprintf(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1","operation":"CREATE","dryRun":%t,
"kind":{"version":"v1","kind":"ConfigMap"},"resource":{"version":"v1","resource":"configmaps"},"name":"sent","namespace":%[2]q,
"object":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"sent","namespace":%[2]q},"data":{%[3]s}}}}`, review.dryRun, e.ns, review.data)
		post := func(turn int) (*http.Response, error) {
			return client.Post(e.webhooks[turn%len(e.webhooks)].URL+prefix+"/"+review.verb+"/fail", "application/json", strings.NewReader(body))
		}
		group.Go(func() error {
			for i := range n {
				response, err := post(i)
				if err != nil {
					response, err = post(i + 1)
				}
				if err != nil {
					return err
				}
				answer, err := io.ReadAll(response.Body)
				if err := errors.Join(err, response.Body.Close()); err != nil {
					return err
				}
				if !strings.Contains(string(answer), fmt.Sprintf(`"allowed":%t`, review.allowed)) {
					return fmt.Errorf("%+v was answered with %s", review, answer)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func TestStatusIsExactAcrossReplicasAndFaults(t *testing.T) {
	e := newEnv(t)
	proxy, viaProxy := e.startProxy()
	// The first replica leads, and writes nearly all of its counts only as it stops.
	slow := []string{viaProxy, "--status-interval=1h", "--status-timeout=40s"}
	leader := e.startWebhook(slow...)
	e.applyPolicy(everyRuleType)
	e.startWebhook(viaProxy, "--status-interval=50ms", "--status-qps=500")
	e.startWebhook(viaProxy, "--status-interval=50ms", "--status-qps=500")

	secret, err := e.Client.CoreV1().Secrets(localcluster.Namespace).Get(e.ctx, "sluice-tls", metav1.GetOptions{})
	e.must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(secret.Data["ca.crt"])
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: len(mixedReviews)}}
	defer client.CloseIdleConnections()

	var writes, conflicts, lost atomic.Int32
	proxy.Intercept(func(w *localcluster.Write) {
		if w.Resource != "policies" || w.Subresource != "status" {
			return
		}
		switch turn := writes.Add(1) % 3; {
		case turn == 1:
			w.Conflict()
			conflicts.Add(1)
		case turn == 2 && w.Forward() == http.StatusOK:
			w.Drop()
			lost.Add(1)
		}
	})

	// 7 kinds of review n times, and the stored objects, make 3,000 requests.
	const n, stored = 426, 18
	store := func(from, to int) {
		for i := from; i < to; i++ {
			e.must(e.postUntilStored(fmt.Sprint("in-", i)))
		}
		e.awaitIdle()
	}
	store(0, stored/2)
	e.must(e.sendMixed(client, e.secretPrefix(), n/3))

	t.Log("The leader restarts while reviews arrive.")
	prefix := e.secretPrefix()
	var sending errgroup.Group
	sending.Go(func() error { return e.sendMixed(client, prefix, n/3) })
	e.must(errors.Join(leader.Stop(), sending.Wait()))
	e.must(leader.Start(e.ctx, slow...))
	e.must(e.sendMixed(client, e.secretPrefix(), n/3))
	store(stored/2, stored)

	// Once all have stopped nothing can be added, so a count that is right stays right.
	for _, w := range e.webhooks {
		e.must(w.Stop())
	}
	e.must(e.countsDiffer(map[string]kyvernov1.Counts{
		"": {
			EvaluationCount: 14*n + 2*stored, RulesAppliedCount: 10*n + 2*stored, ViolationCount: 2 * n, RulesFailedCount: n,
			ResourcesBlockedCount: n, ResourcesMutatedCount: n + stored, ResourcesGeneratedCount: stored,
		},
		"stamp": {EvaluationCount: 2 * n, RulesAppliedCount: n, ResourcesMutatedCount: n},
		"team":  {EvaluationCount: 4 * n, RulesAppliedCount: 3 * n, ViolationCount: n, ResourcesBlockedCount: n},
		"note":  {EvaluationCount: 4 * n, RulesAppliedCount: 3 * n, ViolationCount: n},
		"size":  {EvaluationCount: 4 * n, RulesAppliedCount: 3 * n, RulesFailedCount: n},
		"copy":  {EvaluationCount: stored, RulesAppliedCount: stored, ResourcesGeneratedCount: stored},
		"mark":  {EvaluationCount: stored, RulesAppliedCount: stored, ResourcesMutatedCount: stored},
	}))
	if conflicts.Load() == 0 || lost.Load() == 0 {
		t.Errorf("%d writes met a conflict and %d lost their reply; want some of each", conflicts.Load(), lost.Load())
	}
}
