package generate

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Limits bound one generation.
type Limits struct{ Objects, Bytes int }

var errTooLarge = errors.New("the rule generates too much for one trigger")

// NewGeneration returns an empty generation.
func NewGeneration(limits Limits) Generation { return Generation{limits: limits} }

// charge counts one more object. Over a limit it drops all the others, so that
// nothing of a runaway rule is written.
func (g *Generation) charge(object *unstructured.Unstructured) (err error) {
	g.bytes += sizeOf(object.Object)
	switch {
	case len(g.Objects) >= g.limits.Objects:
		err = fmt.Errorf("%w: over %d objects", errTooLarge, g.limits.Objects)
	case g.bytes > g.limits.Bytes:
		err = fmt.Errorf("%w: over %d bytes", errTooLarge, g.limits.Bytes)
	default:
		return nil
	}
	g.Objects = nil
	return err
}

// sizeOf estimates the length of a value as JSON.
func sizeOf(value any) int {
	size := 4
	switch value := value.(type) {
	case string:
		size += len(value)
	case []any:
		for _, item := range value {
			size += sizeOf(item)
		}
	case map[string]any:
		for key, item := range value {
			size += len(key) + sizeOf(item)
		}
	}
	return size
}
