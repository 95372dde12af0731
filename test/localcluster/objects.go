package localcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// Decode returns the objects in a stream of YAML documents.
func Decode(manifest string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest))
	for n := 1; ; n++ {
		var obj *unstructured.Unstructured
		switch err := decoder.Decode(&obj); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, fmt.Errorf("document %d: %w", n, err)
		case obj != nil:
			objects = append(objects, obj)
		}
	}
}

// Resource returns a client for a kind. With an empty namespace it can list a
// namespaced kind everywhere.
func (c *Cluster) Resource(kind schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		c.mapper.Reset() // its CRD may be new
		mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	}
	if err != nil {
		return nil, err
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(namespace), nil
}

// Apply creates or updates an object by forced server-side apply, and returns
// what was stored.
func (c *Cluster) Apply(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	resource, err := c.Resource(obj.GroupVersionKind(), obj.GetNamespace())
	if err != nil {
		return nil, err
	}
	return resource.Apply(ctx, obj.GetName(), obj, metav1.ApplyOptions{FieldManager: "localcluster", Force: true})
}

// Delete deletes the object of obj's kind, namespace and name.
func (c *Cluster) Delete(ctx context.Context, obj *unstructured.Unstructured) error {
	resource, err := c.Resource(obj.GroupVersionKind(), obj.GetNamespace())
	if err != nil {
		return err
	}
	return resource.Delete(ctx, obj.GetName(), metav1.DeleteOptions{})
}

// Policy reads a Policy, or a ClusterPolicy if the namespace is empty. The two
// have the same fields.
func (c *Cluster) Policy(ctx context.Context, namespace, name string) (*kyvernov1.Policy, error) {
	resource := kyvernov1.PolicyResource
	if namespace == "" {
		resource = kyvernov1.ClusterPolicyResource
	}
	obj, err := c.Dynamic.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	policy := &kyvernov1.Policy{}
	return policy, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, policy)
}

// AwaitReady waits until the current generation of a policy is Ready.
func (c *Cluster) AwaitReady(ctx context.Context, namespace, name string) error {
	return Await(ctx, func(ctx context.Context) error {
		policy, err := c.Policy(ctx, namespace, name)
		if err != nil {
			return err
		}
		switch ready := meta.FindStatusCondition(policy.Status.Conditions, kyvernov1.ConditionReady); {
		case ready == nil, ready.ObservedGeneration != 0 && ready.ObservedGeneration != policy.Generation:
			return fmt.Errorf("policy %s has no Ready condition for generation %d", name, policy.Generation)
		case ready.Status != metav1.ConditionTrue:
			return fmt.Errorf("policy %s is not Ready: %s", name, ready.Message)
		}
		return nil
	})
}

// AwaitPolicy is AwaitReady for a policy of any kind. It does not wait for a CEL
// policy's rights, which judging a request does not take.
func (c *Cluster) AwaitPolicy(ctx context.Context, policy *unstructured.Unstructured) error {
	if policy.GroupVersionKind().Group != policiesv1.GroupName {
		return c.AwaitReady(ctx, policy.GetNamespace(), policy.GetName())
	}
	return Await(ctx, func(ctx context.Context) error {
		status, generation, err := c.CELStatus(ctx, policy)
		if err != nil {
			return err
		}
		conditions := status.ConditionStatus.Conditions
		if webhook := meta.FindStatusCondition(conditions, policiesv1.ConditionWebhookConfigured); webhook != nil && webhook.Status != metav1.ConditionTrue {
			return fmt.Errorf("policy %s is not in force: %s", policy.GetName(), webhook.Message)
		}
		if last := meta.FindStatusCondition(conditions, policiesv1.ConditionRBACPermissionsGranted); last == nil || last.ObservedGeneration != generation {
			return fmt.Errorf("policy %s has no conditions for generation %d", policy.GetName(), generation)
		}
		return nil
	})
}

// CELStatus reads the status and the generation of a policy of any CEL kind.
func (c *Cluster) CELStatus(ctx context.Context, policy *unstructured.Unstructured) (*policiesv1.AutogenPolicyStatus, int64, error) {
	resource, err := c.Resource(policy.GroupVersionKind(), policy.GetNamespace())
	if err != nil {
		return nil, 0, err
	}
	stored, err := resource.Get(ctx, policy.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, 0, err
	}
	fields, _ := stored.Object["status"].(map[string]any)
	status := &policiesv1.AutogenPolicyStatus{}
	return status, stored.GetGeneration(), runtime.DefaultUnstructuredConverter.FromUnstructured(fields, status)
}

// Await calls check until it returns nil. It gives up after a minute, or when
// the context ends, with check's last complaint.
func Await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	last := check(ctx)
	// The pauses grow, so that a long wait leaves the CPU to what it waits for.
	for pause := 20 * time.Millisecond; last != nil; pause = min(pause*3/2, 250*time.Millisecond) {
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", last)
		case <-time.After(pause):
		}
		// A check cut short by the deadline says less than the one before it.
		if err := check(ctx); err == nil || ctx.Err() == nil {
			last = err
		}
	}
	return nil
}
