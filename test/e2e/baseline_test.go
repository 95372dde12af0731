package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/test/localcluster"
)

// errAltered says that deleting objects cannot bring a baseline back.
var errAltered = errors.New("an object of the baseline was changed or deleted")

// baseline is what a control plane holds before its first test. Anything more
// could sway a test: Sluice would scan a stray Pod, and delete a stray report.
type baseline struct {
	cluster *localcluster.Cluster
	client  metadata.Interface
	objects map[types.UID]storedObject
}

type storedObject struct {
	resource schema.GroupVersionResource
	metav1.ObjectMeta
}

func recordBaseline(ctx context.Context, cluster *localcluster.Cluster) (*baseline, error) {
	config := rest.CopyConfig(cluster.Config)
	config.WarningHandler = rest.NoWarnings{} // about deprecated kinds
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	b := &baseline{cluster: cluster, client: client}
	b.objects, err = b.listAll(ctx)
	return b, err
}

// restore deletes every object that the baseline lacks, of whatever kind. It
// returns errAltered, and deletes nothing, if that would not be enough.
func (b *baseline) restore(ctx context.Context) error {
	objects, err := b.listAll(ctx)
	if err != nil {
		return err
	}
	for uid, was := range b.objects {
		// The resourceVersion would not do: the control plane writes some itself.
		is, ok := objects[uid]
		if !ok || is.Generation != was.Generation || !maps.Equal(is.Labels, was.Labels) || !maps.Equal(is.Annotations, was.Annotations) {
			return fmt.Errorf("%w: %s %s", errAltered, was.resource.Resource, was.Name)
		}
	}
	// Deletes fail until the API server notices that a dead webhook is gone.
	return localcluster.Await(ctx, func(ctx context.Context) error {
		var failure error
		dirty := map[schema.GroupVersionResource]bool{}
		held := map[string]bool{}
		for _, obj := range objects {
			held[obj.Namespace] = true
		}
		for uid, obj := range objects {
			if _, ok := b.objects[uid]; ok {
				continue
			}
			dirty[obj.resource] = true
			// An object's finalizers cannot be removed once its namespace is gone.
			if obj.resource.Resource == "namespaces" && obj.DeletionTimestamp != nil && held[obj.Name] {
				continue
			}
			if err := b.remove(ctx, obj); err != nil && !apierrors.IsNotFound(err) {
				failure = err
			}
		}
		if len(dirty) == 0 {
			return nil
		}
		resources := slices.Collect(maps.Keys(dirty))
		left, err := b.list(ctx, resources)
		if err != nil {
			return err
		}
		objects = left
		return errors.Join(fmt.Errorf("objects are left of %v", resources), failure)
	})
}

// remove takes an object one step towards its end, in place of the controllers
// that would.
func (b *baseline) remove(ctx context.Context, obj storedObject) error {
	client := b.client.Resource(obj.resource).Namespace(obj.Namespace)
	switch {
	case obj.DeletionTimestamp == nil:
	case obj.resource.Resource == "customresourcedefinitions":
		return nil // the API server is deleting its objects
	case len(obj.Finalizers) > 0:
		_, err := client.Patch(ctx, obj.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		return err
	case obj.resource.Resource == "namespaces":
		_, err := b.cluster.Client.CoreV1().Namespaces().Finalize(ctx, &corev1.Namespace{ObjectMeta: obj.ObjectMeta}, metav1.UpdateOptions{})
		return err
	}
	return client.Delete(ctx, obj.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
}

// listAll returns the objects of every resource that can be deleted.
func (b *baseline) listAll(ctx context.Context) (objects map[types.UID]storedObject, err error) {
	err = localcluster.Await(ctx, func(ctx context.Context) error {
		served, err := b.cluster.Client.Discovery().ServerPreferredResources()
		// An APIService with no server behind it has no objects.
		if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
			return err
		}
		resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, served))
		if err != nil {
			return err
		}
		objects, err = b.list(ctx, slices.Collect(maps.Keys(resources)))
		return err
	})
	return objects, err
}

func (b *baseline) list(ctx context.Context, resources []schema.GroupVersionResource) (map[types.UID]storedObject, error) {
	objects := map[types.UID]storedObject{}
	for _, resource := range resources {
		list, err := b.client.Resource(resource).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue // it went with its CRD
		} else if err != nil {
			return nil, fmt.Errorf("list %s: %w", resource.GroupResource(), err)
		}
		for _, item := range list.Items {
			objects[item.UID] = storedObject{resource, item.ObjectMeta}
		}
	}
	return objects, nil
}

func TestAControlPlaneIsLentAgainOnlyAsItWas(t *testing.T) {
	e := newEnv(t)
	before, err := recordBaseline(e.ctx, e.Cluster)
	e.must(err)

	w := e.startWebhook("--scan-delay=50ms")
	e.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: held, namespace: $NS, finalizers: [example.com/held]}}")
	e.namespace(nil)
	e.applyPolicy(fmt.Sprintf(scannedPolicy, "ConfigMap") + "\n---\n" + forbidding("all", "*"))
	e.awaitScanned("held team fail")
	w.Kill() // which leaves a webhook that refuses nearly every write

	e.must(before.restore(e.ctx))
	after, err := before.listAll(e.ctx)
	e.must(err)
	for uid, obj := range after {
		if _, ok := before.objects[uid]; !ok {
			t.Errorf("%s %s is left", obj.resource.Resource, obj.Name)
		}
	}

	_, err = e.Kubectl(e.ctx, "label", "namespace", e.ns, "changed=yes")
	e.must(err)
	if err := before.restore(e.ctx); !errors.Is(err, errAltered) {
		t.Errorf("after a change, got %v, want %v", err, errAltered)
	}
}
