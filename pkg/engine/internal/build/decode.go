package build

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/strict"
)

// Decode reads JSON into a typed value, and records each unknown field and wrong type as a fault.
func Decode[T any](b *Builder, raw []byte, path *field.Path) (into T) {
	b.Add(strict.Decode(raw, &into, path, strict.Options{})...)
	return into
}
