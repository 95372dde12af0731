package model

import (
	"strings"

	"sluice.dev/sluice/internal/policy/kinds"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// Key identifies a policy or an exception.
type Key struct {
	Kind, Namespace, Name string
}

// String returns "namespace/name", or "name" for a cluster-wide policy.
func (k Key) String() string {
	if k.Namespace == "" {
		return k.Name
	}
	return k.Namespace + "/" + k.Name
}

// BaseKind returns the kind, less the "Namespaced" that some begin with.
func (k Key) BaseKind() string { return strings.TrimPrefix(k.Kind, "Namespaced") }

// CEL reports whether the key is that of a policy of policies.kyverno.io.
func (k Key) CEL() bool { return kinds.Of(k.Kind).Resource.Group == policiesv1.GroupName }
