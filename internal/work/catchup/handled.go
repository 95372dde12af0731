package catchup

import (
	"context"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// clockSlack is how far a replica's clock may be behind the API server's. It is
// far more than synchronized clocks differ by. A larger value would hide a missed
// update that closely follows a handled one.
const clockSlack = 250 * time.Millisecond

// ruleTrigger is a rule of a policy, and an object that fires it.
type ruleTrigger struct {
	policy  types.UID
	rule    string
	trigger types.UID
}

// admitted is one request that an UpdateRequest records.
type admitted struct {
	operation  admissionv1.Operation
	at         time.Time
	oldVersion string
}

// handledWork holds what the stored UpdateRequests say has been handled, or will be.
type handledWork map[ruleTrigger][]admitted

func readHandledWork(ctx context.Context, client *records.Client) (handledWork, error) {
	e := handledWork{}
	options := metav1.ListOptions{Limit: cluster.PageSize}
	for page, err := range cluster.Pages(ctx, client.Requests.List, options) {
		if err != nil {
			return nil, fmt.Errorf("listing UpdateRequests: %w", err)
		}
		for i := range page.Items {
			e.add(&page.Items[i])
		}
	}
	return e, nil
}

func (e handledWork) add(request *sluicev1.UpdateRequest) {
	for i, trigger := range request.Spec.Triggers {
		// A skipped trigger may be a write that somebody else refused. If newer work
		// took its place, that has an entry of its own.
		if request.TriggerStatus(i).State == sluicev1.Skipped {
			continue
		}
		for _, rule := range trigger.Rules {
			f := ruleTrigger{request.Spec.Policy.UID, rule, trigger.UID}
			e[f] = append(e[f], admitted{trigger.Operation, trigger.AdmittedAt.Time, trigger.OldResourceVersion})
		}
	}
}

// covers reports whether an UpdateRequest was made for a write. version is the
// resource version that the object has now.
func (e handledWork) covers(f ruleTrigger, w write, version string) bool {
	return slices.ContainsFunc(e[f], func(a admitted) bool {
		if w.operation == admissionv1.Create {
			return a.operation == admissionv1.Create
		}
		// A request that would replace the current version has not been stored.
		return a.oldVersion != version && !a.at.Add(clockSlack).Before(w.at)
	})
}

// hasRun reports whether a generate rule has run for a trigger, according to its
// inventory. A backfill runs a rule without leaving an UpdateRequest.
func hasRun(ctx context.Context, client *records.Client, policy sluicev1.PolicyReference, rule string, trigger sluicev1.ObjectReference) (bool, error) {
	stored, err := client.Inventories.Get(ctx, inventory.KeyOf(policy, trigger).ObjectName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading an inventory: %w", err)
	}
	return inventoryShowsRun(&stored.Spec, rule, trigger.UID), nil
}

// inventoryShowsRun reports whether a rule ran for this very trigger. A trigger
// inherits the inventory of a deleted one of the same name, so the UIDs must match.
func inventoryShowsRun(spec *sluicev1.InventorySpec, rule string, trigger types.UID) bool {
	ofEarlierTrigger := false
	for _, entry := range spec.Objects {
		if entry.Rule == rule && entry.TriggerUID == trigger {
			return true
		}
		ofEarlierTrigger = ofEarlierTrigger || entry.Rule == rule && entry.TriggerUID != ""
	}
	hasRule := slices.ContainsFunc(spec.Rules, func(r sluicev1.InventoryRule) bool { return r.Name == rule })
	return hasRule && !ofEarlierTrigger && spec.Trigger.UID == trigger
}
