package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const eventfulPolicy = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: p, namespace: $NS}
spec:
  background: false
  rules:
    - name: weak
      match: {any: [{resources: {kinds: [Secret]}}]}
      validate: {failureAction: Enforce, message: "{{ base64_decode(request.object.data.password) }} is weak", deny: {}}
    - name: advise
      match: &in {any: [{resources: {kinds: [ConfigMap], names: [in], operations: [CREATE]}}]}
      validate: {failureAction: Audit, message: Think again, deny: {}}
    - name: copy
      match: *in
      generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: out, data: {data: {v: made}}}
`

func TestEventsFormSeriesAndQuoteNoSecret(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook("--omit-events=", "--log-level=7")
	e.applyPolicy(eventfulPolicy)
	await := func(want ...string) {
		t.Helper()
		e.eventually(func() error {
			list, err := e.Client.EventsV1().Events(e.ns).List(e.ctx, metav1.ListOptions{})
			if err != nil {
				return err
			}
			var got []string
			for _, event := range list.Items {
				got = append(got, fmt.Sprintf("%s %s %s on %s, series %t: %s", event.ReportingController, event.Type, event.Reason,
					event.Regarding.Name, event.Series != nil, strings.ReplaceAll(event.Note, e.ns, "NS")))
			}
			slices.Sort(got)
			if diff := cmp.Diff(want, got); diff != "" {
				return fmt.Errorf("the Events differ (-want +got):\n%s", diff)
			}
			return nil
		})
	}
	deny := func() {
		t.Helper()
		_, err := e.tryApply("{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: $NS}, stringData: {password: hunter2}}")
		if err == nil || !strings.Contains(err.Error(), "hunter2 is weak") {
			t.Fatalf("the requester was told %v", err)
		}
	}
	const blocked = "sluice-admission Warning PolicyViolation on p, series %t: Secret NS/db: [weak] fail (blocked); " +
		"{{ base64_decode(request.object.data.password) }} is weak (the details are withheld, since they may quote a Secret)"

	deny()
	await(fmt.Sprintf(blocked, false))
	for range 5 {
		deny()
	}
	e.putValue("in", "1")
	await(
		"sluice-admission Warning PolicyViolation on in, series false: policy p/advise fail: Think again",
		"sluice-admission Warning PolicyViolation on p, series false: ConfigMap NS/in: [advise] fail; Think again",
		fmt.Sprintf(blocked, true),
		"sluice-generate Normal PolicyApplied on out, series false: Created ConfigMap out as a result of applying policy p/copy",
		"sluice-generate Normal PolicyApplied on p, series false: resource generated",
	)

	log, err := os.ReadFile(webhook.LogPath)
	e.must(err)
	judged := false
	for line := range strings.Lines(string(log)) {
		judged = judged || strings.Contains(line, "Judged a review") && strings.Contains(line, `"uid":"`)
		if strings.Contains(line, "hunter2") || strings.Contains(line, "aHVudGVyMg") {
			t.Errorf("the log quotes the Secret: %s", line)
		}
	}
	if !judged {
		t.Error("no review is logged with its uid")
	}
}
