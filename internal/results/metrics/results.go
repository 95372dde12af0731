package metrics

import (
	"context"
	"maps"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/pkg/engine"
)

var (
	ruleResults = newFamily("sluice_policy_results_total", "Evaluations of rules, by result.", nil,
		"policy_kind", "policy_namespace", "policy", "rule", "rule_type", "source", "result")
	ruleDuration = newFamily("sluice_policy_execution_duration_seconds", "Time that an evaluation of a rule took.", ruleBounds,
		"policy_kind", "policy_namespace", "policy", "rule", "rule_type", "source")
)

// seriesKey holds all that any family says of a result. It refers to no program,
// so counts outlast an edit of their policy.
type seriesKey struct {
	policy          engine.Key
	uid             types.UID
	enforces, scans bool
	rule            string
	ruleType        engine.RuleType
	status          engine.Status
	subject         subjectKey
}

// slot holds one compiled rule's histograms for one subject, by status.
type slot [engine.Error + 1]atomic.Pointer[histogram]

// Observe counts the results of a review.
func (m *Metrics) Observe(_ context.Context, request *engine.Request, response engine.Response) {
	m.record(requestKey(request), response.Results)
}

// Scanned counts the results of a scan of one stored object.
func (m *Metrics) Scanned(subject engine.Ref, results []engine.Result) {
	m.record(subjectKey{fromScan, subject.Kind, subject.Namespace, admissionv1.Create}, results)
}

// Worked counts one evaluation of a generate or mutate-existing rule.
func (m *Metrics) Worked(trigger engine.Ref, result engine.Result) {
	m.record(subjectKey{source: fromBackground, kind: trigger.Kind, namespace: trigger.Namespace}, []engine.Result{result})
}

// record makes one lookup for the subject and one for each policy, whose results
// should be adjacent. It locks and allocates only for a label set that is new to a program.
func (m *Metrics) record(key subjectKey, results []engine.Result) {
	if len(results) == 0 {
		return
	}
	s := m.subject(key)
	var program *engine.Program
	var slots []slot
	for i := range results {
		r := &results[i]
		if r.Rule.Program != program {
			program, slots = r.Rule.Program, s.slots(r.Rule.Program)
		}
		cell := &slots[r.Rule.Index][r.Status]
		h := cell.Load()
		if h == nil {
			h = m.histogram(s.key, r.Rule, r.Status)
			cell.Store(h)
		}
		h.observe(r.Duration)
	}
}

func (s *subject) slots(program *engine.Program) []slot {
	found, ok := s.programs.Load(program)
	if !ok {
		found, _ = s.programs.LoadOrStore(program, make([]slot, len(program.Rules)))
	}
	return found.([]slot)
}

func (m *Metrics) histogram(subject subjectKey, rule *engine.Rule, status engine.Status) *histogram {
	p := rule.Program
	key := seriesKey{p.Key, p.UID, p.Enforces(), p.Background, rule.Name, rule.Type, status, subject}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.series[key] == nil && subject.named() && m.namedSeries >= m.options.MaxSeries {
		key.subject = subject.anonymous()
	}
	h := m.series[key]
	if h == nil {
		h = &histogram{}
		if m.series[key] = h; key.subject.named() {
			m.namedSeries++
		}
	}
	return h
}

// prune forgets the series of rules that are gone, and the slots of programs that
// were replaced. It takes all of a rule's series or none, so no sum ever falls.
func (m *Metrics) prune() {
	m.mu.Lock()
	// Taken under the lock, the snapshot is at least as new as every series.
	snapshot := m.sources.Policies.Snapshot()
	for key := range m.series {
		if entry, _ := snapshot.Entry(key.policy); entry.Enforced() != nil && entry.Enforced().UID == key.uid {
			if rule := entry.Enforced().Rule(key.rule); rule != nil && rule.Type == key.ruleType {
				continue
			}
		}
		if delete(m.series, key); key.subject.named() {
			m.namedSeries--
		}
	}
	m.mu.Unlock()

	for _, value := range m.subjects.Range {
		programs := &value.(*subject).programs
		for key := range programs.Range {
			program := key.(*engine.Program)
			if entry, _ := snapshot.Entry(program.Key); entry.Enforced() != program {
				programs.Delete(program)
			}
		}
	}
}

func (m *Metrics) collectResults(s scrape) {
	m.mu.Lock()
	series := maps.Clone(m.series)
	m.mu.Unlock()
	for key, h := range series {
		r := h.read()
		labels := []string{key.policy.Kind, key.policy.Namespace, key.policy.Name, key.rule, key.ruleType.String(), key.subject.source.String()}
		s.add(ruleDuration, r, labels...)
		s.add(ruleResults, r, append(labels, key.status.String())...)
		// Prometheus sees a first failure as an increase only if it saw a zero before.
		for _, status := range []engine.Status{engine.Fail, engine.Error} {
			s.add(ruleResults, &reading{}, append(labels, status.String())...)
		}
		if m.options.KyvernoNames {
			addKyvernoResults(s, &key, r)
		}
	}
}
