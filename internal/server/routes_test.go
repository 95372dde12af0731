package server

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	metadatafake "k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"

	"sluice.dev/sluice/pkg/engine"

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
	r := NewRoutes(func() *policycache.Snapshot { return policycache.NewSnapshot() }, client)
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

func TestUnknownRoute(t *testing.T) {
	loaded := policycache.NewSnapshot(policycache.Entry{Key: engine.Key{Kind: "ClusterPolicy", Name: "a"}, UID: "1", Generation: 2})
	for name, test := range map[string]struct {
		stored  metav1.ObjectMeta
		listErr error
		gone    bool
	}{
		"nothing is left to load": {stored: metav1.ObjectMeta{Name: "a", UID: "1", Generation: 2}, gone: true},
		"a policy is new":         {stored: metav1.ObjectMeta{Name: "b", UID: "2", Generation: 1}},
		"a policy was edited":     {stored: metav1.ObjectMeta{Name: "a", UID: "1", Generation: 3}},
		"a policy was replaced":   {stored: metav1.ObjectMeta{Name: "a", UID: "2", Generation: 1}},
		"the list fails":          {listErr: errors.New("refused")},
	} {
		client := metadatafake.NewSimpleMetadataClient(runtime.NewScheme())
		client.PrependReactor("list", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
			if test.listErr != nil {
				return true, nil, test.listErr
			}
			list := &metav1.List{}
			if action.GetResource().Resource == "clusterpolicies" {
				list.Items = []runtime.RawExtension{{Object: &metav1.PartialObjectMetadata{ObjectMeta: test.stored}}}
			}
			return true, list, nil
		})
		r := NewRoutes(func() *policycache.Snapshot { return loaded }, client)
		if set, err := r.Route(t.Context(), "/validate/fail/other"); (set != nil) != test.gone || (err == nil) != test.gone {
			t.Errorf("%s: got %v, %v", name, set, err)
		}
	}
}
