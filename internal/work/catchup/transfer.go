package catchup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/policycache"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/updaterequest"
)

// deleteWorkers is how many of Kyverno's UpdateRequests are deleted at once.
const deleteWorkers = 8

// Transfer moves background work between Kyverno and Sluice, so that each trigger's is
// done by one of them. Kyverno's background controller must not be running. All fields are required.
type Transfer struct {
	Scanner *Scanner
	Cluster interface {
		Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error)
		ResourceFor(ctx context.Context, apiVersion, kind string) (engine.APIResource, error)
	}
	Policies interface{ Snapshot() *policycache.Snapshot }
	// Leases are those of Sluice's namespace.
	Leases coordinationclient.LeaseInterface
	// Username is Sluice's own.
	Username string
}

// TakeOver stores the work of Kyverno's UpdateRequests in some namespaces, and deletes
// them. It leaves the doubtful ones as they are. Kyverno drops work when it has too
// much, so TakeOver then looks for the triggers of generate rules since a time,
// unless that is zero.
func (t *Transfer) TakeOver(ctx context.Context, namespaces, doubtful []string, since time.Time) error {
	requests, err := listKyvernoRequests(ctx, t.Scanner.Cluster.Dynamic(), namespaces)
	if err != nil {
		return err
	}
	known, err := t.readStates(ctx)
	if err != nil {
		return err
	}
	log, policies := logr.FromContextOrDiscard(ctx), t.Policies.Snapshot()
	var undone []updaterequest.Recovered
	var taken []*kyvernoRequest
	var failures []error
	for _, request := range requests {
		work, err := t.workOf(ctx, policies.All(), request)
		if slices.Contains(doubtful, request.key()) {
			err = fmt.Errorf("%w: Kyverno may have applied its patch already", errUnusable)
		}
		switch {
		case errors.Is(err, errUnusable):
			log.Error(err, "Left one of Kyverno's UpdateRequests as it is", "namespace", request.Namespace, "name", request.Name)
		case err != nil:
			failures = append(failures, fmt.Errorf("the UpdateRequest %s/%s of Kyverno's: %w", request.Namespace, request.Name, err))
		default:
			taken = append(taken, request)
			undone = append(undone, known.without(work)...)
		}
	}
	if err := t.Scanner.Dispatcher.Store(ctx, undone); err != nil {
		return err
	}
	if err := errors.Join(t.deleteAll(ctx, taken), errors.Join(failures...)); err != nil {
		return err
	}
	log.Info("Took over Kyverno's UpdateRequests", "requests", len(taken), "triggers", len(undone))
	if since.IsZero() {
		return nil
	}

	// Kyverno may have carried out any of these, which does no harm to a generate rule, and may to a patch.
	rules := RulesOf(policies)
	maps.DeleteFunc(rules, func(rule *engine.Rule, _ Origin) bool { return rule.Type != engine.Generate })
	outcome, err := t.Scanner.CatchUp(ctx, Search{Set: policies.All(), Rules: rules, Since: since.Add(-settleTime)})
	if outcome.Stored > 0 {
		log.Info("Caught up on triggers that were written during the move", "triggers", outcome.Stored)
	}
	return err
}

// Release deletes those of Kyverno's UpdateRequests in some namespaces whose work Sluice has finished.
func (t *Transfer) Release(ctx context.Context, namespaces []string) error {
	requests, err := listKyvernoRequests(ctx, t.Scanner.Cluster.Dynamic(), namespaces)
	if err != nil || len(requests) == 0 {
		return err
	}
	known, err := t.readStates(ctx)
	if err != nil {
		return err
	}
	set := t.Policies.Snapshot().All()
	var stale []*kyvernoRequest
	for _, request := range requests {
		// A request that cannot be matched stays, for Kyverno to carry out.
		admitted, _ := request.admitted(t.Scanner.Engine)
		if admitted == nil {
			continue
		}
		// Kyverno takes Sluice's writes for a user's, and so has work for them that it would skip for its own.
		own := admitted.Attributes().User.Username == t.Username
		if known.finished(set, request, admitted) {
			stale = append(stale, request)
		} else if own {
			if work, err := t.admittedWork(ctx, set, request, admitted); err == nil && len(work) == 0 {
				stale = append(stale, request)
			}
		}
	}
	return t.deleteAll(ctx, stale)
}

// Pending counts the triggers that Sluice has stored, and has not tried yet.
func (t *Transfer) Pending(ctx context.Context) (int, error) {
	pending := 0
	err := t.eachTrigger(ctx, "!"+sluicev1.LabelFinishedAt, func(_ types.UID, _ *sluicev1.Trigger, state sluicev1.State) {
		if state == sluicev1.Pending {
			pending++
		}
	})
	return pending, err
}

// Forget deletes the checkpoint. Otherwise Sluice would one day catch up on all that Kyverno has done since.
func (t *Transfer) Forget(ctx context.Context) error {
	if err := t.Leases.Delete(ctx, leaseName, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting the Lease %s: %w", leaseName, err)
	}
	return nil
}

func (t *Transfer) deleteAll(ctx context.Context, requests []*kyvernoRequest) error {
	var group errgroup.Group
	group.SetLimit(deleteWorkers)
	for _, request := range requests {
		group.Go(func() error { return request.delete(ctx, t.Scanner.Cluster.Dynamic()) })
	}
	return group.Wait()
}

// errUnusable says that no attempt will get work out of a request.
var errUnusable = errors.New("its work cannot be taken over")

// workOf returns the work that one of Kyverno's requests still asks for.
func (t *Transfer) workOf(ctx context.Context, set *engine.Set, request *kyvernoRequest) ([]updaterequest.Recovered, error) {
	if request.done() {
		return nil, nil
	}
	if _, known := requestTypes[request.Spec.RequestType]; !known {
		return nil, fmt.Errorf("%w: spec.requestType is %q", errUnusable, request.Spec.RequestType)
	}
	admitted, err := request.admitted(t.Scanner.Engine)
	if err = errors.Join(request.unreadable, err); err != nil {
		return nil, fmt.Errorf("%w: %w", errUnusable, err)
	}
	if set.Program(request.policy()) == nil {
		logr.FromContextOrDiscard(ctx).Info("Dropped Kyverno's work for a policy that is gone; any objects of that policy stay", "policy", request.Spec.Policy)
		return nil, nil
	}
	if admitted != nil {
		return t.admittedWork(ctx, set, request, admitted)
	}
	var all []updaterequest.Recovered
	for _, task := range request.tasks() {
		work, err := t.storedWork(ctx, set, request, task)
		if err != nil {
			return nil, err
		}
		all = append(all, work...)
	}
	return all, nil
}

// admittedWork returns the work of an admission request, as far as one of Kyverno's requests asks for it.
func (t *Transfer) admittedWork(ctx context.Context, set *engine.Set, request *kyvernoRequest, admitted *engine.Request) ([]updaterequest.Recovered, error) {
	if admitted.Attributes().DryRun {
		return nil, nil
	}
	all, _, err := t.Scanner.Engine.Triggered(ctx, set, admitted)
	var asked []updaterequest.Recovered
	unasked := func(rule *engine.Rule) bool { return !request.asksFor(rule, request.tasks()...) }
	for _, work := range all {
		work.Rules = slices.DeleteFunc(work.Rules, unasked)
		work.Retract = slices.DeleteFunc(work.Retract, unasked)
		if len(work.Rules)+len(work.Retract) > 0 {
			asked = append(asked, updaterequest.Recovered{Request: admitted, Work: work})
		}
	}
	return asked, err
}

// storedWork returns the work of a task that no admission request caused, such as a
// backfill or a repair. The stored trigger stands in for the request.
func (t *Transfer) storedWork(ctx context.Context, set *engine.Set, request *kyvernoRequest, task kyvernoTask) ([]updaterequest.Recovered, error) {
	// What synchronizing rules no longer render is pruned once it is adopted.
	if task.DeleteDownstream || task.Trigger.Kind == "" || task.Trigger.Name == "" {
		return nil, nil
	}
	resource, err := t.Cluster.ResourceFor(ctx, task.Trigger.APIVersion, task.Trigger.Kind)
	var trigger *unstructured.Unstructured
	if err == nil {
		trigger, err = t.Cluster.Get(ctx, engine.Ref(task.Trigger))
	}
	switch {
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		return nil, nil
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("%w: %w", errUnusable, err)
	case err != nil:
		return nil, err
	case task.Trigger.UID != "" && task.Trigger.UID != trigger.GetUID():
		return nil, nil
	}
	var recovered []updaterequest.Recovered
	for _, operation := range []admissionv1.Operation{admissionv1.Create, admissionv1.Update} {
		write := engine.UnseenWrite{Operation: operation, Resource: resource.Resource, Object: trigger, Conditions: t.Scanner.Conditions}
		work, err := t.Scanner.Engine.TriggeredUnseen(ctx, set, write, func(rule *engine.Rule) bool { return request.asksFor(rule, task) })
		if err != nil {
			return nil, err
		}
		for _, rule := range work.Fired {
			recovered = withRule(recovered, work.Request, rule)
		}
		if len(recovered) > 0 {
			break
		}
	}
	return recovered, nil
}

// eachTrigger visits the triggers of those of Sluice's UpdateRequests that a label selector picks.
// It leaves out those that were handed back.
func (t *Transfer) eachTrigger(ctx context.Context, selector string, visit func(policy types.UID, trigger *sluicev1.Trigger, state sluicev1.State)) error {
	options := metav1.ListOptions{LabelSelector: selector, Limit: cluster.PageSize}
	for page, err := range cluster.Pages(ctx, t.Scanner.Records.Requests.List, options) {
		if err != nil {
			return fmt.Errorf("listing UpdateRequests: %w", err)
		}
		for r := range page.Items {
			request := &page.Items[r]
			for i := range request.Spec.Triggers {
				if status := request.TriggerStatus(i); !status.HandedBack() {
					visit(request.Spec.Policy.UID, &request.Spec.Triggers[i], status.State)
				}
			}
		}
	}
	return nil
}

func (t *Transfer) readStates(ctx context.Context) (workStates, error) {
	known := workStates{}
	return known, t.eachTrigger(ctx, "", known.add)
}
