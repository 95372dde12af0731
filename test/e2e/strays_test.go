package e2e

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

// A crash leaves a part without a head, or one that its head no longer names.
func TestStrayPartsOfInventoriesAreDeleted(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.applyPolicy(backgroundPolicy("", "", echoRule))
	e.putValue("in-kept", "1")
	e.putValue("in-gone", "1")
	e.awaitInventory("in-gone=Applied", "in-kept=Applied")
	inventories := e.resource(sluicev1.SchemeGroupVersion.String(), sluicev1.InventoryKind, localcluster.Namespace)
	heads, err := inventories.List(e.ctx, metav1.ListOptions{})
	e.must(err)
	e.dropValue("in-gone")
	e.awaitInventory("in-kept=Applied")

	w.Kill()
	for _, part := range heads.Items {
		part.SetLabels(map[string]string{sluicev1.LabelPartOf: part.GetName(), sluicev1.LabelRevision: "old"})
		part.SetName(part.GetName() + "-old-1")
		part.SetResourceVersion("")
		_, err := inventories.Create(e.ctx, &part, metav1.CreateOptions{})
		e.must(err)
	}
	e.must(w.Start(e.ctx))
	e.eventually(func() error {
		parts, err := inventories.List(e.ctx, metav1.ListOptions{LabelSelector: sluicev1.LabelPartOf})
		if err == nil && len(parts.Items) > 0 {
			err = fmt.Errorf("%d parts are left", len(parts.Items))
		}
		return err
	})
	e.awaitInventory("in-kept=Applied")
	e.awaitOutputs("in-kept=1")
}
