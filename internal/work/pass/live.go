package pass

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// Getter reads an object live.
type Getter interface {
	Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error)
}

// TriggerReader reads an object live, and knows the versions that its kind is served in.
type TriggerReader interface {
	Getter
	Resolve(ctx context.Context, selector engine.KindSelector) ([]cluster.Resource, error)
}

// StoredTrigger is what a live read says of a trigger's name. If its kind is no
// longer served, it neither has an Object nor is Gone.
type StoredTrigger struct {
	Object *unstructured.Unstructured
	Gone   bool
}

// ReadTrigger reads the object that has a trigger's name, in another version if
// its own is no longer served.
func ReadTrigger(ctx context.Context, c TriggerReader, ref engine.Ref) (StoredTrigger, error) {
	if ref.Name == "" {
		return StoredTrigger{}, nil
	}
	ref.Subresource = ""
	object, err := c.Get(ctx, ref)
	if meta.IsNoMatchError(err) {
		kind := ref.GroupVersionKind()
		served, resolveErr := c.Resolve(ctx, engine.KindSelector{Group: kind.Group, Version: "*", Kind: kind.Kind})
		if resolveErr != nil {
			err = resolveErr
		} else if len(served) > 0 {
			ref.APIVersion = served[0].Kind.GroupVersion().String()
			object, err = c.Get(ctx, ref)
		}
	}
	switch {
	case err == nil:
		return StoredTrigger{Object: object}, nil
	case Absent(err, ref):
		return StoredTrigger{Gone: true}, nil
	case meta.IsNoMatchError(err):
		return StoredTrigger{}, nil
	}
	return StoredTrigger{}, fmt.Errorf("reading the trigger: %w", err)
}

// Gone reads an object live, and reports whether it does not exist. A kind that is
// not served proves nothing.
func Gone(ctx context.Context, c Getter, ref engine.Ref) (bool, error) {
	_, err := c.Get(ctx, ref)
	if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		return false, fmt.Errorf("reading %s: %w", ref, err)
	}
	return Absent(err, ref), nil
}

// Absent reports whether a read's error says that the object does not exist. A
// 404 for a resource that is no longer served in that version does not.
func Absent(err error, ref engine.Ref) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name == ref.Name
}
