// Package listed answers the reads of one sweep through a policy from a few lists,
// in place of a call for each object.
//
// What it knows is as old as the sweep. That is good enough to show that a resync
// has nothing to do, and is never the ground for a write. Its types belong to one
// goroutine, unless they say otherwise.
package listed

import (
	"context"
	"hash/maphash"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

// kind is a kind in one version.
type kind struct{ apiVersion, kind string }

// Generated holds a summary of each object that has a policy's labels. It lists a
// kind when it is first asked for one of its objects.
type Generated struct {
	cluster apply.Cluster
	policy  engine.Key
	seed    maphash.Seed
	// kinds has the objects by a hash of their name, which saves memory. After a
	// collision the UIDs differ, which only costs a resync.
	kinds map[kind]map[uint64]apply.Summary
}

// NewGenerated makes no request.
func NewGenerated(c apply.Cluster, policy engine.Key) *Generated {
	return &Generated{cluster: c, policy: policy, seed: maphash.MakeSeed(), kinds: map[kind]map[uint64]apply.Summary{}}
}

// Summary returns false for an entry's object if it does not exist, lacks the
// policy's labels, or could not be listed.
func (g *Generated) Summary(ctx context.Context, entry inventory.Entry) (apply.Summary, bool) {
	k := kind{entry.APIVersion, entry.Kind}
	if g.kinds[k] == nil {
		g.kinds[k] = map[uint64]apply.Summary{}
		if err := g.list(ctx, k); err != nil {
			logr.FromContextOrDiscard(ctx).V(1).Info("Cannot list generated objects, and will read each", "kind", k.kind, "reason", err.Error())
		}
	}
	summary, found := g.kinds[k][g.hash(entry.Namespace, entry.Name)]
	return summary, found
}

func (g *Generated) list(ctx context.Context, k kind) error {
	resource, err := g.cluster.ResourceFor(ctx, k.apiVersion, k.kind)
	if err != nil {
		return err
	}
	objects := g.cluster.Dynamic().Resource(resource.Resource).Namespace(g.policy.Namespace)
	options := metav1.ListOptions{LabelSelector: apply.PolicySelector(g.policy).String(), Limit: cluster.PageSize}
	for page, err := range cluster.Pages(ctx, objects.List, options) {
		if err != nil {
			return err
		}
		for i := range page.Items {
			object := &page.Items[i]
			g.kinds[k][g.hash(object.GetNamespace(), object.GetName())] = apply.Summarize(object)
		}
	}
	return nil
}

func (g *Generated) hash(namespace, name string) uint64 {
	return maphash.Comparable(g.seed, types.NamespacedName{Namespace: namespace, Name: name})
}
