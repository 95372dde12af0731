package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/test/bench/workload"
	"sluice.dev/sluice/test/localcluster"
)

// admissionSet is a set of policies, and what they do with the reviews.
type admissionSet struct {
	name     string
	policies workload.Policies
	want     behaviour
}

func admissionSets(sets *workload.Sets) []admissionSet {
	return []admissionSet{
		{"restricted", sets.Restricted, deniesPrivileged},
		{"tenfold", sets.Tenfold, deniesPrivileged},
		{"unrelated", sets.Unrelated, deniesPrivileged},
		{"restricted-cel", sets.CEL, deniesPrivileged},
		{"defaults", sets.Defaults, patchesAll},
	}
}

// admission measures each set of policies beside the floor, and what it adds to
// the creation of a Pod beside the API server's own admission policies.
func (r *rig) admission(ctx context.Context, duration time.Duration) (err error) {
	sets, err := workload.Load("examples")
	if err != nil {
		return err
	}
	floor, stopFloor, err := startFloor()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopFloor()) }()

	progress("native")
	natives := asNative(sets.CEL)
	bare, native, err := r.addedToCreate(ctx, natives, deniesPrivileged)
	if err := errors.Join(err, r.remove(ctx, natives)); err != nil {
		return fmt.Errorf("native: %w", err)
	}
	createRow := func(name string, bare, added time.Duration) string {
		return fmt.Sprintf("%s\t%.2f\t%.2f\t%.2f", name, milliseconds(bare), milliseconds(added), ratio(added, native))
	}
	creates := []string{createRow("native", bare, native)}
	var loads []string
	for _, set := range admissionSets(sets) {
		progress(set.name)
		err := r.withWebhook(ctx, func() error {
			bare, added, err := r.addedToCreate(ctx, set.policies, set.want)
			if err != nil {
				return err
			}
			creates = append(creates, createRow(set.name, bare, added))
			row, err := r.loadBeside(ctx, floor, set.want, duration)
			loads = append(loads, fmt.Sprintf("%s\t%d\t%s", set.name, len(set.policies), row))
			return err
		})
		if err == nil {
			err = r.remove(ctx, set.policies)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", set.name, err)
		}
	}
	return errors.Join(
		printTable("Set\tPolicies\t"+loadHeader, loads),
		printTable("Set\tBare create, ms\tAdded, ms\t× native", creates))
}

const loadHeader = "Reviews/s\tCPU, µs\tFloor\t× floor\tp99, ms\tFloor\t× floor\tPeak RSS, MiB"

// loadBeside loads the floor and then Sluice. The floor is measured anew each
// time, because a machine's speed drifts.
func (r *rig) loadBeside(ctx context.Context, floor endpoint, want behaviour, duration time.Duration) (row string, _ error) {
	least, err := load(ctx, floor, allowsAll, duration)
	if err != nil {
		return "", fmt.Errorf("floor: %w", err)
	}
	sluice, err := r.podWebhook(ctx)
	if err != nil {
		return "", err
	}
	got, err := load(ctx, sluice, want, duration)
	return fmt.Sprintf("%.0f\t%d\t%d\t%.1f\t%.1f\t%.1f\t%.1f\t%d", got.perSecond,
		got.cpuPerReview.Microseconds(), least.cpuPerReview.Microseconds(), ratio(got.cpuPerReview, least.cpuPerReview),
		milliseconds(got.p99), milliseconds(least.p99), ratio(got.p99, least.p99), got.peakRSSMiB), err
}

// podWebhook finds where the API server sends the reviews of Pods.
func (r *rig) podWebhook(ctx context.Context) (endpoint, error) {
	api := r.Client.AdmissionregistrationV1()
	validating, validatingErr := api.ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	mutating, mutatingErr := api.MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err := errors.Join(validatingErr, mutatingErr); err != nil {
		return endpoint{}, err
	}
	var found []endpoint
	consider := func(client admissionregistrationv1.WebhookClientConfig, rules []admissionregistrationv1.RuleWithOperations) {
		forPods := func(rule admissionregistrationv1.RuleWithOperations) bool {
			return slices.Contains(rule.Resources, "pods")
		}
		if client.URL != nil && strings.HasPrefix(*client.URL, r.webhook.URL+"/") && slices.ContainsFunc(rules, forPods) {
			found = append(found, endpoint{*client.URL, client.CABundle, r.webhook.PID()})
		}
	}
	for _, configuration := range validating.Items {
		for _, hook := range configuration.Webhooks {
			consider(hook.ClientConfig, hook.Rules)
		}
	}
	for _, configuration := range mutating.Items {
		for _, hook := range configuration.Webhooks {
			consider(hook.ClientConfig, hook.Rules)
		}
	}
	if len(found) != 1 {
		return endpoint{}, fmt.Errorf("%d webhooks take Pods, want 1", len(found))
	}
	return found[0], nil
}

// addedToCreate installs policies. It returns how long the API server takes to create a
// Pod in the exempt kube-system, and how much longer it takes where the policies apply.
// It alternates the two creates, so that a change in the machine's speed affects both.
func (r *rig) addedToCreate(ctx context.Context, policies workload.Policies, want behaviour) (bare, added time.Duration, err error) {
	const warmUps, samples = 100, 500
	// The API server enforces the previous set of policies for a moment after its removal.
	if err := r.awaitBehaviour(ctx, allowsAll); err != nil {
		return 0, 0, err
	}
	if err := r.install(ctx, policies); err != nil {
		return 0, 0, err
	}
	if err := r.awaitBehaviour(ctx, want); err != nil {
		return 0, 0, err
	}
	judged := workload.Pod(2)
	exempt := judged.DeepCopy()
	exempt.Namespace = metav1.NamespaceSystem
	var bareTimes, addedTimes []time.Duration
	for range warmUps + samples {
		exemptTime, err := r.timeDryRun(ctx, exempt)
		if err != nil {
			return 0, 0, err
		}
		judgedTime, err := r.timeDryRun(ctx, judged)
		if err != nil {
			return 0, 0, err
		}
		bareTimes = append(bareTimes, exemptTime)
		addedTimes = append(addedTimes, judgedTime-exemptTime)
	}
	return percentile(bareTimes[warmUps:], 50), percentile(addedTimes[warmUps:], 50), nil
}

// awaitBehaviour waits until the API server treats a privileged Pod as wanted.
func (r *rig) awaitBehaviour(ctx context.Context, want behaviour) error {
	return localcluster.Await(ctx, func(ctx context.Context) error {
		switch _, err := r.timeDryRun(ctx, workload.PrivilegedPod(2)); {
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

// asNative turns each ValidatingPolicy into a ValidatingAdmissionPolicy and its binding.
// The bindings exempt kube-system, as Sluice does by default.
func asNative(policies workload.Policies) (natives workload.Policies) {
	notExempt := map[string]any{"matchExpressions": []any{
		map[string]any{"key": corev1.LabelMetadataName, "operator": "NotIn", "values": []any{metav1.NamespaceSystem}},
	}}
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
			"matchResources":    map[string]any{"namespaceSelector": notExempt},
		})
	}
	return natives
}
