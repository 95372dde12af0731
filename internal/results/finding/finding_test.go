package finding

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
	"sluice.dev/sluice/pkg/engine"
)

func TestNew(t *testing.T) {
	for name, c := range map[string]struct {
		annotations, properties map[string]string
		want                    func(*wgpolicy.Result)
	}{
		"a violation fails": {want: func(*wgpolicy.Result) {}},
		"an unscored violation warns": {
			annotations: map[string]string{"policies.kyverno.io/scored": "false"},
			want:        func(r *wgpolicy.Result) { r.Result, r.Scored = wgpolicy.Warn, false },
		},
		"category and severity are copied": {
			annotations: map[string]string{"policies.kyverno.io/category": "Cost", "policies.kyverno.io/severity": "low"},
			want:        func(r *wgpolicy.Result) { r.Category, r.Severity = "Cost", "low" },
		},
		"an unknown severity is dropped": {
			annotations: map[string]string{"policies.kyverno.io/severity": "High"},
			want:        func(*wgpolicy.Result) {},
		},
		"a property words its status": {
			properties: map[string]string{"failMessage": "no", "passMessage": "yes"},
			want: func(r *wgpolicy.Result) {
				r.Message, r.Properties["failMessage"], r.Properties["passMessage"] = "no", "no", "yes"
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			rule := &engine.Rule{Name: "r", Program: &engine.Program{Key: engine.Key{Namespace: "shop", Name: "p"}, Annotations: c.annotations}}
			want := wgpolicy.Result{
				Source: "sluice", Policy: "shop/p", Rule: "r", Result: wgpolicy.Fail, Message: "wrong", Scored: true,
				Timestamp: metav1.Timestamp{Seconds: 7}, Properties: map[string]string{"process": "admission review"},
			}
			c.want(&want)
			got := New(engine.Result{Rule: rule, Status: engine.Fail, Message: "wrong", Properties: c.properties}, "sluice", time.Unix(7, 9))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestObjects(t *testing.T) {
	got := Objects(
		&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "a", "namespace": "b"}}},
		&unstructured.Unstructured{Object: map[string]any{"apiVersion": "x.io/v2", "kind": "Zone", "metadata": map[string]any{"name": "c"}}},
	)
	if want := "/v1, Kind=Secret Name=a Namespace=b; x.io/v2, Kind=Zone Name=c"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
