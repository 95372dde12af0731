package generate

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/jsonsize"
)

// Limits bound one generation.
type Limits struct{ Objects, Bytes int }

var errTooLarge = errors.New("the rule generates too much for one trigger")

// NewGeneration returns an empty generation.
func NewGeneration(limits Limits) Generation { return Generation{limits: limits} }

// charge counts one more object. Over a limit it drops all the others, so that
// nothing of a runaway rule is written.
func (g *Generation) charge(object *unstructured.Unstructured) (err error) {
	g.bytes += jsonsize.AsText(object.Object)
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
