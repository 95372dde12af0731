package records

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

func TestSecretOfAnySizeIsReadBackAndLeavesNoParts(t *testing.T) {
	const limit = corev1.MaxSecretSize
	client := &Client{Secrets: fake.NewSimpleClientset().CoreV1().Secrets("sluice")}
	owner := &metav1.ObjectMeta{Name: "record", UID: "1"}
	random := rand.NewChaCha8([32]byte{})
	var stored *corev1.Secret
	for _, step := range []struct {
		sizes   map[string]int
		secrets int
	}{
		{map[string]int{"a": limit + 1}, 2},
		{map[string]int{"a": limit, "b": 2 * limit, "c": 1}, 4},
		{map[string]int{"a": limit - 1, "b": 1}, 1},
		{map[string]int{"a": 10, "b": limit}, 2},
		{nil, 0},
	} {
		data := map[string][]byte{}
		for key, size := range step.sizes {
			data[key] = make([]byte, size)
			_, _ = random.Read(data[key])
		}
		if err := client.ReplaceSecret(t.Context(), sluicev1.InventoryKind, owner, stored, data); err != nil {
			t.Fatal(err)
		}
		all, err := client.Secrets.List(t.Context(), metav1.ListOptions{})
		if err != nil || len(all.Items) != step.secrets {
			t.Fatalf("%v: got %d Secrets and %v, want %d", step.sizes, len(all.Items), err, step.secrets)
		}
		for _, secret := range all.Items {
			if size := len(secret.Data["a"]) + len(secret.Data["b"]) + len(secret.Data["c"]); size > limit {
				t.Errorf("%v: the Secret %s holds %d bytes", step.sizes, secret.Name, size)
			}
		}
		if step.secrets == 0 {
			continue
		}
		if stored, err = client.GetSecret(t.Context(), owner.Name); err != nil || !maps.EqualFunc(stored.Data, data, bytes.Equal) {
			t.Fatalf("%v: other data was read back, with the error %v", step.sizes, err)
		}
	}
}
