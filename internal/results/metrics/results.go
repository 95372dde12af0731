package metrics

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

func newRuleFamily(mu *sync.Mutex) *family {
	return newFamily(mu,
		prometheus.CounterOpts{Name: "sluice_policy_results_total", Help: "Evaluations of rules, by result."},
		prometheus.HistogramOpts{Name: "sluice_policy_execution_duration_seconds", Help: "Time that an evaluation of a rule took.", Buckets: ruleBuckets},
		[]string{"policy_kind", "policy_namespace", "policy", "rule", "rule_type", "source"},
		"result")
}

// resultKey holds all that any family says of a result. It refers to no program,
// so counts outlast an edit of their policy.
type resultKey struct {
	policy               engine.Key
	uid                  types.UID
	enforces, background bool
	rule                 string
	ruleType             engine.RuleType
	status               engine.Status
	subject              subjectKey
}

// inForce reports whether the key's rule is among a snapshot's.
func (k *resultKey) inForce(snapshot *policycache.Snapshot) bool {
	entry, _ := snapshot.Entry(k.policy)
	program := entry.Enforced()
	if program == nil || program.UID != k.uid {
		return false
	}
	rule := program.Rule(k.rule)
	return rule != nil && rule.Type == k.ruleType
}

// resultSeries are the series of one resultKey.
type resultSeries struct {
	counted resultMeters
	// all has the counted series, and also the rule's series for failures and errors. Prometheus sees the
	// first of those as an increase only if it saw a zero before.
	all []*series
}

// resultMeters are the series that a result is added to. The one of Kyverno's family is
// zero without KyvernoNames.
type resultMeters struct{ own, kyverno meter }

// add counts one result. The caller holds the lock of the families.
func (r *resultMeters) add(duration time.Duration) {
	r.own.add(duration)
	if r.kyverno.count != nil {
		r.kyverno.add(duration)
	}
}

// ruleCache holds one compiled rule's series for one subject, by status. Those that
// have not been needed yet are zero.
type ruleCache [engine.Error + 1]resultMeters

// Observe counts the results of a review.
func (m *Metrics) Observe(_ context.Context, request *engine.Request, response engine.Response) {
	m.record(requestKey(request), response.Results)
}

// Scanned counts the results of a scan of one stored object.
func (m *Metrics) Scanned(subject engine.Ref, results []engine.Result) {
	m.record(subjectKey{fromScan, subject.Kind, subject.Namespace, admissionv1.Create}, results)
}

// Worked counts one evaluation of a generate or mutate-existing rule.
func (m *Metrics) Worked(trigger engine.Ref, result engine.Result, _, _ int) {
	m.record(subjectKey{source: fromBackground, kind: trigger.Kind, namespace: trigger.Namespace}, []engine.Result{result})
}

// record counts the results of one evaluation. It allocates only for a label set that
// is new to a rule.
func (m *Metrics) record(key subjectKey, results []engine.Result) {
	if len(results) == 0 {
		return
	}
	s := m.subject(key)
	for _, i := range m.addCached(s, results) {
		result := &results[i]
		if found := m.seriesOf(s.key, result.Rule, result.Status); found != nil {
			m.valuesMu.Lock()
			found.counted.add(result.Duration)
			m.valuesMu.Unlock()
			s.cache(result.Rule, result.Status, found.counted)
		}
	}
}

// addCached counts the results whose series a subject has cached, and returns the
// positions of the others.
func (m *Metrics) addCached(s *subject, results []engine.Result) (missed []int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	m.valuesMu.Lock()
	defer m.valuesMu.Unlock()
	for i := range results {
		result := &results[i]
		if cached := s.rules[result.Rule]; cached != nil && cached[result.Status].own.count != nil {
			cached[result.Status].add(result.Duration)
		} else {
			missed = append(missed, i)
		}
	}
	return missed
}

func (s *subject) cache(rule *engine.Rule, status engine.Status, meters resultMeters) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rules[rule] == nil {
		s.rules[rule] = new(ruleCache)
	}
	s.rules[rule][status] = meters
}

// forgetReplaced drops the caches of the rules whose program is not a snapshot's.
func (s *subject) forgetReplaced(snapshot *policycache.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.rules, func(rule *engine.Rule, _ *ruleCache) bool {
		entry, _ := snapshot.Entry(rule.Program.Key)
		return entry.Enforced() != rule.Program
	})
}

// seriesOf finds or adds the series of a result. It returns nil if the rule was
// removed while it was being evaluated.
func (m *Metrics) seriesOf(subject subjectKey, rule *engine.Rule, status engine.Status) *resultSeries {
	p := rule.Program
	key := resultKey{
		policy: p.Key, uid: p.UID, enforces: p.Enforces(), background: p.Background,
		rule: rule.Name, ruleType: rule.Type, status: status, subject: subject,
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// A policy that is created again has the labels of the deleted one, and must not
	// inherit its counts.
	if m.sources.Policies.Snapshot() != m.pruned {
		m.pruneLocked()
	}
	if !key.inForce(m.pruned) {
		return nil
	}
	if m.results[key] == nil && subject.named() && m.namedResults >= m.options.MaxSeries {
		key.subject = subject.anonymous()
	}
	if m.results[key] == nil {
		m.results[key] = m.newResultSeries(key)
		if key.subject.named() {
			m.namedResults++
		}
	}
	return m.results[key]
}

func (m *Metrics) newResultSeries(key resultKey) *resultSeries {
	labels := []string{key.policy.Kind, key.policy.Namespace, key.policy.Name, key.rule, key.ruleType.String(), key.subject.source.String()}
	own := m.rules.series(labels, key.status.String())
	found := &resultSeries{
		counted: resultMeters{own: own.meter},
		all:     []*series{own, m.rules.series(labels, engine.Fail.String()), m.rules.series(labels, engine.Error.String())},
	}
	if m.options.KyvernoNames {
		kyverno := m.kyvernoRuleSeries(key)
		found.counted.kyverno = kyverno.meter
		found.all = append(found.all, kyverno)
	}
	return found
}

// prune deletes the series of rules that are gone, and the caches of programs that
// were replaced.
func (m *Metrics) prune() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pruneLocked()
}

func (m *Metrics) pruneLocked() {
	// Taken under the lock, the snapshot is at least as new as every series.
	snapshot := m.sources.Policies.Snapshot()
	if snapshot != m.pruned {
		if m.options.KyvernoNames {
			m.policyChanges.record(m.pruned, snapshot)
		}
		m.pruned = snapshot
		m.pruneSeries(snapshot)
	}
	for _, value := range m.subjects.Range {
		value.(*subject).forgetReplaced(snapshot)
	}
}

func (m *Metrics) pruneSeries(snapshot *policycache.Snapshot) {
	var gone, kept []*series
	for key, found := range m.results {
		if key.inForce(snapshot) {
			kept = append(kept, found.all...)
			continue
		}
		gone = append(gone, found.all...)
		delete(m.results, key)
		if key.subject.named() {
			m.namedResults--
		}
	}
	deleteSeries(gone, kept)
}
