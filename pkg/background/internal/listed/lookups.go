package listed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// listAfter is how many different reads of one kind are made singly. The kind
	// is then taken to be read for each trigger, and is listed.
	listAfter = 16
	// maxReads bounds the single reads of a sweep, which makes them one after
	// another. Triggers that need more are better left to the workers.
	maxReads = 256
	// maxBytes bounds what a sweep keeps. It holds tens of thousands of small objects.
	maxBytes = 32 << 20
)

var errDeclined = errors.New("the lookup is left to the trigger's resync")

// Cluster is what rules read.
type Cluster interface {
	apply.Cluster
	engine.Resolver
	engine.Streamer
}

// Lookups is a cluster in which rules share their reads of sources, targets and
// context. It declines those that it has no room for. Lists are shared only through
// StreamList, which is how an engine reads them. It is safe for concurrent use.
type Lookups struct {
	Cluster
	// namespace is the policy's, or empty.
	namespace string

	mu       sync.Mutex
	replies  map[request]reply
	kinds    map[kind]*wholeKind
	bytes    int
	declined int
}

// request identifies a read.
type request struct {
	verb string
	ref  engine.Ref
	// detail is the selector of a list, or the whole of a call.
	detail string
}

// reply is kept as JSON, whose size is known and small.
type reply struct {
	objects [][]byte
	call    engine.Reply
	err     error
}

// NewLookups returns the lookups of a policy in a namespace, which is empty for a cluster-wide one.
func NewLookups(c Cluster, namespace string) *Lookups {
	return &Lookups{Cluster: c, namespace: namespace, replies: map[request]reply{}, kinds: map[kind]*wholeKind{}}
}

// Declined counts the reads that were not made. A rule may hide such an error behind
// a default, so nothing that was rendered while the count rose can be trusted.
func (l *Lookups) Declined() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.declined
}

var _ engine.Streamer = (*Lookups)(nil)

// Get implements engine.Cluster.
func (l *Lookups) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	encoded, err := l.object(ctx, ref)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, utiljson.Unmarshal(encoded, &object.Object)
}

// StreamObject implements engine.Streamer.
func (l *Lookups) StreamObject(ctx context.Context, ref engine.Ref, read func(io.Reader) error) error {
	encoded, err := l.object(ctx, ref)
	if err != nil {
		return err
	}
	return read(bytes.NewReader(encoded))
}

// StreamList implements engine.Streamer.
func (l *Lookups) StreamList(ctx context.Context, ref engine.Ref, selector labels.Selector, size engine.PageSize, read func(io.Reader) (engine.Page, error)) error {
	objects, err := l.objects(ctx, ref, selector)
	if err != nil {
		return err
	}
	for len(objects) > 0 {
		items := firstPage(objects, size)
		objects = objects[len(items):]
		page := slices.Concat([]byte(`{"kind":"List","items":[`), bytes.Join(items, []byte(",")), []byte(`]}`))
		if _, err := read(bytes.NewReader(page)); err != nil {
			return err
		}
	}
	return nil
}

// firstPage returns as many objects as fit in a page, and at least one.
func firstPage(objects [][]byte, size engine.PageSize) [][]byte {
	taken := 0
	for i, object := range objects {
		taken += len(object)
		if i > 0 && (int64(i) == size.Objects || size.Bytes > 0 && int64(taken) > size.Bytes) {
			return objects[:i]
		}
	}
	return objects
}

// object returns the JSON of one object.
func (l *Lookups) object(ctx context.Context, ref engine.Ref) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := request{verb: "get", ref: ref}
	if whole := l.wholeKindFor(ctx, key); whole != nil {
		if encoded, found := whole.get(ref); found {
			return encoded, nil
		}
		if whole.covers(ref) && ref.Name != "" && (ref.Namespace != "" || !whole.resource.Namespaced) {
			return nil, apierrors.NewNotFound(whole.resource.Resource.GroupResource(), ref.Name)
		}
	}
	r := l.once(key, func() reply {
		object, err := l.Cluster.Get(ctx, ref)
		if err != nil {
			return reply{err: err}
		}
		return reply{objects: [][]byte{encode(object)}}
	})
	if r.err != nil {
		return nil, r.err
	}
	return r.objects[0], nil
}

// objects returns the JSON of each object of a list. A nil selector selects everything.
func (l *Lookups) objects(ctx context.Context, ref engine.Ref, selector labels.Selector) ([][]byte, error) {
	if selector == nil {
		selector = labels.Everything()
	}
	if _, selects := selector.Requirements(); !selects {
		return nil, nil // it would print as the selector of everything
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	key := request{verb: "list", ref: ref, detail: selector.String()}
	if whole := l.wholeKindFor(ctx, key); whole != nil && whole.covers(ref) {
		return whole.list(ref.Namespace, selector), nil
	}
	r := l.once(key, func() reply { return l.list(ctx, ref, selector) })
	return r.objects, r.err
}

// list reads a list page by page, and declines one that there is no room for.
func (l *Lookups) list(ctx context.Context, ref engine.Ref, selector labels.Selector) (r reply) {
	room := maxBytes - l.bytes
	size := engine.PageSize{Objects: cluster.PageSize, Bytes: cluster.PageBytes}
	err := l.Cluster.StreamList(ctx, ref, selector, size, func(body io.Reader) (engine.Page, error) {
		var page unstructured.UnstructuredList
		if err := json.NewDecoder(body).Decode(&page); err != nil {
			return engine.Page{}, err
		}
		for i := range page.Items {
			encoded := encode(&page.Items[i])
			r.objects = append(r.objects, encoded)
			room -= len(encoded)
		}
		if room < 0 {
			l.declined++
			return engine.Page{}, errDeclined
		}
		return engine.Page{Items: len(page.Items), Continue: page.GetContinue()}, nil
	})
	if err != nil {
		return reply{err: err}
	}
	return r
}

// Call implements engine.Cluster.
func (l *Lookups) Call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	detail := fmt.Sprintf("%q %q %q %q %q %q", call.Method, call.Path, call.URL, call.Headers, call.CABundle, call.Body)
	r := l.once(request{verb: "call", detail: detail}, func() reply {
		answer, err := l.Cluster.Call(ctx, call)
		return reply{call: answer, err: err}
	})
	r.call.Body = slices.Clone(r.call.Body)
	return r.call, r.err
}

// once returns the reply to a read, which it makes only the first time.
func (l *Lookups) once(key request, read func() reply) reply {
	if r, known := l.replies[key]; known {
		if r.err != nil && !apierrors.IsNotFound(r.err) {
			l.declined++ // a resync may have better luck
		}
		return r
	}
	if len(l.replies) >= maxReads || l.bytes >= maxBytes {
		l.declined++
		return reply{err: errDeclined}
	}
	r := read()
	l.replies[key] = r
	l.bytes += len(key.detail) + len(r.call.Body) + sizeOf(r.objects)
	return r
}

func sizeOf(objects [][]byte) (size int) {
	for _, encoded := range objects {
		size += len(encoded)
	}
	return size
}

func encode(object *unstructured.Unstructured) []byte {
	encoded, _ := json.Marshal(object.Object) // it was decoded from JSON
	return encoded
}
