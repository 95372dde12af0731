package cluster

import (
	"context"
	"errors"
	"testing"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

var (
	coreV1   = schema.GroupVersion{Version: "v1"}
	widgetV1 = schema.GroupVersion{Group: "example.com", Version: "v1"}
	widgetV2 = schema.GroupVersion{Group: "example.com", Version: "v2"}

	pods    = []metav1.APIResource{{Name: "pods/exec", Kind: "PodExecOptions"}, {Name: "pods", Kind: "Pod", Namespaced: true}}
	widgets = []metav1.APIResource{{Name: "widgets", Kind: "Widget"}}
)

// server answers discovery with its fields.
type server struct {
	resources   []Resource
	unavailable []schema.GroupVersion
	err         error
	reads       int
}

func (s *server) discoverer() *discoverer {
	d := newDiscoverer(func(context.Context) ([]Resource, []schema.GroupVersion, error) {
		s.reads++
		return s.resources, s.unavailable, s.err
	}, time.Minute)
	d.misses = rate.NewLimiter(0, missBurst)
	return d
}

func TestKindsResolve(t *testing.T) {
	s := &server{resources: append(append(resourcesOf(coreV1, pods), resourcesOf(widgetV2, widgets)...), resourcesOf(widgetV1, widgets)...)}
	d := s.discoverer()
	for _, test := range []struct {
		apiVersion, kind string
		want             schema.GroupVersionResource
	}{
		{"v1", "Pod", coreV1.WithResource("pods")},
		{"", "Widget", widgetV2.WithResource("widgets")},
		{"example.com/v1", "Widget", widgetV1.WithResource("widgets")},
		{"*", "Pod", coreV1.WithResource("pods")},
		{"*", "Widget", widgetV2.WithResource("widgets")},
		{"example.com/*", "Widget", widgetV2.WithResource("widgets")},
		{"*/v1", "Widget", widgetV1.WithResource("widgets")},
		{"apps/*", "Widget", schema.GroupVersionResource{}},
		{"v1", "Widget", schema.GroupVersionResource{}},
		{"v1", "PodExecOptions", schema.GroupVersionResource{}},
	} {
		got, err := d.ResourceFor(t.Context(), test.apiVersion, test.kind)
		if got.Resource != test.want || meta.IsNoMatchError(err) != test.want.Empty() {
			t.Errorf("%s %s: got %v, %v", test.apiVersion, test.kind, got, err)
		}
		if back, err := d.KindFor(t.Context(), test.want); back != got {
			t.Errorf("%v: got %v, %v", test.want, back, err)
		}
	}
	for selector, want := range map[string]int{"Pod": 1, "Pod/exec": 1, "Pod/*": 2, "Widget": 2, "v1/Widget": 1, "*": 3, "Gadget": 0} {
		if got, err := d.Resolve(t.Context(), engine.ParseKindSelector(selector)); len(got) != want || err != nil {
			t.Errorf("%s: got %v, %v", selector, got, err)
		}
	}
}

func TestMissesRefreshWithinALimit(t *testing.T) {
	s := &server{}
	d := s.discoverer()
	for range 100 {
		if _, err := d.ResourceFor(t.Context(), "", "Widget"); !meta.IsNoMatchError(err) {
			t.Fatal(err)
		}
	}
	if s.reads != 1+missBurst {
		t.Errorf("%d reads", s.reads)
	}
	changed := d.Subscribe()
	s.resources = resourcesOf(widgetV1, widgets)
	d.invalidate()
	if _, err := d.ResourceFor(t.Context(), "", "Widget"); err != nil || len(changed) != 1 {
		t.Errorf("after a new CRD: %v, %d signals", err, len(changed))
	}
}

func TestFailuresLoseNoKind(t *testing.T) {
	s := &server{resources: resourcesOf(widgetV1, widgets)}
	d := s.discoverer()
	for _, step := range []struct {
		name        string
		next        server
		kept, fails bool
	}{
		{"healthy", *s, true, false},
		{"the API is down", server{unavailable: []schema.GroupVersion{widgetV1}}, true, true},
		{"the API server is down", server{err: errors.New("refused")}, true, true},
		{"the API is removed", server{}, false, false},
	} {
		*s = step.next
		d.invalidate()
		if _, err := d.ResourceFor(t.Context(), "example.com/v1", "Gadget"); err == nil || meta.IsNoMatchError(err) == step.fails {
			t.Errorf("%s: an unknown kind gave %v", step.name, err)
		}
		if _, err := d.ResourceFor(t.Context(), "example.com/v1", "Widget"); (err == nil) != step.kept {
			t.Errorf("%s: a known kind gave %v", step.name, err)
		}
	}
}
