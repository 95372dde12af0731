// Package marked is the representation of model.Data. It lets the engine look
// inside a Data without adding internal types to the public API.
package marked

import (
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Value is a JSON value with marks that restrict who may read it.
type Value struct {
	value        value.Value
	namespace    string
	confidential bool
}

// New marks a value. The policies of namespace may read it, and a confidential one is kept out of results.
func New(v value.Value, namespace string, confidential bool) Value {
	return Value{v, namespace, confidential}
}

// JSON returns the value without its marks.
func (v Value) JSON() value.Value { return v.value }

// Namespace is the only namespace that the value comes from, or is empty.
func (v Value) Namespace() string { return v.namespace }

// Confidential reports whether the value was made from Secrets.
func (v Value) Confidential() bool { return v.confidential }
