package eval

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// listPageSize is for a list that a rule holds whole. It is kubectl's. The rule's own
// limit bounds the bytes, as they arrive.
var listPageSize = model.PageSize{Objects: 500}

// Observer is told what [State.Get] and [State.List] have read.
type Observer interface {
	Got(ref Ref, object value.Value, err error)
	Listed(ref Ref, selector labels.Selector, objects []value.Value)
}

// Get reads an object, or its subresource, as the current policy.
func (s *State) Get(ref Ref) (Loaded, error) {
	object, err := s.get(ref)
	if s.Observer != nil {
		s.Observer.Got(ref, object.Value, err)
	}
	return object, err
}

func (s *State) get(ref Ref) (Loaded, error) {
	if s.lookups.Streamer == nil {
		return s.convertObject(s.Cluster().Get(s.Context(), ref))
	}
	if err := s.Confine(ref); err != nil {
		return Loaded{}, err
	}
	return s.fetchShared(readKey{ref: ref}, func(f fetch) error {
		return s.lookups.Streamer.StreamObject(f.ctx, ref, func(body io.Reader) (err error) {
			f.Value, err = f.parseObject(body, s.lookups.MaxBytes)
			return err
		})
	})
}

// ConfigMap reads a ConfigMap as the current policy.
func (s *State) ConfigMap(namespace, name string) (Loaded, error) {
	if s.lookups.Streamer == nil {
		return s.convertObject(s.Cluster().ConfigMap(s.Context(), namespace, name))
	}
	return s.get(Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: name})
}

// List reads an array of objects as the current policy. A nil selector selects everything.
func (s *State) List(ref Ref, selector labels.Selector) (Loaded, error) {
	objects, err := s.list(ref, selector)
	if s.Observer != nil && err == nil {
		s.Observer.Listed(ref, selector, objects.Value.Items())
	}
	return objects, err
}

func (s *State) list(ref Ref, selector labels.Selector) (Loaded, error) {
	if s.lookups.Streamer == nil {
		return s.convertList(s.Cluster().List(s.Context(), ref, selector))
	}
	if err := s.Confine(ref); err != nil {
		return Loaded{}, err
	}
	key := readKey{ref: ref, list: true}
	if selector != nil {
		// A selector that selects nothing prints as "", as does one that selects everything.
		if _, selects := selector.Requirements(); !selects {
			return Loaded{Value: value.Array()}, nil
		}
		key.selector = selector.String()
	}
	return s.fetchShared(key, func(f fetch) error {
		var objects []value.Value
		err := s.lookups.Streamer.StreamList(f.ctx, ref, selector, listPageSize, func(body io.Reader) (model.Page, error) {
			page, err := f.parseObject(body, s.lookups.MaxBytes)
			for _, item := range page.At("items").Items() {
				objects = append(objects, withKindOf(page, item))
			}
			return describePage(page), err
		})
		f.Value = value.Array(objects...)
		return err
	})
}

func describePage(page value.Value) model.Page {
	return model.Page{Items: len(page.At("items").Items()), Continue: page.At("metadata", "continue").Str()}
}

// parseObject reads an object or a page. It stops once the fetch has read more than maxBytes.
func (f fetch) parseObject(body io.Reader, maxBytes int) (value.Value, error) {
	text, err := f.readAll(io.LimitReader(body, int64(min(maxBytes-f.Bytes, math.MaxInt-1))+1))
	if err != nil {
		return value.Value{}, err
	}
	if f.Bytes > maxBytes {
		return value.Value{}, fmt.Errorf("the rule loads more than the limit of %d bytes", maxBytes)
	}
	if err := f.reserve(parsedSize(text)); err != nil {
		return value.Value{}, err
	}
	object, err := value.Parse(text)
	if err != nil || object.At("kind").Str() == "" {
		return value.Value{}, errNotAnObject
	}
	return object, nil
}

var errNotAnObject = errors.New("the reply is not a Kubernetes object")

// withKindOf gives an item the apiVersion and kind of its list. The API server
// leaves them out of the items of built-in kinds.
func withKindOf(list, item value.Value) value.Value {
	if _, found := item.Get("kind"); found {
		return item
	}
	kind := strings.TrimSuffix(list.At("kind").Str(), "List")
	return item.With("apiVersion", list.At("apiVersion")).With("kind", value.String(kind))
}

// convertObject converts what a Cluster has returned.
func (s *State) convertObject(object *unstructured.Unstructured, err error) (Loaded, error) {
	if err != nil {
		return Loaded{}, err
	}
	return s.convert(object.Object)
}

// convertList converts what a Cluster has returned.
func (s *State) convertList(objects []unstructured.Unstructured, err error) (Loaded, error) {
	if err != nil {
		return Loaded{}, err
	}
	items := make([]any, len(objects))
	for i := range objects {
		items[i] = objects[i].Object
	}
	return s.convert(items)
}

func (s *State) convert(content any) (Loaded, error) {
	return s.fetchAlone(func(f fetch) (err error) {
		if f.Value, err = value.From(content); err != nil {
			return err
		}
		f.Bytes = f.Value.Size(s.lookups.MaxBytes)
		return f.reserve(f.Bytes)
	})
}
