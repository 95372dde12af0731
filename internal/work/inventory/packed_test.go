package inventory

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

func inventoryFor(trigger string, request sluicev1.RetainedRequest) *sluicev1.Inventory {
	ref := sluicev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Namespace: trigger, Name: trigger, UID: "uid"}
	return &sluicev1.Inventory{
		ObjectMeta: metav1.ObjectMeta{Name: trigger, ResourceVersion: "7"},
		Spec: sluicev1.InventorySpec{
			Policy:  sluicev1.PolicyReference{Kind: "Policy", Namespace: "a", Name: "p", UID: "p"},
			Trigger: ref,
			Rules:   []sluicev1.InventoryRule{{Name: "r", Synchronize: true, Request: request}},
			Objects: []Entry{{ObjectReference: ref, Rule: "r", Fingerprint: trigger, Rendered: true}, {Rule: "r", State: sluicev1.EntryUnknown}},
		},
	}
}

func TestPackingKeepsWhatACheckNeeds(t *testing.T) {
	type request = sluicev1.RetainedRequest
	for name, test := range map[string]struct{ stored, want request }{
		"no request":          {},
		"a small request":     {request{Fields: "{}"}, request{Fields: "{}"}},
		"a zero byte":         {request{Fields: "a\x00b"}, request{Fields: "a\x00b"}},
		"a large request":     {request{Fields: strings.Repeat("x", maxCachedRequest+1)}, uncachedRequest},
		"a request's Secrets": {request{Fields: "{}", SecretKey: "k"}, uncachedRequest},
	} {
		cached, err := pack(inventoryFor("t", test.stored))
		if diff := cmp.Diff(inventoryFor("t", test.want), unpack(cached)); diff != "" || err != nil {
			t.Errorf("%s: got the error %v and (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestInventoriesOfOnePolicyShareTheirShape(t *testing.T) {
	a, _ := pack(inventoryFor("a", sluicev1.RetainedRequest{Fields: "a"}))
	b, _ := pack(inventoryFor("b", sluicev1.RetainedRequest{Fields: "b"}))
	if a, b := a.(*packed).shared, b.(*packed).shared; a != b {
		t.Errorf("%v differs from %v", a.Value(), b.Value())
	}
}
