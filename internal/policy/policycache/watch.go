package policycache

import (
	"context"
	"fmt"
	"maps"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
)

const (
	// retryDelay is short and does not grow, because policies go stale meanwhile.
	retryDelay = time.Second
	// absentDelay is for a missing CRD, whose return discovery also announces.
	absentDelay = 30 * time.Second
	// removalTimeout bounds how long reading a CRD can hold a snapshot up.
	removalTimeout = 2 * time.Second
	// startTimeout bounds the read of a CRD that precedes a watch. It is generous, because
	// with an API server that always takes longer, the policies would never be loaded.
	startTimeout = 30 * time.Second
)

// watch feeds the store until ctx ends. A kind without a CRD has no objects.
func (s *store) watch(ctx context.Context) {
	kindsChanged := s.cache.cluster.Subscribe()
	source := cluster.ListWatch(s.cache.cluster.Dynamic().Resource(s.kind.Resource).Namespace(s.namespace), nil)
	reflector := cache.NewReflectorWithOptions(source, &unstructured.Unstructured{}, s, cache.ReflectorOptions{
		Name:    s.kind.Name,
		Backoff: &wait.Backoff{Duration: retryDelay, Factor: 1, Jitter: 0.5, Steps: math.MaxInt32, Cap: retryDelay},
	})
	for ctx.Err() == nil {
		delay := retryDelay
		uid, exists, err := s.readDefinition(ctx, startTimeout)
		switch {
		case err != nil:
		case exists:
			s.define(uid)
			err = reflector.ListAndWatchWithContext(ctx)
		default:
			if s.define("") {
				s.log.Info("The CRD is not installed")
			}
			err, delay = s.Replace(nil, ""), absentDelay
		}
		if err != nil && ctx.Err() == nil {
			s.log.Error(err, "Cannot watch the kind")
		}
		select {
		case <-ctx.Done():
		case <-kindsChanged:
		case <-time.After(delay):
		}
	}
}

// readDefinition reads the kind's CRD live. The UID is empty unless the CRD
// exists and is not being removed.
func (s *store) readDefinition(ctx context.Context, timeout time.Duration) (uid types.UID, exists bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	name := s.kind.Resource.GroupResource().String()
	crd, err := s.cache.cluster.Metadata().Resource(cluster.Definitions).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "", false, nil
	case err != nil:
		return "", false, fmt.Errorf("read the CRD %s: %w", name, err)
	case crd.DeletionTimestamp != nil:
		return "", true, nil
	default:
		return crd.UID, true, nil
	}
}

// define records the UID of the kind's CRD, and reports whether it is new. The
// policies of an earlier CRD went with it.
func (s *store) define(uid types.UID) bool {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if uid == s.definition {
		return !s.listed
	}
	if uid != "" {
		for key := range s.records {
			s.remove(key)
		}
	}
	s.definition = uid
	s.cache.edited()
	return true
}

// classifyRemovals finds out which removed policies went with their CRD. Their
// watch events look like any others, but the CRD is marked before they are sent.
func (s *store) classifyRemovals(ctx context.Context) error {
	s.cache.mu.Lock()
	removed := maps.Clone(s.removed)
	s.cache.mu.Unlock()
	if len(removed) == 0 {
		return nil
	}
	current, _, err := s.readDefinition(ctx, removalTimeout)
	if err != nil {
		return err
	}
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	for key, definition := range removed {
		if now, pending := s.removed[key]; !pending || now != definition {
			continue
		}
		delete(s.removed, key)
		if current == "" || current != definition {
			s.removedWithCRD[key] = true
			s.log.Info("A policy went with its CRD", "policy", key.String())
		}
	}
	s.cache.edited()
	return nil
}
