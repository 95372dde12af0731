package listed

import (
	"context"
	"fmt"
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
			object, err := lookups.ConfigMap(t.Context(), namespace, "settings")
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
		objects, err := lookups.List(t.Context(), engine.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace}, selector)
		var got []string
		for i := range objects {
			got = append(got, objects[i].GetNamespace())
		}
		if fmt.Sprint(got) != want || err != nil {
			t.Errorf("in %q: got %v and %v, want %s", namespace, got, err, want)
		}
	}
}

func TestALongListIsLeftToTheWorkers(t *testing.T) {
	for count, declined := range map[int]int{10: 0, maxListBytes / 50: 2} {
		c := &tenants{count: count}
		lookups := NewLookups(c, "")
		for range 2 {
			objects, err := lookups.List(t.Context(), engine.Ref{APIVersion: "v1", Kind: "ConfigMap"}, nil)
			if (err != nil) != (declined > 0) || err == nil && len(objects) != count {
				t.Errorf("of %d objects, got %d and %v", count, len(objects), err)
			}
		}
		if c.calls != 1 || lookups.Declined() != declined {
			t.Errorf("%d objects: %d calls and %d declined, want 1 and %d", count, c.calls, lookups.Declined(), declined)
		}
	}
}
