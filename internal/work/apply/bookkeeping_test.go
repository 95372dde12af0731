package apply

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestBookkeepingIsKeptAndIsNoDrift(t *testing.T) {
	const revision, protection = "deployment.kubernetes.io/revision", "kubernetes.io/pvc-protection"
	object := func(annotations map[string]string, finalizers ...string) *unstructured.Unstructured {
		o := &unstructured.Unstructured{}
		o.SetName("a")
		o.SetAnnotations(annotations)
		o.SetFinalizers(finalizers)
		return o
	}
	maintained := object(map[string]string{revision: "2"}, protection)
	edited := object(map[string]string{revision: "2", "example.com/a": "b"}, "example.com/hold", protection)
	if diff := cmp.Diff(content(object(nil)), content(maintained)); diff != "" {
		t.Errorf("bookkeeping counts as drift:\n%s", diff)
	}
	if cmp.Equal(content(maintained), content(edited)) {
		t.Error("a foreign annotation and finalizer are no drift")
	}
	replacement := object(nil)
	keepBookkeeping(replacement, edited)
	if diff := cmp.Diff(maintained, replacement); diff != "" {
		t.Errorf("the replacement (-want +got):\n%s", diff)
	}
}
