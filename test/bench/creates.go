package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/test/bench/workload"
	"sluice.dev/sluice/test/localcluster"
)

// judge is what the API server asks about a Pod. It is also the value of the Pod's judgeLabel.
type judge string

const (
	byNobody judge = "nobody"
	byFloor  judge = "floor"
	byNative judge = "native"
	bySluice judge = "sluice"

	judgeLabel = "judge"
)

// assign returns a Pod that only this judge is asked about. Sluice exempts
// kube-system, and there the label chooses among the others.
func (j judge) assign(pod *corev1.Pod) *corev1.Pod {
	pod.Labels[judgeLabel] = string(j)
	if j != bySluice {
		pod.Namespace = metav1.NamespaceSystem
	}
	return pod
}

// installBaselines registers the floor, and the API server's own admission
// policies with the expressions of some ValidatingPolicies.
func (r *rig) installBaselines(ctx context.Context, floor endpoint, policies workload.Policies) error {
	_, err := r.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, floorConfiguration(floor), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	if err := r.install(ctx, asNative(policies)); err != nil {
		return err
	}
	return r.awaitBehaviour(ctx, byNative, deniesPrivileged)
}

func floorConfiguration(floor endpoint) *admissionregistrationv1.ValidatingWebhookConfiguration {
	return &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "floor"},
		Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name:         "floor.example.com",
			ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: &floor.URL, CABundle: floor.CABundle},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			ObjectSelector:          &metav1.LabelSelector{MatchLabels: map[string]string{judgeLabel: string(byFloor)}},
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
}

// asNative turns each ValidatingPolicy into a ValidatingAdmissionPolicy and its binding.
func asNative(policies workload.Policies) (natives workload.Policies) {
	selector := map[string]any{"matchLabels": map[string]any{judgeLabel: string(byNative)}}
	for _, policy := range policies {
		add := func(kind string, spec map[string]any) {
			native := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
			native.SetGroupVersionKind(admissionregistrationv1.SchemeGroupVersion.WithKind(kind))
			native.SetName(policy.GetName())
			natives = append(natives, native)
		}
		spec, _ := policy.DeepCopy().Object["spec"].(map[string]any)
		actions := spec["validationActions"]
		delete(spec, "validationActions")
		add("ValidatingAdmissionPolicy", spec)
		add("ValidatingAdmissionPolicyBinding", map[string]any{
			"policyName":        policy.GetName(),
			"validationActions": actions,
			"matchResources":    map[string]any{"objectSelector": selector},
		})
	}
	return natives
}

const createHeader = "Bare create, ms\tAdded, ms\tFloor\t× floor\tNative\t× native"

// addedToCreate measures how much longer the API server takes to create a Pod that Sluice judges,
// beside the baselines. Each round creates one Pod for each judge, so that a change in the machine's
// speed affects them all. Their order is shuffled, since a create pays for the garbage of the one before.
func (r *rig) addedToCreate(ctx context.Context) (row string, err error) {
	const warmUps, samples = 100, 500
	judges := []judge{byNobody, byFloor, byNative, bySluice}
	order := rand.New(rand.NewPCG(1, 1))
	var bare []time.Duration
	added := map[judge][]time.Duration{}
	for range warmUps + samples {
		order.Shuffle(len(judges), func(a, b int) { judges[a], judges[b] = judges[b], judges[a] })
		took := map[judge]time.Duration{}
		for _, j := range judges {
			if took[j], err = r.timeDryRun(ctx, j.assign(workload.Pod(2))); err != nil {
				return "", err
			}
		}
		bare = append(bare, took[byNobody])
		for _, j := range judges {
			added[j] = append(added[j], took[j]-took[byNobody])
		}
	}
	median := func(times []time.Duration) time.Duration { return percentile(times[warmUps:], 50) }
	sluice, floor, native := median(added[bySluice]), median(added[byFloor]), median(added[byNative])
	if floor < median(bare)/50 {
		return "", fmt.Errorf("the floor adds only %s, so the API server does not call it", floor)
	}
	return fmt.Sprintf("%.2f\t%.2f\t%.2f\t%.1f\t%.2f\t%.2f", milliseconds(median(bare)), milliseconds(sluice),
		milliseconds(floor), ratio(sluice, floor), milliseconds(native), ratio(sluice, native)), nil
}

// awaitBehaviour waits until a judge treats a privileged Pod as wanted.
func (r *rig) awaitBehaviour(ctx context.Context, j judge, want behaviour) error {
	return localcluster.Await(ctx, func(ctx context.Context) error {
		switch _, err := r.timeDryRun(ctx, j.assign(workload.PrivilegedPod(2))); {
		case want != deniesPrivileged:
			return err
		case err == nil:
			return errors.New("the privileged Pod was admitted")
		case !strings.Contains(err.Error(), "no-privilege"): // The Pod breaks two controls, and native names only one.
			return err
		}
		return nil
	})
}

// timeDryRun returns how long the API server takes to create a Pod in a dry run.
func (r *rig) timeDryRun(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	start := time.Now()
	_, err := r.Client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return time.Since(start), err
}
