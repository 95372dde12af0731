package cluster

import (
	"context"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

func TestEachPageIsTransformedBeforeTheNextIsRead(t *testing.T) {
	var steps []string
	next := map[string]string{"": "second"}
	source := TransformPages(&cache.ListWatch{
		ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			steps = append(steps, "list")
			return &corev1.ConfigMapList{
				ListMeta: metav1.ListMeta{ResourceVersion: "7", Continue: next[options.Continue]},
				Items:    make([]corev1.ConfigMap, 2),
			}, nil
		},
	}, func(any) (any, error) {
		steps = append(steps, "transform")
		return &metav1.PartialObjectMetadata{}, nil
	})

	list, _, err := pager.New(source.ListWithContext).ListWithAlloc(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"list", "transform", "transform", "list", "transform", "transform"}; !slices.Equal(steps, want) {
		t.Errorf("got the steps %v, want %v", steps, want)
	}
	if version := list.(metav1.ListInterface).GetResourceVersion(); version != "7" {
		t.Errorf("the list has the version %q", version)
	}
	items, err := meta.ExtractListWithAlloc(list)
	isWhole := func(item runtime.Object) bool {
		_, whole := item.(*corev1.ConfigMap)
		return whole
	}
	if err != nil || len(items) != 4 || slices.ContainsFunc(items, isWhole) {
		t.Errorf("got %v (%v), want four transformed items", items, err)
	}
}

// expiringSource has a list whose second page has expired.
type expiringSource struct {
	Source[*corev1.ConfigMapList]
	asked []metav1.ListOptions
}

func (s *expiringSource) List(_ context.Context, options metav1.ListOptions) (*corev1.ConfigMapList, error) {
	s.asked = append(s.asked, options)
	if options.Continue != "" {
		return nil, apierrors.NewResourceExpired("too old")
	}
	return &corev1.ConfigMapList{ListMeta: metav1.ListMeta{Continue: "second"}}, nil
}

func TestAnInformerNeverListsAllAtOnceNorTakesAPageForAll(t *testing.T) {
	source := &expiringSource{}
	relist := pager.New(ListWatch(source, nil).ListWithContext)
	relist.PageSize = 0
	if list, _, err := relist.List(t.Context(), metav1.ListOptions{ResourceVersion: "7"}); err == nil {
		t.Errorf("got the list %v, which lacks a page", list)
	}
	want := []metav1.ListOptions{{Limit: LargePageSize}, {Limit: LargePageSize, Continue: "second"}}
	if !slices.Equal(source.asked, want) {
		t.Errorf("asked for %v, want %v", source.asked, want)
	}
}
