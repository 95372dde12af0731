package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAStoredPolicyWithAFaultIsEnforcedRuleByRule(t *testing.T) {
	const (
		fault   = `{{ join(',') }}`
		guarded = `
    - name: sound
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: [banned]}}]}
      validate: {failureAction: Enforce, message: that name is banned, deny: {}}`
		doubtful = `
    - name: broken
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: [doubtful]}}]}
      validate: {failureAction: Enforce, deny: {conditions: [{key: "` + fault + `", operator: Equals, value: x}]}}`
	)
	e := newEnv(t)
	webhook := e.startWebhook()
	awaitRefusal := func(name, message string) {
		t.Helper()
		e.eventually(func() error {
			// A dry run, since an object that got in before the webhook was back would be an existing violation.
			object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
			_, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if err == nil || !strings.Contains(err.Error(), message) {
				return fmt.Errorf("writing %s gives %q, want %q", name, fmt.Sprint(err), message)
			}
			return nil
		})
	}
	store := func(policy string) {
		e.unseen(webhook, func() {
			e.eventually(func() error {
				_, err := e.tryApply(policy)
				return err
			})
		})
	}
	e.applyPolicy(backgroundPolicy("", "", echoRule))
	e.putValue("in-a", "1")
	e.awaitOutputs("in-a=1")

	// Beside a broken validate rule, the others go on.
	store(backgroundPolicy("", "", echoRule) + guarded + doubtful)
	e.awaitNotReady("", e.ns, "spec.rules[2].validate")
	awaitRefusal("banned", "that name is banned")
	awaitRefusal("doubtful", "the rule does not compile: spec.rules[2].validate")
	e.putValue("in-b", "2")
	e.awaitOutputs("in-a=1", "in-b=2")

	// A broken generate rule deletes nothing, and its work waits until it is mended.
	made := e.storedConfigMap("out-in-a").UID
	store(backgroundPolicy("", "", strings.Replace(echoRule, "{{ request.object.data.v }}", fault, 1)) + guarded)
	e.awaitPolicyNote("the policy does not compile, so its 2 generated objects are kept")
	awaitRefusal("banned", "that name is banned")
	e.putValue("in-c", "3")
	e.applyPolicy(backgroundPolicy("", "", echoRule))
	e.awaitOutputs("in-a=1", "in-b=2", "in-c=3")
	if now := e.storedConfigMap("out-in-a").UID; now != made {
		t.Errorf("the generated object was replaced: its UID is %s, and was %s", now, made)
	}
}
