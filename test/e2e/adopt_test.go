package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// kyvernoLabels are those of an object that the rule "work" made for a ConfigMap.
func kyvernoLabels(trigger string) string {
	return strings.ReplaceAll(`labels: {app.kubernetes.io/managed-by: kyverno, ~policy-name: $NS, ~policy-namespace: "", ~rule-name: work,
  ~trigger-group: "", ~trigger-version: v1, ~trigger-kind: ConfigMap, ~trigger-namespace: $NS, ~`+trigger+`}`, "~", "generate.kyverno.io/")
}

func TestAdoptionKeepsObjectsAndThenSynchronizesThem(t *testing.T) {
	e := newEnv(t)
	e.apply(backgroundPolicy("", "", `generate: {synchronize: true, foreach: [
        {list: "split(request.object.data.v, ',')", apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "out-{{ element }}", data: {data: {v: made}}},
        {list: "[request.object.metadata.name]", apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, namespace: $NS, name: "net-{{ element }}",
         data: {spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}}}]}`))
	for _, name := range []string{"current", "named", "restored"} {
		e.putValue("in-"+name, name)
	}
	current := kyvernoLabels("trigger-uid: " + string(e.storedConfigMap("in-current").UID))
	uids := map[string]types.UID{}
	for name, labels := range map[string]string{
		"out-current":  current,
		"out-copied":   current, // the rule does not render it, so its labels prove nothing
		"out-named":    kyvernoLabels("trigger-name: in-named"),
		"out-restored": kyvernoLabels("trigger-uid: before-the-restore"),
		"out-widow":    kyvernoLabels("trigger-uid: long-gone"),
	} {
		e.putValue(name, "made", labels)
		uids[name] = e.storedConfigMap(name).UID
	}
	version := e.storedConfigMap("out-current").ResourceVersion
	// It differs from its rendering by the default protocol and policy types.
	defaulted := e.apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: net-in-current, namespace: $NS, ` + current + `},
  spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}}`)[0]
	// An update that changes nothing would keep the resourceVersion, so only a refusal shows it.
	e.apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $NS}
spec:
  matchConstraints:
    resourceRules: [{operations: [UPDATE], apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies]}]
  validations: [{expression: "request.dryRun && !has(object.metadata.annotations)"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $NS}
spec: {policyName: $NS, validationActions: [Deny]}`)
	e.eventually(func() error {
		_, err := e.Client.NetworkingV1().NetworkPolicies(e.ns).Patch(e.ctx, defaulted.GetName(), types.MergePatchType,
			[]byte(`{"metadata": {"annotations": {"a": "b"}}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil {
			return fmt.Errorf("updates of %s are not refused yet", defaulted.GetName())
		}
		return nil
	})

	e.startWebhook()
	e.must(e.AwaitReady(e.ctx, "", e.ns))
	e.awaitInventory("current=Applied", "named=Applied",
		"net-in-current=Applied", "net-in-named=Applied", "net-in-restored=Applied", "restored=Applied")
	for name, uid := range uids {
		if got := e.storedConfigMap(name).UID; got != uid {
			t.Errorf("%s was created again", name)
		}
	}
	if got := e.storedConfigMap("out-current").ResourceVersion; got != version {
		t.Errorf("out-current was rewritten: its version went from %s to %s", version, got)
	}
	e.eventually(func() error {
		events, err := e.Client.EventsV1().Events(metav1.NamespaceDefault).List(e.ctx, metav1.ListOptions{FieldSelector: "regarding.name=" + e.ns})
		if err != nil {
			return err
		}
		for _, event := range events.Items {
			if strings.Contains(event.Note, "(1 in all)") && strings.Contains(event.Note, "out-widow") {
				return nil
			}
		}
		return fmt.Errorf("none of %d events reports out-widow", len(events.Items))
	})

	e.putValue("in-current", "next")
	e.dropValue("in-named")
	e.dropValue("out-restored")
	e.awaitOutputs("copied=made", "next=made", "restored=made", "widow=made")
}

func TestServerSideCloneListKeepsOtherManagersFields(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	from := e.namespace(nil)
	sources := e.Client.CoreV1().ConfigMaps(from)
	put := func(name, value, share string) {
		e.apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s, labels: {share: %q}}, data: {v: %s}}`, name, from, share, value))
	}
	put("out-a", "one", "yes")
	put("out-b", "one", "yes")
	put("out-c", "one", "no")
	e.applyPolicy(backgroundPolicy("useServerSideApply: true", "", `generate: {synchronize: true, namespace: $NS,
        cloneList: {namespace: `+from+`, kinds: [v1/ConfigMap], selector: {matchLabels: {share: "yes"}}}}`))
	e.putValue("in-x", "1")
	e.awaitInventory("a=Applied", "b=Applied")
	for name, want := range map[string]bool{"out-a": true, "out-c": false} {
		source, err := sources.Get(e.ctx, name, metav1.GetOptions{})
		e.must(err)
		if _, got := source.Labels["generate.kyverno.io/clone-source"]; got != want {
			t.Errorf("%s is labelled as a source: %t, want %t", name, got, want)
		}
	}

	_, err := e.Client.CoreV1().ConfigMaps(e.ns).Patch(e.ctx, "out-a", types.MergePatchType, []byte(`{"data": {"v": "edited", "own": "kept"}}`), metav1.PatchOptions{})
	e.must(err)
	put("out-a", "two", "yes")
	e.must(sources.Delete(e.ctx, "out-b", metav1.DeleteOptions{}))
	e.putValue("in-x", "2")
	e.awaitOutputs("a=two")
	if got := e.storedConfigMap("out-a").Data["own"]; got != "kept" {
		t.Errorf("another manager's field is %q, want it kept", got)
	}
}

func TestMutateExistingRetriesAConflictOnASubresource(t *testing.T) {
	e := newEnv(t)
	e.grant("apps", "deployments/scale")
	e.grant("apps", "deployments")
	e.startWebhook()
	e.apply(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: $NS}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}`)
	// Both targets are read before either is written, so the second write conflicts.
	e.applyPolicy(backgroundPolicy("", "", `mutate:
        targets:
          - {apiVersion: apps/v1, kind: Deployment, namespace: $NS, name: web}
          - {apiVersion: apps/v1, kind: Deployment/scale, namespace: $NS, name: web}
        patchStrategicMerge: {spec: {replicas: "{{ multiply(target.spec.replicas, `+"`3`"+`) }}"}}`))
	e.putValue("in-x", "1")
	e.awaitTriggers(1, sluicev1.Completed, "")
	web, err := e.Client.AppsV1().Deployments(e.ns).Get(e.ctx, "web", metav1.GetOptions{})
	e.must(err)
	if got := *web.Spec.Replicas; got != 9 {
		t.Errorf("got %d replicas, want 9: each patch once, and the second on a fresh read", got)
	}
}
