package plan

import (
	"context"
	"fmt"
	"iter"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// inventoryPage is small because one Inventory may take 256 KiB.
const inventoryPage = 200

// Inspector looks at background work from outside the Controller, beside which
// it may run. Only Prune stores anything. It is safe for concurrent use.
type Inspector struct {
	runner    pass.Runner
	catalog   reader
	namespace string

	// holdersRead guards the one reading of all inventories, which tells the objects that triggers share.
	holdersRead sync.Once
	holdersErr  error
}

// NewInspector returns an inspector of the Sluice that is installed in namespace.
func NewInspector(config *rest.Config, namespace string, e *engine.Engine, cluster reader) (*Inspector, error) {
	client, err := records.NewClient(config, namespace)
	if err != nil {
		return nil, err
	}
	runner := pass.Runner{Engine: e, Cluster: cluster, Inventories: inventory.Store{Client: client}, Holders: inventory.NewHolders()}
	return &Inspector{runner: runner, catalog: cluster, namespace: namespace}, nil
}

// begin starts a pass, and reads the key's inventory.
func (i *Inspector) begin(ctx context.Context, o pass.Options) (*pass.Pass, *inventory.Inventory, error) {
	i.holdersRead.Do(func() { i.holdersErr = i.readHolders(ctx) })
	if i.holdersErr != nil {
		return nil, nil, i.holdersErr
	}
	p := i.runner.Begin(o)
	inv, err := p.Inventory(ctx)
	return p, inv, err
}

func (i *Inspector) readHolders(ctx context.Context) error {
	for inv, err := range i.list(ctx, "") {
		if err != nil {
			return err
		}
		i.runner.Holders.AddStored(&inv.Spec)
	}
	return nil
}

// Inventories pages through the inventories that have some labels, each with the
// objects of its parts. It reads no Secret.
func (i *Inspector) Inventories(ctx context.Context, having labels.Set) iter.Seq2[sluicev1.InventorySpec, error] {
	return func(yield func(sluicev1.InventorySpec, error) bool) {
		for head, err := range i.heads(ctx, having) {
			if err != nil {
				yield(sluicev1.InventorySpec{}, err)
				return
			}
			spec := head.Spec
			if spec.Parts > 0 {
				for part, failed := range i.list(ctx, labels.Set{sluicev1.LabelPartOf: head.Name, sluicev1.LabelRevision: spec.Revision}.String()) {
					if err = failed; err == nil {
						spec.Objects = append(spec.Objects, part.Spec.Objects...)
					}
				}
			}
			if !yield(spec, err) {
				return
			}
		}
	}
}

func (i *Inspector) heads(ctx context.Context, having labels.Set) iter.Seq2[*sluicev1.Inventory, error] {
	selector := "!" + sluicev1.LabelPartOf
	if len(having) > 0 {
		selector += "," + having.String()
	}
	return i.list(ctx, selector)
}

func (i *Inspector) list(ctx context.Context, selector string) iter.Seq2[*sluicev1.Inventory, error] {
	return func(yield func(*sluicev1.Inventory, error) bool) {
		options := metav1.ListOptions{LabelSelector: selector, Limit: inventoryPage}
		for page, err := range cluster.Pages(ctx, i.runner.Inventories.Client.Inventories.List, options) {
			if apierrors.IsNotFound(err) {
				err = fmt.Errorf("the cluster lacks Sluice's CRDs: %w", err)
			}
			if err != nil {
				yield(nil, fmt.Errorf("listing the inventories: %w", err))
				return
			}
			for n := range page.Items {
				if !yield(&page.Items[n], nil) {
					return
				}
			}
		}
	}
}

// Action is what is done to an object.
type Action string

// The actions.
const (
	ActionCreate Action = "create"
	ActionUpdate Action = "update"
	// ActionPatch is a mutate-existing rule's change of a target.
	ActionPatch Action = "patch"
	ActionPrune Action = "prune"
	// ActionAbandon leaves the object in place, without its policy's labels.
	ActionAbandon Action = "abandon"
	// ActionKeep leaves the object in place, and drops it from the inventory.
	ActionKeep Action = "keep"
	// ActionSkip is for an object that a rule wants, and may not write.
	ActionSkip Action = "skip"
	ActionFail Action = "fail"
)

// Effect is what happens, or would happen, to one object. Secret values are not masked.
type Effect struct {
	Action Action
	// OnWrite says that it waits for the trigger's next write.
	OnWrite bool
	Rule    string
	// Object is zero for a rule that failed before it named one.
	Object  engine.Ref
	Message string
	// Before and After are set for a write that leaves an object.
	Before, After *unstructured.Unstructured
}

// effectOf words a change. The Action is empty if the object is as it should be.
func effectOf(change apply.Change) Effect {
	effect := Effect{Rule: change.Rule, Object: engine.Ref(change.ObjectReference), Message: change.Message}
	switch {
	case change.Err != nil:
		effect.Action, effect.Message = ActionFail, change.Err.Error()
	case change.Outcome == inventory.Created:
		effect.Action, effect.After, effect.Object.UID = ActionCreate, change.After, ""
	case change.Outcome == inventory.Updated:
		effect.Action, effect.Before, effect.After = ActionUpdate, change.Before, change.After
	case change.Outcome == inventory.ApplySkipped:
		effect.Action = ActionSkip
	case change.Outcome == inventory.Deleted:
		effect.Action, effect.Message = ActionPrune, change.Decision.Why
	case change.Outcome == inventory.Abandoned && change.Decision.Labels == fate.RemoveLabels:
		effect.Action, effect.Message = ActionAbandon, change.Decision.Why
	case change.Outcome == inventory.Abandoned:
		effect.Action, effect.Message = ActionKeep, change.Decision.Why
	}
	return effect
}
