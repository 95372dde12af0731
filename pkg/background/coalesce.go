package background

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/requests"
)

// job is what one confirmed request asks of one rule.
type job struct {
	item    *requests.Item
	rule    string
	retract bool
	// superseded says that a newer job does the same from newer state.
	superseded bool
}

// coalesce lists the unfinished jobs of items, which are oldest first.
//
// A job supersedes older ones of the same rule and operation, and failed ones of
// any operation, so that failures do not pile up. Rendering and retracting never
// supersede each other: the newer may be a refused write that only looks
// confirmed, and the stored trigger decides which of the two has any effect.
func coalesce(items []*requests.Item) []job {
	var jobs []job
	for _, item := range items {
		for i, rule := range slices.Concat(item.Trigger.Retract, item.Trigger.Rules) {
			if !progressOf(item, rule).Done {
				jobs = append(jobs, job{item: item, rule: rule, retract: i < len(item.Trigger.Retract)})
			}
		}
	}
	type purpose struct {
		rule    string
		retract bool
		trigger types.UID
	}
	newer := map[purpose][]admissionv1.Operation{}
	for i, j := range slices.Backward(jobs) {
		p, operation := purpose{j.rule, j.retract, j.item.Trigger.UID}, j.item.Trigger.Operation
		failed := j.item.Status.State == sluicev1.Failed
		if slices.Contains(newer[p], operation) || failed && len(newer[p]) > 0 {
			jobs[i].superseded = true
		} else {
			newer[p] = append(newer[p], operation)
		}
	}
	return jobs
}

func progressOf(item *requests.Item, rule string) sluicev1.RuleProgress {
	for _, progress := range item.Status.Progress {
		if progress.Rule == rule {
			return progress
		}
	}
	return sluicev1.RuleProgress{Rule: rule}
}
