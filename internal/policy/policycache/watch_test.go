package policycache

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/metadata"
)

// slowCluster has no CRD, and takes ten seconds to say so.
type slowCluster struct{ metadata.Getter }

func (slowCluster) Subscribe() <-chan struct{}                             { return nil }
func (c slowCluster) Metadata() metadata.Interface                         { return c }
func (c slowCluster) Resource(schema.GroupVersionResource) metadata.Getter { return c }

func (slowCluster) Dynamic() dynamic.Interface {
	return dynamicfake.NewSimpleDynamicClient(runtime.NewScheme())
}

func (slowCluster) Get(ctx context.Context, name string, _ metav1.GetOptions, _ ...string) (*metav1.PartialObjectMetadata, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(10 * time.Second):
		return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
	}
}

func TestTheCacheSyncsWithASlowAPIServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cache := New(slowCluster{}, &fixture{t: t}, "*")
		if err := cache.Run(ctx); err != nil || !cache.Synced() {
			t.Errorf("after a minute, synced is %t and the error is %v", cache.Synced(), err)
		}
	})
}
