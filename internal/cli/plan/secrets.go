package plan

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// secrets are the Secrets that were seen in the work for one object.
type secrets struct {
	// mu is held while a read is recorded, since rules that verify images run side by side.
	mu      sync.Mutex
	objects []*unstructured.Unstructured
	// computed says that a rule had Secret values in its variables, so that
	// whatever it renders may be derived from them.
	computed bool
}

type secretsKey struct{}

// trackSecrets returns a context whose reads of Secrets are recorded.
// Subject is the trigger or the validated object, and may be nil.
func trackSecrets(ctx context.Context, subject *unstructured.Unstructured) (context.Context, *secrets) {
	s := new(secrets)
	s.add(subject)
	s.computed = len(s.objects) > 0
	return context.WithValue(ctx, secretsKey{}, s), s
}

func secretsOf(ctx context.Context) *secrets {
	if s, ok := ctx.Value(secretsKey{}).(*secrets); ok {
		return s
	}
	return new(secrets)
}

func (s *secrets) add(objects ...*unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, object := range objects {
		if object != nil && output.IsSecret(object) {
			s.objects = append(s.objects, object.DeepCopy())
		}
	}
}

// addReply records the answer to an apiCall: a Secret, or a list of them.
func (s *secrets) addReply(body []byte) {
	type content struct{ Data map[string]any }
	var reply struct {
		content
		Kind  string
		Items []content
	}
	if json.Unmarshal(body, &reply) != nil || strings.TrimSuffix(reply.Kind, "List") != "Secret" {
		return
	}
	s.mu.Lock()
	s.computed = true
	s.mu.Unlock()
	for _, item := range append(reply.Items, reply.content) {
		s.add(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "data": item.Data}})
	}
}

// secretTrackingCluster is the cluster as rules see it. It is read-only, and records the Secrets that they read.
type secretTrackingCluster struct {
	*cluster.Client
}

func (r secretTrackingCluster) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	object, err := r.Client.Get(ctx, ref)
	secretsOf(ctx).add(object)
	return object, err
}

func (r secretTrackingCluster) List(ctx context.Context, ref engine.Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	items, err := r.Client.List(ctx, ref, selector)
	for i := range items {
		secretsOf(ctx).add(&items[i])
	}
	return items, err
}

func (r secretTrackingCluster) Call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	reply, err := cluster.ReadOnly{Client: r.Client}.Call(ctx, call)
	if strings.Contains(call.Path, "/secrets") {
		secretsOf(ctx).addReply(reply.Body)
	}
	return reply, err
}

// mask hides the values of the Secrets that were seen.
func (s *secrets) mask() output.Mask {
	mask := output.NewMask(s.objects)
	mask.AllValues = s.computed
	return mask
}
