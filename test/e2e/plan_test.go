package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/cli/plan"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

// runSluice runs the command line against the cluster, and returns its standard output.
func (e *env) runSluice(code int, stdin string, args ...string) string {
	e.t.Helper()
	cmd := exec.Command(commandLine(e.t), append(args, "--kubeconfig", e.Kubeconfig)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.ReplaceAll(stdin, "$NS", e.ns)), &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != code {
		e.t.Errorf("%v: want exit code %d, got %v:\n%s%s", args, code, err, out, &stderr)
	}
	return string(out)
}

// storedVersions returns the version of every object that a plan could touch.
func (e *env) storedVersions() map[string]string {
	e.t.Helper()
	versions := map[string]string{}
	for _, kind := range [][3]string{{"v1", "ConfigMap", e.ns}, {"v1", "Secret", e.ns}, {"sluice.dev/v1", sluicev1.InventoryKind, localcluster.Namespace}} {
		list, err := e.resource(kind[0], kind[1], kind[2]).List(e.ctx, metav1.ListOptions{})
		e.must(err)
		for _, item := range list.Items {
			versions[kind[1]+" "+item.GetName()] = item.GetResourceVersion()
		}
	}
	return versions
}

// expectPlan checks that planning gives these lines and stores nothing. It returns the plan as text.
func (e *env) expectPlan(policy string, flags []string, want ...string) string {
	e.t.Helper()
	before, args := e.storedVersions(), append([]string{"plan", "-"}, flags...)
	var report plan.Report
	e.must(json.Unmarshal([]byte(e.runSluice(0, policy, append(args, "-o", "json")...)), &report))
	text := e.runSluice(2, policy, append(args, "--detailed-exit-code")...)
	e.t.Log(text)
	var got []string
	for _, change := range report.Policies[0].Changes {
		got = append(got, fmt.Sprint(change.When, " ", change.Action, " ", change.Object.Name))
	}
	for _, violation := range report.Policies[0].Violations {
		got = append(got, "violates "+violation.Object.Name)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		e.t.Errorf("the plan differs: %s", diff)
	}
	if diff := cmp.Diff(before, e.storedVersions()); diff != "" {
		e.t.Errorf("planning wrote: %s", diff)
	}
	return text
}

func (e *env) expectText(text string, want ...string) {
	e.t.Helper()
	for _, part := range want {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), strings.ReplaceAll(part, "$NS", e.ns)) {
			e.t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

const exceptInB = `
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: b, namespace: $NS}
spec:
  exceptions: [{policyName: $NS, ruleNames: [work]}]
  match: {any: [{resources: {kinds: [ConfigMap], names: [in-b]}}]}
`

func TestPlanPredictsWhatApplyingDoes(t *testing.T) {
	e := newEnv(t)
	e.putValue("in-a", "x,y")
	e.putValue("out-y", "mine")
	e.startWebhook(shortGrace)

	e.expectPlan(backgroundPolicy("", "", fanOutRule), nil, "nextWrite create out-x", "nextWrite update out-y")
	first := backgroundPolicy("generateExisting: true", "", fanOutRule)
	e.expectText(e.expectPlan(first, nil, "now create out-x", "now update out-y"), "would be created", "- v: mine + v: made")
	e.applyPolicy(first)
	e.awaitOutputs("x=made", "y=made")
	e.awaitInventory("x=Applied", "y=Applied")
	e.expectText(e.runSluice(0, first, "plan", "-", "--detailed-exit-code"), "would not change", "At once: no object changes")

	e.expectText(e.runSluice(3, strings.Replace(first, "in-*", "other-*", 1), "plan", "-"), "would be refused", "<stdin>:9: spec.rules[0].match", "immutable")

	second := strings.Replace(first, "split(request.object.data.v, ',')", "['y', 'z']", 1)
	e.expectPlan(second, nil, "now prune out-x", "now create out-z")
	e.applyPolicy(second)
	e.awaitOutputs("y=made", "z=made")
	e.awaitInventory("y=Applied", "z=Applied")

	e.expectPlan(second, []string{"--delete"}, "now abandon out-y", "now prune out-z")
	e.deleteAll(e.decode(second))
	e.awaitOutputs("y=made")
	e.awaitInventory()

	patches := backgroundPolicy("mutateExistingOnPolicyUpdate: true", "",
		`mutate: {targets: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: "out-*"}], patchStrategicMerge: {data: {v: patched}}}`)
	e.expectPlan(patches, nil, "now patch out-y")
	e.applyPolicy(patches)
	e.awaitOutputs("y=patched")
}

func TestPlanFindsViolationsAndHidesSecrets(t *testing.T) {
	e := newEnv(t)
	e.putValue("in-a", "bad")
	e.putValue("in-b", "bad")
	e.putValue("in-c", "good")
	e.apply(exceptInB)
	policy := backgroundPolicy("", "", "validate: {pattern: {data: {v: good}}}")
	e.expectPlan(policy, nil, "violates in-a", "violates in-b")
	e.expectPlan(policy, []string{"--exception-namespace", e.ns}, "violates in-a")

	e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: source, namespace: $NS, annotations: {hint: hunter2}}, stringData: {k: hunter2}}`)
	copies := backgroundPolicy("generateExisting: true", "",
		`generate: {apiVersion: v1, kind: Secret, namespace: $NS, name: "of-{{ request.object.metadata.name }}", clone: {namespace: $NS, name: source}}`)
	e.expectText(e.runSluice(3, copies, "plan", "-"), "would be refused", "kind: ClusterRole")
	e.grant("", "secrets")
	text := e.expectPlan(copies, nil, "now create of-in-a", "now create of-in-b", "now create of-in-c")
	if e.expectText(text, "k: '***'"); strings.Contains(text, "hunter2") || strings.Contains(text, "aHVudGVyMg") {
		t.Errorf("the plan shows a Secret's value:\n%s", text)
	}
}

func TestInventoryListsAndPrunes(t *testing.T) {
	e := newEnv(t)
	e.putValue("out-theirs", "mine")
	webhook := e.startWebhook("--exception-namespace", e.ns)
	policy := backgroundPolicy("", "", fanOutRule)
	e.applyPolicy(policy)
	e.putValue("in-a", "gone,kept,swapped,theirs")
	e.putValue("in-b", "b")
	e.awaitInventory("b=Applied", "gone=Applied", "kept=Applied", "swapped=Applied", "theirs=Applied")
	prune := []string{"inventory", "prune", "--exception-namespace", e.ns}
	e.expectText(e.runSluice(0, "", prune...), "Nothing to prune.")

	// A new exception deletes nothing, until somebody asks.
	e.apply(exceptInB)
	e.expectText(e.runSluice(1, "y\n", prune...), "prune ConfigMap $NS/out-b $NS ConfigMap $NS/in-b an exception covers its trigger")
	e.awaitOutputs("b=made", "gone=made", "kept=made", "swapped=made", "theirs=made")
	e.expectText(e.runSluice(0, "", append(prune, "--yes")...), "Done: prune 1")
	e.awaitOutputs("gone=made", "kept=made", "swapped=made", "theirs=made")
	e.awaitInventory("gone=Applied", "kept=Applied", "swapped=Applied", "theirs=Applied")

	webhook.Kill()
	e.must(e.Unregister(e.ctx))
	e.deleteAll(e.decode(policy))
	e.eventually(func() error { // until the API server has forgotten the webhook
		return e.Client.CoreV1().ConfigMaps(e.ns).Delete(e.ctx, "out-gone", metav1.DeleteOptions{})
	})
	e.dropValue("out-swapped")
	e.putValue("out-swapped", "mine")
	listed := e.runSluice(0, "", "inventory", "--policy", e.ns, "--trigger", "configmap/in-a")
	t.Log(listed)
	e.expectText(listed, "out-gone Applied Missing", "out-kept Applied Present", "out-swapped Applied Replaced", "out-theirs Applied Present overwritten")
	e.expectText(e.runSluice(0, "", "inventory", "--trigger", "Secret/in-a", "-o", "json"), `{ "objects": [] }`)

	pruned := e.runSluice(0, "", append(prune, "--yes")...)
	t.Log(pruned)
	e.expectText(pruned, "its policy no longer exists", "Done: prune 2, abandon 1, keep 1")
	e.awaitOutputs("swapped=mine", "theirs=made")
	e.awaitInventory()
}

func TestPruneRemovesAnInventoryWithoutPolicyOrObjects(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook()
	policy := policyOf("", makerRule("waits", anyWrite, "synchronize: true, clone: {namespace: $NS, name: absent}"))
	e.applyPolicy(policy)
	e.putValue("in-a", "1")
	e.awaitTriggers(1, "Failed", "does not exist")
	prune := []string{"inventory", "prune", "--yes", "--policy", e.ns}
	e.expectText(e.runSluice(0, "", prune...), "Nothing to prune.")

	webhook.Kill()
	e.must(e.Unregister(e.ctx))
	e.deleteAll(e.decode(policy))
	e.expectText(e.runSluice(0, "", prune...), "it lists no object", "Done: prune 1")
	e.awaitInventory()
}
