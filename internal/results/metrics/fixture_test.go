package metrics

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/updaterequest"
)

const us = time.Microsecond

// fixture is Metrics over policies that a test replaces.
type fixture struct {
	*Metrics
	t        testing.TB
	snapshot atomic.Pointer[policycache.Snapshot]
	changed  chan struct{}
}

func newFixture(t testing.TB, kyvernoNames bool, args ...string) *fixture {
	t.Helper()
	f, options := &fixture{t: t, changed: make(chan struct{})}, Options{KyvernoNames: kyvernoNames}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlags(flags)
	f.must(flags.Parse(args))
	f.store()
	var err error
	f.Metrics, err = New(Sources{
		Policies:          f,
		Dispatch:          func() updaterequest.Stats { return updaterequest.Stats{} },
		CertificateExpiry: time.Now,
		Leading:           func() bool { return true },
		Suspended:         func() int { return 0 },
		Unenforced:        func() bool { return false },
		DroppedEvents:     func() uint64 { return 0 },
		DroppedReports:    func() uint64 { return 0 },
	}, options)
	f.must(err)
	return f
}

func (f *fixture) Snapshot() *policycache.Snapshot { return f.snapshot.Load() }
func (f *fixture) Subscribe() <-chan struct{}      { return f.changed }

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// store makes these the only policies.
func (f *fixture) store(programs ...*engine.Program) {
	var entries []policycache.Entry
	for _, p := range programs {
		entries = append(entries, policycache.Entry{Key: p.Key, UID: p.UID, Program: p})
	}
	f.snapshot.Store(policycache.NewSnapshot(entries...))
}

// samples returns the lines of a scrape that begin with prefix, less the prefix.
func (f *fixture) samples(prefix string) []string {
	f.t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(f.Metrics, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	families, err := registry.Gather()
	f.must(err)
	var text strings.Builder
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(&text, family)
		f.must(err)
	}
	var lines []string
	for line := range strings.Lines(text.String()) {
		if rest, ok := strings.CutPrefix(line, prefix); ok && line[0] != '#' {
			lines = append(lines, strings.TrimSpace(rest))
		}
	}
	return lines
}

// expect compares the samples of a name, each as the values of some labels and then its own. Zeros are left out.
func (f *fixture) expect(name, labels string, want ...string) {
	f.t.Helper()
	var got []string
	for _, line := range f.samples(name + "{") {
		all, row := labelsIn(line), ""
		for _, label := range strings.Fields(labels) {
			row += all[label] + " "
		}
		if value := line[strings.LastIndex(line, " ")+1:]; value != "0" {
			got = append(got, row+value)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("%s by %s (-want +got):\n%s", name, labels, diff)
	}
}

func labelsIn(sample string) map[string]string {
	labels := map[string]string{}
	for _, m := range matcherPattern.FindAllStringSubmatch(sample, -1) {
		labels[m[1]] = m[3]
	}
	return labels
}

func (f *fixture) request(kind, namespace string, dryRun bool) *engine.Request {
	f.t.Helper()
	request, err := engine.New(nil, engine.Options{}).DecodeReview(fmt.Sprintf(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",
		"request":{"uid":"1","operation":"UPDATE","kind":{"version":"v1","kind":%q},"namespace":%q,"dryRun":%t,"object":{}}}`, kind, namespace, dryRun))
	f.must(err)
	return request
}

// Bodies of rules.
const (
	auditing  = `validate: {deny: {}}`
	enforcing = `validate: {failureAction: Enforce, deny: {}}`
	patching  = `mutate: {targets: [{apiVersion: v1, kind: Pod, namespace: shop}], patchStrategicMerge: {metadata: {labels: {a: b}}}}`
)

// compile returns a ClusterPolicy whose rules all have one body.
func (f *fixture) compile(name, body string, names ...string) *engine.Program {
	f.t.Helper()
	var rules []string
	for _, rule := range names {
		rules = append(rules, fmt.Sprintf(`{name: %s, match: {any: [{resources: {kinds: [ConfigMap]}}]}, %s}`, rule, body))
	}
	var policy unstructured.Unstructured
	f.must(yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %q, uid: %[1]q}, spec: {rules: [%s]}}`,
		name, strings.Join(rules, ", ")), &policy))
	program, err := engine.New(nil, engine.Options{}).Compile(&policy)
	f.must(err)
	return program
}

// results gives every rule of the programs one status, in 5 µs.
func results(status engine.Status, programs ...*engine.Program) []engine.Result {
	var all []engine.Result
	for _, p := range programs {
		for _, rule := range p.Rules {
			all = append(all, engine.Result{Rule: rule, Status: status, Duration: 5 * us})
		}
	}
	return all
}
