package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/internal/work/catchup"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

// onceRule does not synchronize, so nothing but a trigger makes its object.
var onceRule = strings.Replace(echoRule, "synchronize: true", "synchronize: false", 1)

// awaitNextSecond separates two writes, since Kubernetes dates them in whole seconds.
func awaitNextSecond() {
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
}

// awaitProgress waits until the leader has recorded a progress that check accepts.
func (e *env) awaitProgress(check func(*catchup.Progress) bool) {
	e.t.Helper()
	e.eventually(func() error {
		progress, err := catchup.ReadProgress(e.ctx, e.Client.CoordinationV1().Leases(localcluster.Namespace))
		if err == nil && (progress == nil || !check(progress)) {
			err = fmt.Errorf("the progress of catching up is %+v", progress)
		}
		return err
	})
}

func TestTriggersOfAnOutageAreCaughtUp(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]string{
		"ClusterPolicy":    backgroundPolicy("failurePolicy: Ignore", "", onceRule),
		"Policy":           strings.Replace(backgroundPolicy("failurePolicy: Ignore", "", onceRule), "ClusterPolicy\nmetadata: {", "Policy\nmetadata: {namespace: $NS, ", 1),
		"GeneratingPolicy": generatingPolicy("", echoEntry),
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			flags := []string{"--resource-filters=[ConfigMap,*,in-filtered]", "--webhook-object-selector=!exempt"}
			w := e.startWebhook(flags...)
			e.putValue("in-older", "1")
			e.applyPolicy(strings.Replace(policy, "namespaces: [$NS], ", "", 1))
			e.putValue("in-handled", "1")
			e.awaitTriggers(1, sluicev1.Completed, "")
			e.dropValue("out-in-handled")

			w.Kill()
			e.putValue("in-filtered", "1")
			e.putValue("in-exempt", "1", `labels: {exempt: "yes"}`)
			e.putValue("in-unseen", "1")
			e.must(w.Start(e.ctx, flags...))
			e.awaitTriggers(2, sluicev1.Completed, "")
			e.awaitOutputs("in-unseen=1")
		})
	}
}

func TestPatchesAreCaughtUpOnceTheGlassIsMended(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.putValue("out-journal", "start")
	e.applyPolicy(backgroundPolicy("", "", journalRule))
	e.putValue("in-a", "seen")
	e.putValue("in-b", "seen")
	e.awaitTriggers(2, sluicev1.Completed, "")

	setGlass := func(patch string) {
		_, err := e.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Patch(e.ctx,
			webhookconfig.ResourceValidating, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		e.must(err)
	}
	setGlass(`{"metadata": {"annotations": {"` + webhookconfig.BreakGlass + `": "true"}}, "webhooks": null}`)
	// The update must be dated later than what Sluice saw, by more than clocks may differ.
	awaitNextSecond()
	awaitNextSecond()
	e.putValue("in-b", "unseen")
	e.awaitOutputs("journal=start CREATE:seen CREATE:seen")

	setGlass(`{"metadata": {"annotations": {"` + webhookconfig.BreakGlass + `": null}}}`)
	e.awaitTriggers(3, sluicev1.Completed, "")
	e.awaitOutputs("journal=start CREATE:seen CREATE:seen UPDATE:unseen")
}

func TestTheUpdatesOfAMutatingPolicyAreCaughtUp(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.putValue("out-journal", "start")
	e.applyPolicy(`
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: $NS}
spec:
  failurePolicy: Ignore
  evaluation: {mutateExisting: {enabled: true}}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [in-a], operations: [UPDATE]}]
  targetMatchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [out-journal]}]
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration: {expression: 'Object{data: {"v": object.data.v + " patched"}}'}`)
	e.awaitOutputs("journal=start patched") // by the backfill
	e.putValue("in-a", "1")

	w.Kill()
	awaitNextSecond()
	e.putValue("in-a", "2")
	e.must(w.Start(e.ctx))
	e.awaitTriggers(1, sluicev1.Completed, "")
	e.awaitOutputs("journal=start patched patched")
}

// startFollowerThatGetsAllReviews also starts a leader, which registers the follower's address.
func (e *env) startFollowerThatGetsAllReviews() *localcluster.Webhook {
	flags := []string{"--replica-heartbeat=300ms", "--replica-timeout=3s"}
	binary, err := webhookBinary()
	e.must(err)
	follower, err := e.NewWebhook(binary)
	e.must(err)
	e.webhooks = append(e.webhooks, follower)
	e.awaitLeaders(1, e.startWebhook(append(flags, "--webhook-url="+follower.URL)...))
	e.must(follower.Start(e.ctx, flags...))
	return follower
}

func TestWhatAKilledFollowerMissedIsCaughtUpOrListed(t *testing.T) {
	e := newEnv(t)
	follower := e.startFollowerThatGetsAllReviews()
	e.applyPolicy(backgroundPolicy("failurePolicy: Ignore", "", onceRule))
	signed := strings.Replace(onceRule, "request.object.data.v", "request.userInfo.username", 1)
	e.applyPolicy(strings.Replace(backgroundPolicy("failurePolicy: Ignore\n  background: false", "", signed), "{name: $NS}", "{name: $NS-signed}", 1))

	follower.Kill()
	e.putValue("in-a", "1")
	e.awaitOutputs("in-a=1")
	e.awaitProgress(func(p *catchup.Progress) bool {
		return len(p.Missed) == 1 && p.Missed[0].Policy.Name == e.ns+"-signed" && p.Missed[0].Trigger.Name == "in-a"
	})
}

func TestADeletionThatAFollowerMissedRemovesSynchronizedObjects(t *testing.T) {
	e := newEnv(t)
	follower := e.startFollowerThatGetsAllReviews()
	e.applyPolicy(backgroundPolicy("failurePolicy: Ignore", "",
		`generate: {synchronize: true, apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "out-{{ request.object.metadata.name }}", data: {data: {v: made}}}`))
	e.putValue("in-a", "1")
	e.putValue("in-b", "1")
	e.awaitInventory("in-a=Applied", "in-b=Applied")

	follower.Kill()
	e.dropValue("in-a")
	e.awaitOutputs("in-b=made")
}

func TestFinishedRequestsStayUntilTheCheckpointHasPassedThem(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook("--update-request-retention=0s")
	e.applyPolicy(backgroundPolicy("", "", echoRule))
	e.putValue("in-a", "1")
	e.awaitTriggers(1, sluicev1.Completed, "")
	for range 3 { // a sweep comes every second
		awaitNextSecond()
	}
	e.awaitTriggers(1, sluicev1.Completed, "")

	// Without its Lease, the checkpoint starts from the present.
	w.Kill()
	e.must(e.Client.CoordinationV1().Leases(localcluster.Namespace).Delete(e.ctx, "sluice-catch-up", metav1.DeleteOptions{}))
	e.must(w.Start(e.ctx, "--update-request-retention=0s"))
	e.awaitTriggers(0, sluicev1.Completed, "")
}
