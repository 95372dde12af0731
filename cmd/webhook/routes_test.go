package main

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"sluice.dev/sluice/internal/policy/policycache"
)

// heldLists answers each list of ClusterPolicies with what a test sends it.
type heldLists struct {
	metadata.Getter
	replies chan []metav1.PartialObjectMetadata
	held    bool
}

func (h heldLists) Resource(resource schema.GroupVersionResource) metadata.Getter {
	h.held = resource.Resource == "clusterpolicies"
	return h
}

func (h heldLists) List(ctx context.Context, _ metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	if !h.held {
		return &metav1.PartialObjectMetadataList{}, nil
	}
	select {
	case items := <-h.replies:
		return &metav1.PartialObjectMetadataList{Items: items}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// unknownRoute returns a function that starts a review of a route that is not
// loaded, and returns once it waits for a list.
func unknownRoute() (review func(context.Context) <-chan error, replies chan<- []metav1.PartialObjectMetadata) {
	client := heldLists{replies: make(chan []metav1.PartialObjectMetadata)}
	r := newRoutes(func() *policycache.Snapshot { return policycache.NewSnapshot() }, client)
	return func(ctx context.Context) <-chan error {
		done := make(chan error, 1)
		go func() {
			_, err := r.Route(ctx, "/validate/fail/other")
			done <- err
		}()
		synctest.Wait()
		return done
	}, client.replies
}

func TestACancelledReviewFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		review, replies := unknownRoute()
		ctx, cancel := context.WithCancel(t.Context())
		first := review(t.Context())
		// These three share the second check, which the cancelled one runs.
		cancelled, second, third := review(ctx), review(t.Context()), review(t.Context())
		replies <- nil
		synctest.Wait()
		cancel()
		if err := <-cancelled; !errors.Is(err, context.Canceled) {
			t.Errorf("the cancelled review got %v", err)
		}
		replies <- nil
		if err := errors.Join(<-first, <-second, <-third); err != nil {
			t.Error(err)
		}
	})
}

func TestAReviewTrustsNoListFromBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		review, replies := unknownRoute()
		early, late := review(t.Context()), review(t.Context())
		replies <- nil
		if err := <-early; err != nil {
			t.Error(err)
		}
		replies <- []metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{Name: "new", UID: "1", Generation: 1}}}
		if <-late == nil {
			t.Error("a review was admitted although its policy is not loaded")
		}
	})
}
