package plan

import (
	"context"
	"fmt"
	"iter"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// inventoryPage is small because one Inventory may take 256 KiB.
const inventoryPage = 200

// Inspector looks at background work from outside the controller, which may be
// running at the same time. Only Prune stores anything. It is safe for concurrent use.
type Inspector struct {
	runner    pass.Runner
	cluster   secretTrackingCluster
	namespace string

	// All inventories are read once, to learn which objects several triggers share.
	holdersRead sync.Once
	holdersErr  error
}

// NewInspector returns an inspector of the Sluice that is installed in namespace.
func NewInspector(config *rest.Config, namespace string, e *engine.Engine, cluster secretTrackingCluster) (*Inspector, error) {
	client, err := records.NewClient(config, namespace)
	if err != nil {
		return nil, err
	}
	runner := pass.Runner{Engine: e, Cluster: cluster, Inventories: inventory.Store{Client: client}, Holders: inventory.NewHolders()}
	return &Inspector{runner: runner, cluster: cluster, namespace: namespace}, nil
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
		for head, err := range i.mainInventories(ctx, having) {
			if err != nil {
				yield(sluicev1.InventorySpec{}, err)
				return
			}
			spec := head.Spec
			if spec.Parts > 0 {
				for part, failed := range i.list(ctx, labels.Set{sluicev1.LabelPartOf: head.Name, sluicev1.LabelRevision: spec.Revision}.String()) {
					err = failed
					if err == nil {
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

// mainInventories lists inventories without the parts that large ones are split into.
func (i *Inspector) mainInventories(ctx context.Context, having labels.Set) iter.Seq2[*sluicev1.Inventory, error] {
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
