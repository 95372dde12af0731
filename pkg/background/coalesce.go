package background

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// job is what one confirmed request asks of one rule.
type job struct {
	result  *itemResult
	rule    string
	retract bool
	// superseded says that a newer job does the same from newer state.
	superseded bool
}

// coalesce lists the unfinished jobs of confirmed requests, which are oldest first.
//
// A job supersedes older ones of the same rule and operation, and failed ones of
// any operation, so that failures do not pile up. Rendering and retracting never
// supersede each other: the newer may be a refused write that only looks
// confirmed, and the stored trigger decides which of the two has any effect.
func coalesce(results []*itemResult) []job {
	var jobs []job
	for _, result := range results {
		item := result.item
		for i, rule := range slices.Concat(item.Trigger.Retract, item.Trigger.Rules) {
			if !pass.ProgressOf(item.Status.Progress, rule).Done {
				jobs = append(jobs, job{result: result, rule: rule, retract: i < len(item.Trigger.Retract)})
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
		item := j.result.item
		p := purpose{j.rule, j.retract, item.Trigger.UID}
		failed := item.Status.State == sluicev1.Failed
		if slices.Contains(newer[p], item.Trigger.Operation) || failed && len(newer[p]) > 0 {
			jobs[i].superseded = true
		} else {
			newer[p] = append(newer[p], item.Trigger.Operation)
		}
	}
	return jobs
}
