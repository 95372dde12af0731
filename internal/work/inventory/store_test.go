package inventory

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// memoryAPI keeps versioned objects by path. It serves calls on the caller's
// goroutine, so that a test can put one writer between any two calls of another.
type memoryAPI struct {
	objects map[string]*unstructured.Unstructured
	version int
	before  func()
}

func (m *memoryAPI) RoundTrip(r *http.Request) (*http.Response, error) {
	if m.before != nil {
		m.before()
	}
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	body, refusal := m.serve(r)
	if refusal != nil {
		refusal.ErrStatus.APIVersion, refusal.ErrStatus.Kind = "v1", "Status"
		w.WriteHeader(int(refusal.ErrStatus.Code))
		body = refusal.ErrStatus
	}
	err := json.NewEncoder(w).Encode(body)
	return w.Result(), err
}

func (m *memoryAPI) serve(r *http.Request) (any, *apierrors.StatusError) {
	at, sent := r.URL.Path, &unstructured.Unstructured{}
	if r.Method != http.MethodGet {
		if err := json.NewDecoder(r.Body).Decode(&sent.Object); err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
	}
	if r.Method == http.MethodPost {
		at = path.Join(at, sent.GetName())
	} else if path.Base(at) == "inventories" {
		return m.collection(r)
	}
	stored, version := m.objects[at], sent.GetResourceVersion()
	if r.Method == http.MethodDelete {
		version, _, _ = unstructured.NestedString(sent.Object, "preconditions", "resourceVersion")
	}
	switch {
	case stored == nil && r.Method != http.MethodPost:
		return nil, apierrors.NewNotFound(schema.GroupResource{}, at)
	case stored != nil && r.Method == http.MethodPost:
		return nil, apierrors.NewAlreadyExists(schema.GroupResource{}, at)
	case stored != nil && version != "" && version != stored.GetResourceVersion():
		return nil, apierrors.NewConflict(schema.GroupResource{}, at, nil)
	case r.Method == http.MethodDelete:
		delete(m.objects, at)
	case r.Method != http.MethodGet:
		m.version++
		sent.SetResourceVersion(strconv.Itoa(m.version))
		stored, m.objects[at] = sent, sent
	}
	return stored.Object, nil
}

func (m *memoryAPI) collection(r *http.Request) (any, *apierrors.StatusError) {
	selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	var items []any
	for at, object := range m.objects {
		if path.Dir(at) == r.URL.Path && selector.Matches(labels.Set(object.GetLabels())) {
			if items = append(items, object.Object); r.Method == http.MethodDelete {
				delete(m.objects, at)
			}
		}
	}
	return map[string]any{"items": items}, nil
}

// fill gives an inventory a list that needs a part, and a Secret. No text empties it.
func fill(inv *Inventory, text string) {
	inv.Spec.Policy, inv.Spec.Rules, inv.Spec.Objects, inv.Secrets = sluicev1.PolicyReference{Name: "p"}, nil, nil, nil
	if text == "" {
		return
	}
	inv.Spec.Rules = []sluicev1.InventoryRule{{Name: text, Request: sluicev1.RetainedRequest{SecretKey: "k"}}}
	inv.Secrets = map[string][]byte{"k": []byte(text)}
	for i := range 2 {
		inv.Spec.Objects = append(inv.Spec.Objects, Entry{Rule: text, Message: strings.Repeat(strconv.Itoa(i), partBytes/2)})
	}
}

func TestASaveNeverDamagesTheOneThatOvertookIt(t *testing.T) {
	for _, test := range []struct{ slow, fast string }{{"", "fast"}, {"slow", "fast"}, {"slow", ""}} {
		for nth, overtaken := 1, true; overtaken; nth++ {
			overtaken = false
			t.Run(fmt.Sprintf("%q before call %d of %q", test.fast, nth, test.slow), func(t *testing.T) {
				must := func(err error) {
					t.Helper()
					if err != nil {
						t.Fatal(err)
					}
				}
				api := &memoryAPI{objects: map[string]*unstructured.Unstructured{}}
				client, err := records.NewClient(&rest.Config{
					Host: "http://127.0.0.1", Transport: api, ContentConfig: rest.ContentConfig{ContentType: "application/json"},
				}, metav1.NamespaceDefault)
				must(err)
				store := Store{Client: client}
				loaded := func() *Inventory {
					inv, err := store.Load(t.Context(), Key{Kind: "ConfigMap"})
					must(err)
					return inv
				}
				filled := func(text string) *Inventory {
					inv := loaded()
					fill(inv, text)
					return inv
				}
				must(store.Save(t.Context(), filled("first")))

				slow, calls, want := filled(test.slow), 0, test.slow
				api.before = func() {
					if calls++; calls == nth {
						overtaken, want = true, test.fast
						must(store.Save(t.Context(), filled(test.fast)))
					}
				}
				if err := store.Save(t.Context(), slow); !overtaken {
					must(err)
				}
				api.before = nil

				got := loaded()
				if want != "" && (len(got.Spec.Objects) != 2 || got.Spec.Objects[1].Rule != want || string(got.Secrets["k"]) != want) {
					t.Errorf("%d objects and the Secret %q are left, want both objects and the Secret of %q", len(got.Spec.Objects), got.Secrets["k"], want)
				}
				if want == "" && got.stored != nil {
					t.Error("the removed inventory is back")
				}
				must(store.Save(t.Context(), filled("")))
				if len(api.objects) > 0 {
					t.Errorf("left behind: %q", slices.Sorted(maps.Keys(api.objects)))
				}
			})
		}
	}
}
