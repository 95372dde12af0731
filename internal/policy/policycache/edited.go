package policycache

import (
	"bytes"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// lastEdit returns when a policy's spec was last written, as far as its managed
// fields tell. Each manager has one time for all its fields, so a later write of
// a label by the spec's manager counts too.
func lastEdit(policy metav1.Object) time.Time {
	edited := policy.GetCreationTimestamp().Time
	if policy.GetGeneration() <= 1 {
		return edited
	}
	for _, entry := range policy.GetManagedFields() {
		ownsSpec := entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:spec"`))
		if ownsSpec && entry.Subresource == "" && entry.Time != nil && entry.Time.After(edited) {
			edited = entry.Time.Time
		}
	}
	return edited
}
