package eval

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Phase says what the current rule does with a request, since matching depends on it.
type Phase uint8

// The phases. Background is that of generate and mutate-existing rules.
const (
	Background Phase = iota
	Mutating
	Validating
)

// CountsAsPod reports whether the current rule takes a request on a subresource for an update
// of the Pod itself. Mutation leaves a resize alone, because the API server refuses one that
// changes anything else. Background rules fire only for the subresources that they name.
func (s *State) CountsAsPod() bool {
	switch s.Subresource {
	case "ephemeralcontainers":
		return s.Phase != Background && s.IsPod()
	case "resize":
		return s.Phase == Validating && s.IsPod()
	default:
		return false
	}
}

// StoredParent reads the object whose subresource the request is for. It is
// null if that does not exist, and the API server will then refuse the request.
func (s *State) StoredParent() (value.Value, error) {
	ref := Ref{APIVersion: s.Parent.GroupVersion().String(), Kind: s.Parent.Kind, Namespace: s.ObjectNamespace(), Name: s.Name}
	stored, err := s.get(ref)
	switch {
	case apierrors.IsNotFound(err):
		return value.Value{}, nil
	case err != nil:
		return value.Value{}, fmt.Errorf("failed to get %s, to judge its %s: %w", ref, s.Subresource, err)
	}
	return stored.Value, nil
}

// SelectedMetadata returns the metadata that selectors test. The body of an exec,
// a scale or an eviction has no labels, or whichever its sender likes, so those
// of the stored object count.
func (s *State) SelectedMetadata() (value.Value, error) {
	if s.Subresource == "" || s.Kind == s.Parent || s.Offline {
		return s.Matched().At("metadata"), nil
	}
	parent, err := s.StoredParent()
	return parent.At("metadata"), err
}
