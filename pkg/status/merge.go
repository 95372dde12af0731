package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"sluice.dev/sluice/internal/clip"
	"sluice.dev/sluice/internal/policy/kinds"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine"
)

// These bound the size of status, far below etcd's limit on an object.
const (
	// maxWriters is how many other processes may write a policy between a write
	// whose reply is lost and its retry, before that write counts twice.
	maxWriters = 32
	// maxRules is the length of ruleStatus. Further rules count only for the policy.
	maxRules = 500
	// maxMessage is the length of a condition's message, in bytes.
	maxMessage = 4096
	// maxDerived is the size of a field that follows from the spec, in bytes. Copies
	// of a huge policy's rules would otherwise keep every write from being stored.
	maxDerived = 256 << 10
)

// delta is what is to be added to a policy's counts.
type delta struct {
	total kyvernov1.Counts
	rules map[string]kyvernov1.Counts
}

func (d *delta) empty() bool { return d.total.EvaluationCount == 0 }

// batch is a delta under a sequence number. It is immutable, because an
// attempt that seemed to fail may yet be the one that is stored.
type batch struct {
	delta
	writer kyvernov1.StatusWriter
}

type conditionChange struct {
	metav1.Condition
	remove bool
}

// update is all that one write changes.
type update struct {
	// counts may be nil.
	counts     *batch
	conditions []conditionChange
}

// storedCounts is the part of status that holds counts.
type storedCounts struct {
	kyvernov1.Counts
	RuleStatus []kyvernov1.RuleStatus   `json:"ruleStatus"`
	Writers    []kyvernov1.StatusWriter `json:"writers"`
}

// merge returns the status that a stored policy has after an update, without
// changing its arguments. program is the stored generation's, or nil. Merging
// the same update again changes nothing, and fields that others own are kept.
func merge(stored *unstructured.Unstructured, l kinds.StatusLayout, program *engine.Program, u update, now time.Time) (map[string]any, error) {
	status, _, err := unstructured.NestedMap(stored.Object, "status")
	if err != nil {
		return nil, err
	}
	if status == nil {
		status = map[string]any{}
	}
	// A condition about an earlier generation is about to be superseded.
	changes := slices.DeleteFunc(slices.Clone(u.conditions), func(c conditionChange) bool {
		return !c.remove && c.ObservedGeneration < stored.GetGeneration()
	})
	if len(changes) == 0 && u.counts == nil {
		return status, nil
	}
	if len(changes) > 0 {
		if err := mergeConditions(status, l, changes, now); err != nil {
			return nil, fmt.Errorf("conditions: %w", err)
		}
		for _, field := range l.Derived {
			delete(status, field)
		}
		if program != nil {
			if err := overlay(status, program.Status); err != nil {
				return nil, err
			}
			for name := range program.Status {
				if data, _ := json.Marshal(status[name]); len(data) > maxDerived { // it was decoded from JSON
					delete(status, name)
				}
			}
		}
	}

	var counts storedCounts
	if err := convert(status, &counts); err != nil {
		return nil, fmt.Errorf("counts: %w", err)
	}
	if u.counts != nil {
		counts.add(u.counts)
	}
	counts.keepRulesOf(program)
	return status, overlay(status, counts)
}

func mergeConditions(status map[string]any, l kinds.StatusLayout, changes []conditionChange, now time.Time) error {
	list, _, err := unstructured.NestedFieldNoCopy(status, l.Conditions...)
	if err != nil {
		return err
	}
	var conditions []metav1.Condition
	if err := convert(list, &conditions); err != nil {
		return err
	}
	for _, change := range changes {
		if change.remove {
			meta.RemoveStatusCondition(&conditions, change.Type)
			continue
		}
		change.LastTransitionTime = metav1.NewTime(now)
		meta.SetStatusCondition(&conditions, change.Condition)
	}
	if at := slices.IndexFunc(conditions, func(c metav1.Condition) bool { return c.Type == l.First }); at > 0 {
		first := conditions[at]
		conditions = slices.Insert(slices.Delete(conditions, at, at+1), 0, first)
	}
	if l.Ready != nil {
		if err := unstructured.SetNestedField(status, isReady(conditions), l.Ready...); err != nil {
			return err
		}
	}
	if len(conditions) == 0 {
		unstructured.RemoveNestedField(status, l.Conditions...)
		return nil
	}
	var merged []any
	if err := convert(conditions, &merged); err != nil {
		return err
	}
	return unstructured.SetNestedSlice(status, merged, l.Conditions...)
}

// add adds a batch, unless it is counted already.
func (l *storedCounts) add(b *batch) {
	if i := slices.IndexFunc(l.Writers, func(w kyvernov1.StatusWriter) bool { return w.ID == b.writer.ID }); i >= 0 {
		if l.Writers[i].Sequence >= b.writer.Sequence {
			return
		}
		l.Writers = slices.Delete(l.Writers, i, i+1)
	}
	l.Writers = append(l.Writers, b.writer)
	l.Writers = l.Writers[max(0, len(l.Writers)-maxWriters):]

	l.Counts = withAverage(sum(l.Counts, b.total))
	for _, name := range slices.Sorted(maps.Keys(b.rules)) {
		i := slices.IndexFunc(l.RuleStatus, func(r kyvernov1.RuleStatus) bool { return r.Name == name })
		if i < 0 {
			i = len(l.RuleStatus)
			l.RuleStatus = append(l.RuleStatus, kyvernov1.RuleStatus{Name: name})
		}
		l.RuleStatus[i].Counts = withAverage(sum(l.RuleStatus[i].Counts, b.rules[name]))
	}
}

// keepRulesOf keeps only the program's rules, in its order, and bounds their number.
func (l *storedCounts) keepRulesOf(program *engine.Program) {
	if program != nil {
		l.RuleStatus = slices.DeleteFunc(l.RuleStatus, func(r kyvernov1.RuleStatus) bool { return program.Rule(r.Name) == nil })
	}
	// Cutting comes before sorting, so that a rule that has counts keeps them.
	l.RuleStatus = l.RuleStatus[:min(len(l.RuleStatus), maxRules)]
	if program != nil {
		slices.SortFunc(l.RuleStatus, func(a, b kyvernov1.RuleStatus) int {
			return program.Rule(a.Name).Index - program.Rule(b.Name).Index
		})
	}
	if len(l.RuleStatus) == 0 {
		l.RuleStatus = nil
	}
}

func sum(a, b kyvernov1.Counts) kyvernov1.Counts {
	a.RulesAppliedCount += b.RulesAppliedCount
	a.RulesFailedCount += b.RulesFailedCount
	a.ViolationCount += b.ViolationCount
	a.ResourcesBlockedCount += b.ResourcesBlockedCount
	a.ResourcesMutatedCount += b.ResourcesMutatedCount
	a.ResourcesGeneratedCount += b.ResourcesGeneratedCount
	a.EvaluationCount += b.EvaluationCount
	a.ExecutionNanoseconds += b.ExecutionNanoseconds
	return a
}

func withAverage(c kyvernov1.Counts) kyvernov1.Counts {
	if c.EvaluationCount > 0 {
		c.AverageExecutionTime = time.Duration(c.ExecutionNanoseconds / c.EvaluationCount).String()
	}
	return c
}

// overlay sets the JSON fields of from in status, and removes those that are null.
func overlay(status map[string]any, from any) error {
	var fields map[string]any
	if err := convert(from, &fields); err != nil {
		return err
	}
	for name, value := range fields {
		if value == nil {
			delete(status, name)
		} else {
			status[name] = value
		}
	}
	return nil
}

// convert goes through JSON, so that numbers come out as a client decodes them.
func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}

func fitMessage(message string) string {
	return strings.ToValidUTF8(clip.Within(message, maxMessage), "")
}
