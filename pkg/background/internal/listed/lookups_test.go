package listed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/pkg/engine"
)

// tenants has a ConfigMap named settings in each of its namespaces, and counts calls.
type tenants struct {
	Cluster
	count, calls int
	unlistable   bool
}

func settingsOf(namespace string) engine.Ref {
	return engine.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: "settings"}
}

func objectAt(ref engine.Ref) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"size": int64(1)}}
	object.SetNamespace(ref.Namespace)
	object.SetName(ref.Name)
	object.SetLabels(map[string]string{"tenant": ref.Namespace})
	return object
}

func (c *tenants) ResourceFor(context.Context, string, string) (engine.APIResource, error) {
	return engine.APIResource{Namespaced: true}, nil
}

func (c *tenants) Get(_ context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	c.calls++
	return objectAt(ref), nil
}

func (c *tenants) StreamList(ctx context.Context, _ engine.Ref, _ labels.Selector, _ engine.PageSize, read func(io.Reader) (engine.Page, error)) error {
	list, err := lister{tenants: c}.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	list.SetKind("ConfigMapList")
	body, err := list.MarshalJSON()
	if err != nil {
		return err
	}
	_, err = read(bytes.NewReader(body))
	return err
}

func (c *tenants) Dynamic() dynamic.Interface { return lister{tenants: c} }

type lister struct {
	dynamic.ResourceInterface
	tenants *tenants
}

func (l lister) Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return l
}
func (l lister) Namespace(string) dynamic.ResourceInterface { return l }

func (l lister) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	l.tenants.calls++
	if l.tenants.unlistable {
		return nil, apierrors.NewForbidden(schema.GroupResource{}, "", nil)
	}
	list := &unstructured.UnstructuredList{}
	for i := range l.tenants.count {
		list.Items = append(list.Items, *objectAt(settingsOf(fmt.Sprint(i))))
	}
	return list, nil
}

func TestLookupsMakeNoCallForEachTrigger(t *testing.T) {
	const triggers = 1000
	for name, test := range map[string]struct {
		sources         int
		unlistable      bool
		calls, declined int
	}{
		"one source":                {sources: 1, calls: 1},
		"a source for each trigger": {sources: triggers, calls: listAfter + 1},
		"no right to list":          {sources: triggers, unlistable: true, calls: maxReads + 1, declined: triggers - maxReads},
	} {
		c := &tenants{count: test.sources, unlistable: test.unlistable}
		lookups, failed := NewLookups(c, ""), 0
		for i := range triggers {
			namespace := fmt.Sprint(i % test.sources)
			object, err := lookups.Get(t.Context(), settingsOf(namespace))
			if err != nil {
				failed++
			} else if object.GetNamespace() != namespace || object.Object["size"] != int64(1) {
				t.Fatalf("%s: got %v from the namespace %s", name, object, namespace)
			}
		}
		if c.calls != test.calls || failed != test.declined || lookups.Declined() != failed {
			t.Errorf("%s: %d calls, %d failed and %d declined, want %d calls and %d of both", name, c.calls, failed, lookups.Declined(), test.calls, test.declined)
		}
	}
}

func TestAListedKindAnswersAsTheAPIServerWould(t *testing.T) {
	c := &tenants{count: 20}
	lookups := NewLookups(c, "")
	for i := range c.count {
		if _, err := lookups.Get(t.Context(), settingsOf(fmt.Sprint(i))); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := lookups.Get(t.Context(), settingsOf("absent")); !apierrors.IsNotFound(err) {
		t.Errorf("got %v for an absent object, want NotFound", err)
	}
	selector, err := labels.Parse("tenant in (2, 10, 1)")
	if err != nil {
		t.Fatal(err)
	}
	for namespace, want := range map[string]string{"": "[1 10 2]", "2": "[2]", "3": "[]"} {
		got, err := namespacesOf(t, lookups, namespace, selector)
		if fmt.Sprint(got) != want || err != nil {
			t.Errorf("in %q: got %v and %v, want %s", namespace, got, err, want)
		}
	}
}

// namespacesOf streams a list in pages of two, and returns the namespace of each object.
func namespacesOf(t *testing.T, lookups *Lookups, namespace string, selector labels.Selector) (namespaces []string, err error) {
	t.Helper()
	ref := engine.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace}
	err = lookups.StreamList(t.Context(), ref, selector, engine.PageSize{Objects: 2}, func(body io.Reader) (engine.Page, error) {
		var page metav1.PartialObjectMetadataList
		err := json.NewDecoder(body).Decode(&page)
		for i := range page.Items {
			namespaces = append(namespaces, page.Items[i].Namespace)
		}
		return engine.Page{}, err
	})
	return namespaces, err
}

func TestAListIsReadOnceOrDeclined(t *testing.T) {
	for room, declined := range map[int]int{maxBytes: 0, 100: 2} {
		c := &tenants{count: 5}
		lookups := NewLookups(c, "")
		lookups.bytes = maxBytes - room
		for range 2 {
			got, err := namespacesOf(t, lookups, "", nil)
			if (err != nil) != (declined > 0) || err == nil && len(got) != c.count {
				t.Errorf("with room for %d bytes, got %q and %v", room, got, err)
			}
		}
		if c.calls != 1 || lookups.Declined() != declined {
			t.Errorf("with room for %d bytes, %d calls and %d declined, want 1 and %d", room, c.calls, lookups.Declined(), declined)
		}
	}
}

func TestAPageKeepsToItsSize(t *testing.T) {
	objects := [][]byte{[]byte("aaaa"), []byte("bb"), []byte("c")}
	for size, want := range map[engine.PageSize]int{
		{Objects: 5}:           3,
		{Objects: 2}:           2,
		{Objects: 5, Bytes: 6}: 2,
		{Objects: 5, Bytes: 1}: 1,
	} {
		if got := len(firstPage(objects, size)); got != want {
			t.Errorf("%+v: got %d objects, want %d", size, got, want)
		}
	}
}
