package catchup

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// HandBack skips those of Sluice's unfinished triggers whose work is all in Kyverno's UpdateRequests
// in some namespaces. The next move would do it again. Sluice's background controller must have stopped.
func (t *Transfer) HandBack(ctx context.Context, namespaces []string) error {
	queued, err := t.queuedByKyverno(ctx, namespaces)
	if err != nil || len(queued) == 0 {
		return err
	}
	options := metav1.ListOptions{LabelSelector: "!" + sluicev1.LabelFinishedAt, Limit: cluster.PageSize}
	for page, err := range cluster.Pages(ctx, t.Scanner.Records.Requests.List, options) {
		if err != nil {
			return fmt.Errorf("listing UpdateRequests: %w", err)
		}
		for i := range page.Items {
			if request := &page.Items[i]; skipQueued(request, queued) {
				if err := t.storeStatus(ctx, request); err != nil {
					return fmt.Errorf("updating the UpdateRequest %s: %w", request.Name, err)
				}
			}
		}
	}
	return nil
}

// queuedByKyverno returns the work that Kyverno has stored for admission requests.
func (t *Transfer) queuedByKyverno(ctx context.Context, namespaces []string) (sets.Set[workID], error) {
	requests, err := listKyvernoRequests(ctx, t.Scanner.Cluster.Dynamic(), namespaces)
	if err != nil {
		return nil, err
	}
	set, queued := t.Policies.Snapshot().All(), sets.New[workID]()
	for _, request := range requests {
		program := set.Program(request.policy())
		admitted, _ := request.admitted(t.Scanner.Engine) // one that cannot be read matches nothing
		if program == nil || admitted == nil {
			continue
		}
		for _, rule := range program.Rules {
			if request.asksFor(rule, request.tasks()...) {
				queued.Insert(workIDOf(rule, admitted))
			}
		}
	}
	return queued, nil
}

// skipQueued skips the unfinished triggers whose work is all queued, and reports whether there were any.
func skipQueued(request *sluicev1.UpdateRequest, queued sets.Set[workID]) (skipped bool) {
	statuses := make([]sluicev1.TriggerStatus, len(request.Spec.Triggers))
	for i := range statuses {
		statuses[i] = request.TriggerStatus(i)
		work := workIDsOf(request.Spec.Policy.UID, &request.Spec.Triggers[i])
		if !statuses[i].State.Final() && len(work) > 0 && queued.HasAll(work...) {
			statuses[i].HandBack()
			skipped = true
		}
	}
	request.Status.Triggers = statuses
	return skipped
}

// storeStatus sums up the triggers of a request, and stores it. One that is finished gets its label, and loses its Secret.
func (t *Transfer) storeStatus(ctx context.Context, request *sluicev1.UpdateRequest) error {
	request.Status.Summarize()
	finished := request.Status.State.Final()
	if finished {
		request.Labels = labels.Merge(request.Labels, sluicev1.FinishedLabels(time.Now()))
	}
	if _, err := t.Scanner.Records.Requests.Update(ctx, request, metav1.UpdateOptions{}); err != nil {
		return err
	}
	if finished && request.Spec.HasSecret() {
		return t.Scanner.Records.DeleteSecret(ctx, request.Name)
	}
	return nil
}
