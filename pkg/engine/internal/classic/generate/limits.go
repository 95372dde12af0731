package generate

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/jsonsize"
)

// largeBytes is the memory past which a generation is large. It holds any two stored
// objects or hundreds of usual ones, and is what a worker may hold as a page of targets.
const largeBytes = 4 << 20

// Limits bound one generation.
type Limits struct {
	Objects, Bytes int
	// OnLarge, if set, is told the memory of a large generation each time that it grows.
	// An error ends the generation.
	OnLarge func(memory int) error
}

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
		err = g.chargeMemory(object)
	}
	if err != nil {
		g.Objects = nil
	}
	return err
}

// chargeMemory counts the memory of objects, and reports it once the generation is large.
func (g *Generation) chargeMemory(object *unstructured.Unstructured) error {
	if g.limits.OnLarge == nil {
		return nil
	}
	g.memory += jsonsize.AsMaps(object.Object)
	if g.memory <= largeBytes {
		return nil
	}
	if err := g.limits.OnLarge(g.memory); err != nil {
		return fmt.Errorf("%w: %w", errTooLarge, err)
	}
	return nil
}
