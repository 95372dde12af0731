package history

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"

	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine"
)

// rewatchDelay is short and does not grow, because the API server forgets changes.
const rewatchDelay = time.Second

// follow reads every change of one kind of policy, until ctx ends. A reflector
// would not do: it starts with a list, which skips what happened before.
func (h *History) follow(ctx context.Context, kind kinds.Kind) {
	log := logr.FromContextOrDiscard(ctx).WithValues("kind", kind.Name)
	for ctx.Err() == nil {
		err := h.watch(ctx, kind)
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			log.V(1).Info("Some changes of policies can no longer be read")
			h.setPosition(kind, position{})
			continue
		}
		if err != nil && ctx.Err() == nil {
			log.V(1).Info("Cannot follow the changes of policies", "error", err.Error())
		}
		notify.Pause(ctx, rewatchDelay)
	}
}

// watch goes on from the kind's position, or from a list if there is none, until the watch breaks off.
func (h *History) watch(ctx context.Context, kind kinds.Kind) error {
	definition := h.config.Policies.Snapshot().Definition(kind.Name)
	if definition == "" {
		return nil // the CRD is not in service
	}
	resumable, err := h.resumable(ctx, kind, h.position(kind), definition)
	if err == nil && !resumable {
		err = h.relist(ctx, kind, definition)
	}
	if err != nil {
		return err
	}

	at := h.position(kind)
	events, err := h.config.Cluster.Resource(kind.Resource).Watch(ctx, metav1.ListOptions{ResourceVersion: at.ResourceVersion, AllowWatchBookmarks: true})
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if event.Type == watch.Error || !ok {
			return apierrors.FromObject(event.Object)
		}
		if event.Type != watch.Bookmark {
			h.observe(kind, object, definition, false)
		}
		if event.Type == watch.Deleted {
			h.observeDeletion(keyOf(kind, object), false)
		}
		at.ResourceVersion = object.GetResourceVersion()
		h.setPosition(kind, at)
	}
	return nil
}

// resumable reports whether a position is one of this cluster. After a restore of
// etcd it may lie in the future, and a watch from there would silently wait.
func (h *History) resumable(ctx context.Context, kind kinds.Kind, at position, definition types.UID) (bool, error) {
	if at.ResourceVersion == "" || at.Definition != definition {
		return false, nil
	}
	list, err := h.config.Cluster.Resource(kind.Resource).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return false, err
	}
	order, err := resourceversion.CompareResourceVersion(at.ResourceVersion, list.GetResourceVersion())
	return err == nil && order <= 0, nil
}

// relist reads the policies as they are now. Whatever led to that is unknown.
func (h *History) relist(ctx context.Context, kind kinds.Kind, definition types.UID) error {
	list, err := h.config.Cluster.Resource(kind.Resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing: %w", err)
	}
	listed := map[engine.Key]bool{}
	for i := range list.Items {
		listed[keyOf(kind, &list.Items[i])] = true
		h.observe(kind, &list.Items[i], definition, true)
	}
	for _, key := range h.existing(kind) {
		if !listed[key] {
			h.observeDeletion(key, true)
		}
	}
	h.setPosition(kind, position{ResourceVersion: list.GetResourceVersion(), Definition: definition})
	notify.Send(h.unsaved)
	return nil
}

// observe takes note of a policy as it is stored. AfterGap says that changes may have been missed.
func (h *History) observe(kind kinds.Kind, object *unstructured.Unstructured, definition types.UID, afterGap bool) {
	key := keyOf(kind, object)
	next := version{uid: object.GetUID(), generation: object.GetGeneration(), definition: definition, written: lastEdit(object)}
	if h.knows(key, next) {
		return
	}
	if afterGap {
		next.written = time.Now() // what was written for it until now may have been Kyverno's doing
	}
	next.program = h.compile(key, object)

	h.mu.Lock()
	p := h.policies[key]
	if p == nil {
		p = &policy{Key: key}
	}
	p.update(next, afterGap, time.Now())
	relevant := len(p.Rules)+len(p.Removed) > 0
	if relevant {
		h.policies[key] = p
	}
	h.mu.Unlock()
	if relevant {
		h.announce(key)
	}
}

func (h *History) observeDeletion(key engine.Key, afterGap bool) {
	h.mu.Lock()
	p := h.policies[key]
	if p != nil {
		if afterGap {
			p.markUncertain()
		}
		p.delete(time.Now())
	}
	h.mu.Unlock()
	if p != nil {
		h.announce(key)
	}
}

func (h *History) announce(key engine.Key) {
	notify.Send(h.unsaved)
	h.config.Changed(key)
}

// compile returns the program of a stored generation, or nil if background work cannot rely on one.
func (h *History) compile(key engine.Key, object *unstructured.Unstructured) *engine.Program {
	entry, _ := h.config.Policies.Snapshot().Entry(key)
	if entry.UID == object.GetUID() && entry.Generation == object.GetGeneration() {
		return entry.Program
	}
	program, err := h.config.Compiler.Compile(object)
	if err != nil {
		program = h.config.Compiler.Salvage(object)
	}
	if program == nil || program.AdmissionOnly {
		return nil
	}
	return program
}

func (h *History) knows(key engine.Key, v version) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.policies[key]
	return p != nil && p.is(v.uid, v.generation)
}

// existing returns the policies of a kind that are not known to be deleted.
func (h *History) existing(kind kinds.Kind) []engine.Key {
	h.mu.Lock()
	defer h.mu.Unlock()
	var keys []engine.Key
	for key, p := range h.policies {
		if key.Kind == kind.Name && !p.Deleted {
			keys = append(keys, key)
		}
	}
	return keys
}

func (h *History) position(kind kinds.Kind) position {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.positions[kind.Name]
}

func (h *History) setPosition(kind kinds.Kind, at position) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.positions[kind.Name] = at
}

func keyOf(kind kinds.Kind, object metav1.Object) engine.Key {
	return engine.Key{Kind: kind.Name, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// lastEdit returns when anything but an object's status was last written, by the API server's clock.
func lastEdit(object metav1.Object) time.Time {
	last := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource == "" && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}
