package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/test/localcluster"
)

// expectPeakRSS fails the test if the webhook has ever held more than limit bytes.
func (e *env) expectPeakRSS(w *localcluster.Webhook, limit int) {
	e.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.PID()))
	e.must(err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var peakKiB int
	_, err = fmt.Sscan(rest, &peakKiB)
	e.must(err)
	if e.t.Logf("the peak RSS was %d MiB", peakKiB>>10); peakKiB<<10 > limit {
		e.t.Error("that is over the limit")
	}
}

// awaitCount waits until count returns want. It gives up when the count stops growing, so
// that long work may take as long as a busy machine needs.
func (e *env) awaitCount(what string, want int, count func() int) {
	e.t.Helper()
	for got := 0; got != want; {
		before := got
		e.eventually(func() error {
			if got = count(); got <= before {
				return fmt.Errorf("there are %d %s, want %d", got, what, want)
			}
			return nil
		})
	}
}

const bulkyMatch = `match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], names: [bulky-*]}}]}`

// notePolicy generates a ConfigMap with the label note=name for each bulky one.
func notePolicy(name string, existing bool) string {
	return fmt.Sprintf(`---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: %[1]s}
spec:
  failurePolicy: Ignore
  rules:
    - name: note
      %[2]s
      generate:
        generateExisting: %[3]t
        apiVersion: v1
        kind: ConfigMap
        namespace: $NS
        name: "%[1]s-{{ request.object.metadata.name }}"
        data: {metadata: {labels: {note: %[1]s}}}
`, name, bulkyMatch, existing)
}

const bulkyScan = `---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: scan}
spec:
  rules:
    - name: scan
      ` + bulkyMatch + `
      validate: {pattern: {metadata: {labels: {owner: "?*"}}}}
`

func TestManyLargeObjectsAreReadInBoundedMemory(t *testing.T) {
	const (
		memoryLimit = 192 << 20
		// They fit in one page by their number, and not in the 72 MiB of GlobalContextEntries.
		objects = 90
		// RSS counts the pages of the program's file, which the kernel drops before it kills a process.
		programBytes = 48 << 20
	)
	e := newEnv(t)
	configMaps := e.Client.CoreV1().ConfigMaps(e.ns)
	awaitNotes := func(name string) {
		e.awaitCount("notes of "+name, objects, func() int {
			notes, err := configMaps.List(e.ctx, metav1.ListOptions{LabelSelector: "note=" + name})
			e.must(err)
			return len(notes.Items)
		})
	}
	limit := fmt.Sprint("--memory-limit=", memoryLimit)
	w := e.startProgram(releaseBinary, limit)
	e.applyPolicy(notePolicy("catch-up", false))
	w.Kill()
	data := map[string]string{"text": strings.Repeat("a", 1_000_000)}
	for i := range objects {
		bulky := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("bulky-", i)}, Data: data}
		_, err := configMaps.Create(e.ctx, bulky, metav1.CreateOptions{})
		e.must(err)
	}
	e.must(w.Start(e.ctx, limit))
	awaitNotes("catch-up")

	e.applyPolicy(notePolicy("backfill", true) + bulkyScan)
	awaitNotes("backfill")
	e.awaitCount("scanned objects", objects, func() int {
		reports, err := e.resource("wgpolicyk8s.io/v1alpha2", "PolicyReport", e.ns).List(e.ctx, metav1.ListOptions{})
		e.must(err)
		return strings.Count(fmt.Sprint(reports.Items), "rule:scan")
	})

	e.apply(globalEntry("small", `kubernetesResource: {version: v1, resource: namespaces}`))
	e.awaitEntryStatus("small", "status:True")
	e.apply(globalEntry("bulky", `kubernetesResource: {version: v1, resource: configmaps, namespace: $NS}`))
	e.awaitEntryStatus("bulky", "do not fit in the 72 MiB")
	e.awaitEntryStatus("small", "status:True")
	e.expectPeakRSS(w, memoryLimit+programBytes)
}
