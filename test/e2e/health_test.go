package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

// noRetries leaves it to the probes to heal failed work.
var noRetries = []string{"--background-backoff-initial=1h", "--background-backoff-max=1h", "--background-health-interval=50ms", "--background-health-delay=0", "--update-request-status-delay=10ms"}

// awaitFailing waits until a ClusterPolicy's work fails for a reason, or with "" does not.
func (e *env) awaitFailing(policy, reason, message string) (found metav1.Condition) {
	e.t.Helper()
	e.eventually(func() error {
		stored, err := e.resource("kyverno.io/v1", "ClusterPolicy", "").Get(e.ctx, policy, metav1.GetOptions{})
		if err != nil {
			return err
		}
		var status struct{ Conditions []metav1.Condition }
		encoded, _ := json.Marshal(stored.Object["status"])
		e.must(json.Unmarshal(encoded, &status))
		found = metav1.Condition{}
		if condition := meta.FindStatusCondition(status.Conditions, "BackgroundFailing"); condition != nil {
			found = *condition
		}
		if found.Reason != reason || !strings.Contains(found.Message, message) {
			return fmt.Errorf("the conditions are %+v, want the reason %q with %q", status.Conditions, reason, message)
		}
		return nil
	})
	return found
}

// awaitExplained waits until the one failure shows in all three places.
func (e *env) awaitExplained(reason, advice string) metav1.Condition {
	e.t.Helper()
	e.awaitTriggers(1, sluicev1.Failed, advice)
	e.awaitPolicyNote(advice)
	return e.awaitFailing(e.ns, reason, advice)
}

func TestAMissingNamespaceIsExplainedAndHeals(t *testing.T) {
	e := newEnv(t)
	flags := append([]string{"--background-health-grace=0"}, noRetries...)
	webhook := e.startWebhook(flags...)
	e.applyPolicy(backgroundPolicy("", "", `generate: {apiVersion: v1, kind: ConfigMap, namespace: "$NS-{{ request.object.data.v }}", name: out, data: {data: {v: made}}}`))
	e.putValue("in-a", "late")
	before := e.awaitExplained("MissingNamespace", "Create the namespace "+e.ns+"-late")

	webhook.Kill()
	e.must(webhook.Start(e.ctx, flags...))
	e.eventually(func() error {
		if e.awaitTriggers(1, sluicev1.Failed, "")[0].Attempts < 2 {
			return errors.New("the new leader has not tried yet")
		}
		return nil
	})
	if after := e.awaitFailing(e.ns, "MissingNamespace", ""); after != before {
		t.Errorf("a restart changed the condition from %+v to %+v", before, after)
	}
	e.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-late}}")
	e.awaitTriggers(1, sluicev1.Completed, "")
	e.awaitFailing(e.ns, "", "")

	// A condition whose work was cancelled while nobody led is removed.
	e.putValue("in-b", "never")
	e.awaitFailing(e.ns, "MissingNamespace", "never")
	webhook.Kill()
	e.deleteEvery(sluicev1.SchemeGroupVersion.WithKind(sluicev1.UpdateRequestKind), localcluster.Namespace)
	e.must(webhook.Start(e.ctx, flags...))
	e.awaitFailing(e.ns, "", "")
}

func TestAMissingKindAndRightAreExplainedAndHeal(t *testing.T) {
	e := newEnv(t)
	e.startWebhook(noRetries...)
	group := e.ns + ".example.com"
	e.applyPolicy(backgroundPolicy("", "", `generate: {apiVersion: "`+group+`/v1", kind: "{{ request.object.data.v }}", namespace: $NS, name: out, data: {spec: {a: b}}}`))
	e.putValue("in-a", "Widget")
	e.awaitExplained("MissingKind", "Install the CRD of Widget")

	e.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.` + group + `}
spec:
  group: ` + group + `
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`)
	advice := `{apiGroups: ["` + group + `"], resources: ["widgets"], verbs: [`
	e.awaitTriggers(1, sluicev1.Failed, advice)
	e.awaitFailing(e.ns, "MissingRight", advice)
	e.awaitPolicyNote(advice)

	e.grant(group, "widgets")
	e.awaitTriggers(1, sluicev1.Completed, "")
	e.awaitFailing(e.ns, "", "")
}

func TestWorkOutlivesTheVersionOfItsTrigger(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook(noRetries...)
	group := e.ns + ".example.com"
	serve := func(v1 string) {
		const schema = "schema: {openAPIV3Schema: {type: object}}"
		e.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.` + group + `},
  spec: {group: ` + group + `, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [
    {name: v1, served: ` + v1 + `, storage: false, ` + schema + `}, {name: v2, served: true, storage: true, ` + schema + `}]}}`)
	}
	serve("true")
	e.grant(group, "gadgets")
	e.eventually(func() error {
		_, err := e.tryApply(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: $NS}, spec: {rules: [{name: work,
  match: {any: [{resources: {kinds: ["` + group + `/*/Gadget"]}}]},
  generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS-late, name: out, data: {data: {v: made}}}}]}}`)
		return err
	})
	e.must(e.AwaitReady(e.ctx, "", e.ns))
	e.eventually(func() error {
		_, err := e.Apply(e.ctx, e.decode(`{apiVersion: ` + group + `/v1, kind: Gadget, metadata: {name: a, namespace: $NS}}`)[0])
		return err
	})
	e.awaitTriggers(1, sluicev1.Failed, "-late")

	webhook.Kill()
	serve("false")
	e.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-late}}")
	e.must(webhook.Start(e.ctx, noRetries...))
	e.awaitTriggers(1, sluicev1.Completed, "")
}

func TestAChainOfNewNamesIsStoppedOnlyIfEndless(t *testing.T) {
	e := newEnv(t)
	flags := append([]string{"--max-chain-length=6"}, noRetries...)
	webhook := e.startWebhook(flags...)
	// Each ConfigMap makes another, with a value nearer to 0 if it is positive.
	e.applyPolicy(backgroundPolicy("", "", `skipBackgroundRequests: false
      preconditions: {all: [{key: "{{ to_number(request.object.data.v) }}", operator: NotEquals, value: 0}]}
      generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "{{ request.object.metadata.name }}x",
        data: {data: {v: "{{ to_string(subtract(to_number(request.object.data.v), `+"`1`"+`)) }}"}}}`))
	e.putValue("in-finite", "7")
	e.awaitTriggers(7, sluicev1.Completed, "")
	e.storedConfigMap("in-finitexxxxxxx")

	e.putValue("in-endless", "-1")
	e.awaitExplained("Loop", "fired "+e.ns+"/work more than 6 times in a row")

	// A new leader does not set it going again.
	e.must(webhook.Stop())
	e.must(webhook.Start(e.ctx, flags...))
	e.putValue("in-other", "1")
	e.awaitTriggers(15, sluicev1.Completed, "")
	e.awaitTriggers(1, sluicev1.Failed, "stopped a loop")

	e.deleteAll(e.decode("{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: $NS}}"))
	e.awaitIdle()
}

func TestTwoPoliciesThatChangeEachOthersTargetsAreStopped(t *testing.T) {
	e := newEnv(t)
	flags := append([]string{"--max-chain-length=6"}, noRetries...)
	e.startWebhook(flags...)
	e.startWebhook(flags...) // it admits, and the first leads
	e.putValue("in-ping", "")
	e.putValue("in-pong", "")
	policy := func(name, from, to, suffix string) string {
		return strings.NewReplacer("{name: $NS}", "{name: "+name+"}", "in-*", from).Replace(backgroundPolicy("", "", `skipBackgroundRequests: false
      mutate:
        targets: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: `+to+`}]
        patchStrategicMerge: {data: {v: "{{ request.object.data.v }}`+suffix+`"}}`))
	}
	e.applyPolicy(policy("$NS-back", "in-pong", "in-ping", "") + "\n---" + policy("$NS", "in-ping", "in-pong", ""))

	// The two agree after one round, however often a user edits.
	for i := range 8 {
		e.putValue("in-ping", fmt.Sprint("edit", i))
		e.awaitIdle()
	}

	e.applyPolicy(policy("$NS", "in-ping", "in-pong", "x"))
	e.putValue("in-pong", "go")
	e.awaitExplained("Loop", e.ns+"-back/work, "+e.ns+"/work more than 6 times")
	if got := e.storedConfigMap("in-ping").Data["v"]; got != "goxxx" {
		t.Errorf("the loop was stopped at %q, want goxxx", got)
	}

	// Mending the policy resumes the work.
	e.applyPolicy(policy("$NS", "in-ping", "in-pong", ""))
	e.awaitIdle()
	e.awaitFailing(e.ns, "", "")
}
