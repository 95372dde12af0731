package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"sluice.dev/sluice/internal/cli/status"
)

func TestStatusCommandShowsCountsAndFailedWork(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook(append([]string{"--status-interval=100ms"}, noRetries...)...)
	e.applyPolicy(backgroundPolicy("", "", `generate: {apiVersion: v1, kind: ConfigMap, namespace: $NS-missing, name: out, data: {data: {v: made}}}
    - name: check
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: ["in-*"]}}]}
      validate: {pattern: {data: {v: good}}}`))
	e.putValue("in-a", "bad")
	e.awaitFailing(e.ns, "MissingNamespace", "")
	e.eventually(func() error {
		var state status.Overview
		e.must(json.Unmarshal([]byte(e.runSluice(0, "", "status", "-o", "json")), &state))
		if len(state.ViolatedRules) != 1 || len(state.Work) != 1 || state.Work[0].Causes[0].Attempts != 1 || state.Work[0].State != "Failed" || *state.Leader == "" {
			return fmt.Errorf("the status is %+v", state)
		}
		return nil
	})
	e.must(webhook.Stop())
	var text string
	e.eventually(func() error { // A Lease that could not be released has to expire.
		if text = e.runSluice(0, "", "status"); !strings.Contains(text, "no replica leads") {
			return fmt.Errorf("the status is:\n%s", text)
		}
		return nil
	})
	t.Log(text)
	e.expectText(text, "Policies: 1 of 1 ready", "$NS True", "$NS check 1 0 1",
		"Failed $NS: 1 trigger", "ConfigMap $NS/in-a (1 attempt):", "Create the namespace $NS-missing")
}

func TestReportCommandWritesTheClustersFindings(t *testing.T) {
	e := newEnv(t)
	e.expectText(e.runSluice(0, "", "report", "--html", "-", "-n", e.ns), "No results yet")
	e.apply(`
apiVersion: wgpolicyk8s.io/v1alpha2
kind: PolicyReport
metadata: {name: web, namespace: $NS}
scope: {kind: Pod, name: web, namespace: $NS}
results: [{policy: $NS-pods, result: fail, message: "<b>bold</b>"}]
---
apiVersion: wgpolicyk8s.io/v1alpha2
kind: ClusterPolicyReport
metadata: {name: $NS}
scope: {kind: Namespace, name: $NS}
results: [{policy: $NS-namespaces, result: pass}]`)

	file := filepath.Join(t.TempDir(), "report.html")
	e.runSluice(0, "", "report", "--html", file)
	page, err := os.ReadFile(file)
	e.must(err)
	e.expectText(string(page), `"$NS-pods"`, `"$NS-namespaces"`, `"\u003cb\u003ebold\u003c/b\u003e"`)

	own := e.runSluice(0, "", "report", "--html", "-", "-n", e.ns)
	if e.expectText(own, `"$NS-pods"`); strings.Contains(own, e.ns+"-namespaces") {
		t.Error("a namespace's page has a ClusterPolicyReport")
	}
	e.runSluice(1, "", "report", "--html", filepath.Join(file, "report.html"))
	e.runSluice(1, "", "report", "--html", "-", "-n", e.ns+"-mistyped")
}

func TestStatusCommandNamesWhatTheUserMayNotRead(t *testing.T) {
	e := newEnv(t)
	config, err := clientcmd.LoadFromFile(e.Kubeconfig)
	e.must(err)
	for _, user := range config.AuthInfos {
		user.Impersonate = "nobody"
	}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	e.must(clientcmd.WriteToFile(*config, kubeconfig))
	out, err := exec.Command(commandLine(t), "status", "--kubeconfig", kubeconfig).CombinedOutput()
	if err == nil || strings.Contains(string(out), "no replica leads") {
		t.Errorf("want a failure, and no claim about the leader; got %v:\n%s", err, out)
	}
	e.expectText(string(out), "Policies: none that could be read", `cannot list resource "clusterpolicies"`, `cannot list resource "updaterequests"`)
}
