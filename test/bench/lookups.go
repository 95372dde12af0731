package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/test/bench/workload"
	"sluice.dev/sluice/test/localcluster"
)

const (
	// listedPods is how many Pods a lookup lists, and podsAtOnce the size of a burst.
	listedPods = 500
	podsAtOnce = 48

	// countedNamespace holds the Pods.
	countedNamespace = "counted"
)

// The policies deny every Pod, with the count in the message, so that a wrong count fails the run.
const (
	countByAPICall = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: count-pods}
spec:
  background: false
  webhookConfiguration: {timeoutSeconds: 30}
  rules:
    - name: count
      match: {any: [{resources: {kinds: [Pod], operations: [CREATE]}}]}
      context:
        - name: count
          apiCall: {urlPath: "/api/v1/namespaces/{{ request.namespace }}/pods%s", jmesPath: "length(items)"}
      validate: {failureAction: Enforce, message: "counted {{ count }} Pods", deny: {}}`
	countByCEL = `
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: count-pods}
spec:
  validationActions: [Deny]
  evaluation: {background: {enabled: false}}
  webhookConfiguration: {timeoutSeconds: 30}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  validations:
    - expression: "false"
      messageExpression: "'counted ' + string(size(resource.List('v1', 'pods', request.namespace).items)) + ' Pods'"`
)

// lookups measures bursts of Pods under rules that list the Pods of their namespace.
func (r *rig) lookups(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: countedNamespace}}
	if _, err := r.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return err
	}
	err := inParallel(ctx, listedPods, func(ctx context.Context, i int) error {
		return r.createCounted(ctx, fmt.Sprint("old-", i), metav1.CreateOptions{})
	})
	if err != nil {
		return err
	}
	var rows []string
	for _, lookup := range []struct{ name, policy string }{
		{"resource.List", countByCEL},
		{"apiCall", fmt.Sprintf(countByAPICall, "")},
		{"apiCall, each its own", fmt.Sprintf(countByAPICall, "?labelSelector=!{{ request.name }}")},
	} {
		progress(lookup.name)
		err := r.withWebhook(ctx, func() error {
			row, err := r.lookupBurst(ctx, lookup.policy)
			rows = append(rows, lookup.name+"\t"+row)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", lookup.name, err)
		}
	}
	return printTable("Lookup\tSeconds\tSluice's CPU, s\tPeak RSS, MiB", rows)
}

// lookupBurst installs a policy for one burst, and returns the figures of that.
func (r *rig) lookupBurst(ctx context.Context, text string) (row string, _ error) {
	policy := new(unstructured.Unstructured)
	if err := yaml.Unmarshal([]byte(text), policy); err != nil {
		return "", err
	}
	if err := r.install(ctx, workload.Policies{policy}); err != nil {
		return "", err
	}
	if err := localcluster.Await(ctx, func(ctx context.Context) error { return r.expectCount(ctx, "first") }); err != nil {
		return "", err
	}
	start := time.Now()
	used, err := usageDuring(r.webhook.PID(), func() error {
		var burst errgroup.Group
		for i := range podsAtOnce {
			burst.Go(func() error { return r.expectCount(ctx, fmt.Sprint("new-", i)) })
		}
		return burst.Wait()
	})
	row = fmt.Sprintf("%.1f\t%.2f\t%d", time.Since(start).Seconds(), used.cpu.Seconds(), used.peakRSSMiB)
	return row, errors.Join(err, r.Delete(ctx, policy))
}

// expectCount tries a Pod, and checks that it is denied with the right count.
func (r *rig) expectCount(ctx context.Context, name string) error {
	want := fmt.Sprintf("counted %d Pods", listedPods)
	err := r.createCounted(ctx, name, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if got := fmt.Sprint(err); !strings.Contains(got, want) {
		return fmt.Errorf("got the error %s, want %q", got, want)
	}
	return nil
}

func (r *rig) createCounted(ctx context.Context, name string, options metav1.CreateOptions) error {
	pod := workload.Pod(2)
	pod.Namespace, pod.Name = countedNamespace, name
	_, err := r.Client.CoreV1().Pods(countedNamespace).Create(ctx, pod, options)
	return err
}
