package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// signPatience is how long one of the two signs that Kyverno has loaded the policies
// must hold to do without the other. Kyverno goes over its webhooks every 10 seconds.
const signPatience = 35 * time.Second

// kyvernoEnforces returns the condition that Sluice's webhooks are no longer needed.
//
// Kyverno answers before it has loaded the policies, and its webhook configurations are
// empty until then. Two signs show that it has: they hold webhooks, and it has written the
// policies' status. Either may never come, as when native policies do all the validating.
func (m *mover) kyvernoEnforces() condition {
	oneSign := steady(signPatience, func(context.Context) error { return nil })
	return func(ctx context.Context) error {
		if err := m.kyvernoAnswers(ctx); err != nil {
			return err
		}
		if err := m.nativeRestored(ctx); err != nil {
			return err
		}
		written, err := m.kyvernoWroteStatus(ctx)
		if err != nil {
			return err
		}
		registered, err := m.kyvernoRegistered(ctx)
		switch {
		case err != nil:
			return err
		case written && registered, (written || registered) && oneSign(ctx) == nil:
			return nil
		case registered:
			return errors.New("the admission controller has not reported every policy as Ready")
		}
		return errors.New("the admission controller has not registered webhooks for the policies")
	}
}

// kyvernoWroteStatus reports whether Kyverno has replaced the Ready conditions of
// ClusterPolicies and Policies. Its own name no generation. The status of other kinds does not
// show who wrote it. A policy that is not Ready is an error, since Kyverno does not enforce it.
func (m *mover) kyvernoWroteStatus(ctx context.Context) (bool, error) {
	written := true
	for _, resource := range []schema.GroupVersionResource{kyvernov1.ClusterPolicyResource, kyvernov1.PolicyResource} {
		for stored, err := range cluster.Objects(ctx, m.client.Dynamic().Resource(resource), cluster.PageSize) {
			if err != nil {
				return false, err
			}
			var policy struct {
				Status struct {
					Conditions []metav1.Condition `json:"conditions"`
				} `json:"status"`
			}
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &policy); err != nil {
				return false, err
			}
			ready := meta.FindStatusCondition(policy.Status.Conditions, kyvernov1.ConditionReady)
			if ready == nil || ready.Status != metav1.ConditionTrue {
				return false, fmt.Errorf("the %s %s is not Ready, so Kyverno does not enforce it", stored.GetKind(), stored.GetName())
			}
			written = written && ready.ObservedGeneration == 0
		}
	}
	return written, nil
}

// kyvernoRegistered reports whether Kyverno has webhooks for resources in each phase of admission in which Sluice has.
func (m *mover) kyvernoRegistered(ctx context.Context) (bool, error) {
	client := m.client.Typed().AdmissionregistrationV1()
	validating, err := client.ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	validates := func(owns func(metav1.ObjectMeta) bool) bool {
		return slices.ContainsFunc(validating.Items, func(c registrationv1.ValidatingWebhookConfiguration) bool {
			return owns(c.ObjectMeta) && strings.Contains(c.Name, "resource-validating") && len(c.Webhooks) > 0
		})
	}
	if validates(isSluices) && !validates(isKyvernos) {
		return false, nil
	}
	mutating, err := client.MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	if !slices.ContainsFunc(mutating.Items, func(c registrationv1.MutatingWebhookConfiguration) bool {
		return isSluices(c.ObjectMeta) && len(c.Webhooks) > 0
	}) {
		return true, nil
	}
	webhooks, err := handover.MutatingWebhooks(ctx, m.client.Typed())
	return webhooks != "", err
}

func isSluices(configuration metav1.ObjectMeta) bool {
	return configuration.Labels["app.kubernetes.io/managed-by"] == "sluice"
}

func isKyvernos(configuration metav1.ObjectMeta) bool {
	return configuration.Labels["webhook.kyverno.io/managed-by"] == "kyverno"
}
