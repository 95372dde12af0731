package e2e

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// shortRounds makes a dispatcher give up quickly.
var shortRounds = []string{"--dispatch-backoff-initial=50ms", "--dispatch-backoff-total=500ms"}

// postValue creates a ConfigMap, and returns the warnings that came with the answer.
func (e *env) postValue(name string) (warnings []string, err error) {
	result := e.Client.CoreV1().RESTClient().Post().Namespace(e.ns).Resource("configmaps").
		Body(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"v": "1"}}).Do(e.ctx)
	for _, warning := range result.Warnings() {
		warnings = append(warnings, warning.Text)
	}
	return warnings, result.Error()
}

// awaitPolicyNote waits for an Event on the test's policy.
func (e *env) awaitPolicyNote(note string) {
	e.t.Helper()
	e.eventually(func() error {
		events, err := e.Client.CoreV1().Events("").List(e.ctx, metav1.ListOptions{FieldSelector: "involvedObject.name=" + e.ns})
		if err != nil {
			return err
		}
		for _, event := range events.Items {
			if strings.Contains(event.Message, note) {
				return nil
			}
		}
		return fmt.Errorf("none of %d Events says %q", len(events.Items), note)
	})
}

func TestOutageRefusesUnderFail(t *testing.T) {
	e := newEnv(t)
	e.startWebhook(shortRounds...)
	e.applyPolicy(backgroundPolicy("", "", echoRule))
	lift := e.refuse("CREATE", sluicev1.GroupName, "updaterequests")

	_, err := e.postValue("in-refused")
	if !apierrors.IsServiceUnavailable(err) || !strings.Contains(err.Error(), "could not be stored") {
		t.Errorf("got %v, want a retryable refusal", err)
	}
	e.awaitPolicyNote("could not be stored")
	e.putValue("no-work", "1")

	lift()
	e.putValue("in-later", "1")
	e.awaitOutputs("in-later=1")
}

func TestOutageDelaysUnderIgnore(t *testing.T) {
	e := newEnv(t)
	e.startWebhook(shortRounds...)
	e.applyPolicy(backgroundPolicy("failurePolicy: Ignore", "", echoRule))
	lift := e.refuse("CREATE", sluicev1.GroupName, "updaterequests")

	for _, name := range []string{"in-a", "in-b"} {
		if warnings, err := e.postValue(name); err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "delayed") {
			t.Errorf("%s: got %q and %v, want a warning", name, warnings, err)
		}
	}
	e.awaitPolicyNote("delayed")
	e.awaitOutputs()

	lift()
	e.awaitOutputs("in-a=1", "in-b=1")
	e.awaitTriggers(2, sluicev1.Completed, "")
}

func TestWithoutWaitingWorkIsBatchedAndArrivesLater(t *testing.T) {
	e := newEnv(t)
	e.startWebhook(append([]string{"--dispatch-wait=0"}, shortRounds...)...)
	e.applyPolicy(backgroundPolicy("", "", echoRule))
	lift := e.refuse("CREATE", sluicev1.GroupName, "updaterequests")

	var clients errgroup.Group
	var want []string
	for i := range 8 {
		name := fmt.Sprint("in-", i)
		want = append(want, name+"=1")
		clients.Go(func() error {
			_, err := e.postValue(name)
			return err
		})
	}
	e.must(clients.Wait())
	e.awaitPolicyNote("delayed")

	lift()
	e.awaitOutputs(want...)
	e.awaitTriggers(len(want), sluicev1.Completed, "")
	var list sluicev1.UpdateRequestList
	if e.listRecords(sluicev1.UpdateRequestKind, &list); len(list.Items) > 2 {
		t.Errorf("%d requests were stored, want the first and one for all that waited", len(list.Items))
	}
}

func TestPendingWorkIsCapped(t *testing.T) {
	e := newEnv(t)
	e.startWebhook("--max-pending-triggers=2")
	e.applyPolicy(backgroundPolicy("", "", echoRule))
	e.putValue("in-a", "1")
	e.awaitTriggers(1, sluicev1.Completed, "")

	// Each create of a name that is taken leaves work that waits to be confirmed.
	e.eventually(func() error {
		if _, err := e.postValue("in-a"); !strings.Contains(fmt.Sprint(err), "cap of 2") {
			return fmt.Errorf("not refused at the cap: %w", err)
		}
		return nil
	})
	e.dropValue("in-a")
	e.awaitOutputs()
}
