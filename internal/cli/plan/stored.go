package plan

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine"
)

// kindOf returns how the policies of a key's kind are stored.
func kindOf(key engine.Key) (kinds.Kind, error) {
	kind := kinds.Of(key.Kind)
	if kind.Name == "" {
		return kind, fmt.Errorf("the kind %s is not supported", key.Kind)
	}
	return kind, nil
}

// storedPolicy reads a policy live. It is nil if there is none.
func (s *Session) storedPolicy(ctx context.Context, key engine.Key) (*unstructured.Unstructured, error) {
	kind, err := kindOf(key)
	if err != nil {
		return nil, err
	}
	policy, err := s.client.Dynamic().Resource(kind.Resource).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read %s %s: %w", key.Kind, key, err)
	}
	return policy, nil
}

// definition reads the CRD of a policy's kind.
func (s *Session) definition(ctx context.Context, key engine.Key) (*unstructured.Unstructured, error) {
	kind, err := kindOf(key)
	if err != nil {
		return nil, err
	}
	crd, err := s.client.Dynamic().Resource(cluster.Definitions).Get(ctx, kind.Resource.GroupResource().String(), metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read the CRD of %s: %w", key.Kind, err)
	}
	return crd, nil
}

// WithDefaults returns a custom resource as the API server would show it to the webhook.
// Only so can a policy be compared with a stored one.
func WithDefaults(policy, crd *unstructured.Unstructured) *unstructured.Unstructured {
	policy = policy.DeepCopy()
	field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := field.([]any)
	for _, version := range versions {
		if version, _ := version.(map[string]any); version["name"] == policy.GroupVersionKind().Version {
			schema, _, _ := unstructured.NestedFieldNoCopy(version, "schema", "openAPIV3Schema")
			setDefaults(policy.Object, schema)
		}
	}
	return policy
}

func setDefaults(value, schema any) {
	keywords, _ := schema.(map[string]any)
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			setDefaults(item, keywords["items"])
		}
	case map[string]any:
		properties, _ := keywords["properties"].(map[string]any)
		for name, property := range properties {
			if property, _ := property.(map[string]any); value[name] == nil && property["nullable"] != true {
				delete(value, name)
				if property["default"] != nil {
					value[name] = runtime.DeepCopyJSONValue(property["default"])
				}
			}
			setDefaults(value[name], property)
		}
	}
}
