package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"sluice.dev/sluice/test/localcluster"
)

type object = map[string]any

// tenants is a group of namespaces, each of which needs the same three objects.
// The objects are named after the group, and the namespaces are numbered.
type tenants struct {
	cluster *localcluster.Cluster
	group   string
	// arrivals has a watch for each of the objects.
	arrivals []watch.Interface
}

// objects returns what a namespace needs.
func (t *tenants) objects(namespace string) []*unstructured.Unstructured {
	of := func(apiVersion, kind, field string, content object) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: object{
			"apiVersion": apiVersion, "kind": kind, "metadata": object{"name": t.group, "namespace": namespace}, field: content,
		}}
	}
	return []*unstructured.Unstructured{
		of("v1", "ConfigMap", "data", object{"logIndex": "logs-" + namespace}),
		of("v1", "LimitRange", "spec", object{"limits": []any{object{"type": "Container", "default": object{"memory": "512Mi"}}}}),
		of("networking.k8s.io/v1", "NetworkPolicy", "spec", object{"podSelector": object{}, "policyTypes": []any{"Ingress", "Egress"}}),
	}
}

// policy generates the objects, and keeps them synchronized.
func (t *tenants) policy(generateExisting bool) *unstructured.Unstructured {
	var rules []any
	for _, o := range t.objects("{{ request.object.metadata.name }}") {
		generate := object{
			"apiVersion": o.GetAPIVersion(), "kind": o.GetKind(), "namespace": o.GetNamespace(), "name": o.GetName(),
			"synchronize": true, "generateExisting": generateExisting, "data": o.Object,
		}
		rules = append(rules, object{
			"name":     strings.ToLower(o.GetKind()),
			"match":    object{"any": []any{object{"resources": object{"kinds": []any{"Namespace"}, "names": []any{t.group + "-*"}}}}},
			"generate": generate,
		})
		for _, key := range []string{"apiVersion", "kind", "metadata"} {
			delete(o.Object, key)
		}
	}
	return &unstructured.Unstructured{Object: object{
		"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": object{"name": t.group}, "spec": object{"rules": rules},
	}}
}

func (t *tenants) namespace(i int) string { return fmt.Sprint(t.group, "-", i) }

func (t *tenants) addNamespace(ctx context.Context, i int) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.namespace(i)}}
	_, err := t.cluster.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	return err
}

// addByHand creates a namespace and its objects, as a client would without a policy.
func (t *tenants) addByHand(ctx context.Context, i int) error {
	if err := t.addNamespace(ctx, i); err != nil {
		return err
	}
	for _, o := range t.objects(t.namespace(i)) {
		resource, err := t.cluster.Resource(o.GroupVersionKind(), o.GetNamespace())
		if err != nil {
			return err
		}
		if _, err := resource.Create(ctx, o, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// watch starts to look out for the objects. The caller must call stop, even after an error.
func (t *tenants) watch(ctx context.Context) error {
	selector := "metadata.name=" + t.group
	for _, o := range t.objects("") {
		resource, err := t.cluster.Resource(o.GroupVersionKind(), "")
		if err != nil {
			return err
		}
		list, err := resource.List(ctx, metav1.ListOptions{FieldSelector: selector})
		if err != nil {
			return err
		}
		arrivals, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.FieldSelector = selector
				return resource.Watch(ctx, options)
			},
		})
		if err != nil {
			return err
		}
		t.arrivals = append(t.arrivals, arrivals)
	}
	return nil
}

func (t *tenants) stop() {
	for _, arrivals := range t.arrivals {
		arrivals.Stop()
	}
}

// furnish runs work, and returns once n more namespaces have the right objects.
func (t *tenants) furnish(ctx context.Context, n int, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for i := range t.arrivals {
		group.Go(func() error { return t.await(ctx, i, n) })
	}
	group.Go(func() error { return work(ctx) })
	return group.Wait()
}

// await waits for n more copies of the ith object, and checks them.
func (t *tenants) await(ctx context.Context, i, n int) error {
	for n > 0 {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%d namespaces still lack their %s: %w", n, t.objects("")[i].GetKind(), ctx.Err())
		case event := <-t.arrivals[i].ResultChan():
			got, ok := event.Object.(*unstructured.Unstructured)
			if !ok {
				return errors.New("a watch for the objects ended")
			}
			want := t.objects(got.GetNamespace())[i]
			if event.Type == watch.Deleted || !equality.Semantic.DeepDerivative(want.Object, got.Object) {
				return fmt.Errorf("saw %s %v, want %v", event.Type, got.Object, want.Object)
			}
			if event.Type == watch.Added {
				n--
			}
		}
	}
	return nil
}
