// Package hint stands in for a watch that Sluice has no right to. The API server
// shows changes of generated objects and sources to any replica, and that
// replica passes their names to the leader.
//
// Hints travel in an annotation of one Lease, which each batch overwrites and the
// leader watches. So nothing piles up, and nothing needs removing. A hint that is
// lost only leaves its repair to the periodic pass.
package hint

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/pkg/engine"
)

// The labels that generated objects, and sources that have been copied, carry.
const (
	GeneratedLabel = "generate.kyverno.io/policy-name"
	SourceLabel    = "generate.kyverno.io/clone-source"
)

const (
	leaseName  = "sluice-repair-hints"
	annotation = "sluice.dev/hints"

	// maxNameBytes is above the longest group, version, kind, namespace and name
	// together. With it a batch stays within the 256 KiB of all annotations.
	maxNameBytes = 768
	batchSize    = 256
	// DefaultQueueSize is more than a second of an API server's writes.
	DefaultQueueSize = 16 * batchSize

	// gap lets hints gather, and retryDelay follows a failed write.
	gap        = 50 * time.Millisecond
	retryDelay = time.Second
	// writeTimeout also bounds the last write, at shutdown.
	writeTimeout = 2 * time.Second
)

// Relay carries hints to the leader, and the leader's wish for them to its webhooks.
type Relay struct {
	leases     coordinationclient.LeaseInterface
	username   string
	maxWaiting int
	arrived    chan struct{}
	changes    notify.Hub

	mu        sync.Mutex
	waiting   sets.Set[engine.Ref]
	dropped   int
	resources []engine.APIResource
	known     bool
}

// New returns a relay that ignores the writes of username, which is Sluice's own.
// It drops the hints that arrive while queueSize are waiting.
func New(leases coordinationclient.LeaseInterface, username string, queueSize int) *Relay {
	return &Relay{leases: leases, username: username, maxWaiting: queueSize, arrived: make(chan struct{}, 1), waiting: sets.New[engine.Ref]()}
}

// Request replaces the resources that hints are wanted for.
func (r *Relay) Request(resources []engine.APIResource) {
	resources = slices.Compact(slices.SortedFunc(slices.Values(resources), func(a, b engine.APIResource) int {
		return cmp.Compare(a.Resource.String(), b.Resource.String())
	}))
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.known || !slices.Equal(r.resources, resources) {
		r.resources, r.known = resources, true
		r.changes.Notify()
	}
}

// Requested returns those resources, read-only. Known is false until this leader has asked.
func (r *Relay) Requested() (resources []engine.APIResource, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.resources, r.known
}

// Subscribe returns a channel that signals when Requested has changed.
func (r *Relay) Subscribe() <-chan struct{} { return r.changes.Subscribe() }

// Hint queues the name of a request's object. It never blocks.
func (r *Relay) Hint(request *engine.Request) {
	ref := request.Ref()
	ref.UID, ref.Subresource = "", ""
	if request.Attributes().User.Username != r.username && len(ref.APIVersion)+len(ref.Kind)+len(ref.Namespace)+len(ref.Name) <= maxNameBytes {
		r.add(ref)
	}
}

func (r *Relay) add(refs ...engine.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, ref := range refs {
		if len(r.waiting) < r.maxWaiting {
			r.waiting.Insert(ref)
		} else if !r.waiting.Has(ref) {
			r.dropped++
		}
	}
	notify.Send(r.arrived)
}

// take returns the next batch, and how many hints were dropped since the last.
func (r *Relay) take() (batch []engine.Ref, dropped int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ref := range r.waiting {
		if len(batch) == batchSize {
			notify.Send(r.arrived)
			break
		}
		batch = append(batch, ref)
	}
	r.waiting.Delete(batch...)
	dropped, r.dropped = r.dropped, 0
	return batch, dropped
}

// Run sends hints until ctx ends. Every replica runs it.
func (r *Relay) Run(ctx context.Context) error {
	log := logr.FromContextOrDiscard(ctx)
	for last := false; !last; notify.Pause(ctx, gap) {
		select {
		case <-ctx.Done():
			last = true
		case <-r.arrived:
		}
		batch, dropped := r.take()
		if dropped > 0 {
			log.Info("Too many changes to pass on; some are left to the periodic pass", "dropped", dropped)
		}
		if err := r.send(ctx, batch); err != nil {
			log.Error(err, "Cannot tell the leader of changed objects")
			r.add(batch...)
			notify.Pause(ctx, retryDelay)
		}
	}
	return nil
}

func (r *Relay) send(ctx context.Context, batch []engine.Ref) error {
	if len(batch) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	names := make([][4]string, len(batch))
	for i, ref := range batch {
		names[i] = [4]string{ref.APIVersion, ref.Kind, ref.Namespace, ref.Name}
	}
	encoded, _ := json.Marshal(names) // strings always encode
	// The time makes a repeated hint a change.
	lease := coordinationapply.Lease(leaseName, "").
		WithAnnotations(map[string]string{annotation: string(encoded)}).
		WithSpec(coordinationapply.LeaseSpec().WithRenewTime(metav1.NowMicro()))
	_, err := r.leases.Apply(ctx, lease, metav1.ApplyOptions{FieldManager: "sluice", Force: true})
	if apierrors.IsInvalid(err) {
		logr.FromContextOrDiscard(ctx).Error(err, "Dropped hints that cannot be stored")
		return nil
	}
	return err
}

// Follow calls hinted for the hints of all replicas, until ctx ends. The leader
// runs it, and what it has requested lapses with it.
func (r *Relay) Follow(ctx context.Context, hinted func(engine.Ref)) {
	deliver := func(object any) {
		var names [][4]string
		if err := json.Unmarshal([]byte(object.(*coordinationv1.Lease).Annotations[annotation]), &names); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot read hints", "lease", leaseName)
		}
		for _, name := range names {
			hinted(engine.Ref{APIVersion: name[0], Kind: name[1], Namespace: name[2], Name: name[3]})
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cluster.ListWatch(r.leases, func(options *metav1.ListOptions) {
			options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, leaseName).String()
		}),
		ObjectType: &coordinationv1.Lease{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: deliver, UpdateFunc: func(_, object any) { deliver(object) }},
	})
	informer.RunWithContext(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resources, r.known = nil, false
}
