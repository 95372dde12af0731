package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/test/bench/workload"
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

	if err := r.installBaselines(ctx, floor, sets.CEL); err != nil {
		return err
	}
	var creates, loads []string
	for _, set := range admissionSets(sets) {
		progress(set.name)
		err := r.withWebhook(ctx, func() error {
			if err := r.enforce(ctx, set); err != nil {
				return err
			}
			added, err := r.addedToCreate(ctx)
			if err != nil {
				return err
			}
			creates = append(creates, set.name+"\t"+added)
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
		printTable("Set\t"+createHeader, creates))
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

// enforce installs a set, and waits until the API server has Sluice judge by it.
func (r *rig) enforce(ctx context.Context, set admissionSet) error {
	// The API server calls the webhook of the previous set for a moment after its removal.
	if err := r.awaitBehaviour(ctx, bySluice, allowsAll); err != nil {
		return err
	}
	if err := r.install(ctx, set.policies); err != nil {
		return err
	}
	return r.awaitBehaviour(ctx, bySluice, set.want)
}
