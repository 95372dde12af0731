package migrate

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/cluster/handover"
)

// missingRights names the first thing that the user would be refused halfway through a move.
// The extra rights are those that only this plan needs.
func (m *mover) missingRights(ctx context.Context, extra ...authorizationv1.ResourceAttributes) ([]string, error) {
	const registration = "admissionregistration.k8s.io"
	needs := []authorizationv1.ResourceAttributes{
		{Verb: "update", Resource: "configmaps", Namespace: m.Namespace, Name: handover.ConfigMapName},
		{Verb: "create", Group: "kyverno.io", Resource: "clusterpolicies"},
		{Verb: "delete", Group: registration, Resource: "mutatingwebhookconfigurations"},
		{Verb: "delete", Group: registration, Resource: "validatingwebhookconfigurations"},
		{Verb: "delete", Group: registration, Resource: "validatingadmissionpolicies"},
	}
	for _, c := range m.kyverno.Controllers {
		needs = append(needs, authorizationv1.ResourceAttributes{Verb: "patch", Group: "apps", Resource: "deployments", Namespace: c.Namespace, Name: c.Name})
	}
	needs = append(needs, extra...)
	for _, need := range needs {
		right, err := m.client.May(ctx, need)
		if err != nil {
			return nil, err
		}
		if !right.Allowed {
			resource := schema.GroupResource{Group: need.Group, Resource: need.Resource}
			return []string{fmt.Sprintf("you may not %s %s; run this as an administrator of the cluster", need.Verb, resource)}, nil
		}
	}
	return nil, nil
}
