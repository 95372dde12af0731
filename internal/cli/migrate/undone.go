package migrate

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/confirm"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

const (
	unfinishedSelector = "!" + sluicev1.LabelFinishedAt
	// maxUndone is how many triggers are named.
	maxUndone = 20
)

// noteUndone adds to a plan the work that a Sluice which stands by has left, and that Kyverno
// does not have. The move is over by then, so a failure to find out does not fail a step.
func (m *mover) noteUndone(ctx context.Context, plan *Plan) {
	command := fmt.Sprintf("kubectl -n %s get updaterequests.sluice.dev -l '%s'", m.Namespace, unfinishedSelector)
	undone, err := m.undoneTriggers(ctx)
	if err != nil {
		plan.Outcome += fmt.Sprintf("To see whether Sluice has left work undone, run: %s\n", command)
		plan.Leftover = fmt.Errorf("the move is complete, but it is not known whether work is left undone: %w", err)
		return
	}
	if len(undone) == 0 {
		return
	}
	triggers := output.Plural(len(undone), "trigger")
	plan.Outcome += fmt.Sprintf("Sluice has not finished the work of %s, and Kyverno's queue lacks it:\n  %s\nTo see all of it, run: %s\n"+
		"It waits for the next move to Sluice. If you do it by hand, delete its UpdateRequest.\n",
		triggers, strings.Join(undone[:min(len(undone), maxUndone)], "\n  "), command)
	plan.Leftover = fmt.Errorf("the move is complete, but the work of %s is left undone", triggers)
}

func (m *mover) undoneTriggers(ctx context.Context) ([]string, error) {
	var undone []string
	requests := m.client.Dynamic().Resource(sluicev1.UpdateRequestResource).Namespace(m.Namespace)
	for page, err := range cluster.Pages(ctx, requests.List, metav1.ListOptions{LabelSelector: unfinishedSelector, Limit: cluster.PageSize}) {
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			var request sluicev1.UpdateRequest
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &request); err != nil {
				return nil, err
			}
			policy := engine.Key{Kind: request.Spec.Policy.Kind, Namespace: request.Spec.Policy.Namespace, Name: request.Spec.Policy.Name}
			for i := range request.Spec.Triggers {
				if trigger := &request.Spec.Triggers[i]; m.hasWork(ctx, trigger, request.TriggerStatus(i)) {
					undone = append(undone, fmt.Sprintf("%s: %s %s, for %s", request.Name, policy.Kind, policy, engine.Ref(trigger.ObjectReference)))
				}
			}
		}
	}
	return undone, nil
}

// hasWork reports whether anything is left to do for a trigger. If another webhook refused the write,
// the trigger stays pending for over a minute, but has no work. One whose object cannot be read counts as having work.
func (m *mover) hasWork(ctx context.Context, trigger *sluicev1.Trigger, status sluicev1.TriggerStatus) bool {
	if status.State.Final() {
		return false
	}
	stored, err := pass.ReadTrigger(ctx, m.client, engine.Ref(trigger.ObjectReference))
	if err != nil || stored.Object == nil && !stored.Gone {
		return true
	}
	verdict := confirm.Write(trigger, status, stored.Object)
	// Once its object is deleted, all that is left of an update is to remove what rules generated for it.
	return verdict == confirm.Confirmed || verdict == confirm.Outlived && len(trigger.Retract) > 0
}
