package eval

import (
	"errors"
	"io"
	"iter"
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/pkg/engine/model"
)

// iteratedPageSize is for [State.Objects]. Each background worker may hold one page, which
// for Pods is about 2 MiB.
var iteratedPageSize = model.PageSize{Objects: 100, Bytes: 4 << 20}

var errStopped = errors.New("the caller wants no more objects")

// Objects yields the objects of a list as the current policy, and ends with the first
// error. With a Streamer it holds one page at a time, however long the list is.
//
// A page waits for the memory of lookups, but gives it back before its objects are
// yielded. The caller may write to them, and the reviews of those writes have lookups too.
func (s *State) Objects(ref Ref, selector labels.Selector) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		err := s.visitObjects(ref, selector, func(object *unstructured.Unstructured) bool { return yield(object, nil) })
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func (s *State) visitObjects(ref Ref, selector labels.Selector, visit func(*unstructured.Unstructured) bool) error {
	if s.lookups.Streamer == nil {
		objects, err := s.Cluster().List(s.Context(), ref, selector)
		for i := range objects {
			if !visit(&objects[i]) {
				return errStopped
			}
		}
		return err
	}
	if err := s.Confine(ref); err != nil {
		return err
	}
	return s.lookups.Streamer.StreamList(s.Context(), ref, selector, iteratedPageSize, func(body io.Reader) (model.Page, error) {
		page, err := s.fetchAlone(func(f fetch) (err error) {
			f.Value, err = f.parseObject(body, math.MaxInt)
			return err
		})
		s.ReleaseLookups()
		for _, item := range page.Value.At("items").Items() {
			if !visit(&unstructured.Unstructured{Object: withKindOf(page.Value, item).Map()}) {
				return model.Page{}, errStopped
			}
		}
		return describePage(page.Value), err
	})
}
