package status

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"sluice.dev/sluice/internal/cli/output"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
)

// Cleanup is the schedule and the last run of a policy that deletes.
type Cleanup struct {
	Schedule string `json:"schedule"`
	kyvernov2.ScheduleStatus
}

// writeCleanup lists the policies that delete, if there are any, and what their last runs failed on.
func (s printer) writeCleanup() {
	rows := [][]string{{"POLICY", "READY", "SCHEDULE", "LAST RUN", "NEXT RUN", "DELETED", "FAILED"}}
	var failures strings.Builder
	for _, p := range s.Policies {
		if p.Cleanup == nil {
			continue
		}
		last, deleted, failed := "-", "-", "-"
		if run := p.Cleanup.LastRun; run != nil {
			last = duration.HumanDuration(max(s.Time.Sub(run.EndTime.Time), 0)) + " ago"
			deleted, failed = output.Count(run.DeletedCount), output.Count(run.FailedCount)
			if run.DryRun {
				deleted = output.Count(run.WouldDeleteCount) + " (dry run)"
			}
			for _, o := range run.Failed[:s.shown(len(run.Failed))] {
				object := strings.TrimRight(engine.Ref{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}.String(), " /")
				fmt.Fprintf(&failures, "  %s\n", output.Printable(strings.TrimSpace(s.name(p.Key)+": "+object)+": "+o.Message))
			}
		}
		rows = append(rows, []string{s.name(p.Key), string(p.Ready), p.Cleanup.Schedule, last, s.nextRun(p.Cleanup.NextExecutionTime), deleted, failed})
	}
	if len(rows) > 1 {
		s.out.WriteString("\nCleanup:\n" + output.Table(rows))
	}
	if failures.Len() > 0 {
		s.out.WriteString("\nThe last runs failed on:\n" + failures.String())
	}
}

func (s printer) nextRun(next *metav1.Time) string {
	switch {
	case next == nil:
		return "-"
	case next.After(s.Time):
		return "in " + duration.HumanDuration(next.Sub(s.Time))
	default:
		return "due"
	}
}
