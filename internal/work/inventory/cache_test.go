package inventory

import (
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	testingclock "k8s.io/utils/clock/testing"

	"sluice.dev/sluice/internal/work/records"
)

// stalled has listed nothing, and sees no change.
type stalled struct{ cache.SharedIndexInformer }

func (stalled) HasSynced() bool { return true }

func TestANewTriggerNeverLosesItsNamesakesInventory(t *testing.T) {
	for name, test := range map[string]struct {
		unsynced, cached, foreign bool
		// later is the time until the next write of another Inventory.
		later time.Duration
		read  bool
	}{
		"an own write is read":                    {read: true},
		"an own write of the last period is read": {later: longestLag + time.Second, read: true},
		"a cached one is read":                    {foreign: true, cached: true, read: true},
		"an unsynced cache is not believed":       {foreign: true, unsynced: true, read: true},
		"an unknown one is not replaced":          {foreign: true},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			client, err := records.NewClient(&rest.Config{
				Host: "http://127.0.0.1", Transport: &memoryAPI{objects: map[string]*unstructured.Unstructured{}},
				ContentConfig: rest.ContentConfig{ContentType: "application/json"},
			}, metav1.NamespaceDefault)
			must(err)
			store, key := Store{Client: client, Cache: NewCache(client)}, Key{Kind: "ConfigMap"}
			if !test.unsynced {
				store.Cache.informer = stalled{store.Cache.informer}
			}
			clock := testingclock.NewFakeClock(time.Now())
			store.Cache.written = newRecentWrites(clock)
			writer, first := store, empty(key)
			if test.foreign {
				writer.Cache = nil
			}
			fill(first, "first")
			must(writer.Save(t.Context(), first))
			clock.Step(test.later)
			store.Cache.expect("another")
			if test.cached {
				head, err := client.Inventories.Get(t.Context(), key.ObjectName(), metav1.GetOptions{})
				must(err)
				cached, err := pack(head)
				must(err)
				must(store.Cache.informer.GetStore().Add(cached))
			}

			inv, err := store.LoadNew(t.Context(), key)
			must(err)
			if read := inv.stored != nil; read != test.read {
				t.Fatalf("read is %t, want %t", read, test.read)
			}
			if !test.read {
				fill(inv, "second")
				if err := store.Save(t.Context(), inv); !apierrors.IsAlreadyExists(err) {
					t.Errorf("Save returned %v, want AlreadyExists", err)
				}
			}
			inv, err = store.Load(t.Context(), key)
			must(err)
			if len(inv.Spec.Objects) != 2 || inv.Spec.Objects[1].Rule != "first" {
				t.Errorf("%d objects are left, want the namesake's two", len(inv.Spec.Objects))
			}
		})
	}
}
